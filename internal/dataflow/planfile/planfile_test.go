package planfile

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/dataflow"
)

// Operators 1, 2 and 3 form a tree of FORWARD edges. Each of the others breaks one condition for chaining.
const streamPlan = `{"nodes": [
  {"id": 9, "type": "Join", "pact": "Operator", "parallelism": 2, "predecessors": [
    {"id": 2, "ship_strategy": "FORWARD", "side": "second"}, {"id": 3, "ship_strategy": "FORWARD"}]},
  {"id": 3, "type": "Map", "pact": "Operator", "contents": "Map(x)", "parallelism": 2, "predecessors": [{"id": 1, "ship_strategy": "FORWARD"}]},
  {"id": 2, "type": "Map", "pact": "Operator", "contents": "{\"}", "parallelism": 2, "predecessors": [{"id": 1, "ship_strategy": "FORWARD"}]},
  {"id": 1, "type": "Source", "pact": "Data Source", "parallelism": 2},
  {"id": 4, "type": "Wide", "pact": "Operator", "parallelism": 3, "predecessors": [{"id": 3, "ship_strategy": "FORWARD"}]},
  {"id": 5, "type": "Apart", "pact": "Operator", "parallelism": 2, "slot_sharing_group": "g", "predecessors": [{"id": 3, "ship_strategy": "FORWARD"}]},
  {"id": 6, "type": "Sink", "pact": "Data Sink", "parallelism": 2, "predecessors": [{"id": 9, "ship_strategy": "RESCALE"}]}
]}`

const jobPlan = `{"jid": "", "name": "Clicks", "nodes": [
  {"id": "c", "parallelism": -1, "description": "Join(a &lt; b)<br/>:- Calc<br/>:  +- Sink<br/>", "optimizer_properties": [1], "inputs": [
    {"num": 1, "id": "007", "ship_strategy": "FORWARD", "exchange": "blocking"}, {"num": 2, "id": "b"}, {"num": 0, "id": "b", "ship_strategy": "NEW"}]},
  {"id": "b", "parallelism": 2, "description": "Source -&gt; Map", "inputs": [{"num": 0, "id": "007", "ship_strategy": "FORWARD"}]},
  {"id": "007", "parallelism": 2, "description": "", "operator": "Data Source", "inputs": []}
]}`

const ownGraph = `{"name": "Own", "mode": "TASKS", "sharing": "local_input", "worker_slots": [2, 1], "remark": "none", "vertices": [
  {"id": "B", "name": "Bee", "parallelism": "2", "weight": 0.5, "colocation_group": "x", "inputs": ["A", {"id": "A", "pattern": "POINTWISE"}]},
  {"id": "A", "parallelism": 3.0, "sharing_group": "default", "colocation_group": null, "profile": {"cpu_milli": 500}}
]}`

