package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/internal/sim/tracesim"
)

// On the tiny machine's 72 cores, ann sends four jobs of 36, and then bob one.
func TestASiteReplaysItsOwnJobs(t *testing.T) {
	t.Chdir(t.TempDir())
	log := swf.Log{Nodes: 2, Processors: 72, Processor: "core"}
	for i, owner := range strings.Fields("ann ann ann ann bob") {
		log.Records = append(log.Records, swf.Record{Submitted: int64(i), Start: 1000, Ended: 1100, Processors: 36, Owner: owner, Queue: "q-" + owner})
	}
	var trace strings.Builder
	machine, err := io.ReadAll(data.Tiny())
	if err := errors.Join(err, log.Write(&trace), os.WriteFile("tiny", machine, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ site, flags, want string }{
		{"", "--graph tiny", "72 cores; ann: 4 ran, 0 refused, waited 98; bob: 1 ran, 0 refused, waited 196"},
		{"", "--nodes 72", "0 cores; ann: 4 ran, 0 refused, waited 98; bob: 1 ran, 0 refused, waited 196"},
		{"", "--graph tiny --by-owner=false", "72 cores"},
		{"owners: [{name: ann, max: {core: 36}}]", "", "72 cores; ann: 4 ran, 0 refused, waited 297; bob: 1 ran, 0 refused, waited 0"},
		{"owners: [{name: ann, max: {core: 35}}]", "", "72 cores; bob: 1 ran, 0 refused, waited 0; ann: 0 ran, 4 refused, waited 0"},
		// In a line of his own, bob comes after the one job of ann's that has a reservation.
		{"queues: [{name: rest, default: true}, {name: q-bob}]", "", "72 cores; ann: 4 ran, 0 refused, waited 197; bob: 1 ran, 0 refused, waited 97"},
		{"fair_share: {period: 10s}", "", "72 cores; ann: 4 ran, 0 refused, waited 197; bob: 1 ran, 0 refused, waited 96"},
	} {
		if c.site != "" {
			c.flags = "--config site.yaml"
			if err := os.WriteFile("site.yaml", []byte("graph: tiny\n"+c.site), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		out, _, err := runWithInput(t.Context(), "sim trace - --format json "+c.flags, strings.NewReader(trace.String()))
		var replay tracesim.Replay
		if err := errors.Join(err, json.Unmarshal([]byte(out), &replay)); err != nil {
			t.Fatalf("%s %s: %v", c.site, c.flags, err)
		}
		got := fmt.Sprint(replay.Cores, " cores")
		for _, o := range replay.Owners {
			got += fmt.Sprintf("; %s: %d ran, %d refused, waited %d", o.Name, o.Jobs, o.Refused, o.MaxWait)
		}
		if got != c.want {
			t.Errorf("%s %s:\n got %s\nwant %s", c.site, c.flags, got, c.want)
		}
	}

	for flags, want := range map[string]string{"--graph tiny --processor node": "5 wider than the machine", "--nodes 72 --processor core": `no vertex of type "core"`,
		"--processor cpu": "use node or core", "--config site.yaml --report site.yaml": "would replace the configuration", "--config site.yaml --report tiny": "would replace the machine"} {
		if _, status, err := runWithInput(t.Context(), "sim trace - "+flags, strings.NewReader(trace.String())); status != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave exit status %d: %v", flags, status, err)
		}
	}
}
