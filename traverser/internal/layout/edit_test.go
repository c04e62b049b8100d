package layout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
)

func build(t testing.TB, b *graph.Builder) *graph.Graph {
	t.Helper()
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func fresh(g *graph.Graph) *Layout { return New(g, g.Subsystem(graph.Containment), nil) }

func add(b *graph.Builder, parent graph.Vertex, typ string, id int) graph.Vertex {
	v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: int64(id), UniqID: int64(b.Len()), Rank: int64(id), Size: 1})
	if parent == graph.None {
		b.SetRoot(graph.Containment, v)
	} else {
		b.AddEdge(graph.Containment, parent, v)
	}
	return v
}

// plan is a machine. With no racks, its nodes are the children of the root.
type plan struct{ racks, nodes, sockets, cores int }

func (p plan) addNode(b *graph.Builder, parent graph.Vertex, id int) {
	node := add(b, parent, "node", id)
	for s := range p.sockets {
		socket := add(b, node, "socket", s)
		for c := range p.cores {
			add(b, socket, "core", s*p.cores+c)
		}
		add(b, socket, "gpu", s)
		for m := range 4 {
			add(b, socket, "memory", 4*s+m)
		}
	}
}

func (p plan) addRack(b *graph.Builder, id int) {
	parent := graph.Vertex(0)
	if p.racks > 0 {
		parent = add(b, 0, "rack", id)
	}
	for n := range p.nodes {
		p.addNode(b, parent, id*p.nodes+n)
	}
}

func (p plan) layout(t testing.TB) *Layout {
	b := graph.NewBuilder(graph.Limits{})
	add(b, graph.None, "cluster", 0)
	for r := range max(p.racks, 1) {
		p.addRack(b, r)
	}
	return fresh(build(t, b))
}

// remove removes v and all below it in g.
func remove(b *graph.Builder, g *graph.Graph, v graph.Vertex) {
	b.Remove(v)
	for _, child := range g.Subsystem(graph.Containment).Children(v) {
		remove(b, g, child)
	}
}

// graftCopy adds a copy of v and all below it in g, with the same uniq_ids.
func graftCopy(b *graph.Builder, parent graph.Vertex, g *graph.Graph, v graph.Vertex) {
	twin := b.Add(graph.Spec{
		Type: g.TypeName(v), Basename: g.Basename(v), ID: g.ID(v), UniqID: g.UniqID(v), Rank: g.Rank(v), Size: g.Size(v), Unit: g.Unit(v),
	})
	b.AddEdge(graph.Containment, parent, twin)
	for _, child := range g.Subsystem(graph.Containment).Children(v) {
		graftCopy(b, twin, g, child)
	}
}

// describe returns all that a search can see of l, without the numbers that Edit is free to choose.
func describe(t testing.TB, l *Layout) []string {
	t.Helper()
	var lines []string
	shapes, rows, order := map[int32]int{0: 0}, map[int32]bool{}, int32(-1)
	var walk func(c ID)
	walk = func(c ID) {
		cell := &l.Cells[c]
		if cell.Order <= order || c != Top && (c <= cell.Parent || c >= l.Types[cell.Type].End) || cell.Flags&(Node|AboveNodes) != 0 && c >= l.Upper {
			t.Fatalf("cell %d is out of order or of bounds: %+v", c, cell)
		}
		order = cell.Order
		if !cell.Leaf() {
			if rows[cell.Row] || int(cell.Row) >= l.Rows {
				t.Fatalf("cell %d has row %d", c, cell.Row)
			}
			rows[cell.Row] = true
		}
		if _, met := shapes[cell.Shape]; !met {
			shapes[cell.Shape] = len(shapes)
		}
		var kids []graph.Vertex
		for k := cell.Kids; k < cell.End; k++ {
			if kid := &l.Cells[k]; kid.Flags&Vacant == 0 {
				kids = append(kids, kid.First)
			} else if kid.Flags != Vacant || kid.Mask() != 0 || !kid.Leaf() || kid.Real != k || kid.Parent != c {
				t.Fatalf("vacant cell %d is %+v", k, kid)
			}
		}
		shape := l.Shape(c)
		lines = append(lines, fmt.Sprint(cell.First, cell.Count, cell.Type, cell.Size, cell.Flags, l.Cells[cell.Parent].First, kids, cell.Leaf(),
			shapes[cell.Shape], shape.Below, shape.KidTypes, shape.Height))
		for _, k := range l.InEdgeOrder(nil, c) {
			walk(k)
		}
	}
	walk(Top)
	for number, shape := range l.Shapes {
		if _, used := shapes[int32(number)]; !used && shape.Height > 0 {
			t.Fatalf("no cell has the shape %+v", shape)
		}
	}
	for _, info := range l.Types {
		info.End = min(info.End, 1)
		lines = append(lines, fmt.Sprintf("%+v", info))
	}
	for v := range graph.Vertex(l.Graph.Len()) {
		c, bit := l.CellOf(v)
		lines = append(lines, fmt.Sprint(v, l.Cells[c].First, bit))
	}
	for id := range 8 {
		lines = append(lines, fmt.Sprint(l.NodesNamed(fmt.Sprint("node", id)), l.NodesOfRank(int64(id))))
	}
	return append(lines, fmt.Sprint(l.Columns))
}

