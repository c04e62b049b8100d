// Package jgfdoc decodes resource graphs in the JSON Graph Format, and finds the vertices they name.
//
// It reads every dialect that Fluxion and the tools around it have written. Nodes are handed on
// one at a time; only their ids and the edges are kept.
package jgfdoc

import (
	"cmp"
	"io"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// Document is what is left of a file once its nodes have been handed on.
type Document struct {
	FreeRanks idset.Set        // ranks that a job has given back
	Execution *rv1doc.Document // of an Rv1 document, or nil

	ids        idTable
	subsystems []string
	depths     [][]uint16 // by subsystem and node: the slashes in its path, or 0
	edges      []writtenEdge
}

// containment is the index of that subsystem in every document.
const containment = 0

func newDocument() *Document {
	return &Document{subsystems: []string{containment: graph.Containment}, depths: make([][]uint16, 1)}
}

// maxSubsystems is the graph's own limit. It holds here too, because edges are kept before they reach it.
const maxSubsystems = 64

type decoder struct {
	*jsonscan.Decoder
	doc      *Document
	visit    func(*Node) error
	maxNodes int
	hasGraph bool

	node     Node
	given    givenKeys
	scratch  []byte
	words    map[string]string
	lastWord string
}

// Decode reads the document in r: a bare graph, or an Rv1 document with one under "scheduling".
// It calls visit for each node in order, reusing the Node and its slices.
// An error that visit returns is given the line and the id.
func Decode(r io.Reader, limits graph.Limits, visit func(*Node) error) (*Document, error) {
	d := &decoder{doc: newDocument(), visit: visit, maxNodes: cmp.Or(limits.Vertices, graph.DefaultLimits().Vertices), words: map[string]string{}}
	err := jsonscan.Decode(r, func(scan *jsonscan.Decoder) error {
		d.Decoder = scan
		line := d.NextLine()
		keys, err := d.Fields(documentKeys, d.documentField)
		switch {
		case err != nil || d.hasGraph:
			return err
		case keys.Has("execution"):
			return jsonscan.ErrorAt(line, `this Rv1 document has no graph under "scheduling"; read it as rv1exec`)
		}
		return jsonscan.ErrorAt(line, `there is no "graph"; JGF has the form {"graph": {"nodes": [...], "edges": [...]}}`)
	})
	if err != nil {
		return nil, err
	}
	return d.doc, nil
}

var (
	documentKeys = []string{"graph", "graphs", "free_ranks", "scheduling", "execution"}
	embeddedKeys = documentKeys[:3]
	graphKeys    = []string{"nodes", "edges"}
)

func (d *decoder) documentField(name string) (err error) {
	switch name {
	case "graph":
		err = d.graph()
	case "graphs":
		err = d.Items(d.graph)
	case "free_ranks":
		var ranks idset.Set
		ranks, err = d.IDSet()
		d.doc.FreeRanks = idset.OfRanges(slices.Concat(ranks.Ranges(), d.doc.FreeRanks.Ranges())...)
	case "scheduling":
		_, err = d.Fields(embeddedKeys, d.documentField)
	case "execution":
		d.doc.Execution, err = rv1doc.DecodeBesideGraph(d.Decoder)
	}
	return err
}

func (d *decoder) graph() error {
	line := d.NextLine()
	if d.hasGraph {
		return jsonscan.ErrorAt(line, "a second graph starts here; keep one graph in a file")
	}
	d.hasGraph = true
	keys, err := d.Fields(graphKeys, func(name string) error {
		switch {
		case name == "edges":
			return d.edgeList()
		case d.Kind() == '{':
			return d.Members(d.keyedNode)
		}
		return d.Items(func() error { return d.readNode(noID) })
	})
	if err != nil {
		return err
	}
	for _, name := range graphKeys {
		if !keys.Written(name) {
			return jsonscan.ErrorAt(line, "the key %q is missing; write [] if there are none", name)
		}
	}
	return nil
}

// subsystem interns a subsystem's name.
func (d *decoder) subsystem(name []byte) (uint8, error) {
	doc := d.doc
	for i, known := range doc.subsystems {
		if known == string(name) {
			return uint8(i), nil
		}
	}
	switch {
	case len(name) == 0:
		return 0, d.Errorf("a subsystem's name is empty")
	case len(doc.subsystems) == maxSubsystems:
		return 0, d.Errorf("the graph is over the limit of %d subsystems", maxSubsystems)
	}
	doc.subsystems = append(doc.subsystems, string(name))
	doc.depths = append(doc.depths, nil)
	return uint8(len(doc.subsystems) - 1), nil
}
