// Package graphtest helps tests to compare graphs and to vary their input.
package graphtest

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
)

// Describe returns all that can be seen of g, as lines. Vertices are numbered without gaps.
func Describe(g *graph.Graph) []string {
	position := map[graph.Vertex]int{graph.None: -1}
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) {
			position[v] = len(position) - 1
		}
	}
	positions := func(vertices []graph.Vertex) (all []int) {
		for _, v := range vertices {
			all = append(all, position[v])
		}
		return all
	}
	lines := []string{fmt.Sprintf("types %q", g.Types())}
	for _, s := range g.Subsystems() {
		lines = append(lines, fmt.Sprintf("subsystem %q root %d", s.Name(), position[s.Root()]))
	}
	for v := range graph.Vertex(g.Len()) {
		if !g.Has(v) {
			continue
		}
		line := fmt.Sprintf("%q type %q basename %q id %d uniq %d rank %d size %d %q down %t %q",
			g.Name(v), g.TypeName(v), g.Basename(v), g.ID(v), g.UniqID(v), g.Rank(v), g.Size(v), g.Unit(v), g.Down(v), g.Properties(v))
		for _, s := range g.Subsystems() {
			line += fmt.Sprintf("; %q under %v over %v", s.Path(v), positions(s.Parents(v)), positions(s.Children(v)))
		}
		lines = append(lines, line)
	}
	return lines
}

// Paths returns the paths that vertices have in a subsystem, in creation order.
func Paths(g *graph.Graph, subsystem string) []string {
	var paths []string
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) {
			paths = append(paths, g.Subsystem(subsystem).Path(v))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// Count returns how many vertices have a type.
func Count(g *graph.Graph, typ string) int {
	n := 0
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) && g.TypeName(v) == typ {
			n++
		}
	}
	return n
}

// WantError fails the test unless err holds the given text.
func WantError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// Saved returns a text as various editors save it, by the name of each way.
func Saved(text string) map[string]string {
	wide := func(order binary.AppendByteOrder) string {
		var encoded []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + strings.Replace(text, `"UTF-8"`, `"UTF-16"`, 1))) {
			encoded = order.AppendUint16(encoded, unit)
		}
		return string(encoded)
	}
	return map[string]string{
		"byte-order mark": "\uFEFF" + text,
		"UTF-16LE":        wide(binary.LittleEndian),
		"UTF-16BE":        wide(binary.BigEndian),
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"no last newline": strings.TrimSpace(text),
		"blank lines":     "\n\n" + text + "\n\n",
		"tabs":            strings.ReplaceAll(text, "  ", "\t"),
	}
}

// TinyRecipe returns the text of the default machine.
func TinyRecipe() string {
	text, _ := io.ReadAll(data.Tiny()) // it is in memory
	return string(text)
}
