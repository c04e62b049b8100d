// Package document reads one YAML or JSON document into a tree that remembers its lines.
//
// The tree has no duplicate keys, its aliases and merges are resolved, and its size and depth are
// bounded, so a caller may walk it without guards of its own.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/slotwise/slotwise/internal/text"
)

// Limits bounds the work that a document can cause.
type Limits struct {
	Bytes int // of the input, and again of what its aliases add
	Depth int // of lists and mappings inside one another
}

// An *Error from Parse wraps one of these when the document is over a limit.
var (
	ErrTooLarge   = errors.New("the file is larger than the limit")
	ErrTooDeep    = errors.New("values are nested deeper than the limit")
	ErrTooAliased = errors.New("aliases expand past the limit")
)

// Error is a fault at one place in a document.
type Error struct {
	Line  int    // from 1; 0 if the fault is the whole file's
	Field string // such as "resources[0].count"; "" if it is in no value
	Err   error
}

func (e *Error) Error() string {
	message := e.Err.Error()
	if e.Field != "" {
		message = e.Field + ": " + message
	}
	if e.Line > 0 {
		message = fmt.Sprintf("line %d: %s", e.Line, message)
	}
	return message
}

func (e *Error) Unwrap() error { return e.Err }

// Parse reads data, which may be UTF-8 or UTF-16. Every error is an *Error.
// An empty file gives a Null node.
func Parse(data []byte, limits Limits) (Node, error) { return new(Parser).Parse(data, limits) }

// Parser reads one document after another, and reuses the memory of their trees.
type Parser struct{ plain plainParser }

// Parse is like the function Parse, but its tree is valid only until the next call.
func (p *Parser) Parse(data []byte, limits Limits) (Node, error) {
	if len(data) > limits.Bytes {
		return Node{}, &Error{Err: fmt.Errorf("%w of %d bytes", ErrTooLarge, limits.Bytes)}
	}
	data, err := text.Decode(data)
	if err != nil {
		return Node{}, &Error{Err: err}
	}
	data = normalize(data)
	if root, ok := p.plain.parse(data, limits); ok {
		return root, nil
	}
	return parseWithLibraries(data, limits)
}

func parseWithLibraries(data []byte, limits Limits) (Node, error) {
	if !startsAsJSON(data) {
		return parseYAML(data, limits)
	}
	// JSON goes first: the YAML parser is several times slower and refuses some valid JSON escapes.
	root, err := parseJSON(data, limits)
	if errors.Is(err, errNotJSON) {
		data = blankComments(data)
		root, err = parseJSON(data, limits)
	}
	if !errors.Is(err, errNotJSON) {
		return root, err
	}
	root, yamlErr := parseYAML(data, limits)
	if errors.Is(yamlErr, errNotYAML) && firstKeyIsQuoted(data) {
		return Node{}, err
	}
	return root, yamlErr
}

// normalize gives data one kind of line ending and makes it valid UTF-8. Bytes of another
// encoding do no harm in a comment or a value that nobody reads; Node.Text refuses them elsewhere.
func normalize(data []byte) []byte {
	data = bytes.TrimSuffix(data, []byte{0x1A}) // the end-of-file mark of DOS tools
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte(string(utf8.RuneError)))
	}
	return data
}

func tooDeep(line int, limits Limits) error {
	return &Error{Line: line, Err: fmt.Errorf("%w of %d levels", ErrTooDeep, limits.Depth)}
}

func secondDocument(line int) error {
	return &Error{Line: line, Err: errors.New("a second document starts here; put each in a file of its own")}
}

var keySeed = maphash.MakeSeed()

// checkKeys refuses a mapping that has a key twice.
func checkKeys(members []Node) error {
	const fewKeys = 8 // up to here, comparing all pairs beats hashing
	if len(members) <= fewKeys {
		for i := range members {
			for j := range i {
				if members[j].Key == members[i].Key {
					return duplicateKey(&members[j], &members[i])
				}
			}
		}
		return nil
	}
	// An open hash table of indexes, from 1. Unlike a map, one for an environment fits on the stack.
	table := make([]int32, 512)
	if len(members) > len(table)/2 {
		table = make([]int32, 2<<bits.Len(uint(len(members))))
	}
	mask := uint64(len(table) - 1)
	for i := range members {
		at := maphash.String(keySeed, members[i].Key) & mask
		for ; table[at] != 0; at = (at + 1) & mask {
			if first := &members[table[at]-1]; first.Key == members[i].Key {
				return duplicateKey(first, &members[i])
			}
		}
		table[at] = int32(i + 1)
	}
	return nil
}

func duplicateKey(first, second *Node) error {
	return second.Blame(fmt.Errorf("duplicate key %q, first given on line %d; keep one of them", text.Excerpt(first.Key), first.Line))
}

// inside adds the index-th child of a list or mapping to the field of an error from within it.
func inside(child Node, index int, err error) error {
	switch {
	case errors.Is(err, ErrTooDeep): // the field would be longer than the message
		return err
	case child.member:
		return child.Blame(err)
	}
	return locate(err, child.Line, "["+strconv.Itoa(index)+"]")
}
