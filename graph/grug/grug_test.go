package grug_test

import (
	"fmt"
	"log"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/grug"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// recipe writes GraphML for lines such as "rack size=2" and "rack>node multi_scale=4", after a root
// named c. A node's type and basename are its id up to any dot. The i-th line is line i+1 of the file.
func recipe(lines ...string) string {
	var out strings.Builder
	out.WriteString("<graphml>")
	for _, key := range strings.Fields(`root type basename size unit subsystem e_subsystem gen_method multi_scale
		id_scope id_start id_stride as_tgt_subsystem as_tgt_uplvl as_src_uplvl multiscale label`) {
		fmt.Fprintf(&out, `<key id="k-%s" attr.name="%[1]s"/>`, key)
	}
	out.WriteString("<graph>")
	for _, line := range append([]string{"c root=1"}, lines...) {
		words, tag := strings.Fields(line), "node"
		if source, target, ok := strings.Cut(words[0], ">"); ok {
			tag = "edge"
			fmt.Fprintf(&out, `<edge source=%q target=%q>`, source, target)
		} else {
			typ, _, _ := strings.Cut(words[0], ".")
			words = append(words, "type="+typ, "basename="+typ)
			fmt.Fprintf(&out, `<node id=%q>`, words[0])
		}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			fmt.Fprintf(&out, `<data key="k-%s">%s</data>`, key, value)
		}
		fmt.Fprintf(&out, "</%s>\n", tag)
	}
	return out.String() + "</graph></graphml>\n"
}