// outline gives each vertex a line.
func outline(t *testing.T, plan, overlay string, options Options) (lines []string) {
	t.Helper()
	file, err := parse(plan, overlay, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range file.Job.Vertices() {
		line := fmt.Sprintf("%s [%s] %dx%v %s", v.ID, v.Name, v.Parallelism, v.Weight, v.SharingGroup)
		if v.ColocationGroup != "" {
			line += "/" + v.ColocationGroup
		}
		if v.Profile != nil {
			line += fmt.Sprint(" ", v.Profile)
		}
		for _, input := range v.Inputs {
			line += fmt.Sprintf(" %s:%s", input.ID, input.Pattern)
		}
		lines = append(lines, line)
	}
	return lines
}

func parse(plan, overlay string, options Options) (file *File, err error) {
	if overlay != "" {
		options.Overlay, err = ParseOverlay([]byte(overlay))
		if err != nil {
			return nil, err
		}
	}
	return Parse([]byte(plan), options)
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestStreamPlanIsChained(t *testing.T) {
	expect(t, "vertices", []string{
		"1 [Source -> Map -> Map] 2x1 default",
		"9 [Join] 2x1 default 1:pointwise 1:pointwise",
		"4 [Wide] 3x1 default 1:pointwise",
		"5 [Apart] 2x1 g 1:pointwise",
		"6 [Sink] 2x1 default 9:pointwise",
	}, outline(t, streamPlan, "", Options{}))
	expect(t, "operators", 7, len(outline(t, streamPlan, "", Options{NoChaining: true})))
}

func TestJobPlan(t *testing.T) {
	want := []string{
		"007 [Data Source] 2x1 default",
		"b [Source -> Map] 2x1 default 007:pointwise",
		"c [Join(a < b) -> Calc -> Sink] 5x1 default b:all_to_all 007:pointwise b:all_to_all",
	}
	for _, form := range []string{"%s", `{"plan": %s}`, `{"state": "RUNNING", "vertices": [{"id": "c", "tasks": {}}], "plan": %s}`} {
		expect(t, form, want, outline(t, fmt.Sprintf(form, jobPlan), "", Options{DefaultParallelism: 5}))
	}
}

func TestOwnGraph(t *testing.T) {
	expect(t, "vertices", []string{
		"A [] 3x1 default map[cpu_milli:500]",
		"B [Bee] 2x0.5 default/x A:all_to_all A:pointwise",
	}, outline(t, ownGraph, "", Options{}))
	file, _ := Parse([]byte(ownGraph), Options{})
	file.Job = nil
	expect(t, "settings", &File{
		Name: "Own", Mode: dataflow.ModeTasks, Sharing: dataflow.LocalInput,
		Workers: []dataflow.Worker{{Slots: 2, Free: 2}, {Slots: 1, Free: 1}},
	}, file)
}

func TestPlansAsPeopleSaveThem(t *testing.T) {
	want := outline(t, streamPlan, "", Options{})
	info := "Using {\"a\": 1} and {\"cut short\n----- Execution Plan -----\n" + streamPlan + "\n-----\nNo description provided. {}\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(info)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, plan := range map[string]string{
		"flink info":     info,
		"UTF-16":         string(wide),
		"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(info, "\n", "\r\n"),
		"SQL EXPLAIN":    "== Abstract Syntax Tree ==\nLogicalAggregate(group=[{0}], x=[\"y\"])\n\n== Physical Execution Plan ==\n" + streamPlan,
		"text after":     streamPlan + "\n-----\n",
		"Markdown":       "```json\n" + streamPlan + "\n```\n",
		"comment":        "// the \"plan {\n" + streamPlan,
		"ids as decimal": strings.Replace(streamPlan, `"id": 9,`, `"id": 9.0,`, 1),
	} {
		expect(t, name, want, outline(t, plan, "", Options{}))
	}
}

func TestOverlay(t *testing.T) {
	const overlay = `
3: {weight: 4}
Map: {weight: 2, colocation_group: x}
Source: {profile: {gpu: 1}}
Wide: {parallelism: 2, colocation_group: y}
Apart: {sharing_group: default}
Sink: {sharing_group: out, weight: 0.25}
`
	expect(t, "vertices", []string{
		"1 [Source -> Map -> Map -> Apart] 2x6 default/x map[gpu:1]",
		"9 [Join] 2x1 default 1:pointwise 1:pointwise",
		"4 [Wide] 2x1 default/y 1:pointwise",
		"6 [Sink] 2x0.25 out 9:pointwise",
	}, outline(t, streamPlan, overlay, Options{}))
	expect(t, "an operator of a job vertex", "c [Join(a < b) -> Calc -> Sink] 4x1 default b:all_to_all 007:pointwise b:all_to_all",
		outline(t, jobPlan, `{"Join(a < b)": {"parallelism": 4}}`, Options{})[2])
}

func TestErrors(t *testing.T) {
	own := func(vertex string) string { return `{"vertices": [{"id": "A", ` + vertex + `}]}` }
	for _, c := range []struct{ plan, overlay, want string }{
		{"", "", "found no plan"},
		{`{"errors": ["Job not found"]}`, "", "found no plan"},
		{`{"plan": {}}`, "", `plan: has no "nodes"`},
		{`{"nodes": []}`, "", "the job has no nodes"},
		{`{"nodes": 3}`, "", "give a list"},
		{`{"nodes": [{"parallelism": 1}]}`, "", `nodes[0]: "id" is missing`},
		{`{"nodes": [` + strings.Repeat("1,", dataflow.MaxVertices) + `1]}`, "", "over the limit of 10000"},
		{strings.Repeat(" ", MaxBytes+1), "", "limit of 8388608 bytes"},
		{jobPlan, "", `vertex "c" ("Join(a < b) -> Calc -> Sink"): its parallelism is missing or below 1`},
		{"\n" + streamPlan[:len(streamPlan)-2], "", "line 10: nodes: invalid JSON: the text ends too early"},
		{"title\n" + strings.Replace(streamPlan, `"parallelism": 3`, `"parallelism": 2.5`, 1), "", `line 8: nodes[4].parallelism: vertex "4": is "2.5"`},
		{streamPlan + "\n" + streamPlan, "", "a second plan follows"},
		{`{"nodes": [{"id": 1, "parallelism": 1}]}, {"id": 2}]}`, "", "the plan is closed here, but more follows"},
		{strings.Replace(streamPlan, `"id": 4`, `"id": 2`, 1), "", `vertex "2" ("Wide"): duplicate id`},
		{strings.Replace(streamPlan, `{"id": 9, "ship`, `{"id": 77, "ship`, 1), "", `vertex "6" ("Sink"): unknown producer "77"`},
		{strings.Replace(streamPlan, `{"id": 1, "ship`, `{"id": 4, "ship`, 1), "", `vertex "3" ("Map"): it is on a cycle with "4"`},
		{strings.Replace(streamPlan, "Data Sink", "IterativeDataStream", 1), "", `vertex "6": iterations are not supported`},
		{`{"nodes": [{"id": 1, "step_function": []}]}`, "", `vertex "1": iterations are not supported`},
		{strings.Replace(streamPlan, "predecessors", "Predecessors", 1), "", `did you mean "predecessors"?`},
		{own(`"parallelism": 1, "wieght": 2`), "", `vertices[0].wieght: vertex "A": unknown key; did you mean "weight"?`},
		{own(`"parallelism": 1, "weight": 0`), "", `vertex "A": the weight is 0`},
		{own(`"parallelism": 1e9`), "", "over the limit of 1000000 tasks"},
		{own(`"parallelism": 1, "parallelism": 2`), "", "duplicate key"},
		{own(`"parallelism": 1, "profile": {"cpu": 0.5}`), "", `profile.cpu: vertex "A": is "0.5"; give a whole number`},
		{own(`"parallelism": 1, "inputs": [{"pattern": "pointwise"}]`), "", "the id of the producer"},
		{own(`"parallelism": 1`) + "]}", "", "text follows the last bracket"},
		{`{"vertices": [{"id": "A", "parallelism": 1}], "edges": []}`, "", "edges: unknown key"},
		{`{"vertices": [{"id": "A", "parallelism": 1}], "Mode": "tasks"}`, "", `did you mean "mode"?`},
		{streamPlan, "[]", "the overlay is a list"},
		{streamPlan, "\nSorce: {weight: 2}", `line 2 of the overlay: no node has the id or name "Sorce"; did you mean "Source"?`},
		{streamPlan, "Map: {weight: 2}\nMap(x): {weight: 3}", `"Map(x)" gives vertex "3" ("Map") another weight`},
		{streamPlan, "Map: {parallelism: 0}", "give 1 or more"},
		{streamPlan, "1: {profile: {cpu: 1}}\n2: {profile: {cpu: 2}}", `vertex "2" ("Map"): its profile differs`},
	} {
		if _, err := parse(c.plan, c.overlay, Options{}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestParseWorkers(t *testing.T) {
	workers, err := ParseWorkers("3, 2x8,1X4")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "workers", []dataflow.Worker{{Slots: 3, Free: 3}, {Slots: 8, Free: 8}, {Slots: 8, Free: 8}, {Slots: 4, Free: 4}}, workers)
	for want, lists := range map[string][]string{
		"is empty":                 {"", " "},
		"is not a number of slots": {"2,,2", "2,", "0", "-1", "0x8", "2x", "2x2x2", "2.5", "2 2", "2,048"},
		"more workers than":        {"100001x1", "1,100000x1", "99999999999999999999x1"},
		"more slots than":          {"99999999999999999999"},
	} {
		for _, list := range lists {
			if _, err := ParseWorkers(list); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%q: got %v, want an error with %q", list, err, want)
			}
		}
	}
}

func TestPlansFromFlink(t *testing.T) {
	const folder = "../../../../shared/slots/plans/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the plans from Flink's repositories are not here")
	}
	type result struct{ Parallelism, LocalInput, TaskBalanced []int }
	for name, want := range map[string]result{
		"lookup-join.stream.json": {[]int{1, 4, 1}, []int{3, 1, 1, 1}, []int{2, 2, 1, 1}},
		"statement-set.job.json":  {[]int{1, 1, 1, 1}, []int{4}, []int{4}},
		"state-machine.job.json":  {[]int{2, 2}, []int{2, 2}, []int{2, 2}},
	} {
		data, err := os.ReadFile(folder + name)
		if err != nil {
			t.Fatal(err)
		}
		file, err := Parse(data, Options{})
		if err != nil {
			t.Fatal(err)
		}
		loads := func(sharing dataflow.Sharing) (sizes []int) {
			slots, err := file.Job.Share(sharing)
			if err != nil {
				t.Fatal(err)
			}
			for _, slot := range slots {
				sizes = append(sizes, len(slot.Tasks))
			}
			slices.SortFunc(sizes, func(a, b int) int { return b - a })
			return sizes
		}
		got := result{LocalInput: loads(dataflow.LocalInput), TaskBalanced: loads(dataflow.TaskBalanced)}
		for _, v := range file.Job.Vertices() {
			got.Parallelism = append(got.Parallelism, v.Parallelism)
		}
		expect(t, name, want, got)
	}
}

// FuzzParse checks that whatever is read can be placed, and that the search does not lose to the greedy answer.
func FuzzParse(f *testing.F) {
	f.Add(streamPlan, "Map: {weight: 2, colocation_group: x}")
	f.Add("-- Execution Plan --\n"+jobPlan+"\n--", "")
	f.Add(ownGraph, `{"A": {"sharing_group": "g"}}`)
	f.Fuzz(func(t *testing.T, plan, overlay string) {
		file, err := parse(plan, overlay, Options{DefaultParallelism: 2})
		if err != nil || file.Job.Tasks() > 2000 {
			return
		}
		room := file.Job.Slots()/2 + 1
		workers := []dataflow.Worker{{Slots: room, Free: room}, {Slots: 1, Free: 1}, {Slots: room, Free: room}}
		greedy, err := file.Job.Plan(workers, dataflow.Options{Mode: dataflow.ModeTasks})
		if err != nil {
			t.Fatal(err)
		}
		best, err := file.Job.Plan(workers, dataflow.Options{Mode: dataflow.ModeOptimal, Steps: 20_000})
		if err != nil || best.Score.Compare(greedy.Score) > 0 {
			t.Fatalf("got %+v and %v, want no worse than %+v", best, err, greedy.Score)
		}
	})
}
