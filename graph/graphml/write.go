package graphml

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

const header = `<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="types" for="graph" attr.name="types" attr.type="string"/>
  <key id="subsystems" for="graph" attr.name="subsystems" attr.type="string"/>
  <key id="type" for="node" attr.name="type" attr.type="string"/>
  <key id="basename" for="node" attr.name="basename" attr.type="string"/>
  <key id="name" for="node" attr.name="name" attr.type="string"/>
  <key id="id" for="node" attr.name="id" attr.type="long"/>
  <key id="uniq_id" for="node" attr.name="uniq_id" attr.type="long"/>
  <key id="rank" for="node" attr.name="rank" attr.type="long"><default>-1</default></key>
  <key id="size" for="node" attr.name="size" attr.type="long"><default>1</default></key>
  <key id="unit" for="node" attr.name="unit" attr.type="string"/>
  <key id="status" for="node" attr.name="status" attr.type="string"><default>up</default></key>
  <key id="properties" for="node" attr.name="properties" attr.type="string"/>
  <key id="root" for="node" attr.name="root" attr.type="string"/>
  <key id="paths" for="node" attr.name="paths" attr.type="string"/>
  <key id="subsystem" for="edge" attr.name="subsystem" attr.type="string"><default>containment</default></key>
  <graph id="machine" edgedefault="directed">
`

// Write writes g so that Read returns the same graph, less the gaps that removed vertices left in
// its numbering. It fails on text that is not UTF-8.
func Write(w io.Writer, g *graph.Graph) error {
	e := &encoder{out: bufio.NewWriterSize(w, 64<<10), g: g}
	var subsystems []string
	for _, s := range g.Subsystems() {
		subsystems = append(subsystems, s.Name())
	}
	e.out.WriteString(header + "    ")
	e.data("types", encodeJSON(e, g.Types()))
	e.out.WriteString("\n    ")
	e.data("subsystems", encodeJSON(e, subsystems))
	e.out.WriteString("\n")
	var position int64
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) {
			e.node(v, position)
			position++
		}
	}
	for _, s := range g.Subsystems() {
		e.edges(s)
	}
	e.out.WriteString("  </graph>\n</graphml>\n")
	return cmp.Or(e.err, e.out.Flush())
}

type encoder struct {
	out *bufio.Writer // keeps its first error for Flush
	g   *graph.Graph
	err error
}

func (e *encoder) node(v graph.Vertex, position int64) {
	g := e.g
	fmt.Fprintf(e.out, `    <node id="n%d">`, v)
	e.word("type", g.TypeName(v))
	if g.Basename(v) != g.TypeName(v) {
		e.word("basename", g.Basename(v))
	}
	e.word("name", g.Name(v))
	e.data("id", strconv.FormatInt(g.ID(v), 10))
	e.numberUnless("uniq_id", g.UniqID(v), position)
	e.numberUnless("rank", g.Rank(v), -1)
	e.numberUnless("size", g.Size(v), 1)
	if g.Unit(v) != "" {
		e.word("unit", g.Unit(v))
	}
	if g.Down(v) {
		e.data("status", "down")
	}
	if len(g.Properties(v)) > 0 {
		properties := map[string]string{}
		for _, p := range g.Properties(v) {
			properties[p.Key] = p.Value
		}
		e.data("properties", encodeJSON(e, properties))
	}
	e.places(v)
	e.out.WriteString("</node>\n")
}

// places writes the subsystems whose root v is, and those of its paths that its edges do not imply.
func (e *encoder) places(v graph.Vertex) {
	var roots []string
	var paths map[string]string
	for _, s := range e.g.Subsystems() {
		implied := ""
		if v == s.Root() {
			roots = append(roots, s.Name())
			implied = "/" + e.g.Name(v)
		} else if parents := s.Parents(v); len(parents) > 0 {
			if above := s.Path(parents[0]); above != "" {
				implied = above + "/" + e.g.Name(v)
			}
		}
		if path := s.Path(v); path != implied {
			if paths == nil {
				paths = map[string]string{}
			}
			paths[s.Name()] = path
		}
	}
	if roots != nil {
		e.data("root", encodeJSON(e, roots))
	}
	if paths != nil {
		e.data("paths", encodeJSON(e, paths))
	}
}

// edges writes a subsystem's edges so that each vertex's children, and its parents, are read back in order.
func (e *encoder) edges(s *graph.Subsystem) {
	childrenDone, parentsDone := make([]int32, e.g.Len()), make([]int32, e.g.Len())
	var ready []graph.Vertex
	for v := range graph.Vertex(e.g.Len()) {
		for ready = append(ready, v); len(ready) > 0; {
			parent := ready[len(ready)-1]
			ready = ready[:len(ready)-1]
			for _, child := range s.Children(parent)[childrenDone[parent]:] {
				waiting := s.Parents(child)[parentsDone[child]:]
				if waiting[0] != parent {
					break
				}
				e.edge(s, parent, child)
				childrenDone[parent]++
				parentsDone[child]++
				if len(waiting) > 1 && waiting[1] <= v {
					ready = append(ready, waiting[1]) // it may have stopped at this child
				}
			}
		}
	}
}

func (e *encoder) edge(s *graph.Subsystem, parent, child graph.Vertex) {
	fmt.Fprintf(e.out, `    <edge source="n%d" target="n%d"`, parent, child)
	if s.Name() == graph.Containment {
		e.out.WriteString("/>\n")
		return
	}
	e.out.WriteString(">")
	e.word("subsystem", s.Name())
	e.out.WriteString("</edge>\n")
}

// escaper leaves quotes alone, for JSON's sake. The last two characters cannot stand in XML,
// and occur only in JSON strings.
var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\uFFFE", `\uFFFE`, "\uFFFF", `\uFFFF`)

func (e *encoder) data(key, value string) {
	e.out.WriteString(`<data key="` + key + `">`)
	escaper.WriteString(e.out, value)
	e.out.WriteString("</data>")
}

func (e *encoder) numberUnless(key string, n, implied int64) {
	if n != implied {
		e.data(key, strconv.FormatInt(n, 10))
	}
}

// word writes a text, as a JSON string if the reader would not take it as it is.
func (e *encoder) word(key, value string) {
	awkward := func(r rune) bool { return r == '"' || r == utf8.RuneError || !strconv.IsPrint(r) }
	if value == "" || xmldoc.Unset(value) || value != strings.TrimSpace(value) || strings.ContainsFunc(value, awkward) {
		value = encodeJSON(e, value)
	}
	e.data(key, value)
}

func encodeJSON[T string | []string | map[string]string](e *encoder, value T) string {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("cannot write %q as GraphML: it is not UTF-8", value)
	}
	return string(encoded)
}