func read(t *testing.T, source string) *graph.Graph {
	t.Helper()
	g, err := grug.Read(strings.NewReader(source), graph.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func wantPaths(t *testing.T, g *graph.Graph, subsystem, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Fields(want), graphtest.Paths(g, subsystem)); diff != "" {
		t.Errorf("paths in %s (-want +got):\n%s", subsystem, diff)
	}
}

func ExampleRead() {
	g, err := grug.Read(strings.NewReader(`<graphml>
	  <key id="root" for="node"/> <key id="type" for="node"/> <key id="basename" for="node"/>
	  <key id="multi_scale" for="edge"/>
	  <graph>
	    <node id="a"><data key="type">cluster</data><data key="basename">lab</data><data key="root">1</data></node>
	    <node id="b"><data key="type">node</data><data key="basename">host</data></node>
	    <edge source="a" target="b"><data key="multi_scale">2</data></edge>
	  </graph>
	</graphml>`), graph.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	for v := range graph.Vertex(g.Len()) {
		fmt.Println(g.Subsystem(graph.Containment).Path(v), "rank", g.Rank(v))
	}
	// Output:
	// /lab0 rank -1
	// /lab0/host0 rank 0
	// /lab0/host1 rank 1
}

func TestOrderOfVerticesTypesAndSubsystems(t *testing.T) {
	g := read(t, recipe("unused subsystem=water", "pool size=8 unit=GB", "node", "core", "fan subsystem=air",
		"node>core", "node>pool", "c>node multi_scale=2", "c>fan e_subsystem=air"))
	wantPaths(t, g, graph.Containment, "/c0 /c0/node0 /c0/node1 /c0/node0/core0 /c0/node1/core0 /c0/node0/pool0 /c0/node1/pool0")
	got := fmt.Sprintln(g.Types()[10:], g.Subsystems()[1].Name(), g.Subsystems()[2].Name(), g.Size(6), g.Unit(6), g.UniqID(6), g.Rank(2), g.Rank(3))
	if want := "[c unused pool fan] water air 8 GB 6 1 -1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIDs(t *testing.T) {
	for settings, want := range map[string]string{
		"id_scope=-1":                       "[-1 -1 -1 -1 -1 -1 -1 -1]",
		"id_start=5 id_stride=9":            "[5 6 5 6 5 6 5 6]",
		"id_scope=1":                        "[0 1 2 3 0 1 2 3]",
		"id_scope=2":                        "[0 1 2 3 4 5 6 7]",
		"id_scope=9 id_start=1 id_stride=2": "[1 3 5 7 9 11 13 15]",
	} {
		g := read(t, recipe("node", "socket", "core", "c>node multi_scale=2", "node>socket multi_scale=2", "socket>core multi_scale=2 "+settings))
		var ids []int64
		for v := graph.Vertex(7); g.Has(v); v++ {
			ids = append(ids, g.ID(v))
		}
		if got := fmt.Sprint(ids); got != want {
			t.Errorf("%s: got ids %s, want %s", settings, got, want)
		}
	}
}

func TestAssociationDropsAnIDFactor(t *testing.T) {
	g := read(t, recipe("node", "none", "core", "c>node multi_scale=2", "node>none gen_method=ASSOCIATE_IN", "node>core id_scope=1"))
	wantPaths(t, g, graph.Containment, "/c0 /c0/node0 /c0/node1 /c0/node0/core0 /c0/node1/core0")
}

func TestOnlyTheFirstEdgeToANodeCounts(t *testing.T) {
	g := read(t, recipe("a", "b", "core", "c>a", "c>b", "a>core", "a>core multi_scale=5", "b>core"))
	wantPaths(t, g, graph.Containment, "/c0 /c0/a0 /c0/a0/core0 /c0/b0")
}

func TestNodesMayPrecedeTheirRoot(t *testing.T) {
	g := read(t, recipe("core", "node", "top root=true", "top>node", "node>core"))
	wantPaths(t, g, graph.Containment, "/top0 /top0/node0 /top0/node0/core0")
}

func TestASecondRootStandsForTheFirst(t *testing.T) {
	g := read(t, recipe("none", "c>none multi_scale=0", "top root=1", "node", "top>node"))
	wantPaths(t, g, graph.Containment, "/c0 /c0/node0")
}

var sharedShelves = recipe("rack", "shelf", "ssd", "tier", "shelf.again", "c>rack", "rack>shelf", "shelf>ssd",
	"c>tier multi_scale=2", "tier>shelf.again gen_method=ASSOCIATE_IN")

func TestAssociateInKeepsEarlierPaths(t *testing.T) {
	g := read(t, sharedShelves)
	wantPaths(t, g, graph.Containment, "/c0 /c0/rack0 /c0/tier1/shelf0 /c0/rack0/shelf0/ssd0 /c0/tier0 /c0/tier1")
	const shelf = 2
	if diff := cmp.Diff([]graph.Vertex{1, 4, 5}, g.Subsystem(graph.Containment).Parents(shelf)); diff != "" {
		t.Errorf("parents (-want +got):\n%s", diff)
	}
	for _, path := range []string{"/c0/rack0/shelf0", "/c0/tier0/shelf0", "/c0/tier1/shelf0"} {
		if diff := cmp.Diff([]graph.Vertex{shelf}, g.Lookup(path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

var powered = recipe("rack", "pdu", "node", "c>rack multi_scale=2", "rack>pdu id_scope=1", "rack>node id_scope=1 multi_scale=2",
	"panel root=1 subsystem=power", "pdu.p", "node.p", "watts subsystem=power",
	"panel>pdu.p e_subsystem=power gen_method=ASSOCIATE_IN",
	"pdu.p>node.p e_subsystem=power gen_method=ASSOCIATE_BY_PATH_IN as_tgt_uplvl=1 as_src_uplvl=1",
	"pdu.p>watts e_subsystem=power")

func TestAssociateByPath(t *testing.T) {
	wantPaths(t, read(t, powered), "power", `/panel0/pdu0 /panel0/pdu1
		/panel0/pdu0/node0 /panel0/pdu0/node1 /panel0/pdu1/node2 /panel0/pdu1/node3
		/panel0 /panel0/pdu0/watts0 /panel0/pdu1/watts0`)
}

func TestAssociationMovesAnEdge(t *testing.T) {
	g := read(t, recipe("node", "node.p", "c>node", "c>node.p e_subsystem=power gen_method=ASSOCIATE_IN"))
	if inside, fed := g.Subsystem(graph.Containment).Children(0), g.Subsystem("power").Children(0); len(inside) != 0 || len(fed) != 1 {
		t.Errorf("the root contains %v and powers %v, want it to power the node only", inside, fed)
	}
	wantPaths(t, g, graph.Containment, "/c0 /c0/node0")
	wantPaths(t, g, "power", "/node0")
}

func TestSpellingsOfOneRecipe(t *testing.T) {
	tiny := graphtest.TinyRecipe()
	want := graphtest.Describe(read(t, tiny))
	for _, change := range [][2]string{
		{">18<", ">18.0<"}, {">18<", ">1.8e+01<"}, {">18<", `>"18"<`}, {">18<", ">\n 1<!-- or 9 -->8 <"}, {">18<", "><![CDATA[18]]><"},
		{`"root">1<`, `"root">True<`}, {"<graph ", "stray text> <graph "},
		{`<key id="id_stride" for="edge" attr.name="id_stride" attr.type="int"><default>1</default></key>`, ""},
		{`<key id="root"`, `<key id="y" for="node" yfiles.type="nodegraphics"/><key id="label" for="node"><default>x</default></key><key id="root"`},
	} {
		if !strings.Contains(tiny, change[0]) {
			t.Fatalf("the recipe has no %q", change[0])
		}
		if diff := cmp.Diff(want, graphtest.Describe(read(t, strings.Replace(tiny, change[0], change[1], 1)))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", change[1], diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(recipe("a", "c>a"), old, replacement, 1) }
	for want, source := range map[string]string{
		`line 3: edge "c" -> "a": multi_scale is "1.5"; use a whole number`: recipe("a", "c>a multi_scale=1.5"),
		`line 3: edge "c" -> "a": multi_scale is ""`:                        recipe("a", "c>a multi_scale="),
		"multi_scale is -1; use a number from 0":                            recipe("a", "c>a multi_scale=-1"),
		`no key "multiscale"; did you mean "multi_scale"?`:                  recipe("a", "c>a multiscale=2"),
		`in the <key> elements: a recipe has no key "multiscale"`:           edit(`"multiscale"/>`, `"multiscale"><default>2</default></key>`),
		`gen_method is "multiply"; did you mean "MULTIPLY"?`:                recipe("a", "c>a gen_method=multiply"),
		`e_subsystem is "Containment"; write "containment"`:                 recipe("a", "c>a e_subsystem=Containment"),
		`line 2: node "a": "size" is given twice`:                           recipe("a size=1 size=2", "c>a"),
		`line 2: node "a": key "k-colour" is not declared`:                  recipe("a colour=red", "c>a"),
		`line 2: node "a": root is "maybe"`:                                 recipe("a root=maybe", "c>a"),
		`line 3: node "a": an earlier node has the same id`:                 recipe("a", "a", "c>a"),
		`line 2: node ".a": it has no type`:                                 recipe(".a", "c>.a"),
		"line 2: <node>: it needs an id":                                    edit(` id="a"`, ""),
		`line 2: edge "c" -> "a": no node has the id "a"`:                   recipe("c>a"),
		`line 3: edge "a" -> "a": the recipe has a cycle`:                   recipe("a", "a>a"),
		`line 6: edge "b" -> "a": the recipe has a cycle among "a, b"`:      recipe("a", "b", "c>a", "a>b", "b>a"),
		`subsystem "containment" has a cycle: "c0" -> "a0" -> "c0"`:         recipe("a", "c.again", "c>a", "a>c.again gen_method=ASSOCIATE_IN"),
		"generates nothing":                      recipe("a", "b", "a>b"),
		"cannot have <hyperedge> inside <graph>": edit("</graph>", "<hyperedge/></graph>"),
		"cannot have <graph> inside <node>":      edit("</node>", "<graph/></node>"),
		"holds 2 <graph> elements":               edit("</graph>", "</graph><graph/>"),
		`key "k-root" is declared twice`:         edit("<graph>", `<key id="k-root"/><graph>`),
		"not a recipe":                           `<graphml><key id="type"/><graph/></graphml>`,
		`line 2: node "a": the sizes of type "a" add up to more than the limit`: recipe("a size=2305843009213693952", "c>a multi_scale=2"),
	} {
		_, err := grug.Read(strings.NewReader(source), graph.Limits{})
		graphtest.WantError(t, err, want)
	}
}

func TestLimitsHoldBeforeAnythingIsMade(t *testing.T) {
	chain := []string{"c>box.0", "box.0"}
	for i := range 300 {
		chain = append(chain, fmt.Sprint("box.", i+1), fmt.Sprintf("box.%d>box.%d", i, i+1))
	}
	for _, c := range []struct {
		want   string
		limits graph.Limits
		source string
	}{
		{"limit of 50000000 vertices", graph.Limits{}, recipe("a", "b", "c>a multi_scale=1000000", "a>b multi_scale=1000000")},
		{"limit of 50000000 vertices", graph.Limits{}, recipe("a", "b", "c>a multi_scale=4", "a>b multi_scale=4611686018427387904")},
		{"limit of 50000000 vertices", graph.Limits{}, recipe("a", "b", "c>a multi_scale=30000000", "c>b multi_scale=30000000")},
		{"limit of 99 vertices", graph.Limits{Vertices: 99}, graphtest.TinyRecipe()},
		{"limit of 4 levels", graph.Limits{Levels: 4}, graphtest.TinyRecipe()},
		{"limit of 256 levels", graph.Limits{}, recipe(chain...)},
		{"limit of 10000000 associated", graph.Limits{},
			recipe("a", "b", "a.again", "c>a multi_scale=1000000", "c>b multi_scale=1000000", "b>a.again gen_method=ASSOCIATE_IN")},
		{"limit of 10000000 associated", graph.Limits{}, recipe("a", "b", "a.again", "c>a multi_scale=9000", "c>b multi_scale=9000",
			"b>a.again gen_method=ASSOCIATE_BY_PATH_IN as_tgt_uplvl=1 as_src_uplvl=1")},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := grug.Read(strings.NewReader(c.source), c.limits)
		runtime.ReadMemStats(&after)
		graphtest.WantError(t, err, c.want)
		if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
			t.Errorf("%s: the refusal took %d bytes", c.want, used)
		}
	}
}

func TestLongPathsAreLimited(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	source := recipe(long, "a", "a.again", "c>"+long, long+">a multi_scale=100000", "c>a.again gen_method=ASSOCIATE_BY_PATH_IN as_tgt_uplvl=9")
	_, err := grug.Read(strings.NewReader(source), graph.Limits{})
	graphtest.WantError(t, err, "limit of 256 MiB")
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{graphtest.TinyRecipe(), sharedShelves, powered} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		g, err := grug.Read(strings.NewReader(source), graph.Limits{Vertices: 500})
		if err == nil && (g.Len() == 0 || g.Len() > 500) {
			t.Errorf("read %d vertices", g.Len())
		}
	})
}

// BenchmarkRead generates 11,264 nodes, or 1.4 million vertices.
func BenchmarkRead(b *testing.B) {
	source := recipe("rack", "node", "socket", "core", "gpu", "memory size=32 unit=GB",
		"c>rack multi_scale=176", "rack>node multi_scale=64 id_scope=1", "node>socket multi_scale=4",
		"socket>core multi_scale=24 id_scope=1", "socket>gpu id_scope=1", "socket>memory multi_scale=4 id_scope=1")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := grug.Read(strings.NewReader(source), graph.Limits{}); err != nil {
			b.Fatal(err)
		}
	}
}
