package jgfdoc

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
)

// Node is one node of a document, with the defaults filled in.
type Node struct {
	Type, Basename, Unit   string
	Name                   []byte
	UsualName              bool // Name is known to be what a graph makes of Basename and ID
	ID, UniqID, Rank, Size int64
	Down, Exclusive        bool
	Properties             []graph.Property // sorted by key
	Paths                  []Path

	line int
	own  id
	ids  *idTable
}

// Blame gives err the line and the id of the node.
func (n *Node) Blame(err error) error { return n.about(jsonscan.ErrorAt(n.line, "%w", err)) }

func (n *Node) about(err error) error {
	if n.own == noID {
		return jsonscan.About(fmt.Sprintf("nodes[%d]", n.ids.nodes), err)
	}
	return jsonscan.About("node "+jsonscan.Quote(n.ids.text(n.own)), err)
}

// Path is a node's path in one subsystem. It is never empty.
type Path struct {
	Subsystem string
	Text      []byte
	depth     uint16
	subsystem uint8
}

// IsRoot reports whether the path makes its node the root of the subsystem.
func (p *Path) IsRoot() bool { return p.depth == 1 }

var (
	nodeKeys     = []string{"id", "metadata"}
	metadataKeys = []string{
		"id", "type", "rank", "paths", "name", "basename", "uniq_id", "size", "unit", "exclusive", "properties", "status",
	}
)

// givenKeys tells which keys a node had, of those whose absence its values do not show.
type givenKeys struct{ metadata, paths, id, uniqID, basename bool }

// keyedNode reads a member of "nodes" in version 2 of the format, where the key is the id.
func (d *decoder) keyedNode(key []byte) error { return d.readNode(d.doc.ids.intern(key)) }

func (d *decoder) readNode(key id) error {
	n := &d.node
	name, paths, properties := n.Name[:0], n.Paths[:0], n.Properties[:0]
	*n = Node{}
	n.Name, n.Paths, n.Properties = name, paths, properties
	n.Rank, n.Size = -1, 1
	n.line, n.own, n.ids = d.NextLine(), key, &d.doc.ids
	d.scratch = d.scratch[:0]
	d.given = givenKeys{}
	_, err := d.Fields(nodeKeys, func(name string) (err error) {
		if name == "metadata" {
			d.given.metadata = true
			_, err = d.Fields(metadataKeys, d.metadataField)
			return err
		}
		n.own, err = d.readID()
		if err == nil && key != noID && key != n.own {
			return d.Errorf("the node is listed under the key %s; make the two agree", jsonscan.Quote(n.ids.text(key)))
		}
		return err
	})
	if err != nil {
		return n.about(err)
	}
	if err := d.finishNode(); err != nil {
		return n.Blame(err)
	}
	return nil
}

func (d *decoder) readID() (id, error) {
	written, err := d.Word()
	if err != nil {
		return noID, err
	}
	return d.doc.ids.intern(written), nil
}

func (d *decoder) metadataField(name string) (err error) {
	switch n := &d.node; name {
	case "type":
		n.Type, err = d.word()
	case "basename":
		d.given.basename = true
		n.Basename, err = d.word()
	case "unit":
		n.Unit, err = d.word()
	case "name":
		var written []byte
		written, err = d.Word()
		n.Name = append(n.Name, written...)
	case "id":
		d.given.id = true
		n.ID, err = d.Int()
	case "uniq_id":
		d.given.uniqID = true
		n.UniqID, err = d.Int()
	case "rank":
		n.Rank, err = d.Int()
	case "size":
		n.Size, err = d.Int()
	case "exclusive":
		n.Exclusive, err = d.Bool()
	case "status":
		n.Down, err = d.status()
	case "properties":
		err = d.properties()
	case "paths":
		d.given.paths = true
		err = d.paths()
	}
	return err
}

// word reads a string that many nodes share.
func (d *decoder) word() (string, error) {
	written, err := d.Text()
	return d.intern(written), err
}

func (d *decoder) intern(written []byte) string {
	if len(written) == 0 {
		return ""
	}
	// Nodes come in runs of one type.
	if string(written) == d.lastWord {
		return d.lastWord
	}
	word, ok := d.words[string(written)]
	if !ok {
		word = string(written)
		d.words[word] = word
	}
	d.lastWord = word
	return word
}

