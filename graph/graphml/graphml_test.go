package graphml_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/graphml"
	"github.com/slotwise/slotwise/graph/grug"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func ExampleRead() {
	g, err := graphml.Read(strings.NewReader(`<graphml>
	  <key id="d0" for="node" attr.name="type"/>
	  <graph edgedefault="directed">
	    <node id="host7"><data key="d0">node</data></node>
	    <node id="n1"><data key="d0">core</data></node>
	    <edge source="host7" target="n1"/>
	  </graph>
	</graphml>`), graph.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Subsystem(graph.Containment).Path(1))
	// Output: /host7/core0
}

func ExampleWrite() {
	g, err := grug.Read(data.Tiny(), graph.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	var out strings.Builder
	if err := graphml.Write(&out, g); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Count(out.String(), "<node "), "nodes,", strings.Count(out.String(), "<edge "), "edges")
	// Output: 100 nodes, 99 edges
}

// file wraps elements, each on a line of its own from line 2 on.
func file(edgeDefault string, elements ...string) string {
	keys := `<key id="subsystem" for="edge"/><key id="art" for="node" yfiles.type="nodegraphics"/><key id="type" for="node" attr.name="Type"/>`
	for _, name := range strings.Fields("name id size status root properties colour") {
		keys += fmt.Sprintf(`<key id=%q for="node" attr.name=%[1]q/>`, name)
	}
	return fmt.Sprintf("<graphml>%s<graph edgedefault=%q>\n%s\n</graph></graphml>", keys, edgeDefault, strings.Join(elements, "\n"))
}

// node takes its content as key=value, or as markup.
func node(id, typ string, content ...string) string {
	out := fmt.Sprintf(`<node id=%q><data key="type">%s</data>`, id, typ)
	for _, item := range content {
		if key, value, _ := strings.Cut(item, "="); item[0] != '<' {
			item = fmt.Sprintf("<data key=%q>%s</data>", key, value)
		}
		out += item
	}
	return out + "</node>"
}

func edge(source, target string) string {
	return fmt.Sprintf("<edge source=%q target=%q/>", source, target)
}

func read(t *testing.T, source string) *graph.Graph {
	t.Helper()
	g, err := graphml.Read(strings.NewReader(source), graph.Limits{})
	if err != nil {
		t.Fatalf("%v, in\n%s", err, source)
	}
	return g
}

// styles holds one machine as different tools would write it.
var styles = map[string]string{
	"plain": file("directed", node("0", "cluster"), node("1", "node"), node("2", "memory", "size=4"), edge("0", "1"), edge("1", "2")),
	"named by id, edges first": file("directed", edge("cluster0", "node0"), edge("node0", "node0/memory0"),
		node("cluster0", "cluster"), node("node0", "node"), node("node0/memory0", "memory", "size=4.0", "colour=red")),
	"undirected": file("undirected", node("0", "cluster"), node("1", "node"), node("2", "memory", "size=4"), edge("1", "0"), edge("2", "1")),
	"gaps filled": file("directed", node("n0", "cluster", "size=NaN", "root=true"), node("n1", "node", "name=", "status=0"),
		node("n2", "memory", "size=4", "root=false"), edge("n0", "n1"), edge("n1", "n2")),
	"nested groups": file("directed", node("n0", "cluster", `<data key="art"><y:Shape/></data>`,
		"<graph>"+node("n0::n0", "node", "<desc/><graph>"+node("n0::n0::n0", "memory", "size=4")+"</graph>")+"</graph>")),
}

