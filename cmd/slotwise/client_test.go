package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/internal/testutil/servertest"
)

func TestClientCommands(t *testing.T) {
	t.Setenv("SLOTWISE_SERVER", servertest.New(t).URL)
	t.Setenv("SLOTWISE_TOKEN", "")
	t.Setenv("SLOTWISE_CA_FILE", "")
	for _, step := range []struct {
		line   string
		status int
		want   string
	}{
		{"submit -N2 -c010 -g1 -t1h", 0, "core=20,gpu=2"},
		{"submit - --dry-run --format json", 0, `"status": "matched"`},
		{"submit -N1", 3, "could start"},
		{"submit -N3", 4, "will not help"},
		{"submit -N1 --queue --id next --priority 2 --timeout 86400", 0, "next"},
		{"hold next", 0, "held"},
		{"jobs --status held", 0, "next"},
		{"priority 7 gone next", 7, "next     queued  -      7"},
		{"release next", 0, "next"},
		{"jobs --node node1 --status allocated", 0, "node[0-1]"},
		{"jobs --status running", 2, "allocated, reserved"},
		{"owners", 0, "core=20,gpu=2,node=2"},
		{"queues", 0, "QUEUE"},
		{"explain --request next", 3, "too little is free"},
		{"__complete cancel 1 n", 0, "next\twaiting"},
		{"__complete explain --request n", 0, "next\twaiting"},
		{"__complete jobs --format j", 0, "json"},
		{"cancel next 1 --cause done", 0, "next was cancelled: done\njob 1 ended"},
		{"drain node0", 0, "down: node0"},
		{"resources", 0, "down   1      node0"},
		{"__complete resume n", 0, "node0\n:"},
		{"resume node0", 0, "up: node0"},
		{"drain node0 --from +9d --until +10d --reason firmware", 0, "down from "},
		{"drains", 0, "node0  firmware"},
		{"resources", 0, "node0  firmware"},
		{"drains --cancel 3", 0, "window 3 ended"},
		{"drain node0 --until soon", 2, "--until is"},
		{"submit -N3 --wait --timeout none", 4, "will not help"},
		{"submit -N2 --wait", 0, "allocated"},
		{"submit -N1 --wait --timeout 0s", 3, "node"},
		{"jobs 2", 0, "node[0-1]"},
		{"cancel 2", 0, "job 2 ended"},
		{"submit -N1 --at +1d -t 1d", 0, "reserved"},
		{"submit -N1 --queue --timeout 5x", 2, "the units ms, s"},
		{"submit -Ntwo", 2, "whole number"},
		{"submit a b", 2, "Usage: slotwise submit"},
		{"cancel", 2, "Usage: slotwise cancel ID..."},
		{"jobs --format xml", 2, "text or json"},
		{"jobs --server ftp://127.0.0.1", 2, "give a URL"},
	} {
		var out strings.Builder
		root := rootCommand()
		root.SetArgs(strings.Fields(step.line))
		root.SetIn(strings.NewReader("resources: [{type: core, count: 1, exclusive: true}]"))
		root.SetOut(&out)
		root.SetErr(io.Discard)
		status := 0
		if err := root.ExecuteContext(t.Context()); err != nil {
			out.WriteString(err.Error())
			if coder := exitCoder(nil); errors.As(err, &coder) {
				status = coder.ExitCode()
			} else {
				status = 1
			}
		}
		if status != step.status || !strings.Contains(out.String(), step.want) {
			t.Fatalf("slotwise %s: exit status %d with\n%s\nwant %d with %q", step.line, status, &out, step.status, step.want)
		}
	}
}
