package swf

import (
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

func TestWriteAndReadBack(t *testing.T) {
	const t0, odd = 1_800_000_000, "Zoë; of\nops"
	var out strings.Builder
	err := Log{Nodes: 2, Processors: 72, Processor: "core", Records: []Record{
		{Submitted: t0 + 5, Start: t0 + 20, Ended: t0 + 50, Processors: 6, Status: Failed, Owner: odd, Queue: "long jobs"},
		{Submitted: t0, Start: t0, Ended: t0 + 20, Asked: 60, Processors: 72, Status: Completed, Owner: "ann", Queue: "batch"},
		{Submitted: t0 + 9, Start: t0 + 900, Ended: t0 + 10, Asked: 30, Processors: 1, Status: Cancelled},
	}}.Write(&out)
	want := `; Version: 2.2
; Conversion: slotwise history
; MaxJobs: 3
; MaxRecords: 3
; Preemption: No
; UnixStartTime: 1800000000
; TimeZoneString: UTC
; StartTime: Fri Jan 15 08:00:00 UTC 2027
; EndTime: Fri Jan 15 08:00:50 UTC 2027
; MaxNodes: 2
; MaxProcs: 72
; MaxQueues: 2
; Queue: 1 batch
; Queue: 2 "long jobs"
; Note: a processor is a core
; Note: user 1 is ann
; Note: user 2 is "Zo\u00eb; of\nops"
1 0 0 20 72 -1 -1 72 60 -1 1 1 -1 -1 1 -1 -1 -1
2 5 15 30 6 -1 -1 6 -1 -1 0 2 -1 -1 2 -1 -1 -1
3 9 -1 -1 -1 -1 -1 1 30 -1 5 -1 -1 -1 -1 -1 -1 -1
`
	if diff := gocmp.Diff(want, out.String()); err != nil || diff != "" {
		t.Fatalf("error %v (-want +got):\n%s", err, diff)
	}

	trace, err := Read(strings.NewReader(want+"; Note: user 7 is left out\n4 9 0 1 1 -1 -1 1 1 -1 1 7 -1 -1 9 -1 -1 -1\n"), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	jobs := []Job{{Run: 20, Asked: 60, Processors: 72, Owner: "ann", Queue: "batch"},
		{Submit: 5, Run: 30, Asked: 30, Processors: 6, Owner: odd, Queue: "long jobs"},
		{Submit: 9, Run: 1, Asked: 1, Processors: 1, Owner: "7", Queue: "9"}}
	if diff := gocmp.Diff(jobs, trace.Jobs); diff != "" || trace.Processor != "core" {
		t.Errorf("a processor is a %q, and the jobs (-want +got):\n%s", trace.Processor, diff)
	}
}
