package rset

import (
	"fmt"
	"io"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// rv1Reader finds hosts and their children, which Rv1 names as if there were no levels between.
type rv1Reader struct {
	*selection
	containment *graph.Subsystem
	index       *jgfdoc.Index
	inRank      map[int64]int // how many vertices have each of the document's ranks
	path        []byte
}

func (s *selection) readRv1(r io.Reader) error {
	doc, err := rv1doc.Decode(r)
	if err != nil {
		return err
	}
	if doc.Vertices() > int64(s.g.Len()) {
		return fmt.Errorf("the document is over the limit of %d resources, which is all that the graph has", s.g.Len())
	}
	reader := rv1Reader{selection: s, containment: s.g.Subsystem(graph.Containment), index: jgfdoc.NewIndex(s.g), inRank: map[int64]int{}}
	root := reader.containment.Root()
	if root == graph.None {
		return fmt.Errorf("the graph has no subsystem %q", graph.Containment)
	}
	for _, v := range ranked(s.g, doc.Ranks) {
		reader.inRank[s.g.Rank(v)]++
	}
	s.add(Member{Vertex: root, Amount: s.g.Size(root)})
	hostOf, err := doc.Hosts()
	if err != nil {
		return err
	}
	for _, e := range doc.Entries {
		for rank := range e.Ranks.All() {
			if err := reader.addHost(root, hostOf(rank), rank, e.Children); err != nil {
				return jsonscan.ErrorAt(e.Line, "%w", err)
			}
		}
	}
	return nil
}

func (r *rv1Reader) addHost(root graph.Vertex, host string, rank int64, children []rv1doc.NamedSet) error {
	node, err := r.addChild(root, host, "", rank)
	if err != nil {
		return err
	}
	listed := 1
	for _, kind := range children {
		for id := range kind.IDs.All() {
			if _, err := r.addChild(node, kind.Name+strconv.FormatInt(id, 10), kind.Name, rank); err != nil {
				return err
			}
			listed++
		}
	}
	m := &r.members[r.position[node]]
	m.Exclusive = listed == r.inRank[rank]
	m.ShownExclusive = !m.Exclusive
	if listed == 1 && (!m.Exclusive || len(r.containment.Children(node)) > 0) {
		return fmt.Errorf("rank %d has no children; list what the job holds on %s", rank, jsonscan.Quote(host))
	}
	return nil
}

// addChild lists the named child of parent as exclusive. An empty typeName allows any type.
func (r *rv1Reader) addChild(parent graph.Vertex, name, typeName string, rank int64) (graph.Vertex, error) {
	r.path = append(append(r.containment.AppendPath(r.path[:0], parent), '/'), name...)
	v := r.index.Find(r.path, rank, 0)
	switch {
	case v == graph.None:
		return v, fmt.Errorf("the graph has no vertex with the path %s and rank %d", jsonscan.Quote(r.path), rank)
	case typeName != "" && r.g.TypeName(v) != typeName:
		return v, fmt.Errorf("%s has the type %s, not %s", jsonscan.Quote(r.path), jsonscan.Quote(r.g.TypeName(v)), jsonscan.Quote(typeName))
	case r.g.Size(v) != 1:
		return v, fmt.Errorf("%s has size %d, which Rv1 cannot express; use jgf", jsonscan.Quote(r.path), r.g.Size(v))
	case r.has(v):
		return v, fmt.Errorf("%s is listed twice", jsonscan.Quote(r.path))
	}
	r.add(Member{Vertex: v, Amount: 1, Exclusive: true})
	return v, r.addEdge(parent, v)
}
