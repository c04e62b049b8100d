package jgfdoc

import (
	"fmt"
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/format/jsonscan"
)

// Edge leads from a parent to a child, each given by its position among the document's nodes.
type Edge struct {
	Parent, Child int32
	Subsystem     string
}

type writtenEdge struct {
	source, target id
	line           int32
	subsystem      uint8
	relation       relation
}

// relation is what an edge says of its own direction.
type relation uint8

const (
	unstated relation = iota
	contains
	inside
)

var (
	edgeKeys         = []string{"source", "target", "metadata", "relation"}
	edgeMetadataKeys = []string{"subsystem", "name"}
)

// label is one subsystem that an edge belongs to.
type label struct {
	subsystem uint8
	relation  relation
}

func (d *decoder) edgeList() error {
	// A tree has an edge for each node, and the nodes usually come first.
	d.doc.edges = slices.Grow(d.doc.edges, int(d.doc.ids.nodes))
	position := 0
	return d.Items(func() error {
		if err := d.readEdge(); err != nil {
			return jsonscan.About(fmt.Sprintf("edges[%d]", position), err)
		}
		position++
		return nil
	})
}

func (d *decoder) readEdge() error {
	line := d.NextLine()
	e := writtenEdge{source: noID, target: noID, line: int32(min(line, math.MaxInt32))}
	var (
		hasSubsystem bool
		few          [2]label
		labels       = few[:0]
	)
	metadata := func(name string) (err error) {
		switch {
		case name == "subsystem":
			var written []byte
			written, err = d.Text()
			if err == nil {
				e.subsystem, err = d.subsystem(written)
			}
			hasSubsystem = true
		case d.Kind() == '{':
			labels, err = d.labels(labels)
		default:
			err = d.relation(&e.relation)
		}
		return err
	}
	_, err := d.Fields(edgeKeys, func(name string) (err error) {
		switch name {
		case "source":
			e.source, err = d.readID()
		case "target":
			e.target, err = d.readID()
		case "relation":
			err = d.relation(&e.relation)
		case "metadata":
			_, err = d.Fields(edgeMetadataKeys, metadata)
		}
		return err
	})
	if err != nil {
		return err
	}
	if e.source == noID || e.target == noID {
		return jsonscan.ErrorAt(line, `an edge needs a "source" and a "target", each the id of a node`)
	}
	if hasSubsystem {
		for _, l := range labels {
			if l.subsystem == e.subsystem {
				e.relation = l.relation
			}
		}
		labels = append(labels[:0], label{e.subsystem, e.relation})
	} else if len(labels) == 0 {
		labels = append(labels, label{containment, e.relation})
	}
	for _, l := range labels {
		d.doc.edges = append(d.doc.edges, writtenEdge{e.source, e.target, e.line, l.subsystem, l.relation})
	}
	if len(d.doc.edges)-d.maxNodes > d.maxNodes {
		return jsonscan.ErrorAt(line, "the graph is over the limit of %d edges (twice the limit on vertices)", 2*d.maxNodes)
	}
	return nil
}

// labels reads the way in which older files name an edge's subsystems: {"containment": "contains"}.
func (d *decoder) labels(labels []label) ([]label, error) {
	err := d.Members(func(key []byte) error {
		subsystem, err := d.subsystem(key)
		if err != nil {
			return err
		}
		for _, l := range labels {
			if l.subsystem == subsystem {
				return d.Duplicate(d.doc.subsystems[subsystem])
			}
		}
		l := label{subsystem: subsystem}
		err = d.relation(&l.relation)
		labels = append(labels, l)
		return err
	})
	return labels, err
}

// relation sets *r if the next value is a word that tells a direction.
func (d *decoder) relation(r *relation) error {
	if d.Kind() != '"' {
		return d.Skip()
	}
	written, err := d.Text()
	switch string(written) {
	case "contains":
		*r = contains
	case "in":
		*r = inside
	}
	return err
}

// Edges calls visit for each edge in order. An error that visit returns is given the line and the ids.
//
// Older files pair each edge with a reverse edge, from the child to the parent. Those marked "in" are
// turned round and visited last, so that the forward edges decide the order. An unmarked edge is taken
// for a reverse edge, and left out, if its target has the shorter path and the opposite edge is listed.
func (doc *Document) Edges(visit func(Edge) error) error {
	backward, err := doc.backReferences()
	if err != nil {
		return err
	}
	for _, turned := range []bool{false, true} {
		for _, w := range doc.edges {
			if turned != (w.relation == inside) || w.relation == unstated && len(backward) > 0 && backward[w.ends()] {
				continue
			}
			parent, _ := doc.ids.node(w.source)
			child, _ := doc.ids.node(w.target)
			if turned {
				parent, child = child, parent
			}
			if err := visit(Edge{parent, child, doc.subsystems[w.subsystem]}); err != nil {
				return doc.blame(w, err)
			}
		}
	}
	return nil
}

type ends struct {
	source, target id
	subsystem      uint8
}

func (w writtenEdge) ends() ends { return ends{w.source, w.target, w.subsystem} }

// backReferences checks that the edges join listed nodes, and finds those that merely lead back.
func (doc *Document) backReferences() (map[ends]bool, error) {
	upward := map[ends]bool{}
	for _, w := range doc.edges {
		var depths [2]uint16
		for i, end := range [2]id{w.source, w.target} {
			node, ok := doc.ids.node(end)
			if !ok {
				return nil, doc.blame(w, fmt.Errorf("no node has the id %s; list it, or remove the edge",
					jsonscan.Quote(doc.ids.text(end))))
			}
			if known := doc.depths[w.subsystem]; int(node) < len(known) {
				depths[i] = known[node]
			}
		}
		if w.relation == unstated && 0 < depths[1] && depths[1] < depths[0] {
			upward[w.ends()] = false
		}
	}
	if len(upward) > 0 {
		for _, w := range doc.edges {
			opposite := ends{w.target, w.source, w.subsystem}
			if _, ok := upward[opposite]; ok && w.relation != inside {
				upward[opposite] = true
			}
		}
	}
	return upward, nil
}

func (doc *Document) blame(w writtenEdge, err error) error {
	return jsonscan.ErrorAt(int(w.line), "edge from %s to %s: %w",
		jsonscan.Quote(doc.ids.text(w.source)), jsonscan.Quote(doc.ids.text(w.target)), err)
}
