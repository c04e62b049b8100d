// Package history keeps the jobs and drains that have ended, and lists and sums them.
//
// An entry is first a record of its own, stored in the commit that ends its job. Once there are enough of
// those, one commit packs them into a compressed segment in the store's archive. A start loads only the
// unpacked entries and a small label for each segment. Retention drops whole segments, oldest first.
package history

import (
	"bytes"
	"cmp"
	"compress/flate"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/internal/store"
)

// Retention bounds a history. A zero field takes its default.
type Retention struct {
	Age   time.Duration // after an entry's end; negative for no history
	Bytes int64         // as stored
}

// The defaults of Retention.
const (
	DefaultAge   = 400 * 24 * time.Hour
	DefaultBytes = 64 << 20
)

const (
	entryPrefix = "past/"

	segmentEntries  = 1000
	segmentBytes    = 1 << 20 // before compression
	segmentOverhead = 160     // about the bytes of its label and keys
	// leastSegments is how many segments a full history has at least, so that dropping one loses little.
	leastSegments = 8
)

// A label describes a segment. Its fields are stored: add to them, but change none.
type label struct {
	FirstID int64 `json:"first_id"`
	LastID  int64 `json:"last_id"`
	// Earliest is the first submission or start of any of its entries, and Latest is the last end.
	Earliest int64 `json:"earliest"`
	Latest   int64 `json:"latest"`
	Bytes    int64 `json:"bytes"`
}

func (l label) name() string { return fmt.Sprintf("%016d", l.FirstID) }

// join returns the label of a segment that has the entries of both, the other's last.
func (l label) join(other label) label {
	if l.FirstID == 0 {
		return other
	}
	return label{FirstID: l.FirstID, LastID: other.LastID, Bytes: l.Bytes + other.Bytes,
		Earliest: min(l.Earliest, other.Earliest), Latest: max(l.Latest, other.Latest)}
}

// A line is an entry as it is stored, with the label that it would have alone.
type line struct {
	label
	text []byte
}

func lineOf(e *Entry, text []byte) line {
	return line{label{FirstID: e.ID, LastID: e.ID, Earliest: e.began(), Latest: e.Ended, Bytes: int64(len(text))}, text}
}

func (l line) key() string { return entryPrefix + l.name() }

// A Log is a history at one moment. It can be read while later ones are made from it.
type Log struct {
	retention Retention
	archive   store.Loader

	segments     []label // oldest first
	segmentBytes int64   // of them all
	recent       []line  // the entries that are in no segment yet
	next         label   // of the segment that they would make, before compression
}

// New returns an empty history whose segments will be in a store.
func New(archive store.Loader, retention Retention) *Log {
	retention.Age = cmp.Or(retention.Age, DefaultAge)
	retention.Bytes = cmp.Or(retention.Bytes, DefaultBytes)
	return &Log{retention: retention, archive: archive}
}

// Load is the store's Load, but keeps the history's own records from visit. It is for a new Log.
func (l *Log) Load(visit func(key string, value []byte) error) error {
	return l.archive.Load(func(key string, value []byte) (err error) {
		switch {
		case strings.HasPrefix(key, store.LabelPrefix):
			var segment label
			err = json.Unmarshal(value, &segment)
			l.addSegment(segment)
		case strings.HasPrefix(key, entryPrefix):
			var e Entry
			err = e.decode(value)
			if err == nil {
				l.addLine(lineOf(&e, value))
			}
		default:
			return visit(key, value)
		}
		if err != nil {
			return fmt.Errorf("%w: record %q: %v", store.ErrDamaged, key, err)
		}
		return nil
	})
}

func (l *Log) addSegment(segment label) {
	l.segments = append(l.segments, segment)
	l.segmentBytes += segment.Bytes
}

func (l *Log) addLine(added line) {
	l.recent = append(l.recent, added)
	l.next = l.next.join(added.label)
}

// Append returns the history with more entries and without what has expired, and the changes that store it.
// The two share memory, so only the latest Log may be appended to, and only once.
func (l *Log) Append(now time.Time, entries []Entry) (*Log, []store.Change) {
	if l.retention.Age < 0 {
		entries = nil
	}
	if len(entries) == 0 && !l.recentIsFull(now) && !l.oldestHasExpired(now) {
		return l, nil
	}
	next := *l
	var changes []store.Change
	stored := len(next.recent) // how many of them have records
	for i := range entries {
		next.addLine(lineOf(&entries[i], entries[i].encode()))
		if next.recentIsFull(now) {
			changes = next.pack(changes, stored)
			stored = 0
		}
	}
	if next.recentIsFull(now) {
		changes = next.pack(changes, stored)
		stored = 0
	}
	for _, added := range next.recent[stored:] {
		changes = append(changes, store.Change{Key: added.key(), Value: added.text})
	}
	for next.oldestHasExpired(now) {
		oldest := next.segments[0]
		changes = append(changes, store.Change{Key: store.LabelPrefix + oldest.name()}, store.Change{Key: store.ArchivePrefix + oldest.name()})
		next.segments = next.segments[1:]
		next.segmentBytes -= oldest.Bytes
	}
	return &next, changes
}

func (l *Log) recentIsFull(now time.Time) bool {
	return len(l.recent) >= segmentEntries || l.next.Bytes > min(segmentBytes, l.retention.Bytes/leastSegments) ||
		len(l.recent) > 0 && l.recent[0].Latest < now.Add(-l.retention.Age/leastSegments).Unix()
}

func (l *Log) oldestHasExpired(now time.Time) bool {
	return len(l.segments) > 0 && (l.segmentBytes+l.next.Bytes > l.retention.Bytes || l.segments[0].Latest < l.horizon(now))
}

// horizon is the earliest end that is kept.
func (l *Log) horizon(now time.Time) int64 {
	if l.retention.Age < 0 {
		return never
	}
	return now.Add(-l.retention.Age).Unix()
}

// A compressor takes a megabyte to make.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// pack makes a segment of the recent entries, of which the first so many have records. It is their lines, deflated.
func (l *Log) pack(changes []store.Change, stored int) []store.Change {
	var packed bytes.Buffer // so no write fails
	w := compressors.Get().(*flate.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	for i, entry := range l.recent {
		w.Write(entry.text)
		w.Write([]byte{'\n'})
		if i < stored {
			changes = append(changes, store.Change{Key: entry.key()})
		}
	}
	w.Close()

	segment := l.next
	segment.Bytes = int64(packed.Len()) + segmentOverhead
	l.addSegment(segment)
	l.recent, l.next = nil, label{}
	text, _ := json.Marshal(segment) // it has only numbers
	return append(changes, store.Change{Key: store.LabelPrefix + segment.name(), Value: text},
		store.Change{Key: store.ArchivePrefix + segment.name(), Value: packed.Bytes()})
}

// unpack returns a segment's lines, or none if it has expired since this Log was made.
func (l *Log) unpack(segment label) ([][]byte, error) {
	packed, err := l.archive.Fetch(store.ArchivePrefix + segment.name())
	if err != nil || packed == nil {
		return nil, err
	}
	text, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	if err != nil {
		return nil, fmt.Errorf("%w: segment %s of the history: %v", store.ErrDamaged, segment.name(), err)
	}
	return bytes.Split(bytes.TrimSuffix(text, []byte{'\n'}), []byte{'\n'}), nil
}
