// Package writers turns an allocation into text: a tree for people, JSON for programs,
// or the resource sets of Flux (RFC 20). docs/formats.md describes each format.
package writers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/traverser"
)

// Writer writes allocations in one format. No output depends on an earlier one, but a Writer
// reuses its scratch space, so it is not safe for concurrent use.
type Writer struct {
	encoder encoder
	spool   allocjson.Spool // of the encoder; it has a writer only during Stream
	piece   *[]byte         // Stream's buffer; a slice here would keep programs from comparing Writers
}

// encoder is one format, with its scratch space. It is never given an empty allocation.
type encoder interface {
	append(dst []byte, a *traverser.Allocation) ([]byte, error)
}

var formats = []struct {
	name string
	new  func(*allocjson.Spool) encoder
}{
	{"simple", func(s *allocjson.Spool) encoder { return simple{s} }},
	{"pretty_simple", func(s *allocjson.Spool) encoder { return &prettySimple{spool: s} }},
	{"jgf", func(s *allocjson.Spool) encoder { return &jgf{spool: s} }},
	{"jgf_shorthand", func(s *allocjson.Spool) encoder { return &jgf{spool: s, shorthand: true} }},
	{"rlite", func(s *allocjson.Spool) encoder { return &rlite{} }},
	{"rv1", func(s *allocjson.Spool) encoder { return &rv1{scheduling: &jgf{spool: s, inR: true}} }},
	{"rv1_nosched", func(s *allocjson.Spool) encoder { return &rv1{} }},
	{"rv1_shorthand", func(s *allocjson.Spool) encoder { return &rv1{scheduling: &jgf{spool: s, inR: true, shorthand: true}} }},
	{"json", func(s *allocjson.Spool) encoder { return plainJSON{s} }},
}

// Formats returns the names that [New] takes.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// New returns a writer of one of the [Formats].
func New(format string) (*Writer, error) {
	names := Formats()
	if i := slices.Index(names, format); i >= 0 {
		w := new(Writer)
		w.encoder = formats[i].new(&w.spool)
		return w, nil
	}
	if near, ok := text.Nearest(format, names); ok {
		return nil, fmt.Errorf("unknown output format %q; did you mean %q?", format, near)
	}
	return nil, fmt.Errorf("unknown output format %q; use one of %s", text.Excerpt(format), strings.Join(names, ", "))
}

// Append appends a to dst as whole lines. It appends nothing if a is nil or has no vertices,
// or if the format is one of the rv1 family and a has no core or GPU inside a node.
//
// It fails, and returns dst as it was, if the format cannot express a: rlite needs a core or a GPU
// inside a node, and neither rlite nor the rv1 family can show a negative rank or id.
func (w *Writer) Append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	if a == nil || isEmpty(a) {
		return dst, nil
	}
	if w.encoder == nil {
		return dst, errors.New("the writer has no format; make one with New")
	}
	out, err := w.encoder.append(dst, a)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// isFound reports whether a is the result of a find, which is no job's and has no window.
func isFound(a *traverser.Allocation) bool { return a.End() == 0 }

func isEmpty(a *traverser.Allocation) bool {
	for range a.Picks() {
		return false
	}
	return true
}
