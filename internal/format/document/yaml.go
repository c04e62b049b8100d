package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"gopkg.in/yaml.v3"

	"github.com/slotwise/slotwise/internal/text"
)

func parseYAML(data []byte, limits Limits) (Node, error) {
	first, second, err := decodeYAML(data)
	if err != nil {
		if eased := ease(data); !bytes.Equal(eased, data) {
			data = eased
			first, second, err = decodeYAML(data)
		}
	}
	switch {
	case err != nil:
		return Node{}, explainYAML(data, err, limits)
	case second != nil:
		return Node{}, secondDocument(second.Line)
	case first == nil:
		return Node{Line: 1}, nil
	}
	c := converter{limits: limits}
	return c.convert(first.Content[0], 1)
}

// decodeYAML returns the first two documents that are not empty.
func decodeYAML(data []byte) (first, second *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		doc := new(yaml.Node)
		switch err := decoder.Decode(doc); {
		case err == io.EOF:
			return first, nil, nil
		case err != nil:
			return nil, nil, err
		case len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" && doc.Content[0].Value == "":
		case first != nil:
			return first, doc, nil
		default:
			first = doc
		}
	}
}

var (
	tabsBeforeNothing = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)
	versionDirective  = regexp.MustCompile(`(?m)^%YAML +1\.2\b`)
)

// ease rewrites valid YAML that the parser refuses: tabs on lines that are otherwise blank or
// a comment, and a directive for version 1.2.
func ease(data []byte) []byte {
	if bytes.IndexByte(data, '\t') >= 0 {
		data = tabsBeforeNothing.ReplaceAll(data, []byte("$1"))
	}
	if bytes.Contains(data, []byte("%YAML")) {
		data = versionDirective.ReplaceAll(data, []byte("%YAML 1.1"))
	}
	return data
}

// converter turns the parser's nodes into ours. It converts an anchored value once, and charges
// each alias what walking that value will cost.
type converter struct {
	limits  Limits
	anchors map[*yaml.Node]*anchor // nil while the value is being converted
	size    int                    // so far, with aliases expanded: a byte a node, and its text
	aliased int                    // the part of size that aliases added
	deepest int                    // since the innermost open anchor began
}

type anchor struct {
	node         Node
	size, height int
}

func (c *converter) convert(y *yaml.Node, depth int) (Node, error) {
	if y.Kind == yaml.AliasNode {
		return c.alias(y, depth)
	}
	if y.Anchor == "" {
		return c.value(y, depth)
	}
	if c.anchors == nil {
		c.anchors = map[*yaml.Node]*anchor{}
	}
	c.anchors[y] = nil
	size, deepest := c.size, c.deepest
	c.deepest = depth - 1
	n, err := c.value(y, depth)
	c.anchors[y] = &anchor{n, c.size - size, c.deepest - (depth - 1)}
	c.deepest = max(c.deepest, deepest)
	return n, err
}

func (c *converter) alias(y *yaml.Node, depth int) (Node, error) {
	a := c.anchors[y.Alias]
	if a == nil {
		return Node{}, &Error{Line: y.Line, Err: fmt.Errorf(
			"the alias %q is not after the end of the value that it names; a value cannot contain itself", text.Excerpt("*"+y.Value))}
	}
	if a.size > c.limits.Bytes-c.aliased {
		return Node{}, &Error{Line: y.Line, Err: fmt.Errorf("%w of %d bytes", ErrTooAliased, c.limits.Bytes)}
	}
	c.size += a.size
	c.aliased += a.size
	n := a.node
	n.Line = y.Line
	return n, c.reach(depth-1+a.height, y.Line)
}

func (c *converter) reach(depth, line int) error {
	c.deepest = max(c.deepest, depth)
	if depth > c.limits.Depth {
		return tooDeep(line, c.limits)
	}
	return nil
}

func (c *converter) value(y *yaml.Node, depth int) (n Node, err error) {
	c.size += 1 + len(y.Value)
	n = Node{Kind: Scalar, Line: y.Line, text: y.Value}
	if y.Kind != yaml.ScalarNode {
		if err := c.reach(depth, y.Line); err != nil {
			return Node{}, err
		}
	}
	switch y.Kind {
	case yaml.SequenceNode:
		n.Kind = List
		n.children, err = c.items(y.Content, depth+1)
	case yaml.MappingNode:
		n.Kind = Mapping
		n.children, err = c.members(y.Content, depth+1)
	}
	switch y.Tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!timestamp", "!!merge", "!!seq", "!!map":
	case "!!null":
		n.Kind, n.children = Null, nil
	default:
		n.Kind, n.text, n.children = Tagged, y.Tag, nil
	}
	return n, err
}

func (c *converter) items(content []*yaml.Node, depth int) ([]Node, error) {
	items := make([]Node, len(content))
	for i, y := range content {
		var err error
		items[i], err = c.convert(y, depth)
		if err != nil {
			return nil, inside(Node{Line: y.Line}, i, err)
		}
	}
	return items, nil
}

func (c *converter) members(content []*yaml.Node, depth int) ([]Node, error) {
	members := make([]Node, len(content)/2)
	mergeAt := -1
	for i := range members {
		key, err := c.convert(content[2*i], depth)
		if err != nil {
			return nil, err
		}
		if key.Kind != Scalar && key.Kind != Null {
			return nil, &Error{Line: key.Line, Err: fmt.Errorf("a key %w", key.Mismatch("a plain name"))}
		}
		m, err := c.convert(content[2*i+1], depth)
		m.Key, m.Line, m.member = key.text, key.Line, true
		if err != nil {
			return nil, inside(m, i, err)
		}
		members[i] = m
		if content[2*i].Tag == "!!merge" {
			mergeAt = i
		}
	}
	if err := checkKeys(members); err != nil || mergeAt < 0 {
		return members, err
	}
	return merge(members, mergeAt)
}

// merge replaces the member "<<" by the members of the mappings that it names.
// A key written out wins, and then the earliest mapping.
func merge(members []Node, at int) ([]Node, error) {
	directive := members[at]
	sources := []Node{directive}
	if directive.Kind == List {
		sources = directive.children
	}
	members = append(members[:at], members[at+1:]...)
	taken := make(map[string]bool, len(members))
	for _, m := range members {
		taken[m.Key] = true
	}
	for _, source := range sources {
		if source.Kind != Mapping {
			return nil, directive.Blame(errors.New("only mappings can be merged; name one with an alias, as in <<: *base"))
		}
		for _, m := range source.children {
			if !taken[m.Key] {
				taken[m.Key] = true
				members = append(members, m)
			}
		}
	}
	return members, nil
}
