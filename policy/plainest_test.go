package policy_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser"
)

// kind is a node with two sockets.
type kind struct {
	cores, memory, gpus int64
	weight              string
}

func add(b *graph.Builder, parent graph.Vertex, typ string, id, size int64) graph.Vertex {
	v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: id, UniqID: int64(b.Len()), Rank: -1, Size: size})
	if parent != graph.None {
		b.AddEdge(graph.Containment, parent, v)
	}
	return v
}

func addNode(b *graph.Builder, parent graph.Vertex, id int64, k kind) graph.Vertex {
	node := add(b, parent, "node", id, 1)
	for s := range int64(2) {
		socket := add(b, node, "socket", s, 1)
		for c := range k.cores / 2 {
			add(b, socket, "core", s*k.cores/2+c, 1)
		}
	}
	add(b, node, "memory", 0, k.memory)
	for i := range k.gpus {
		add(b, node, "gpu", i, 1)
	}
	return node
}

// machine has no racks if perRack is 0.
func machine(t testing.TB, perRack int, kinds ...kind) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	root := add(b, graph.None, "cluster", 0, 1)
	b.SetRoot(graph.Containment, root)
	parent, nodes := root, []graph.Vertex{}
	for i, k := range kinds {
		if perRack > 0 && i%perRack == 0 {
			parent = add(b, root, "rack", int64(i/perRack), 1)
		}
		nodes = append(nodes, addNode(b, parent, int64(i), k))
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	for i, k := range kinds {
		if k.weight != "" {
			g.SetProperty(nodes[i], "weight", k.weight)
		}
	}
	return g
}

func slot(count int, with string) string {
	return fmt.Sprintf("{type: slot, count: %d, label: s, with: [%s]}", count, with)
}
func cores(n int) string      { return slot(1, fmt.Sprintf("{type: core, count: %d}", n)) }
func wholeNodes(n int) string { return slot(n, "{type: node, count: 1}") }

func parse(t testing.TB, resources string) *jobspec.Jobspec {
	spec, err := jobspec.Parse("job", []byte("{version: 1, resources: ["+resources+"], attributes: {system: {duration: 60}}, "+
		"tasks: [{command: [app], slot: s, count: {per_slot: 1}}]}"))
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func named(t testing.TB, name string) policy.Policy {
	p, err := policy.Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func matcher(t testing.TB, g *graph.Graph, p policy.Policy) *traverser.Traverser {
	m, err := traverser.New(g, traverser.Options{Policy: p, Rules: traverser.Full})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// nodesOf starts a job, and returns the ids of its nodes in order.
func nodesOf(t *testing.T, m *traverser.Traverser, id int64, resources string) (ids []int64) {
	t.Helper()
	a, err := m.Run(traverser.Allocate, id, parse(t, resources))
	if err != nil {
		t.Fatal(err)
	}
	for p := range a.Picks() {
		if a.Graph().TypeName(p.Vertex) == "node" {
			ids = append(ids, a.Graph().ID(p.Vertex))
		}
	}
	slices.Sort(ids)
	return ids
}

var (
	plain  = kind{cores: 4, memory: 256}
	large  = kind{cores: 4, memory: 4096}
	fast   = kind{cores: 4, memory: 256, gpus: 4}
	lavish = kind{cores: 4, memory: 4096, gpus: 1}
)

func TestPlainestSparesWhatIsScarce(t *testing.T) {
	const gpu, memory = "{type: gpu, count: 1}", "{type: memory, count: 1000}"
	for _, name := range policy.Names() {
		for _, c := range []struct {
			resources string
			want      []int64
		}{
			{slot(8, "{type: core, count: 1}"), []int64{2, 4}},
			{wholeNodes(2), []int64{2, 4}},
			{wholeNodes(4), []int64{1, 2, 3, 4}},
			{slot(1, gpu), []int64{1}},
			{slot(1, memory), []int64{3}},
			{slot(1, gpu+","+memory), []int64{0}},
		} {
			g := machine(t, 2, lavish, fast, plain, large, plain)
			if got := nodesOf(t, matcher(t, g, policy.Plainest(named(t, name))), 1, c.resources); !slices.Equal(got, c.want) {
				t.Errorf("%s gave nodes %v to %s, want %v", name, got, c.resources, c.want)
			}
		}
	}
}

func TestWeightsOutrankThePolicy(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		weights := random.Perm(12)
		kinds := make([]kind, len(weights))
		for i, weight := range weights {
			kinds[i] = []kind{plain, large, fast}[random.IntN(3)]
			kinds[i].weight = fmt.Sprint(weight * 7)
		}
		for _, name := range policy.Names() {
			m := matcher(t, machine(t, int(seed%4), kinds...), policy.Plainest(named(t, name)))
			for job := range 6 {
				resources := []string{wholeNodes(2), slot(4, "{type: core, count: 2}")}[job%2]
				want := []int64{int64(slices.Index(weights, 2*job)), int64(slices.Index(weights, 2*job+1))}
				slices.Sort(want)
				if got := nodesOf(t, m, int64(job+1), resources); !slices.Equal(got, want) {
					t.Fatalf("seed %d: %s gave job %d nodes %v, want %v", seed, name, job, got, want)
				}
			}
		}
	}
}

func TestPlainestLeavesAlikeNodesToThePolicy(t *testing.T) {
	kinds := slices.Repeat([]kind{fast, {cores: 8, memory: 251, gpus: 4}}, 16)
	for _, name := range policy.Names() {
		g := machine(t, 10, kinds...)
		bare, wrapped := matcher(t, g, named(t, name)), matcher(t, g, policy.Plainest(named(t, name)))
		for job := range int64(12) {
			resources := []string{cores(1), wholeNodes(2), slot(3, "{type: gpu, count: 1}")}[job%3]
			if want, got := nodesOf(t, bare, job+1, resources), nodesOf(t, wrapped, job+1, resources); !slices.Equal(got, want) {
				t.Fatalf("%s gave job %d nodes %v, want %v", name, job, got, want)
			}
		}
		want, _ := bare.Visits()
		if got, _ := wrapped.Visits(); got != want {
			t.Errorf("%s made %d visits, want %d", name, got, want)
		}
	}
}

func TestPlainestFollowsTheMachine(t *testing.T) {
	g := machine(t, 0, plain, plain, plain)
	m := matcher(t, g, policy.Plainest(named(t, "first")))
	expect := func(want int64) {
		t.Helper()
		if got := nodesOf(t, m, 1, cores(1)); got[0] != want {
			t.Errorf("got node %d, want %d", got[0], want)
		}
		if err := m.Cancel(1); err != nil {
			t.Fatal(err)
		}
	}
	edit := func(change func(*graph.Builder)) {
		b := g.Edit()
		change(b)
		var err error
		g, err = b.Build()
		if err = cmp.Or(err, m.SetGraph(g)); err != nil {
			t.Fatal(err)
		}
	}
	expect(2)
	var gpu graph.Vertex
	edit(func(b *graph.Builder) { gpu = add(b, g.Lookup("/cluster0/node2/socket0")[0], "gpu", 0, 1) })
	expect(1)
	g.SetProperty(g.Lookup("/cluster0/node1")[0], "weight", "2")
	expect(0)
	edit(func(b *graph.Builder) { b.Remove(gpu) })
	expect(2)
}
