package allocjson

import (
	"bytes"
	"io"
	"slices"
)

// PieceSize is how much text gathers before a [Spool] sends it on.
const PieceSize = 32 << 10

// Spool sends a long text on in pieces while it is being appended, so that it is never held whole.
// With no writer, the text just grows.
type Spool struct {
	To  io.Writer
	Err error // the first that To returned; all text after it is dropped
}

// Spill is called between the items of a text. If dst holds a piece, it sends that on and returns
// what is left, which is the last byte: [Separate] looks at it.
func (s *Spool) Spill(dst []byte) []byte {
	if len(dst) < PieceSize || s.To == nil {
		return dst
	}
	last := len(dst) - 1
	s.Send(dst[:last])
	return append(dst[:0], dst[last])
}

// Send writes some text, unless an earlier write has failed.
func (s *Spool) Send(text []byte) {
	if s.Err == nil && len(text) > 0 {
		_, s.Err = s.To.Write(text)
	}
}

// Output is [AppendOutput] for a writer's output that comes in pieces. Each must end with a whole character.
type Output struct{ begun, tree bool }

// Append appends the next piece. After each, dst ends with the value so far.
func (o *Output) Append(dst, piece []byte) []byte {
	switch {
	case !o.begun:
		o.begun, o.tree = true, bytes.HasPrefix(piece, []byte(" "))
		return AppendOutput(dst, piece)
	case o.tree:
		seam := len(dst) - 1 // where one string closes and the next opens
		return slices.Delete(AppendString(dst, piece), seam, seam+2)
	}
	return append(dst, bytes.TrimSuffix(piece, []byte("\n"))...)
}

// Begun reports whether there has been a piece.
func (o *Output) Begun() bool { return o.begun }
