// Package graphml reads and writes plain GraphML, which lists every vertex and edge of a machine.
// Package grug reads recipes.
package graphml

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/beevik/etree"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// Read returns the graph that r lists. Every node needs data named "type".
// Vertices and edges keep the order of the file, which is streamed.
func Read(r io.Reader, limits graph.Limits) (*graph.Graph, error) {
	in, err := xmldoc.NewScanner(r)
	if err != nil {
		return nil, err
	}
	d := &decoder{
		in: in, b: graph.NewBuilder(limits),
		slotOf: map[string]int32{}, counts: map[string]int64{}, roots: map[string]int32{},
	}
	if _, err := d.in.Root("graphml"); err != nil {
		return nil, err
	}
	if err := d.children(d.readTopLevel); err != nil {
		return nil, err
	}
	if err := d.in.Finish(); err != nil {
		return nil, err
	}
	if !d.hasGraph {
		return nil, errors.New("<graphml> holds no <graph>")
	}
	if err := d.connect(); err != nil {
		return nil, err
	}
	return d.b.Build()
}

type decoder struct {
	in       *xmldoc.Scanner
	keys     xmldoc.Keys
	b        *graph.Builder
	hasGraph bool

	// An edge may come before its nodes, so each id gets a slot when it is first seen.
	slotOf map[string]int32
	slots  []slot
	edges  []edge

	counts   map[string]int64 // the vertices so far, by type
	clusters []int32          // the slots of that type
	roots    map[string]int32 // the slots marked as roots, by subsystem
	exact    bool             // the file lists its subsystems, as Write does, so an unmarked vertex is never a root
}

type slot struct {
	id     string
	vertex graph.Vertex // None until its node has been read
	line   int          // of its node, or else of its first mention
	within int32        // the slot of the node whose nested graph holds it, or noSlot
}

const noSlot = -1

func (d *decoder) slot(id string, line int) int32 {
	i, ok := d.slotOf[id]
	if !ok {
		i = int32(len(d.slots))
		d.slotOf[id] = i
		d.slots = append(d.slots, slot{id, graph.None, line, noSlot})
	}
	return i
}

// children calls read for each element inside the open one. It must read that element to its end.
func (d *decoder) children(read func(*etree.Element) error) error {
	for {
		e, err := d.in.Next()
		if e == nil {
			return err
		}
		if err := read(e); err != nil {
			return err
		}
	}
}

// blame says where err, if any, arose.
func blame(line int, e *etree.Element, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %s: %w", line, xmldoc.Describe(e), err)
}

func (d *decoder) readTopLevel(e *etree.Element) error {
	line := d.in.Line()
	if e.Tag == "graph" {
		switch {
		case d.keys.Recipe():
			return errors.New("this GraphML is a recipe, not a list of vertices; read it as grug")
		case d.hasGraph:
			return blame(line, e, errors.New("this is a second <graph>; keep one in a file"))
		}
		d.hasGraph = true
		return d.readGraph(e, noSlot)
	}
	if err := d.in.Fill(e); err != nil || e.Tag != "key" {
		return err
	}
	// Editors capitalise the names of columns.
	if name := e.SelectAttr("attr.name"); name != nil {
		name.Value = strings.ToLower(name.Value)
	}
	return blame(line, e, d.keys.Declare(e))
}

func (d *decoder) readGraph(g *etree.Element, within int32) error {
	undirected, values := xmldoc.Attr(g, "edgedefault") == "undirected", xmldoc.Values{}
	return d.children(func(e *etree.Element) error {
		switch e.Tag {
		case "node":
			return d.readNode(e, within)
		case "edge":
			return d.readEdge(e, undirected)
		case "graph":
			return d.readGraph(e, within)
		}
		line := d.in.Line()
		clear(values)
		if err := d.readData(g, values, e); err != nil {
			return err
		}
		return blame(line, g, d.declare(values))
	})
}

// readData reads an element inside owner, and adds it to values if it is data.
func (d *decoder) readData(owner *etree.Element, values xmldoc.Values, e *etree.Element) error {
	line := d.in.Line()
	if err := d.in.Fill(e); err != nil {
		return err
	}
	switch e.Tag {
	case "data":
		return blame(line, owner, d.keys.Add(values, owner.Tag, e))
	case "desc", "port":
		return nil
	}
	return blame(line, owner, fmt.Errorf("a machine cannot have <%s> inside <%s>", e.Tag, owner.Tag))
}

// declare fixes the order of types and subsystems, where the graph's data gives it.
func (d *decoder) declare(values xmldoc.Values) error {
	f := fields{values: values}
	for _, name := range f.list("types") {
		d.b.DeclareType(name)
	}
	for _, name := range f.list("subsystems") {
		d.b.DeclareSubsystem(name)
		d.exact = true
	}
	return cmp.Or(f.err, d.b.Err())
}

func (d *decoder) readNode(node *etree.Element, within int32) error {
	line, values := d.in.Line(), xmldoc.Values{}
	here := d.slot(xmldoc.Attr(node, "id"), line)
	nested := false
	add := func() error { return blame(line, node, d.addVertex(here, values)) }
	d.slots[here].line, d.slots[here].within = line, within
	err := d.children(func(e *etree.Element) error {
		switch {
		case nested:
			return blame(d.in.Line(), node, errors.New("its nested <graph> must come last"))
		case e.Tag != "graph":
			return d.readData(node, values, e)
		}
		nested = true
		if err := add(); err != nil {
			return err
		}
		return d.readGraph(e, here)
	})
	if err != nil || nested {
		return err
	}
	return add()
}

func (d *decoder) readEdge(e *etree.Element, undirected bool) error {
	line, values := d.in.Line(), xmldoc.Values{}
	if err := d.children(func(child *etree.Element) error { return d.readData(e, values, child) }); err != nil {
		return err
	}
	f := d.fields(values, "edge", []string{"subsystem"})
	if directed := xmldoc.Attr(e, "directed"); directed != "" {
		is, err := xmldoc.Boolean("directed", directed)
		undirected, f.err = !is, err
	}
	subsystem := f.word("subsystem", graph.Containment)
	if !d.exact {
		f.note(xmldoc.CheckSubsystem("subsystem", subsystem))
	}
	d.edges = append(d.edges, edge{
		subsystem:  subsystem,
		source:     d.slot(xmldoc.Attr(e, "source"), line),
		target:     d.slot(xmldoc.Attr(e, "target"), line),
		undirected: undirected,
	})
	return blame(line, e, f.err)
}
