package jobspec_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWarnings(t *testing.T) {
	const gpu, core = "{type: gpu, count: 1}", "{type: core, count: 1}"
	in := func(typ string, with ...string) string {
		return "{count: 1, type: " + typ + ", with: [" + strings.Join(with, ", ") + "]}"
	}
	asking := func(requests ...string) string { return "resources: [" + strings.Join(requests, ", ") + "]" }
	const noCore = "job.yaml:1: the job asks for GPUs with no core"
	for _, c := range []struct{ source, key, want string }{
		{withSystem("queue: batch"), "queue", "job.yaml: attributes.system.queue: has no effect"},
		{withSystem("dependencies: [{scheme: afterok, value: '9'}]"), "dependencies", "job.yaml: attributes.system.dependencies: has no effect"},
		{withSystem("begin-time: 1900000000"), "begin-time", "job.yaml: attributes.system.begin-time: has no effect"},
		{withSystem("begin_time: 1900000000"), "begin_time", `did you mean "begin-time"`},
		{asking("{type: core, count: 1, id: '3'}", "{type: memory, count: 1, id: '0'}"), "id", `"id" has no effect`},
		{source: withSystem("dependencies: [], begin-time: null, queue: '', bank: a, preemptible-after: 0")},

		{asking(in("slot", gpu)), "gpu", noCore},
		{asking(in("or_slot", core), in("or_slot", gpu)), "gpu", noCore},
		{asking(in("node", core), in("node", in("slot", gpu))), "gpu", noCore},
		{asking(in("slot", core), in("node", gpu)), "gpu", noCore},
		{source: asking(in("slot", gpu, in("socket", core)))},
		{source: asking(in("node", in("slot", core), in("slot", gpu)))},
		{source: asking(in("node", gpu, in("or_slot", core), in("or_slot", core)))},
		{source: asking(in("node, exclusive: true", in("slot", gpu)))},
	} {
		spec := parse(t, c.source)
		if got := spec.Warnings(); c.want != "" && (len(got) != 1 || !strings.Contains(got[0], c.want)) {
			t.Errorf("%s:\n got %q\nwant one with %q", c.source, got, c.want)
		}
		if got := spec.Warnings(c.key); got != nil {
			t.Errorf("%s: but for %q, got %q, want none", c.source, c.key, got)
		}
	}
}

func TestPreemptibleAfter(t *testing.T) {
	for value, want := range map[string]*int64{"0": new(int64(0)), "0.": new(int64(0)), "59.5": new(int64(60)), "1h": new(int64(3600)), "null": nil, "inf": nil} {
		if got := parse(t, withSystem("preemptible-after: "+value)).PreemptibleAfter; !cmp.Equal(got, want) {
			t.Errorf("%s: %s", value, cmp.Diff(want, got))
		}
	}
}
