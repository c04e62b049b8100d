package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// errNotJSON marks a syntax error. The text may still be YAML in flow style.
var errNotJSON = errors.New("invalid JSON")

type jsonParser struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
	limits  Limits
	source  string // one copy of the input, which keys and scalars are slices of
	offset  int    // just past the last token
	line    int    // of the last token
	open    []Node // the children so far of every unfinished list and mapping
	slab    []Node // room for finished children, so that a small document allocates once
}

var (
	jsonParsers = sync.Pool{New: func() any { return new(jsonParser) }}
	// checkKeys and Node.Text have better messages for these faults.
	jsonOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// smallDocument is the number of nodes up to which a slab is allocated and a parser reused.
const smallDocument = 256

func parseJSON(data []byte, limits Limits) (Node, error) {
	p := jsonParsers.Get().(*jsonParser)
	defer p.release()
	p.input = *bytes.NewBuffer(data)
	p.decoder.Reset(&p.input, jsonOptions...)
	p.limits, p.source, p.offset, p.line = limits, string(data), 0, 1
	nodes := strings.Count(p.source, ",") + strings.Count(p.source, "{") + strings.Count(p.source, "[")
	p.slab = make([]Node, min(nodes, smallDocument))

	var root Node
	if err := p.token(&root); err != nil {
		return Node{}, err
	}
	if err := p.children(&root, 1); err != nil {
		return Node{}, err
	}
	rest := strings.TrimLeft(p.source[p.offset:], jsonSpace)
	switch end := len(p.source) - len(rest); {
	case rest == "":
		return root, nil
	case rest[0] == '{' || rest[0] == '[':
		return Node{}, secondDocument(p.lineAt(end))
	default:
		return Node{}, p.syntaxError(end, errors.New("text follows the last bracket"))
	}
}

func (p *jsonParser) release() {
	if cap(p.open) > smallDocument {
		return
	}
	clear(p.open[:cap(p.open)])
	p.open, p.slab, p.source = p.open[:0], nil, ""
	jsonParsers.Put(p)
}

// closing is the Kind of the token that ends a list or a mapping. No tree holds it.
const closing = Tagged + 1

// token reads the next token into the kind, text and line of n.
func (p *jsonParser) token(n *Node) error {
	token, err := p.decoder.ReadToken()
	if err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return p.syntaxError(int(syntax.ByteOffset), syntax.Err)
		}
		return p.syntaxError(p.offset, err)
	}
	start := p.offset
	for c := p.source[start]; c <= ' ' || c == ',' || c == ':'; c = p.source[start] {
		if c == '\n' {
			p.line++
		}
		start++
	}
	p.offset = int(p.decoder.InputOffset())
	n.Line = p.line
	switch raw := p.source[start:p.offset]; raw[0] {
	case '{':
		n.Kind = Mapping
	case '[':
		n.Kind = List
	case '}', ']':
		n.Kind = closing
	case 'n':
		n.Kind, n.text = Null, raw
	case '"':
		n.Kind, n.text = Scalar, raw[1:len(raw)-1]
		if strings.IndexByte(raw, '\\') >= 0 {
			n.text = token.String()
		}
	default:
		n.Kind, n.text = Scalar, raw
	}
	return nil
}

// children reads up to the end of n, if it is a list or a mapping.
func (p *jsonParser) children(n *Node, depth int) error {
	if n.Kind != List && n.Kind != Mapping {
		return nil
	}
	if depth > p.limits.Depth {
		return tooDeep(n.Line, p.limits)
	}
	first := len(p.open)
	var child Node // declared in the loop, it would escape to the heap
	for {
		child = Node{}
		if err := p.token(&child); err != nil {
			return err
		}
		if child.Kind == closing {
			break
		}
		if n.Kind == Mapping {
			line := child.Line
			child = Node{Key: child.text, member: true}
			if err := p.token(&child); err != nil {
				return err
			}
			child.Line = line
		}
		index := len(p.open) - first
		if err := p.children(&child, depth+1); err != nil {
			return inside(child, index, err)
		}
		p.open = append(p.open, child)
	}
	if read := p.open[first:]; len(read) <= len(p.slab) {
		n.children, p.slab = p.slab[:len(read):len(read)], p.slab[len(read):]
		copy(n.children, read)
	} else {
		n.children = slices.Clone(read)
	}
	p.open = p.open[:first]
	if n.Kind == Mapping {
		return checkKeys(n.children)
	}
	return nil
}

func (p *jsonParser) lineAt(offset int) int { return 1 + strings.Count(p.source[:offset], "\n") }

func (p *jsonParser) syntaxError(offset int, cause error) error {
	offset = min(offset, len(strings.TrimRight(p.source, jsonSpace)))
	err := fmt.Errorf("%w: %v; check the commas, quotes and brackets up to here", errNotJSON, cause)
	if errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF) {
		err = fmt.Errorf("%w: the text ends too early; close every bracket and quote", errNotJSON)
	}
	return &Error{Line: p.lineAt(offset), Err: err}
}

const jsonSpace = " \t\n"

func startsAsJSON(data []byte) bool {
	data = bytes.TrimLeft(data, jsonSpace)
	return len(data) > 0 && (data[0] == '{' || data[0] == '[' || startsComment(data))
}

// firstKeyIsQuoted tells broken JSON from broken YAML in flow style.
func firstKeyIsQuoted(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(data, jsonSpace+"{["), []byte(`"`))
}

func startsComment(data []byte) bool {
	return bytes.HasPrefix(data, []byte("//")) || bytes.HasPrefix(data, []byte("/*"))
}

// blankComments returns a copy of JSON or flow-style text with spaces for its comments.
// The YAML parser would take those written // or /* */ for part of the next key.
func blankComments(data []byte) []byte {
	data = bytes.Clone(data)
	var quote byte
	for i := 0; i < len(data); i++ {
		c := data[i]
		// Inside an unquoted word, such as a URL, these marks are text.
		spaced := i == 0 || data[i-1] <= ' '
		apart := spaced || strings.IndexByte(`,{}[]"`, data[i-1]) >= 0 || bytes.HasSuffix(data[:i], []byte(`":`))
		switch {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"', c == '\'' && (apart || data[i-1] == '\''):
			quote = c
		case c == '#' && spaced, apart && startsComment(data[i:]):
			blankComment(data[i:])
		}
	}
	return data
}

// blankComment overwrites the comment at the start of data, keeping its line breaks.
func blankComment(data []byte) {
	body, end := data, "\n"
	if bytes.HasPrefix(data, []byte("/*")) {
		body, end = data[2:], "*/"
	}
	_, rest, _ := bytes.Cut(body, []byte(end))
	for i := range len(data) - len(rest) {
		if data[i] != '\n' {
			data[i] = ' '
		}
	}
}
