package repl

import (
	"fmt"
	"strings"
	"testing"
)

func runOn(machine, script string, args ...string) result {
	var stdout, stderr strings.Builder
	status := Main(append(args, "-L", machine), strings.NewReader(script), &stdout, &stderr)
	return result{Status: status, Stdout: stdout.String(), Stderr: stderr.String()}
}

func TestDoubtfulRecipesGetWarnings(t *testing.T) {
	enterScratch(t)
	recipe := func(secondName, secondCore string) string {
		node := func(id, typ, basename string) string {
			return fmt.Sprintf(`<node id=%q><data key="type">%s</data><data key="basename">%s</data></node>`, id, typ, basename)
		}
		return `<graphml><key id="root" for="node"/><key id="type" for="node"/><key id="basename" for="node"/>
			<key id="multi_scale" for="edge"><default>2</default></key><graph>
			<node id="top"><data key="type">cluster</data><data key="root">1</data></node>` +
			node("a", "node", "cn") + node("b", "node", secondName) + node("core", "core", "core") + node("other", "core", "core") +
			`<edge source="top" target="a"/><edge source="top" target="b"/><edge source="a" target="core"/>
			<edge source="b" target="` + secondCore + `"/></graph></graphml>`
	}
	for source, want := range map[string]string{
		recipe("fat", "other"): "",
		recipe("fat", "core"):  `WARNING: some nodes have no cores: "fat[0-1]" (2 in all)`,
		recipe("cn", "other"):  `WARNING: several nodes share a host name: "cn[0-1]" (2 in all)`,
	} {
		writeFile(t, "machine.graphml", source)
		got := runOn("machine.graphml", "")
		if first, _, _ := strings.Cut(got.Stderr, ". "); first != want || got.Status != 0 || got.Stdout != "" {
			t.Errorf("got %+v, want only %q", got, want)
		}
	}
}

func TestJobsEndWithTheirResourceSet(t *testing.T) {
	enterScratch(t)
	writeFile(t, "R.json", `{"version": 1, "execution": {"R_lite": [{"rank": "0", "children": {"core": "0"}}], "nodelist": ["n0"],
		"starttime": 1700000000.5, "expiration": 1700000600.5}}`)
	writeFile(t, "job.yaml", `{version: 1, attributes: {system: {duration: 600}}, tasks: [{command: [a], slot: s, count: {per_slot: 1}}],
		resources: [{type: slot, label: s, count: 1, with: [{type: core, count: 1}]}]}`)
	script := strings.Repeat("match allocate_orelse_reserve job.yaml\n", 2)
	for rules, want := range map[string]int{"full": 0, "simple": 1} {
		got := runOn("R.json", script, "-T", rules)
		if strings.Count(got.Stdout, "ALLOCATED") != 1 || strings.Count(got.Stdout, "RESERVED") != want {
			t.Errorf("-T %s: got %+v, want one job now and %d later", rules, got, want)
		}
	}
}
