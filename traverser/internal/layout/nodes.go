package layout

import (
	"hash/crc32"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// NodesNamed returns the nodes and storage_nodes that have a name, in creation order.
// Like all of a layout, it knows only those that the root reaches.
func (l *Layout) NodesNamed(name string) []graph.Vertex {
	found := l.nodeIndex().byName.find(crc32.ChecksumIEEE([]byte(name)))
	return slices.DeleteFunc(found, func(v graph.Vertex) bool { return l.Graph.Name(v) != name })
}

// NodesOfRank returns the nodes and storage_nodes that have a rank, in creation order.
func (l *Layout) NodesOfRank(rank int64) []graph.Vertex {
	if rank != int64(int32(rank)) {
		return nil
	}
	return l.nodeIndex().byRank.find(uint32(rank))
}

// nodeIndex never changes once a layout has it.
type nodeIndex struct{ byName, byRank keyed }

// keyed is sorted entries, each a key in the upper half and a vertex in the lower.
// An edit copies them much faster than it could a map.
type keyed []uint64

func (k keyed) find(key uint32) (found []graph.Vertex) {
	at, _ := slices.BinarySearch(k, uint64(key)<<32)
	for ; at < len(k) && uint32(k[at]>>32) == key; at++ {
		found = append(found, graph.Vertex(uint32(k[at])))
	}
	return found
}

// nodeIndex builds the index when it is first needed. Callers that race build equal ones.
func (l *Layout) nodeIndex() *nodeIndex {
	x := l.nodes.Load()
	if x == nil {
		cells := make([]ID, l.Upper)
		for c := range l.Upper {
			cells[c] = c
		}
		x = l.indexNodes(cells)
		l.nodes.Store(x)
	}
	return x
}

// indexNodes returns an index of those of the cells that are nodes.
func (l *Layout) indexNodes(cells []ID) *nodeIndex {
	x := &nodeIndex{}
	var name []byte
	for _, c := range cells {
		if cell := &l.Cells[c]; cell.Flags&Node != 0 && cell.Real == c {
			name = l.Graph.AppendName(name[:0], cell.First)
			x.byName = append(x.byName, uint64(crc32.ChecksumIEEE(name))<<32|uint64(cell.First))
			x.byRank = append(x.byRank, uint64(l.Graph.Rank(cell.First))<<32|uint64(cell.First))
		}
	}
	slices.Sort(x.byName)
	slices.Sort(x.byRank)
	return x
}

// edited returns the index of next, given that of old. If that is yet to be built, so is the result.
func (x *nodeIndex) edited(old, next *Layout, change Change) *nodeIndex {
	if x == nil {
		return nil
	}
	gone, added := old.indexNodes(change.Gone), next.indexNodes(change.New)
	return &nodeIndex{x.byName.edited(gone.byName, added.byName), x.byRank.edited(gone.byRank, added.byRank)}
}

func (k keyed) edited(gone, added keyed) keyed {
	merged := make(keyed, 0, len(k)-len(gone)+len(added))
	for _, entry := range k {
		for len(added) > 0 && added[0] < entry {
			merged, added = append(merged, added[0]), added[1:]
		}
		if len(gone) > 0 && gone[0] == entry {
			gone = gone[1:]
		} else {
			merged = append(merged, entry)
		}
	}
	return append(merged, added...)
}
