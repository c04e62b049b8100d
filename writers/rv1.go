package writers

import (
	"cmp"
	"slices"
	"strings"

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
	if followsRFC(a) && a.SlotCount() > 0 {
		dst = allocjson.AppendInt(dst, `, "nslots": `, int64(a.SlotCount()))
	}
	dst = w.appendProperties(dst, a, hosts)
	dst = allocjson.AppendInt(dst, `, "starttime": `, a.Start())
	dst = append(allocjson.AppendInt(dst, `, "expiration": `, expiration(a)), '}')
	if w.scheduling != nil {
		dst = w.scheduling.appendDocument(append(dst, `, "scheduling": `...), a)
		if a.Queue() != "" {
			dst = append(dst, `, "attributes": {"system": {"scheduler": {"queue": `...)
			dst = append(allocjson.AppendString(dst, a.Queue()), "}}}"...)
		}
	}
	return append(dst, "}\n"...), nil
}

// followsRFC reports whether a is written as RFC 20 has it where Fluxion writes something else.
func followsRFC(a *traverser.Allocation) bool { return a.Rules() == traverser.Full }

func expiration(a *traverser.Allocation) int64 {
	if followsRFC(a) && a.Endless() {
		return 0
	}
	return a.End()
}

// staysInInstance reports whether p describes the Flux instance and not its hardware, so that a
// job's resource set must leave it out.
func staysInInstance(a *traverser.Allocation, p graph.Property) bool {
	return followsRFC(a) && !isFound(a) && strings.HasPrefix(p.Key, "+")
}

// illegalInProperty is the characters that RFC 20 keeps for the syntax of constraints.
const illegalInProperty = "!&'\"^`|()"

// appendPropertyName appends "key" or "key=value", as much of it as a's resource set may hold.
func appendPropertyName(dst []byte, a *traverser.Allocation, p graph.Property) []byte {
	isIllegal := func(s string) bool { return followsRFC(a) && strings.ContainsAny(s, illegalInProperty) }
	switch {
	case staysInInstance(a, p) || isIllegal(p.Key):
		return dst
	case p.Value == "" || isIllegal(p.Value):
		return append(dst, p.Key...)
	}
	return append(append(append(dst, p.Key...), '='), p.Value...)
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

func (w *rv1) appendProperties(dst []byte, a *traverser.Allocation, hosts []host) []byte {
	w.properties.reset()
	for _, h := range hosts {
		for _, p := range a.Graph().Properties(h.vertex) {
			w.text = appendPropertyName(w.text[:0], a, p)
			if len(w.text) > 0 {
				w.properties.add(w.text, h.rank)
			}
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
