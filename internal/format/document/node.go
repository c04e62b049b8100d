package document

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/slotwise/slotwise/internal/text"
)

// Kind is the shape of a Node.
type Kind uint8

// Numbers, booleans and strings are all Scalar: quoting changes nothing, and the caller says which it wants.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
	Tagged // a YAML value with a tag that could change its meaning, such as !include
)

// Node is one value of a document. Nodes that came from an alias share their children.
type Node struct {
	Key      string // if it is a member of a mapping
	Line     int    // of its key, or else of its start
	Kind     Kind
	member   bool
	text     string // a scalar's value, a null's spelling or a tag
	children []Node
}

// Len returns the number of items of a list or members of a mapping.
func (n *Node) Len() int { return len(n.children) }

// Child returns the i-th item or member.
func (n *Node) Child(i int) *Node { return &n.children[i] }

// Get returns the member of a mapping with that key, or nil if Members would not visit one.
func (n *Node) Get(key string) *Node {
	for i := range n.children {
		if m := &n.children[i]; m.Key == key && !m.leftOut() {
			return m
		}
	}
	return nil
}

// leftOut reports whether n is written as null or ~, which counts as absent. A key with nothing
// after it does not count, since that is usually a mistake of indentation.
func (n *Node) leftOut() bool { return n.Kind == Null && n.text != "" }

// Members visits the members of a mapping in order, skipping those that are null or ~.
// It stops at the first error, and returns it as an *Error with the member's line and field.
func (n *Node) Members(visit func(member *Node) error) error {
	if n.Kind != Mapping {
		return n.Mismatch("a mapping of keys to values")
	}
	for i := range n.children {
		if m := &n.children[i]; !m.leftOut() {
			if err := visit(m); err != nil {
				return m.Blame(err)
			}
		}
	}
	return nil
}

// Items visits the items of a list in order, and treats errors as Members does.
func (n *Node) Items(visit func(i int, item *Node) error) error {
	if n.Kind != List {
		return n.Mismatch(`a list, with "- " before each item or [ ] around them all`)
	}
	for i := range n.children {
		if err := visit(i, &n.children[i]); err != nil {
			return n.BlameItem(i, err)
		}
	}
	return nil
}

// Blame returns err as an *Error at n. One that already points inside n keeps its line.
func (n *Node) Blame(err error) error {
	if !n.member {
		return locate(err, n.Line, "")
	}
	if n.Key == "" || len(n.Key) > 60 || strings.ContainsFunc(n.Key, needsQuotes) {
		return locate(err, n.Line, strconv.Quote(text.Excerpt(n.Key)))
	}
	return locate(err, n.Line, n.Key)
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
}

// BlameItem is Blame for the i-th item of a list.
func (n *Node) BlameItem(i int, err error) error { return inside(n.children[i], i, err) }

// locate puts step in front of the error's field. Fields are built this way, on the way out,
// so that a good document pays nothing for them.
func locate(err error, line int, step string) error {
	inner, ok := err.(*Error)
	if !ok {
		return &Error{Line: line, Field: step, Err: err}
	}
	if step != "" && inner.Field != "" && inner.Field[0] != '[' {
		step += "."
	}
	return &Error{Line: inner.Line, Field: step + inner.Field, Err: inner.Err}
}

// Mismatch returns the error for a value that is not what the caller wants.
func (n *Node) Mismatch(want string) error {
	switch n.Kind {
	case Null:
		return fmt.Errorf("has no value; give %s", want)
	case List:
		return fmt.Errorf("is a list; give %s", want)
	case Mapping:
		return fmt.Errorf("is a mapping; give %s", want)
	case Tagged:
		return fmt.Errorf("has the YAML tag %q, which means nothing here; give %s", text.Excerpt(n.text), want)
	}
	return fmt.Errorf("is %q; give %s", text.Excerpt(n.text), want)
}

// UnknownKey returns the error for a member whose key is none of known.
func (n *Node) UnknownKey(known []string) error {
	if nearest, ok := text.Nearest(n.Key, known); ok {
		return fmt.Errorf("unknown key; did you mean %q?", nearest)
	}
	if strings.ContainsFunc(n.Key, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }) {
		return errors.New("unknown key, with a no-break or other special space in it; retype the line with plain spaces")
	}
	return fmt.Errorf("unknown key; check its indentation, or use one of %s", strings.Join(known, ", "))
}
