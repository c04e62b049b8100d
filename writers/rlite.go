package writers

import (
	"errors"
	"fmt"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/traverser"
)

// rlite is the R_lite array of RFC 20: the cores and GPUs of each rank.
type rlite struct {
	hosts    []host // the nodes that have any, in output order
	children ranksByKey

	// Children come before their parent, so cores and GPUs wait here until their node is reached.
	cores, gpus []idset.Range
	// before[d] is how many were waiting when the current subtree at depth d+1 began. Those are not its own.
	before []unclaimed
	text   []byte
}

type host struct {
	vertex graph.Vertex
	rank   int64
}

type unclaimed struct{ cores, gpus int }

var errNoCores = errors.New("rlite lists only the cores and GPUs of nodes, and there are none here; use another format, such as jgf")

func (w *rlite) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	if err := w.collect(a); err != nil {
		return nil, err
	}
	if len(w.hosts) == 0 {
		return nil, errNoCores
	}
	return append(w.appendArray(dst), '\n'), nil
}

// collect fills hosts and children from a.
func (w *rlite) collect(a *traverser.Allocation) error {
	g := a.Graph()
	w.hosts, w.cores, w.gpus, w.before = w.hosts[:0], w.cores[:0], w.gpus[:0], w.before[:0]
	w.children.reset()
	for p := range a.Picks() {
		for len(w.before) < p.Depth {
			w.before = append(w.before, unclaimed{len(w.cores), len(w.gpus)})
		}
		outside := w.before[p.Depth-1]
		w.before = w.before[:p.Depth-1]
		switch g.TypeName(p.Vertex) {
		case "core":
			w.cores = append(w.cores, idsOf(g, p.Vertex, p.Count))
		case "gpu":
			w.gpus = append(w.gpus, idsOf(g, p.Vertex, p.Count))
		case "node", "storage_node":
			if err := w.addHost(g, p.Vertex, w.cores[outside.cores:], w.gpus[outside.gpus:]); err != nil {
				return err
			}
			w.cores, w.gpus = w.cores[:outside.cores], w.gpus[:outside.gpus]
		}
	}
	return nil
}

func idsOf(g *graph.Graph, first graph.Vertex, count int) idset.Range {
	id := g.ID(first)
	return idset.Range{First: id, Last: id + int64(count-1)}
}

func (w *rlite) addHost(g *graph.Graph, node graph.Vertex, cores, gpus []idset.Range) error {
	if len(cores)+len(gpus) == 0 {
		return nil
	}
	rank := g.Rank(node)
	if rank < 0 {
		return fmt.Errorf("this format lists nodes by rank, and %q has none; give it one, or use another format, such as jgf", g.Name(node))
	}
	w.text = append(w.text[:0], '{')
	if len(cores) > 0 {
		w.text = appendIDSet(append(w.text, `"core": `...), cores)
	}
	if len(gpus) > 0 {
		w.text = appendIDSet(append(allocjson.Separate(w.text), `"gpu": `...), gpus)
	}
	// Both lists are sorted by now.
	if len(cores) > 0 && cores[0].First < 0 || len(gpus) > 0 && gpus[0].First < 0 {
		return fmt.Errorf("this format lists cores and GPUs by id, and one in %q has none; give it one, or use another format, such as jgf", g.Name(node))
	}
	w.text = append(w.text, '}')
	w.children.add(w.text, rank)
	w.hosts = append(w.hosts, host{node, rank})
	return nil
}

// appendArray appends what collect found.
func (w *rlite) appendArray(dst []byte) []byte {
	dst = append(dst, '[')
	for children, ranks := range w.children.all() {
		dst = appendIDSet(append(allocjson.Separate(dst), `{"rank": `...), ranks)
		dst = append(append(append(dst, `, "children": `...), children...), '}')
	}
	return append(dst, ']')
}