// changeBetween works out the Change from all cells, and fails if one that stays has moved.
func changeBetween(t testing.TB, old, next *Layout) (change Change) {
	t.Helper()
	above := map[ID]bool{}
	only := func(l, other *Layout) (cells []ID) {
		for c := Root; int(c) < len(l.Cells); c++ {
			if there, _ := other.CellOf(l.Cells[c].First); l.Cells[c].Flags&Vacant == 0 && there == Top {
				cells = append(cells, c)
				for _, a := range l.Above(nil, c) {
					above[a] = true
				}
			}
		}
		return cells
	}
	change.Gone, change.New = only(old, next), only(next, old)
	for c := range ID(len(old.Cells)) {
		was, is := old.Cells[c], next.Cells[c]
		if was.Flags&Vacant != 0 || slices.Contains(change.Gone, c) {
			continue
		}
		was.Order = is.Order
		if above[c] {
			change.Reshaped = append(change.Reshaped, c)
			was.Kids, was.End, was.Shape, was.Flags = is.Kids, is.End, is.Shape, is.Flags
		}
		if was != is {
			t.Fatalf("cell %d was %+v and is %+v", c, was, is)
		}
	}
	return change
}

// checkEdit holds Edit to New. If Edit gives up, it returns what New gives.
func checkEdit(t testing.TB, l *Layout, b *graph.Builder) (next *Layout, edited bool) {
	t.Helper()
	g, before := build(t, b), slices.Clone(l.Cells)
	next, change, ok := l.Edit(g, g.Subsystem(graph.Containment), nil)
	if !slices.Equal(before, l.Cells) {
		t.Fatal("Edit changed the old layout")
	}
	if !ok {
		return fresh(g), false
	}
	if want, got := describe(t, fresh(g)), describe(t, next); !slices.Equal(want, got) {
		t.Fatalf("(-New +Edit):\n%s", cmp.Diff(want, got))
	}
	if diff := cmp.Diff(changeBetween(t, l, next), change); diff != "" {
		t.Fatalf("the change (-want +got):\n%s", diff)
	}
	return next, true
}

