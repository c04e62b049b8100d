package writers

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/traverser"
)

// jgf is the JSON Graph Format. Its shorthand leaves out what is below an exclusive vertex.
type jgf struct {
	spool     *allocjson.Spool
	shorthand bool
	inR       bool // it is the "scheduling" of a resource set

	kept        []traverser.Pick // by the shorthand
	text, usual []byte
}

func (w *jgf) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	return append(w.appendDocument(dst, a), '\n'), nil
}

func (w *jgf) appendDocument(dst []byte, a *traverser.Allocation) []byte {
	// A find marks even the root exclusive, so its result is written in full.
	dropped := w.shorthand && !isFound(a) && w.dropImplied(a)
	dst = append(dst, `{"graph": {"nodes": [`...)
	w.eachPick(a, dropped, func(p traverser.Pick) {
		for n := range graph.Vertex(p.Count) {
			dst = w.spool.Spill(w.appendNode(allocjson.Separate(dst), a, &p, p.Vertex+n))
		}
	})
	dst = append(dst, `], "edges": [`...)
	w.eachPick(a, dropped, func(p traverser.Pick) {
		if p.Parent == graph.None {
			return
		}
		for n := range graph.Vertex(p.Count) {
			dst = w.spool.Spill(appendEdge(allocjson.Separate(dst), a, p.Parent, p.Vertex+n))
		}
	})
	dst = append(dst, "]}"...)
	if dropped {
		dst = append(dst, `, "writer": "fluxion:jgf_shorthand"`...)
	}
	return append(dst, '}')
}

// eachPick visits the picks of a, or only those that dropImplied kept.
func (w *jgf) eachPick(a *traverser.Allocation, keptOnly bool, visit func(traverser.Pick)) {
	if keptOnly {
		for _, p := range w.kept {
			visit(p)
		}
		return
	}
	for p := range a.Picks() {
		visit(p)
	}
}

// dropImplied keeps the picks that are not below an exclusive one, and reports whether there were others.
func (w *jgf) dropImplied(a *traverser.Allocation) (dropped bool) {
	w.kept = w.kept[:0]
	for p := range a.Picks() {
		// Children come just before their parent.
		for p.Exclusive && len(w.kept) > 0 && w.kept[len(w.kept)-1].Depth > p.Depth {
			w.kept, dropped = w.kept[:len(w.kept)-1], true
		}
		w.kept = append(w.kept, p)
	}
	return dropped
}

func (w *jgf) appendNode(dst []byte, a *traverser.Allocation, p *traverser.Pick, v graph.Vertex) []byte {
	g := a.Graph()
	dst = allocjson.AppendInt(dst, `{"id": "`, g.UniqID(v))
	dst = w.appendIdentity(append(dst, `", "metadata": {`...), g, v)
	dst = w.appendProperties(dst, a, v)
	if unit := g.Unit(v); unit != "" {
		dst = allocjson.AppendString(append(dst, `, "unit": `...), unit)
	}
	if p.Exclusive {
		dst = append(dst, `, "exclusive": true`...)
	}
	if p.Amount != 1 {
		dst = allocjson.AppendInt(dst, `, "size": `, p.Amount)
	}
	dst = w.appendPaths(dst, g, v)
	if p.Label != "" {
		dst = append(allocjson.AppendString(append(dst, `, "ephemeral": {"label": `...), p.Label), '}')
	}
	return append(appendCounters(dst, a.Counters(v)), "}}"...)
}

// appendIdentity leaves out the basename and the name where a reader would assume them.
func (w *jgf) appendIdentity(dst []byte, g *graph.Graph, v graph.Vertex) []byte {
	typ, basename, id := g.TypeName(v), g.Basename(v), g.ID(v)
	dst = allocjson.AppendString(append(dst, `"type": `...), typ)
	if basename != typ {
		dst = allocjson.AppendString(append(dst, `, "basename": `...), basename)
	}
	w.text, w.usual = g.AppendName(w.text[:0], v), strconv.AppendInt(append(w.usual[:0], basename...), id, 10)
	if !bytes.Equal(w.text, w.usual) {
		dst = allocjson.AppendString(append(dst, `, "name": `...), w.text)
	}
	dst = allocjson.AppendInt(dst, `, "id": `, id)
	return allocjson.AppendInt(dst, `, "rank": `, g.Rank(v))
}

func (w *jgf) appendProperties(dst []byte, a *traverser.Allocation, v graph.Vertex) []byte {
	properties := a.Graph().Properties(v)
	isLocal := func(p graph.Property) bool { return staysInInstance(a, p) }
	if w.inR && slices.ContainsFunc(properties, isLocal) {
		properties = slices.DeleteFunc(slices.Clone(properties), isLocal)
	}
	if len(properties) == 0 {
		return dst
	}
	dst = append(dst, `, "properties": {`...)
	for _, p := range properties {
		dst = allocjson.AppendString(allocjson.Separate(dst), p.Key)
		dst = allocjson.AppendString(append(dst, ": "...), p.Value)
	}
	return append(dst, '}')
}

func (w *jgf) appendPaths(dst []byte, g *graph.Graph, v graph.Vertex) []byte {
	dst = append(dst, `, "paths": {`...)
	for _, s := range g.Subsystems() {
		w.text = s.AppendPath(w.text[:0], v)
		if len(w.text) > 0 {
			dst = allocjson.AppendString(allocjson.Separate(dst), s.Name())
			dst = allocjson.AppendString(append(dst, ": "...), w.text)
		}
	}
	return append(dst, '}')
}

func appendCounters(dst []byte, counters []traverser.Counter) []byte {
	if len(counters) == 0 {
		return dst
	}
	dst = append(dst, `, "agfilter": {`...)
	for _, c := range counters {
		dst = allocjson.AppendString(allocjson.Separate(dst), c.Type)
		dst = allocjson.AppendInt(dst, `: "used:`, c.Used)
		dst = append(allocjson.AppendInt(dst, `, total:`, c.Total), '"')
	}
	return append(dst, '}')
}

func appendEdge(dst []byte, a *traverser.Allocation, parent, child graph.Vertex) []byte {
	dst = allocjson.AppendInt(dst, `{"source": "`, a.Graph().UniqID(parent))
	dst = append(allocjson.AppendInt(dst, `", "target": "`, a.Graph().UniqID(child)), '"')
	if name := a.Subsystem().Name(); name != graph.Containment {
		dst = append(allocjson.AppendString(append(dst, `, "metadata": {"subsystem": `...), name), '}')
	}
	return append(dst, '}')
}