func TestStylesGiveOneGraph(t *testing.T) {
	plain := read(t, styles["plain"])
	if got, want := fmt.Sprintln(plain.Subsystems()[0].Path(2), plain.Size(2), plain.Rank(1), plain.Rank(2)), "/cluster0/node0/memory0 4 0 -1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, source := range styles {
		if diff := cmp.Diff(graphtest.Describe(plain), graphtest.Describe(read(t, source))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNamesAndIDs(t *testing.T) {
	g := read(t, file("directed", node("top", "cluster", "root=1"), node("host08", "node"), node("s1c0", "core"), node("s2c0", "core"),
		node("core7", "core"), node("x", "core", "id=9"), node("y", "gpu", "name=gpu3", "status=Down", `properties={"b": "1", "a": ""}`)))
	var got []string
	for v := range graph.Vertex(g.Len()) {
		got = append(got, fmt.Sprint(g.Name(v), "=", g.ID(v)))
	}
	got = append(got, fmt.Sprint(g.Down(6), g.Properties(6)))
	if diff := cmp.Diff([]string{"top=0", "host08=8", "s1c0=0", "s2c0=1", "core7=7", "core9=9", "gpu3=3", "true [{a } {b 1}]"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachSubsystemFindsItsRoot(t *testing.T) {
	g := read(t, file("directed", node("0", "node"), node("1", "pdu"), node("2", "cluster"), edge("2", "0"),
		`<edge source="1" target="0"><data key="subsystem">power</data></edge>`))
	got := []string{g.Subsystem(graph.Containment).Path(0), g.Subsystem("power").Path(0)}
	if diff := cmp.Diff([]string{"/cluster0/node0", "/pdu0/node0"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRefusals(t *testing.T) {
	a, b, c := node("a", "cluster"), node("b", "node"), node("c", "core")
	for want, source := range map[string]string{
		`line 1: node "n0": it has no type: this GraphML declares no`: `<graphml><graph><node id="n0"/></graph></graphml>`,
		`line 3: node "x": it has no type; give it`:                   file("directed", a, node("x", "")),
		`line 3: node "a": an earlier node has the same id`:           file("directed", a, a),
		"line 2: <node>: it needs an id":                              file("directed", node("", "core")),
		`line 3: an edge names the node "b", but no node has that id`: file("directed", a, edge("a", "b")),
		`line 2: node "a": size is "2.5"; use a whole number`:         file("directed", node("a", "x", "size=2.5")),
		`line 2: node "a": "size" is given twice`:                     file("directed", node("a", "x", "size=1", "size=2")),
		`line 2: node "a": key "weight" is not declared`:              file("directed", node("a", "x", "weight=1")),
		`line 2: node "a": status is "drained"; use up or down`:       file("directed", node("a", "x", "status=drained")),
		`line 2: node "a": properties is "fast"; use JSON`:            file("directed", node("a", "x", "properties=fast")),
		`line 2: node "a": its nested <graph> must come last`:         file("directed", node("a", "x", "<graph/>", "size=2")),
		`line 3: both "a" and "b" have no parent`:                     file("directed", a, b),
		`line 4: both "b" and "c" have no parent`:                     file("directed", a, b, c, edge("b", "a"), edge("c", "a")),
		`has a cycle: "b" -> "c" -> "b"`:                              file("directed", a, b, c, edge("a", "b"), edge("b", "c"), edge("c", "b")),
		"undirected edges need a root":                                file("undirected", b, c, edge("b", "c")),
		`between "b" and "c" does not tell which is the parent`:       file("undirected", a, b, c, edge("a", "b"), edge("a", "c"), edge("b", "c")),
		`subsystem is "Containment"`:                                  file("directed", `<edge source="a" target="b"><data key="subsystem">Containment</data></edge>`),
		"cannot have <hyperedge> inside <graph>":                      file("directed", "<hyperedge/>"),
		"this is a second <graph>":                                    file("directed", "</graph><graph>"),
		"limit of 1024 levels":                                        file("directed", strings.Repeat("<graph>", 100_000)),
		"holds no <graph>":                                            "<graphml/>",
		"is a recipe":                                                 graphtest.TinyRecipe(),
	} {
		_, err := graphml.Read(strings.NewReader(source), graph.Limits{})
		graphtest.WantError(t, err, want)
	}
	_, err := graphml.Read(strings.NewReader(styles["plain"]), graph.Limits{Vertices: 2})
	graphtest.WantError(t, err, `line 4: node "2": the graph is over the limit of 2 vertices`)
}

func randomGraph(seed uint64) (*graph.Graph, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	words := []string{"node", "core", "node08", "Containment", " pad ", "NaN", "None", "nan", `"q"`, "<a&b>]]>", "a\r\nb\x01", "né\uFFFF", "\uFFFD", "a/b", "[1]", ""}
	word := func() string { return words[random.IntN(len(words))] }
	name := func() string { return words[random.IntN(len(words)-1)] }
	subsystems := []string{graph.Containment, name(), word()}
	subsystem := func() string { return subsystems[random.IntN(len(subsystems))] }
	const n = 12
	b := graph.NewBuilder(graph.Limits{})
	b.DeclareType(name())
	for i := range int64(n) {
		v := b.Add(graph.Spec{
			Type: name(), Basename: word(), Name: word(), Unit: word(), Down: random.IntN(4) == 0,
			ID: random.Int64N(4) - 1, UniqID: i + 100*random.Int64N(2), Rank: random.Int64N(3) - 1, Size: random.Int64N(3),
			Properties: []graph.Property{{Key: word(), Value: word()}, {Key: word()}}[:random.IntN(3)],
		})
		if random.IntN(4) == 0 {
			b.SetPath(subsystem(), v, word())
		}
	}
	order := random.Perm(n)
	for range 40 {
		if i, j := random.IntN(n), random.IntN(n); i < j {
			b.AddEdge(subsystem(), graph.Vertex(order[i]), graph.Vertex(order[j]))
		}
	}
	b.SetRoot(subsystem(), graph.Vertex(order[0]))
	b.SetRoot(subsystem(), graph.Vertex(order[0]))
	b.Remove(graph.Vertex(random.IntN(n)))
	return b.Build()
}

func wantRoundTrip(t *testing.T, g *graph.Graph) {
	t.Helper()
	var out strings.Builder
	if err := graphml.Write(&out, g); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(graphtest.Describe(g), graphtest.Describe(read(t, out.String()))); diff != "" {
		t.Fatalf("(-written +read):\n%s", diff)
	}
}

func TestWrittenGraphsLoadAgain(t *testing.T) {
	for seed := range uint64(300) {
		g, err := randomGraph(seed)
		if err != nil {
			t.Fatal(err)
		}
		wantRoundTrip(t, g)
	}
}

func TestWriteFails(t *testing.T) {
	g := read(t, styles["plain"])
	r, w := io.Pipe()
	r.Close()
	if err := graphml.Write(w, g); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
	g.SetProperty(0, "owner", "Andr\xe9")
	graphtest.WantError(t, graphml.Write(io.Discard, g), "not UTF-8")
}

func FuzzRead(f *testing.F) {
	for _, seed := range styles {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if g, err := graphml.Read(strings.NewReader(source), graph.Limits{}); err == nil {
			wantRoundTrip(t, g)
		}
	})
}
