package flinkplan_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/planfile"
)

// The files in testdata were saved from Flink 2.2.0.
func saved(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t *testing.T, plan, overlay string) *planfile.File {
	t.Helper()
	settings, err := planfile.ParseOverlay([]byte(overlay))
	if err != nil {
		t.Fatal(err)
	}
	file, err := planfile.Parse([]byte(plan), planfile.Options{Overlay: settings})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSharingGroups(t *testing.T) {
	const apart = `"Heavy -> Out: Writer": {sharing_group: heavy}`
	for _, c := range []struct {
		file, overlay   string
		slots, warnings int
	}{
		{"groups.job.json", "{}", 4, 0},
		{"groups.jobplan.json", "{}", 2, 1},
		{"groups.stream.json", "{}", 2, 1},
		{"groups.jobplan.json", apart, 4, 0},
		{"groups.stream.json", "{Heavy: {sharing_group: h}, 'Out: Writer': {sharing_group: h}}", 4, 0},
		{"sql.job.json", "{}", 3, 0},
		{"sql.job.json", "{'Join[6]': {sharing_group: default}}", 3, 0},
	} {
		file := parse(t, saved(t, c.file), c.overlay)
		if file.Job.Slots() != c.slots || len(file.Warnings) != c.warnings {
			t.Errorf("%s with %s: got %d slots and the warnings %q, want %d and %d", c.file, c.overlay, file.Job.Slots(), file.Warnings, c.slots, c.warnings)
		}
	}
}

func weights(file *planfile.File) (all []dataflow.Weight) {
	for _, v := range file.Job.Vertices() {
		all = append(all, v.Weight/dataflow.Unit)
	}
	return all
}

func TestNamesOnFlinksPageFindVertices(t *testing.T) {
	const overlay = `
"Source: o[1] -> Calc[2]": {weight: 2}
"Source: c[4]": {weight: 3}
"Join[6] -> Calc[7]": {weight: 4}
"GroupAggregate[9] -> b[10]: Writer": {weight: 5}`
	for _, name := range []string{"sql.job.json", "sql.jobplan.json", "sql.explain.txt"} {
		if diff := cmp.Diff([]dataflow.Weight{2, 3, 4, 5}, weights(parse(t, saved(t, name), overlay))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNamesOfBranchingChains(t *testing.T) {
	operator := func(name, producer string) string {
		return fmt.Sprintf(`{"id": %q, "type": %[1]q, "pact": "Operator", "parallelism": 1, "predecessors": [{"id": %q, "ship_strategy": "FORWARD"}]}`, name, producer)
	}
	for _, plan := range []string{
		`{"nodes": [{"id": "a", "parallelism": 1, "description": "A<br/>:- B<br/>:  +- C<br/>+- D<br/>"}]}`,
		`{"nodes": [{"id": "A", "type": "A", "pact": "Data Source", "parallelism": 1}, ` + operator("B", "A") + "," + operator("C", "B") + "," + operator("D", "A") + `]}`,
	} {
		if diff := cmp.Diff([]dataflow.Weight{7}, weights(parse(t, plan, `"A -> (B -> C, D)": {weight: 7}`))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", plan, diff)
		}
	}
}

func TestCompiledPlanIsRefused(t *testing.T) {
	plan := saved(t, "sql.compiled.json")
	for _, text := range []string{plan, "Flink SQL> COMPILE PLAN\n" + plan + "\n[INFO] done"} {
		_, err := planfile.Parse([]byte(text), planfile.Options{DefaultParallelism: 3})
		if !strings.Contains(fmt.Sprint(err), "COMPILE PLAN") {
			t.Errorf("got %v, want a refusal that names the format", err)
		}
	}
}