func randomChange(rng *rand.Rand, b *graph.Builder, p plan, l, first *Layout) {
	g := l.Graph
	pickCell := func(l *Layout, flags Flags) *Cell {
		for range 50 {
			cell := &l.Cells[1+rng.IntN(len(l.Cells)-1)]
			if cell.Flags&Vacant == 0 && (flags == 0 || cell.Flags&flags != 0) {
				return cell
			}
		}
		return &l.Cells[Root]
	}
	switch cell := pickCell(l, []Flags{0, Node, Node | AboveNodes}[rng.IntN(3)]); rng.IntN(12) {
	case 0, 1, 2, 3:
		for i := range graph.Vertex(cell.Count) {
			if cell.First != 0 {
				remove(b, g, cell.First+i)
			}
		}
	case 4:
		b.Remove(1 + graph.Vertex(rng.IntN(g.Len()-1))) // leaves orphans, or cuts a run
	case 5, 6:
		p.sockets = rng.IntN(3)
		p.addNode(b, max(l.Cells[pickCell(l, Node).Parent].First, 0), rng.IntN(8))
	case 7:
		p.addRack(b, rng.IntN(3))
	case 8:
		spec := graph.Spec{Type: []string{"memory", "gpu", "pdu"}[rng.IntN(3)], UniqID: rng.Int64N(500), Size: rng.Int64N(3), Unit: []string{"", "GB"}[rng.IntN(2)]}
		b.AddEdge([]string{graph.Containment, graph.Containment, "power"}[rng.IntN(3)], cell.First, b.Add(spec))
	default: // puts something back, or gives it a twin
		if cell := pickCell(first, []Flags{0, Node | AboveNodes}[rng.IntN(2)]); cell.First != 0 {
			graftCopy(b, first.Cells[cell.Parent].First, first.Graph, cell.First)
		}
	}
}

func TestEditGivesWhatNewGives(t *testing.T) {
	const seeds, steps = 120, 15
	edits := 0
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 0))
		p := plan{racks: rng.IntN(4), nodes: 1 + rng.IntN(4), sockets: 1 + rng.IntN(2), cores: 2}
		first := p.layout(t)
		before := describe(t, first)
		l := first
		for range steps {
			b := l.Graph.Edit()
			for range 1 + rng.IntN(3) {
				randomChange(rng, b, p, l, first)
			}
			next, edited := checkEdit(t, l, b)
			if edited {
				edits++
			}
			l = next
		}
		if !slices.Equal(before, describe(t, first)) {
			t.Fatalf("seed %d: the first layout has changed", seed)
		}
	}
	if edits < seeds*steps/3 {
		t.Errorf("Edit took only %d of %d changes", edits, seeds*steps)
	}
}

func TestEverydayChangesNeedNoNewLayout(t *testing.T) {
	for _, p := range []plan{{racks: 8, nodes: 4, sockets: 1, cores: 2}, {nodes: 8, sockets: 1, cores: 2}} {
		first := p.layout(t)
		g, l := first.Graph, first
		parentOf := func(v graph.Vertex) graph.Vertex { return first.Subsystem.Parents(v)[0] }
		step := func(what string, change func(b *graph.Builder)) {
			t.Helper()
			b := l.Graph.Edit()
			change(b)
			next, edited := checkEdit(t, l, b)
			if !edited {
				t.Errorf("%+v: Edit gave up on %s", p, what)
			}
			l = next
		}
		node := func(id int) graph.Vertex { return first.NodesOfRank(int64(id))[0] }
		for _, id := range []int{1, 2, 0, 3} {
			step("a shrink", func(b *graph.Builder) { remove(b, g, node(id)) })
		}
		for _, id := range []int{2, 3, 0, 1} {
			step("a node that comes back", func(b *graph.Builder) { graftCopy(b, parentOf(node(id)), g, node(id)) })
		}
		step("a new node", func(b *graph.Builder) { p.addNode(b, parentOf(node(0)), 100) })
		step("a node with a low uniq_id", func(b *graph.Builder) {
			b.AddEdge(graph.Containment, parentOf(node(4)), b.Add(graph.Spec{Type: "node", UniqID: 0, Size: 1}))
		})
		gpu := node(5) + 4
		step("a GPU that goes", func(b *graph.Builder) { b.Remove(gpu) })
		step("a GPU that comes back", func(b *graph.Builder) { graftCopy(b, parentOf(gpu), g, gpu) })
		if p.racks > 0 {
			rack := parentOf(node(9))
			step("a rack that goes", func(b *graph.Builder) { remove(b, g, rack) })
			step("a rack that comes back", func(b *graph.Builder) { graftCopy(b, 0, g, rack) })
			step("a new rack", func(b *graph.Builder) { p.addRack(b, 8) })
		}
		if l.Upper > 2*first.Upper {
			t.Errorf("%+v: Upper went from %d to %d", p, first.Upper, l.Upper)
		}
	}
}

