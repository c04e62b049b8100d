package writers_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/traverser"
	"github.com/slotwise/slotwise/writers"
)

func TestUnknownFormat(t *testing.T) {
	for format, want := range map[string]string{
		"rlight":      `use one of simple, pretty_simple, jgf,`,
		"":            `unknown output format ""`,
		"JGF":         `did you mean "jgf"?`,
		"rv1-nosched": `did you mean "rv1_nosched"?`,
	} {
		_, err := writers.New(format)
		graphtest.WantError(t, err, want)
	}
}

func TestTrees(t *testing.T) {
	a := place(t, oneNode(t, traverser.Options{}), core0, core1, memory0)
	wantOutput(t, "simple", a, ""+
		"      ---------core0[1:x]\n"+
		"      ---------core1[1:x]\n"+
		"      ---------memory0[8:x]\n"+
		"      ------node3[1:s]\n"+
		"      ---cluster0[1:s]\n")
	wantOutput(t, "pretty_simple", a, ""+
		"      ---cluster0[1:shared]\n"+
		"      ------node3[1:shared]\n"+
		"      ---------memory0[8:exclusive]\n"+
		"      ---------core1[1:exclusive]\n"+
		"      ---------core0[1:exclusive]\n")
}

func TestJSON(t *testing.T) {
	const (
		first  = `{"path": "/cluster0/node3/core0", "type": "core", "amount": 1}`
		second = `{"path": "/cluster0/node3/core1", "type": "core", "amount": 1}`
		memory = `{"path": "/cluster0/node3/memory0", "type": "memory", "amount": 3, "unit": "GB"}`
	)
	tr := oneNode(t, traverser.Options{Rules: traverser.Full})
	wantOutput(t, "json", place(t, tr, core1),
		`{"start": 10, "end": 70, "optimal": true, "counts": [], "slots": [], "resources": [`+second+"]}\n")
	wantOutput(t, "json", match(t, tr, `
resources:
  - {type: or_slot, count: 1, label: big, with: [{type: core, count: 3}]}
  - {type: or_slot, count: 1, label: small, with: [{type: core, count: 2}, {type: memory, count: 3}]}`),
		`{"start": 0, "end": null, "optimal": true, "counts": [], "slots": [{"request": "resources[1]", "alternative": 1, "label": "small", `+
			`"vertices": [`+first+", "+second+", "+memory+`]}], "resources": [`+first+", "+second+", "+memory+"]}\n")
	wantOutput(t, "json", match(t, tr, `resources: [{type: slot, count: {min: 1}, with: [{type: core, count: 1}]}]`),
		`{"start": 0, "end": null, "optimal": true, "counts": [{"request": "resources[0]", "values": [2]}], "slots": [`+
			`{"request": "resources[0]", "alternative": 0, "label": "", "vertices": [`+second+`]}, `+
			`{"request": "resources[0]", "alternative": 0, "label": "", "vertices": [`+first+`]}], "resources": [`+first+", "+second+"]}\n")
}

func TestNothingFound(t *testing.T) {
	none := find(t, oneNode(t, traverser.Options{}), "status=down")
	for _, format := range writers.Formats() {
		wantOutput(t, format, none, "")
		wantOutput(t, format, nil, "")
	}
}

func TestOddNamesLeaveTheJSONValid(t *testing.T) {
	const odd = "a\"b\\c\n\x01é\xff"
	m := newMachine()
	node := m.child(m.root, graph.Spec{Type: "node", Basename: odd, Name: odd, Properties: []graph.Property{{Key: odd, Value: odd}}})
	m.parts(node, "core", 0)
	m.child(node, graph.Spec{Type: odd, Unit: odd})
	m.SetRoot(odd, node)
	tr := m.traverser(t, traverser.Options{})
	job := match(t, tr, `
resources: [{type: slot, count: 1, label: "\"\e", with: [{type: node, count: 1, exclusive: true, label: "\\\0"}]}]
attributes: {system: {queue: "\"\t"}}`)
	for _, format := range writers.Formats() {
		for _, a := range []*traverser.Allocation{job, find(t, tr, "status=up"), find(t, tr, "agfilter=true")} {
			out, _ := newWriter(t, format).Append(nil, a)
			if strings.HasSuffix(format, "simple") || len(out) == 0 && a != job {
				continue
			}
			if !json.Valid(out) || !utf8.Valid(out) || strings.Count(string(out), "\n") != 1 {
				t.Errorf("%s wrote %q, want one line of JSON in UTF-8", format, out)
			}
		}
	}
}

// Each output must follow the text before it, and be what a new writer gives whatever came earlier.
func TestNoStateLeaks(t *testing.T) {
	tr := oneNode(t, traverser.Options{})
	other := newMachine()
	other.parts(other.node(0, graph.Property{Key: "fast"}), "gpu", 0)
	other.parts(other.root, "core", 7)
	rankless := newMachine()
	rankless.parts(rankless.node(5), "core", 5)
	rankless.parts(rankless.node(-1), "core", 4)
	allocations := []*traverser.Allocation{
		place(t, tr, core1), place(t, tr, memory0), other.leaves(t), rankless.leaves(t), find(t, tr, "agfilter=true"),
		match(t, tr, `{resources: [{type: node, count: 1, exclusive: true, label: all}], attributes: {system: {queue: batch}}}`),
	}
	for _, format := range writers.Formats() {
		used := newWriter(t, format)
		for _, earlier := range allocations {
			for _, a := range allocations {
				_, _ = used.Append(nil, earlier)
				got, gotErr := used.Append([]byte("["), a)
				want, wantErr := newWriter(t, format).Append(nil, a)
				if diff := cmp.Diff("["+string(want), string(got)); diff != "" || (gotErr == nil) != (wantErr == nil) {
					t.Errorf("%s: error %v, want %v (-want +got):\n%s", format, gotErr, wantErr, diff)
				}
			}
		}
	}
}

func TestWarmWritersDoNotAllocate(t *testing.T) {
	tr := racks(t, 128)
	tr.Graph().SetProperty(tr.Graph().Lookup("/cluster0/rack1/node127")[0], "arch", "arm")
	for _, job := range []string{smallJob, wholeNodes(100)} {
		a := match(t, tr, job)
		for _, format := range writers.Formats() {
			if format == "json" {
				continue // Allocation.Slots builds its answer afresh
			}
			w := newWriter(t, format)
			var out []byte
			if n := testing.AllocsPerRun(2, func() { out, _ = w.Append(out[:0], a) }); n > 0 || len(out) == 0 {
				t.Errorf("%s made %v allocations for %d bytes, want none", format, n, len(out))
			}
		}
	}
}
