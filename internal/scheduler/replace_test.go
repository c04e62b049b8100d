package scheduler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
)

func slurm(t *testing.T, lines ...string) *graph.Graph {
	t.Helper()
	g, err := load.Read(strings.NewReader(strings.Join(lines, "\n")), load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (r *rig) queueTimes() (times string) {
	for _, q := range r.View().Queues() {
		times += fmt.Sprint(q.Name, "=", q.MaxTime, " ")
	}
	return times
}

func TestReplaceMachine(t *testing.T) {
	before := []string{"NodeName=n[1-2] CPUs=2 RealMemory=8", "PartitionName=p Nodes=n[1-2] Default=YES MaxTime=10"}
	after := []string{"NodeName=n[0-1,3] CPUs=2 RealMemory=8", "DownNodes=n3", "PartitionName=p Nodes=ALL Default=YES MaxTime=20"}
	r := newRigOn(t, slurm(t, before...), Config{})
	r.submit("lost", needing(1, "node", 60))
	r.submit("kept", needing(1, "node", 60))
	r.submit("waits", needing(1, "node", 60))
	r.same("p=10m0s ", r.queueTimes())
	kept, _ := r.machine.SaveJob(nil, 2)

	state := r.dump()
	r.fails(ReplaceMachine{Graph: slurm(t, "NodeName=n[1-2] CPUs=2 RealMemory=16")}, Busy)
	r.fails(ChangeResources{Targets: Targets{Paths: []string{"/cluster0"}}, Properties: map[string]*string{"+queue.p": nil}}, Invalid)
	foreseen, err := r.Compare(slurm(t, after...))
	r.same("[1] <nil>", fmt.Sprint(foreseen.Jobs, err))
	r.same(state, r.dump())

	var got Difference
	r.do(ReplaceMachine{Graph: slurm(t, after...), Difference: &got})
	r.same(fmt.Sprint(foreseen), fmt.Sprint(got))
	for range 2 {
		now, _ := r.machine.SaveJob(nil, 2)
		r.same(string(kept), string(now))
		r.same("true granted", fmt.Sprint(r.View().Job(1) == nil, " ", r.View().Request("waits").State))
		r.same("p=20m0s ", r.queueTimes())
		again, err := r.Compare(slurm(t, after...))
		r.same("[] <nil>", fmt.Sprint(again.Changes, err))
		r.same("true true false", fmt.Sprint(IsOrigin(r.Origin(), slurm(t, before...)), IsOrigin(r.Origin(), slurm(t, after...)), IsOrigin(r.Origin(), slurm(t, after[0]))))
		r.restart()
	}

	r.do(ReplaceMachine{Graph: slurm(t, after[0], "DownNodes=n1")})
	r.restart()
	r.same("", r.queueTimes())
	r.same("true true", fmt.Sprint(r.Down(r.Graph().Lookup("/cluster0/n1")[0]), r.Down(r.Graph().Lookup("/cluster0/n3")[0])))
}

func TestListedQueuesOutrankTheMachines(t *testing.T) {
	listed := Sharing{Queues: []QueueConfig{{Name: "own"}}}
	r := newRigOn(t, slurm(t, "NodeName=n", "PartitionName=p Nodes=ALL"), Config{Sharing: listed})
	r.do(ReplaceMachine{Graph: slurm(t, "NodeName=n", "PartitionName=q Nodes=ALL")})
	r.same("own=0s ", r.queueTimes())
	r.do(Reconfigure{})
	r.same("q=0s ", r.queueTimes())
	r.do(Reconfigure{listed})
	r.same("own=0s ", r.queueTimes())
}
