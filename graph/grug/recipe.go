package grug

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/beevik/etree"
	dgraph "github.com/dominikbraun/graph"

	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// The values of gen_method.
const (
	multiply        = "MULTIPLY"
	associateIn     = "ASSOCIATE_IN"
	associateByPath = "ASSOCIATE_BY_PATH_IN"
)

// recipe is a checked recipe: its edges join declared nodes and form no cycle.
type recipe struct {
	doc   *xmldoc.Document
	shape dgraph.Graph[string, *node] // by id; each edge's Data is its *edge
	nodes []*node                     // in file order
	edges []*edge                     // in file order
}

type node struct {
	element                            *etree.Element
	id, typ, basename, unit, subsystem string
	size                               int64
	root                               bool
}

type edge struct {
	element           *etree.Element
	position          int
	method, subsystem string

	scale, idScope, idStart, idStride int64

	pathSubsystem      string
	targetUp, sourceUp int64
}

func readRecipe(doc *xmldoc.Document) (*recipe, error) {
	r := &recipe{doc: doc, shape: dgraph.New(func(n *node) string { return n.id }, dgraph.Directed())}
	keys, err := r.readKeys()
	if err != nil {
		return nil, err
	}
	graphs := doc.Root.SelectElements("graph")
	if len(graphs) != 1 {
		return nil, doc.At(doc.Root, fmt.Errorf("<graphml> holds %d <graph> elements; a recipe has one", len(graphs)))
	}
	for e := range graphs[0].ChildElementsSeq() {
		switch e.Tag {
		case "node":
			err = r.addNode(e, readFields(keys, e))
		case "edge", "data", "desc":
		default:
			err = misplaced(e)
		}
		if err != nil {
			return nil, r.at(e, err)
		}
	}
	for e := range graphs[0].SelectElementsSeq("edge") {
		if err := r.addEdge(e, readFields(keys, e)); err != nil {
			return nil, r.at(e, err)
		}
	}
	return r, r.checkCycles()
}

func (r *recipe) at(e *etree.Element, err error) error {
	return r.doc.At(e, fmt.Errorf("%s: %w", xmldoc.Describe(e), err))
}

func (r *recipe) readKeys() (*xmldoc.Keys, error) {
	var keys xmldoc.Keys
	for e := range r.doc.Root.SelectElementsSeq("key") {
		if err := keys.Declare(e); err != nil {
			return nil, r.doc.At(e, err)
		}
	}
	if !keys.Recipe() {
		return nil, errors.New(`this GraphML is not a recipe: it declares no edge key "multi_scale" or "gen_method"`)
	}
	// A key that is for all elements gives its default to both kinds.
	known := slices.Concat(keyNames["node"], keyNames["edge"])
	if err := cmp.Or(checkNames(keys.Defaults("node"), known), checkNames(keys.Defaults("edge"), known)); err != nil {
		return nil, fmt.Errorf("in the <key> elements: %w", err)
	}
	return &keys, nil
}

func (r *recipe) addNode(e *etree.Element, f *fields) error {
	n := &node{
		element:   e,
		id:        xmldoc.Attr(e, "id"),
		typ:       f.values["type"],
		basename:  f.values["basename"],
		unit:      f.values["unit"],
		subsystem: f.subsystem("subsystem"),
		size:      f.integer("size", 1, 0, math.MaxInt64),
		root:      f.boolean("root"),
	}
	switch {
	case f.err != nil:
		return f.err
	case n.id == "":
		return errors.New("it needs an id attribute")
	case n.typ == "":
		return errors.New(`it has no type; give it data for the key "type"`)
	}
	r.nodes = append(r.nodes, n)
	err := r.shape.AddVertex(n)
	if errors.Is(err, dgraph.ErrVertexAlreadyExists) {
		return errors.New("an earlier node has the same id")
	}
	return err
}

func (r *recipe) addEdge(e *etree.Element, f *fields) error {
	added := &edge{
		element:       e,
		position:      len(r.edges),
		method:        cmp.Or(f.values["gen_method"], multiply),
		subsystem:     f.subsystem("e_subsystem"),
		scale:         f.integer("multi_scale", 1, 0, math.MaxInt64),
		idScope:       f.integer("id_scope", 0, math.MinInt32, math.MaxInt32),
		idStart:       f.integer("id_start", 0, math.MinInt32, math.MaxInt32),
		idStride:      f.integer("id_stride", 1, math.MinInt32, math.MaxInt32),
		pathSubsystem: f.subsystem("as_tgt_subsystem"),
		targetUp:      f.integer("as_tgt_uplvl", 0, 0, math.MaxInt32),
		sourceUp:      f.integer("as_src_uplvl", 0, 0, math.MaxInt32),
	}
	if f.err != nil {
		return f.err
	}
	if methods := []string{multiply, associateIn, associateByPath}; !slices.Contains(methods, added.method) {
		return fmt.Errorf("gen_method is %q; %s", added.method, xmldoc.Choices(added.method, methods))
	}
	source, target := xmldoc.Attr(e, "source"), xmldoc.Attr(e, "target")
	for _, id := range []string{source, target} {
		if _, err := r.shape.Vertex(id); err != nil {
			return fmt.Errorf("no node has the id %q", id)
		}
	}
	if source == target {
		return errors.New("the recipe has a cycle; remove this edge")
	}
	r.edges = append(r.edges, added)
	// Only the first edge to a node generates anything, so a repeated one need not be held.
	if err := r.shape.AddEdge(source, target, dgraph.EdgeData(added)); !errors.Is(err, dgraph.ErrEdgeAlreadyExists) {
		return err
	}
	return nil
}

// checkCycles blames the last edge in the file that lies on a cycle.
func (r *recipe) checkCycles() error {
	components, err := dgraph.StronglyConnectedComponents(r.shape)
	if err != nil || len(components) == len(r.nodes) {
		return err
	}
	componentOf := map[string]int{}
	for i, ids := range components {
		for _, id := range ids {
			componentOf[id] = i
		}
	}
	for _, e := range slices.Backward(r.edges) {
		if i := componentOf[xmldoc.Attr(e.element, "source")]; i == componentOf[xmldoc.Attr(e.element, "target")] {
			slices.Sort(components[i])
			among := strings.Join(components[i], ", ")
			return r.at(e.element, fmt.Errorf("the recipe has a cycle among %.200q; remove one of its edges", among))
		}
	}
	return nil
}
