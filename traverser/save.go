package traverser

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// A saved job names vertices by number, so it does not depend on how a release cuts them into cells.
// It is a sequence of varints, with each string and list after its length:
//
//	version, flags, start, end, root's amount, queue
//	picks:   vertex, count, parent, amount, flags, label
//	answers: first vertex, mask, part, whole
//	fields;  slots: field, alternative, label, first answer, end of answers;  counts: field, value
const savedVersion = 1

// SaveJob appends all that is known of a live job to dst, for [Traverser.RestoreJob].
// Every later release reads what it writes.
func (t *Traverser) SaveJob(dst []byte, id int64) ([]byte, error) {
	j := t.jobs[id]
	if j == nil {
		return dst, fmt.Errorf("%w: %d", ErrNoJob, id)
	}
	a, w := j.allocation, saver(dst)
	w.ints(savedVersion, flags(j.booking.Running, a.endless, a.given, a.unproved, a.trimmed), a.start, a.end, a.rootAmount)
	w.text(a.queue)
	picks := a.placement()
	w.ints(int64(len(picks)))
	for _, p := range picks {
		w.ints(int64(p.Vertex), int64(p.Count), int64(p.Parent), p.Amount, flags(p.Exclusive, p.whole))
		w.text(p.Label)
	}
	w.ints(int64(len(a.answer)))
	for _, an := range a.answer {
		w.ints(int64(an.first), int64(an.mask), an.part, flags(an.whole))
	}
	w.ints(int64(len(a.fields)))
	for _, field := range a.fields {
		w.text(field)
	}
	w.ints(int64(len(a.slots)))
	for _, s := range a.slots {
		w.ints(int64(s.at), int64(s.alternative))
		w.text(s.label)
		w.ints(int64(s.from), int64(s.to))
	}
	w.ints(int64(len(a.counts)))
	for _, c := range a.counts {
		w.ints(int64(c.At), c.Value)
	}
	return w, nil
}

// RestoreJob books a saved job on the same graph, exactly as it was. It is not matched again, and
// may overlap others, as an overdue job and a reservation do. Two that have started never may.
func (t *Traverser) RestoreJob(id int64, saved []byte) error {
	if t.jobs[id] != nil {
		return fmt.Errorf("job %d already exists", id)
	}
	r := restorer{data: saved}
	if version := r.int(); version != savedVersion {
		return fmt.Errorf("job %d was saved in form %d, which this release cannot read", id, version)
	}
	set, start, end, rootAmount, queue := r.int(), r.int(), r.int(), r.int(), r.text()
	picks := make([]placed, r.length())
	for i := range picks {
		p := &picks[i]
		p.Vertex, p.Count, p.Parent, p.Amount = graph.Vertex(r.int()), int(r.below(65)), graph.Vertex(r.int()), r.int()
		pickFlags := r.int()
		p.Exclusive, p.whole, p.Label = pickFlags&1 != 0, pickFlags&2 != 0, r.text()
	}
	a, err := t.place(picks)
	if err == nil && a != nil {
		r.details(a)
	}
	if err != nil || a == nil || r.damaged || len(r.data) > 0 || start < 0 || end <= start || end > t.options.Horizon {
		return errors.Join(fmt.Errorf("saved job %d is damaged, or is of another machine", id), err)
	}
	a.start, a.end, a.rootAmount, a.queue = start, end, rootAmount, queue
	a.endless, a.given, a.unproved, a.trimmed = set&2 != 0, set&4 != 0, set&8 != 0, set&16 != 0
	a.endless = a.endless || end == t.options.Horizon && end-start > defaultHorizon
	j := newJob(id, a, set&1 != 0)
	if j.booking.Running && !t.ledger.CanStart(j.booking) {
		return fmt.Errorf("saved job %d has resources that a running job has too", id)
	}
	t.book(j)
	t.reweigh(a, true)
	return nil
}

func (r *restorer) details(a *Allocation) {
	a.answer = make([]answer, r.length())
	for i := range a.answer {
		an := answer{first: graph.Vertex(r.below(a.Graph().Len())), mask: uint64(r.int()), part: r.int(), whole: r.int() != 0}
		room := a.Graph().Len() - int(an.first)
		a.answer[i], r.damaged = an, r.damaged || room < 64 && an.mask>>room != 0
	}
	a.fields = make([]string, r.length())
	for i := range a.fields {
		a.fields[i] = r.text()
	}
	a.slots = make([]slotRecord, r.length())
	for i := range a.slots {
		s := slotRecord{at: int32(r.below(len(a.fields))), alternative: int32(r.int()), label: r.text(),
			from: int32(r.below(len(a.answer) + 1)), to: int32(r.below(len(a.answer) + 1))}
		a.slots[i], r.damaged = s, r.damaged || s.from > s.to
	}
	a.counts = make([]plan.ChosenCount, r.length())
	for i := range a.counts {
		a.counts[i] = plan.ChosenCount{At: int(r.below(len(a.fields))), Value: r.int()}
	}
}

func flags(set ...bool) (bits int64) {
	for i, on := range set {
		if on {
			bits |= 1 << i
		}
	}
	return bits
}

type saver []byte

func (w *saver) ints(values ...int64) {
	for _, v := range values {
		*w = binary.AppendVarint(*w, v)
	}
}

func (w *saver) text(s string) { *w = append(binary.AppendVarint(*w, int64(len(s))), s...) }

// restorer reads zeros once it has met damage.
type restorer struct {
	data    []byte
	damaged bool
}

func (r *restorer) int() int64 {
	v, n := binary.Varint(r.data)
	r.damaged = r.damaged || n <= 0
	if r.damaged {
		return 0
	}
	r.data = r.data[n:]
	return v
}

func (r *restorer) below(limit int) int64 {
	v := r.int()
	r.damaged = r.damaged || v < 0 || v >= int64(limit)
	if r.damaged {
		return 0
	}
	return v
}

// length reads the length of something whose items take at least a byte each.
func (r *restorer) length() int { return int(r.below(len(r.data))) }

func (r *restorer) text() string {
	n := r.length()
	r.damaged = r.damaged || n > len(r.data)
	if r.damaged {
		return ""
	}
	s := string(r.data[:n])
	r.data = r.data[n:]
	return s
}
