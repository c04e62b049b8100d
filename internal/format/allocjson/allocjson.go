// Package allocjson writes the pieces of JSON that the output formats and the HTTP answers share.
// Everything is on one line, with a space after each comma and colon.
package allocjson

import (
	"bytes"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser"
)

// Separate starts an item of the array or object that is open at the end of dst:
// it appends a comma unless the item is the first.
func Separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ", "...)
}

// AppendInt appends some JSON text, usually a key, and then n.
func AppendInt(dst []byte, before string, n int64) []byte {
	return strconv.AppendInt(append(dst, before...), n, 10)
}

// AppendWindow appends the members "start" and "end", with no comma around them.
func AppendWindow(dst []byte, a *traverser.Allocation) []byte {
	dst = AppendInt(dst, `"start": `, a.Start())
	if a.Endless() {
		return append(dst, `, "end": null`...)
	}
	return AppendInt(dst, `, "end": `, a.End())
}

// AppendChoices appends the members "optimal", "counts" and "slots", with no comma around them.
func AppendChoices(dst []byte, a *traverser.Allocation, spool *Spool) []byte {
	dst = strconv.AppendBool(append(dst, `"optimal": `...), a.Optimal())
	dst = append(dst, `, "counts": [`...)
	for _, count := range a.Counts() {
		dst = AppendString(append(Separate(dst), `{"request": `...), count.Request)
		dst = append(dst, `, "values": [`...)
		for _, value := range count.Values {
			dst = strconv.AppendInt(Separate(dst), value, 10)
		}
		dst = append(dst, "]}"...)
	}
	dst = append(dst, `], "slots": [`...)
	defer returnSlots(a)
	for _, slot := range borrowSlots(a) {
		dst = AppendString(append(Separate(dst), `{"request": `...), slot.Request)
		dst = AppendInt(dst, `, "alternative": `, int64(slot.Alternative))
		dst = AppendString(append(dst, `, "label": `...), slot.Label)
		dst = append(dst, `, "vertices": [`...)
		for _, share := range slot.Shares {
			dst = spool.Spill(AppendShare(Separate(dst), a, share.Vertex, share.Amount))
		}
		dst = spool.Spill(append(dst, "]}"...))
	}
	return append(dst, ']')
}

// AppendShare appends the object that stands for an amount of one of a's vertices.
func AppendShare(dst []byte, a *traverser.Allocation, v graph.Vertex, amount int64) []byte {
	var path [128]byte
	g := a.Graph()
	dst = AppendString(append(dst, `{"path": `...), a.Subsystem().AppendPath(path[:0], v))
	dst = AppendString(append(dst, `, "type": `...), g.TypeName(v))
	dst = AppendInt(dst, `, "amount": `, amount)
	if unit := g.Unit(v); unit != "" {
		dst = AppendString(append(dst, `, "unit": `...), unit)
	}
	return append(dst, '}')
}

// AppendOutput appends what a writer wrote as one JSON value: a JSON format as it stands,
// a tree, whose lines all start with a space, as a string, and no output as null.
func AppendOutput(dst, output []byte) []byte {
	switch {
	case len(output) == 0:
		return append(dst, "null"...)
	case output[0] == ' ':
		return AppendString(dst, output)
	}
	return append(dst, bytes.TrimSuffix(output, []byte("\n"))...)
}
