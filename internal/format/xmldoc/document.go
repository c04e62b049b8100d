package xmldoc

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/beevik/etree"
)

// These bound a document that is held whole, which takes many times its size.
const (
	maxBytes    = 64 << 20
	maxElements = 250_000
)

// Document is a whole XML document that knows the line of each element.
type Document struct {
	Root  *etree.Element
	lines []int // of the elements, in document order
}

// Parse reads a document whose root element must have the given name.
func Parse(r io.Reader, root string) (*Document, error) {
	in, err := newInput(r)
	if err != nil {
		return nil, err
	}
	// etree gives no positions and lets a second root pass, so a scanner goes first.
	var source bytes.Buffer
	limited := &io.LimitedReader{R: in.Reader, N: maxBytes + 1}
	in.Reader = io.TeeReader(limited, &source)
	lines, err := elementLines(newScanner(in), root)
	if limited.N == 0 {
		return nil, fmt.Errorf("the XML is over the limit of %d MiB", maxBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	tree := etree.NewDocument()
	tree.ReadSettings = etree.ReadSettings{CharsetReader: in.convert, MaxDepth: maxDepth}
	if _, err := tree.ReadFrom(&source); err != nil {
		return nil, err
	}
	return &Document{tree.Root(), lines}, nil
}

func elementLines(s *Scanner, root string) ([]int, error) {
	var lines []int
	e, err := s.Root(root)
	for ; err == nil; e, err = s.Next() {
		if e != nil {
			lines = append(lines, s.Line())
		}
		if len(lines) > maxElements {
			return nil, fmt.Errorf("line %d: the XML is over the limit of %d elements", s.Line(), maxElements)
		}
	}
	if err != io.EOF {
		return nil, err
	}
	return lines, nil
}

// At puts the line of e before err.
func (d *Document) At(e *etree.Element, err error) error {
	position := 0
	for ; e != d.Root; e = e.Parent() {
		position++
		for _, earlier := range e.Parent().Child[:e.Index()] {
			position += countElements(earlier)
		}
	}
	return fmt.Errorf("line %d: %w", d.lines[position], err)
}

func countElements(token etree.Token) int {
	e, ok := token.(*etree.Element)
	if !ok {
		return 0
	}
	n := 1
	for _, child := range e.Child {
		n += countElements(child)
	}
	return n
}

// Attr returns the value of an attribute of e, or "".
func Attr(e *etree.Element, name string) string { return e.SelectAttrValue(name, "") }

// Text returns all the text directly inside e, trimmed.
func Text(e *etree.Element) string {
	var all strings.Builder
	for _, child := range e.Child {
		if piece, ok := child.(*etree.CharData); ok {
			all.WriteString(piece.Data)
		}
	}
	return strings.TrimSpace(all.String())
}