func TestEditGivesUpOnWhatIsHard(t *testing.T) {
	const rack, node, socket, core = 1, 2, 3, 4
	p := plan{racks: 2, nodes: 2, sockets: 1, cores: 3}
	l := p.layout(t)
	for what, change := range map[string]func(*graph.Builder){
		"a join":           func(b *graph.Builder) { b.AddEdge(graph.Containment, rack, socket) },
		"a new join":       func(b *graph.Builder) { b.AddEdge(graph.Containment, 0, add(b, rack, "gpu", 0)) },
		"a moved edge":     func(b *graph.Builder) { b.MoveEdge("power", node, socket) },
		"a new type":       func(b *graph.Builder) { add(b, rack, "pdu", 0) },
		"a cut in a run":   func(b *graph.Builder) { b.Remove(core + 1) },
		"a child of a run": func(b *graph.Builder) { add(b, core, "gpu", 0) },
		"too many nodes": func(b *graph.Builder) {
			for id := range 10 {
				p.addNode(b, rack, id)
			}
		},
	} {
		b := l.Graph.Edit()
		change(b)
		if _, edited := checkEdit(t, l, b); edited {
			t.Errorf("Edit took %s", what)
		}
	}
	if _, edited := checkEdit(t, l, p.layout(t).Graph.Edit()); edited {
		t.Error("Edit took an edit of another graph")
	}
}

func TestEditGivesUpOnManyHoles(t *testing.T) {
	l := plan{nodes: 200}.layout(t)
	for holes, want := range map[int]bool{100: true, 150: false} {
		b := l.Graph.Edit()
		for v := range graph.Vertex(holes) {
			b.Remove(2 + v)
		}
		if _, edited := checkEdit(t, l, b); edited != want {
			t.Errorf("with %d holes, Edit reports %t", holes, edited)
		}
	}
}

func TestNodesAreFoundByNameAndRank(t *testing.T) {
	b := graph.NewBuilder(graph.Limits{})
	root := add(b, graph.None, "cluster", 7)
	node, storage, twin := add(b, root, "node", 7), add(b, root, "storage_node", 7), add(b, root, "node", 7)
	unranked := add(b, root, "node", -1)
	b.AddEdge(graph.Containment, add(b, root, "rack", 7), twin)
	b.Add(graph.Spec{Type: "node", Basename: "node", ID: 7, Rank: 7}) // out of reach
	l := fresh(build(t, b))
	want := [][]graph.Vertex{{node, twin}, {storage}, nil, {node, storage, twin}, {unranked}, nil}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			got := [][]graph.Vertex{
				l.NodesNamed("node7"), l.NodesNamed("storage_node7"), l.NodesNamed("rack7"),
				l.NodesOfRank(7), l.NodesOfRank(-1), l.NodesOfRank(1<<32 + 7),
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
	group.Wait()
}

func BenchmarkLayout(b *testing.B) {
	for _, p := range []plan{{176, 64, 4, 24}, {0, 11264, 4, 24}} {
		l := p.layout(b)
		g, node := l.Graph, l.NodesNamed("node7")[0]
		parent := l.Subsystem.Parents(node)[0]
		b.Run(fmt.Sprintf("racks=%d/new", p.racks), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				fresh(g)
			}
		})
		b.Run(fmt.Sprintf("racks=%d/index", p.racks), func(b *testing.B) {
			for b.Loop() {
				l.nodes.Store(nil)
				l.NodesNamed("node7")
			}
		})
		edit := func(name string, change func(*graph.Builder)) {
			builder := g.Edit()
			change(builder)
			edited := build(b, builder)
			b.Run(fmt.Sprintf("racks=%d/%s", p.racks, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, _, ok := l.Edit(edited, edited.Subsystem(graph.Containment), nil); !ok {
						b.Fatal("Edit gave up")
					}
				}
			})
		}
		edit("remove a node", func(b *graph.Builder) { remove(b, g, node) })
		edit("add a node", func(b *graph.Builder) { p.addNode(b, parent, 20000) })
		if p.racks > 0 {
			edit("remove a rack", func(b *graph.Builder) { remove(b, g, parent) })
			edit("add a rack", func(b *graph.Builder) { p.addRack(b, 200) })
		}
	}
}
