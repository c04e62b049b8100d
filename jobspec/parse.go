package jobspec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

// Error says where a jobspec is wrong and how to fix it.
type Error struct {
	File    string
	Line    int    // from 1; 0 if the fault is the whole file's
	Field   string // such as "resources[0].with[1].count"; "" if it is in no field
	Message string
}

// Error returns "file:line: field: message", without the parts that are not known.
func (e *Error) Error() string {
	where := e.File
	if text.Printable(where) != where {
		where = strconv.Quote(where)
	}
	switch {
	case e.Line > 0 && where != "":
		where += ":" + strconv.Itoa(e.Line)
	case e.Line > 0:
		where = "line " + strconv.Itoa(e.Line)
	}
	parts := slices.DeleteFunc([]string{where, e.Field, e.Message}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// Limits bounds the jobspecs that are accepted. A field that is not positive takes its default.
type Limits struct {
	Bytes    int // of the file, and again of what its YAML aliases add
	Levels   int // of requests inside requests, and of constraints inside constraints; 4,000 at most
	Requests int // in all, with aliases expanded; and as many terms in the constraint
}

// DefaultLimits returns the limits of Parse: 1 MiB, 64 levels and 10,000 requests.
func DefaultLimits() Limits { return Limits{Bytes: 1 << 20, Levels: 64, Requests: 10_000} }

// mostLevels keeps within the nesting that the YAML and JSON parsers allow.
const mostLevels = 4000

var parsers = sync.Pool{New: func() any { return new(document.Parser) }}

// Parse reads and checks a jobspec in YAML or JSON. Every error is an *Error, which names file.
// The result shares no memory with data. Whether a resource type exists is left to the matcher.
func Parse(file string, data []byte) (*Jobspec, error) { return Limits{}.Parse(file, data) }

// Parse is like the function Parse, under these limits.
func (l Limits) Parse(file string, data []byte) (*Jobspec, error) {
	defaults := DefaultLimits()
	if l.Bytes <= 0 {
		l.Bytes = defaults.Bytes
	}
	if l.Levels <= 0 {
		l.Levels = defaults.Levels
	}
	if l.Requests <= 0 {
		l.Requests = defaults.Requests
	}
	l.Levels = min(l.Levels, mostLevels)

	// A level is a mapping in a list, and constraints start three mappings down. Free-form
	// attributes keep their room when the levels are lowered.
	depth := 2*max(l.Levels, defaults.Levels) + 4
	parser := parsers.Get().(*document.Parser)
	defer parsers.Put(parser)
	root, err := parser.Parse(data, document.Limits{Bytes: l.Bytes, Depth: depth})
	if err != nil {
		return nil, l.newError(file, err)
	}
	c := checker{limits: l, spec: &Jobspec{File: file}}
	if err := c.jobspec(&root); err != nil {
		return nil, l.newError(file, root.Blame(err))
	}
	return c.spec, nil
}

func (l Limits) newError(file string, err error) *Error {
	e := &Error{File: file}
	if located, ok := errors.AsType[*document.Error](err); ok {
		e.Line, e.Field, err = located.Line, located.Field, located.Err
	}
	switch {
	case errors.Is(err, document.ErrTooLarge):
		err = fmt.Errorf("the jobspec is larger than the limit of %d bytes; shorten it", l.Bytes)
	case errors.Is(err, document.ErrTooDeep):
		e.Field = "" // it would be longer than the message
		err = fmt.Errorf("the nesting is deeper than the limit of %d levels; flatten it", l.Levels)
	case errors.Is(err, document.ErrTooAliased):
		err = fmt.Errorf("aliases expand the jobspec past its limit (%d bytes, %d requests); use fewer aliases", l.Bytes, l.Requests)
	}
	e.Message = err.Error()
	return e
}

// checker builds a Jobspec from a document. Its errors need no position: the walk adds that.
type checker struct {
	limits   Limits
	spec     *Jobspec
	requests int
	terms    int // of the constraint
	hasTasks bool
}

var topKeys = []string{"version", "resources", "tasks", "attributes"}

func (c *checker) jobspec(root *document.Node) error {
	switch root.Kind {
	case document.Mapping:
	case document.Null:
		return errors.New(`the jobspec is empty; it needs at least "resources"`)
	default:
		return fmt.Errorf("the jobspec %w", root.Mismatch(`a mapping with the key "resources"`))
	}
	c.hasTasks = root.Get("tasks") != nil
	err := root.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "version":
			return checkVersion(m)
		case "resources":
			c.spec.Resources, err = c.resources(m, 1)
			if err == nil && c.spec.Resources == nil {
				return errors.New("is empty; ask for at least one resource, with a count above 0")
			}
			return err
		case "tasks":
			return m.Items(func(_ int, task *document.Node) error { return checkTask(task) })
		case "attributes":
			return c.attributes(m)
		}
		return unknownKey(m, topKeys)
	})
	if err == nil && c.spec.Resources == nil {
		return missing("resources", "a list of what the job needs")
	}
	return err
}

func checkVersion(n *document.Node) error {
	if version, err := n.Int(); err != nil || version < 1 || version > 9999 {
		return n.Mismatch("a whole number from 1 to 9999")
	}
	return nil
}

func missing(key, want string) error { return fmt.Errorf("%q is missing; add it, with %s", key, want) }

var errMisplaced = errors.New("the key is in the wrong place; move it under attributes.system")

// unknownKey is the error for a key that is none of known, and may belong elsewhere.
func unknownKey(m *document.Node, known []string) error {
	if slices.Contains(schedulingKeys, m.Key) {
		return errMisplaced
	}
	return m.UnknownKey(known)
}

// freeKey checks a key where any is allowed. It refuses a likely misspelling of one of known,
// which would otherwise drop a time limit or a constraint unseen.
func freeKey(m *document.Node, known []string) error {
	if meant, ok := text.Within(1, strings.TrimSpace(m.Key), known); ok {
		return m.UnknownKey([]string{meant})
	}
	// This is how YAML reads {duration:60}, and the end of {duration: 3,600}.
	if m.Kind == document.Null && (strings.ContainsAny(m.Key, ":=") || strings.Trim(m.Key, "0123456789.") == "") {
		return errors.New(`the key has no value; write "key: value" with a space, and numbers without commas`)
	}
	return nil
}

// name returns a scalar as a string that does not keep the document alive.
func name(n *document.Node) (string, error) {
	s, err := n.Text()
	return strings.Clone(s), err
}

func checkScalar(n *document.Node) error {
	if n.Kind != document.Scalar {
		return n.Mismatch("a single value")
	}
	return nil
}

func checkScalarOrNull(n *document.Node) error {
	if n.Kind == document.Null {
		return nil
	}
	return checkScalar(n)
}
