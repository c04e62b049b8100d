// Package xmldoc reads XML as people save it, within limits, and reports faults by line.
// It also holds what the two GraphML readers share.
package xmldoc

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

const maxDepth = 1024

// Scanner reads a document tag by tag, for input that may be too large to hold.
type Scanner struct {
	decoder *xml.Decoder
	open    []openTag
	rooted  bool
	line    int
	text    []byte // what stood between the last two tags
}

type openTag struct {
	name xml.Name
	line int
}

// NewScanner returns a scanner of r, which is in UTF-8 unless a byte-order mark or its declaration says otherwise.
func NewScanner(r io.Reader) (*Scanner, error) {
	in, err := newInput(r)
	if err != nil {
		return nil, err
	}
	return newScanner(in), nil
}

func newScanner(in input) *Scanner {
	decoder := xml.NewDecoder(in)
	decoder.CharsetReader = in.convert
	return &Scanner{decoder: decoder}
}

// Line returns the line on which the last tag began.
func (s *Scanner) Line() int { return s.line }

// Next returns the next start tag as an element without content, or nil for an end tag.
// After the whole of a sound document it returns io.EOF.
func (s *Scanner) Next() (*etree.Element, error) {
	s.text = s.text[:0]
	for {
		s.line, _ = s.decoder.InputPos()
		token, err := s.decoder.RawToken()
		if err != nil {
			return nil, s.explain(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			return s.start(token)
		case xml.EndElement:
			return nil, s.end(token)
		case xml.CharData:
			s.text = append(s.text, token...)
		}
	}
}

// Root returns the document's first tag, which must have the given name.
func (s *Scanner) Root(name string) (*etree.Element, error) {
	root, err := s.Next()
	if err == nil && root.Tag != name {
		return nil, fmt.Errorf("line %d: the document starts with <%s>; expected <%s>", s.line, root.Tag, name)
	}
	return root, err
}

// Fill reads the content of e, which Next has just returned, up to its end tag.
func (s *Scanner) Fill(e *etree.Element) error {
	for {
		child, err := s.Next()
		if err != nil {
			return err
		}
		if len(s.text) > 0 {
			e.CreateText(string(s.text))
		}
		if child == nil {
			return nil
		}
		e.AddChild(child)
		if err := s.Fill(child); err != nil {
			return err
		}
	}
}

// Finish checks the rest of the document.
func (s *Scanner) Finish() error {
	for {
		if _, err := s.Next(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (s *Scanner) start(tag xml.StartElement) (*etree.Element, error) {
	switch {
	case s.rooted && len(s.open) == 0:
		return nil, fmt.Errorf("line %d: <%s> starts a second document; keep one in a file", s.line, tag.Name.Local)
	case len(s.open) == maxDepth:
		return nil, fmt.Errorf("line %d: the XML is nested over the limit of %d levels", s.line, maxDepth)
	}
	s.rooted = true
	s.open = append(s.open, openTag{tag.Name, s.line})
	e := &etree.Element{Space: tag.Name.Space, Tag: tag.Name.Local, Attr: make([]etree.Attr, len(tag.Attr))}
	slices.SortFunc(tag.Attr, func(a, b xml.Attr) int {
		if a.Name.Local == b.Name.Local {
			return strings.Compare(a.Name.Space, b.Name.Space)
		}
		return strings.Compare(a.Name.Local, b.Name.Local)
	})
	for i, a := range tag.Attr {
		if i > 0 && a.Name == tag.Attr[i-1].Name {
			return nil, fmt.Errorf("line %d: <%s> has the attribute %q twice; keep one", s.line, e.Tag, a.Name.Local)
		}
		e.Attr[i] = etree.Attr{Space: a.Name.Space, Key: a.Name.Local, Value: a.Value}
	}
	return e, nil
}

func (s *Scanner) end(tag xml.EndElement) error {
	if len(s.open) == 0 {
		return fmt.Errorf("line %d: </%s> has no start tag", s.line, tag.Name.Local)
	}
	last := s.open[len(s.open)-1]
	if last.name != tag.Name {
		return fmt.Errorf("line %d: found </%s>, but the <%s> of line %d is not closed", s.line, tag.Name.Local, last.name.Local, last.line)
	}
	s.open = s.open[:len(s.open)-1]
	return nil
}

func (s *Scanner) explain(err error) error {
	var syntax *xml.SyntaxError
	switch {
	case errors.As(err, &syntax):
		// The decoder repeats pieces of the input as they are.
		quoted := fmt.Sprintf("%.200q", syntax.Msg)
		return fmt.Errorf("line %d: malformed XML: %s", syntax.Line, quoted[1:len(quoted)-1])
	case err != io.EOF:
		return fmt.Errorf("line %d: %w", s.line, err)
	case !s.rooted:
		return errors.New("the input is not XML: it has no element")
	case len(s.open) > 0:
		last := s.open[len(s.open)-1]
		return fmt.Errorf("line %d: the input ends, but the <%s> of line %d is not closed", s.line, last.name.Local, last.line)
	}
	return io.EOF
}
