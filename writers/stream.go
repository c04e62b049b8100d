package writers

import (
	"io"

	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/traverser"
)

// Stream writes to out what [Writer.Append] would append, in pieces, so that the text of a large
// allocation is never held whole. If the format cannot express a, it fails before it writes anything.
func (w *Writer) Stream(out io.Writer, a *traverser.Allocation) error {
	w.spool.To = out
	defer func() { w.spool = allocjson.Spool{} }()
	if w.piece == nil {
		w.piece = new([]byte)
	}
	piece, err := w.Append((*w.piece)[:0], a)
	*w.piece = piece
	if err != nil {
		return err
	}
	w.spool.Send(piece)
	return w.spool.Err
}