func (d *decoder) status() (down bool, err error) {
	status, err := d.Int()
	// Some tools write -1 for a status that was never set.
	if err == nil && (status < -1 || status > 1) {
		err = d.Errorf("found %d; expected 0 for up or 1 for down", status)
	}
	return status == 1, err
}

// properties reads an object of values, or a list of keys.
func (d *decoder) properties() (err error) {
	values := map[string]string{}
	if d.Kind() == '[' {
		err = d.Items(func() error {
			key, err := d.word()
			values[key] = ""
			return err
		})
	} else {
		err = d.Members(func(written []byte) error {
			key := d.intern(written)
			if _, repeated := values[key]; repeated {
				return d.Duplicate(key)
			}
			value, err := d.Scalar()
			values[key] = d.intern(value)
			return err
		})
	}
	if len(values) > 0 {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			d.node.Properties = append(d.node.Properties, graph.Property{Key: key, Value: values[key]})
		}
	}
	return err
}

func (d *decoder) paths() error {
	var seen uint64
	return d.Members(func(key []byte) error {
		subsystem, err := d.subsystem(key)
		if err != nil {
			return err
		}
		name := d.doc.subsystems[subsystem]
		if seen>>subsystem&1 != 0 {
			return d.Duplicate(name)
		}
		seen |= 1 << subsystem
		written, err := d.Text()
		if err != nil {
			return err
		}
		if len(written) == 0 {
			return d.Errorf(`the path in %s is empty; write one such as "/cluster0/node1"`, jsonscan.Quote(name))
		}
		depth := uint16(min(bytes.Count(written, []byte{'/'}), math.MaxUint16))
		start := len(d.scratch)
		d.scratch = append(d.scratch, written...)
		d.node.Paths = append(d.node.Paths, Path{})
		p := &d.node.Paths[len(d.node.Paths)-1] // filled in place, which is faster than a copy
		p.Subsystem, p.subsystem = name, subsystem
		p.Text, p.depth = d.scratch[start:], depth
		return nil
	})
}

// finishNode checks the node that has been read, and hands it on.
func (d *decoder) finishNode() error {
	doc, n := d.doc, &d.node
	switch {
	case n.own == noID:
		return errors.New(`the key "id" is missing`)
	case !d.given.metadata:
		return errors.New(`the key "metadata" is missing; it holds at least "type" and "paths"`)
	case n.Type == "":
		return errors.New(`metadata needs a "type", such as "node" or "core"`)
	case !d.given.paths:
		return errors.New(`metadata needs "paths", such as {"containment": "/cluster0/node1"}`)
	case int(doc.ids.nodes) == d.maxNodes:
		return fmt.Errorf("the graph is over the limit of %d vertices", d.maxNodes)
	case !doc.ids.add(n.own):
		return errors.New("an earlier node has the same id; give each its own")
	}
	if err := d.fillDefaults(); err != nil {
		return err
	}
	for i := range n.Paths {
		p := &n.Paths[i]
		depths := &doc.depths[p.subsystem]
		for len(*depths) < int(doc.ids.nodes)-1 {
			*depths = append(*depths, 0)
		}
		*depths = append(*depths, p.depth)
	}
	return d.visit(n)
}

func (d *decoder) fillDefaults() error {
	n := &d.node
	if !d.given.uniqID {
		n.UniqID = int64(n.own)
		if n.own < 0 {
			if _, err := fmt.Sscanf(n.ids.text(n.own), "%d", &n.UniqID); err != nil {
				return errors.New(`metadata needs a "uniq_id", since the id is not a number`)
			}
		}
	}
	if !d.given.id {
		n.ID = n.UniqID
		if n.Type == "node" {
			if _, number := hostlist.Split(string(n.Name)); number >= 0 {
				n.ID = number
			}
		}
	}
	if !d.given.basename {
		n.Basename = n.Type
	}
	if len(n.Name) == 0 {
		n.Name = strconv.AppendInt(append(n.Name, n.Basename...), n.ID, 10)
		n.UsualName = n.ID != -1
	}
	return nil
}
