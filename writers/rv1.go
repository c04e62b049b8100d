package writers

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/traverser"
)

// rv1 is version 1 of the resource sets of RFC 20.
type rv1 struct {
	scheduling *jgf // nil for rv1_nosched

	rlite      rlite
	names      hostlist.Encoder
	properties ranksByKey
	text       []byte
}

func (w *rv1) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	// A resource set must have an R_lite, so without one nothing is written.
	if err := w.rlite.collect(a); err != nil || len(w.rlite.hosts) == 0 {
		return dst, err
	}
	hosts := w.rlite.hosts
	slices.SortStableFunc(hosts, func(a, b host) int { return cmp.Compare(a.rank, b.rank) })

	dst = w.rlite.appendArray(append(dst, `{"version": 1, "execution": {"R_lite": `...))
	dst = w.appendNodelist(dst, a.Graph(), hosts)
	dst = w.appendProperties(dst, a.Graph(), hosts)
	dst = allocjson.AppendInt(dst, `, "starttime": `, a.Start())
	dst = append(allocjson.AppendInt(dst, `, "expiration": `, a.End()), '}')
	if w.scheduling != nil {
		dst = w.scheduling.appendDocument(append(dst, `, "scheduling": `...), a)
		if a.Queue() != "" {
			dst = append(dst, `, "attributes": {"system": {"scheduler": {"queue": `...)
			dst = append(allocjson.AppendString(dst, a.Queue()), "}}}"...)
		}
	}
	return append(dst, "}\n"...), nil
}

func (w *rv1) appendNodelist(dst []byte, g *graph.Graph, hosts []host) []byte {
	w.names.Reset()
	for _, h := range hosts {
		w.text = g.AppendName(w.text[:0], h.vertex)
		w.names.Add(w.text)
	}
	w.text = w.names.Append(w.text[:0])
	return append(allocjson.AppendString(append(dst, `, "nodelist": [`...), w.text), ']')
}

func (w *rv1) appendProperties(dst []byte, g *graph.Graph, hosts []host) []byte {
	w.properties.reset()
	for _, h := range hosts {
		for _, p := range g.Properties(h.vertex) {
			if w.text = append(w.text[:0], p.Key...); p.Value != "" {
				w.text = append(append(w.text, '='), p.Value...)
			}
			w.properties.add(w.text, h.rank)
		}
	}
	if len(w.properties.runs) == 0 {
		return dst
	}
	dst = append(dst, `, "properties": {`...)
	for key, ranks := range w.properties.all() {
		dst = allocjson.AppendString(allocjson.Separate(dst), key)
		dst = appendIDSet(append(dst, ": "...), ranks)
	}
	return append(dst, '}')
}
