// Package rv1 reads a machine from the execution part of an RFC 20 resource set (Rv1).
package rv1

import (
	"io"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// Read returns the graph that r describes: a root named cluster0, a node for each rank, and below
// each node its children. A graph under "scheduling" is ignored; package jgf reads that.
func Read(r io.Reader, limits graph.Limits) (*graph.Graph, error) {
	doc, err := rv1doc.Decode(r)
	if err != nil {
		return nil, err
	}
	b := graph.NewBuilder(limits)
	root := b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1})
	b.SetRoot(graph.Containment, root)
	if err := b.Grow(doc.Vertices(), doc.Vertices()); err != nil {
		return nil, err
	}
	properties, err := doc.PropertiesByPosition()
	if err != nil {
		return nil, err
	}
	hostOf, err := doc.Hosts()
	if err != nil {
		return nil, err
	}
	add := func(parent graph.Vertex, spec graph.Spec) graph.Vertex {
		spec.UniqID, spec.Size = int64(b.Len()), 1
		v := b.Add(spec)
		b.AddEdge(graph.Containment, parent, v)
		return v
	}
	for _, e := range doc.Entries {
		for rank := range e.Ranks.All() {
			host := hostOf(rank)
			basename, id := hostlist.Split(host)
			if id == -1 && strings.TrimRight(host, "0123456789") != host {
				return nil, jsonscan.ErrorAt(e.Line, "the number that ends host %q is over the limit of 2^63-1", host)
			}
			node := add(root, graph.Spec{
				Type: "node", Basename: basename, Name: host, ID: id, Rank: rank, Properties: properties[doc.RanksBelow(rank)],
			})
			for _, children := range e.Children {
				for id := range children.IDs.All() {
					add(node, graph.Spec{Type: children.Name, Basename: children.Name, ID: id, Rank: rank})
				}
			}
			if err := b.Err(); err != nil {
				return nil, jsonscan.ErrorAt(e.Line, "%w", err)
			}
		}
	}
	return b.Build()
}
