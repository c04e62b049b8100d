// Package dot writes a machine in the DOT language, for Graphviz to draw.
//
// It does not use draw.DOT of dominikbraun/graph, which writes in map order, escapes nothing, and on
// a million vertices takes ten times the time and the memory.
package dot

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
)

// Write writes all the vertices of g, and the edges of all its subsystems.
// Vertices that are down are grey, and edges outside containment are dashed and labelled.
func Write(w io.Writer, g *graph.Graph) error {
	out := bufio.NewWriterSize(w, 64<<10) // keeps its first error for Flush
	out.WriteString("digraph machine {\n\tnode [shape=box];\n")
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) {
			writeVertex(out, g, v)
		}
	}
	for _, s := range g.Subsystems() {
		edges, err := s.Store().ListEdges()
		if err != nil {
			return err
		}
		style := ""
		if s.Name() != graph.Containment {
			style = ` [label="` + escape(s.Name()) + `", style=dashed]`
		}
		for _, e := range edges {
			fmt.Fprintf(out, "\t%d -> %d%s;\n", e.Source, e.Target, style)
		}
	}
	out.WriteString("}\n")
	return out.Flush()
}

func writeVertex(out io.Writer, g *graph.Graph, v graph.Vertex) {
	label, style := escape(g.Name(v)), ""
	if g.Size(v) != 1 || g.Unit(v) != "" {
		label += `\n` + escape(strings.TrimSpace(fmt.Sprintf("%d %s", g.Size(v), g.Unit(v))))
	}
	if g.Down(v) {
		style = ", color=gray, fontcolor=gray"
	}
	fmt.Fprintf(out, "\t%d [label=\"%s\"%s];\n", v, label, style)
}

// escape makes Graphviz show text as it is. It would expand \N and &amp; in a label, and stop at a NUL.
func escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			escaped.WriteString(`\` + string(r))
		case r == '&':
			escaped.WriteString("&amp;")
		case !strconv.IsPrint(r):
			escaped.WriteString(`\` + strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
