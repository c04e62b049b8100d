//go:build unix

package durability

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store/etcd"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

const coresPerNode = 100

func nodesOfCores(t testing.TB, nodes int64) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	var vertices int64
	add := func(typ string, id, rank int64) graph.Vertex {
		vertices++
		return b.Add(graph.Spec{Type: typ, Basename: typ, ID: id, UniqID: vertices, Rank: rank, Size: 1})
	}
	root := add("cluster", 0, -1)
	b.SetRoot(graph.Containment, root)
	for rank := range nodes {
		node := add("node", rank, rank)
		b.AddEdge(graph.Containment, root, node)
		for id := range int64(coresPerNode) {
			b.AddEdge(graph.Containment, node, add("core", id, rank))
		}
	}
	g, err := b.Build()
	check(t, err)
	return g
}

// bytesWritten returns the keys and values that etcd has to keep for each thing that happens to one job of so many slots.
func bytesWritten(t testing.TB, server *etcdtest.Server, slots int64) map[string]int {
	prefix, nodes := fmt.Sprintf("/%d/", slots), slots/coresPerNode+1
	cluster, err := etcd.Connect(t.Context(), etcd.Config{Endpoints: []string{server.Endpoint}, Prefix: prefix, TTL: 2 * time.Minute})
	check(t, err)
	defer cluster.Close()
	term, err := cluster.Campaign(t.Context())
	check(t, err)
	s, err := service.Open(service.Options{Graph: nodesOfCores(t, nodes), Store: term,
		Config: scheduler.Config{Matching: traverser.Options{Rules: traverser.Full}}})
	check(t, err)
	defer s.Close()

	client, written := server.Client("", ""), map[string]int{}
	revision := func() int64 {
		answer, err := client.Get(t.Context(), prefix)
		check(t, err)
		return answer.Header.Revision
	}
	do := func(name string, c scheduler.Command) *scheduler.Job {
		before := revision()
		out, err := s.Do(t.Context(), c)
		check(t, err)
		for at, last := before+1, revision(); at <= last; at++ {
			answer, err := client.Get(t.Context(), prefix, clientv3.WithPrefix(), clientv3.WithRev(at), clientv3.WithMinModRev(at))
			check(t, err)
			for _, found := range answer.Kvs {
				written[name] += len(found.Key) + len(found.Value)
			}
		}
		return out.Job
	}
	job := do("match", scheduler.Match{Op: traverser.Allocate, Spec: &jobspec.Jobspec{Duration: 3600, Resources: []jobspec.Resource{{
		Type: jobspec.Slot, Count: jobspec.Exactly(slots), Label: "task", With: []jobspec.Resource{{Type: "core", Count: jobspec.Exactly(1)}}}}}})
	busy := map[int64]bool{}
	for node := range job.Allocation.Nodes() {
		busy[job.Allocation.Graph().ID(node)] = true
	}
	idle := int64(0)
	for busy[idle] {
		idle++
	}
	oneRank, err := idset.Parse("5")
	check(t, err)
	do("move-end", scheduler.ChangeJob{ID: job.ID, End: job.End + 60})
	do("remove-other-node", scheduler.Shrink{Targets: scheduler.Targets{Paths: []string{fmt.Sprint("/cluster0/node", idle)}}})
	do("release-node", scheduler.ChangeJob{ID: job.ID, Release: oneRank})
	do("end", scheduler.EndJob{ID: job.ID})
	return written
}

func TestStoredBytesFollowTheChange(t *testing.T) {
	const most = 1000
	server := etcdtest.Start(t)
	for _, slots := range []int64{2000, 20_000} {
		written := bytesWritten(t, server, slots)
		if written["match"] < most {
			t.Errorf("%d slots took only %d bytes, so writing them again would not show", slots, written["match"])
		}
		for _, change := range []string{"move-end", "remove-other-node", "release-node", "end"} {
			if n := written[change]; n == 0 || n > most {
				t.Errorf("with %d slots, %s wrote %d bytes; want 1 to %d", slots, change, n, most)
			}
		}
	}
}

// BenchmarkBytesWritten is for -benchtime 1x.
func BenchmarkBytesWritten(b *testing.B) {
	for b.Loop() {
		written := bytesWritten(b, etcdtest.Start(b), 1_000_000)
		for _, change := range slices.Sorted(maps.Keys(written)) {
			b.ReportMetric(float64(written[change]), "B/"+change)
		}
	}
}
