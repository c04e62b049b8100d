package queue

import (
	"slices"
	"time"

	"github.com/tidwall/btree"
)

// outlook is what the queue expects for its requests.
type outlook struct {
	standings btree.Map[int64, standing] // by id, of those that have one
	// changes counts the events that no forecast foresaw. The standings are true of the count in asOf.
	changes, asOf int64
	forecast      *forecast // under way, or nil
	pace          pace
	notBefore     time.Time
	// noticed is the count when Run last saw it move, which was at noticedAt.
	noticed        int64
	noticedAt      time.Time
	outdatedAt     time.Time // since when a new forecast has been due
	cost, lastCost int64     // in steps: of the forecast under way, and of the one before
}

type standing struct {
	start   int64 // 0 if there is none
	verdict verdict
}

// note publishes what planning has found for an entry.
func (o *outlook) note(e *entry) {
	s := standing{verdict: e.verdict}
	if e.verdict == undecided {
		s.start = e.reservation.Start
	} else if was, _ := o.standings.Get(e.ID); e.verdict == overQuota && was.verdict == overQuota {
		s.start = was.start // the forecast found it, and planning has learnt nothing new
	}
	o.standings.Set(e.ID, s)
}

func (o *outlook) next() (time.Time, bool) { return o.notBefore, o.asOf != o.changes }

// Reason is why a request waits.
type Reason uint8

// The reasons. Only the first Config.Depth of each line have one.
const (
	Unknown   Reason = iota
	Resources        // it is first, and too little is free
	Behind           // others come first
	Blocked          // it has no start time, as it needs what is down or held with no end
	OverQuota
)

// Outlook is a snapshot of the reasons and the estimates. It is safe for concurrent use.
type Outlook struct {
	standings *btree.Map[int64, standing]
	lines     []span
}

// span is the first and the last entry of a line that have a reason.
type span struct {
	line        string
	first, last place
	length      int
}

// Outlook returns the present one, at a cost that follows the number of lines.
func (q *Queue) Outlook() Outlook {
	if len(q.entries) == 0 {
		return Outlook{}
	}
	o := Outlook{standings: q.outlook.standings.Copy()}
	for _, l := range q.lines {
		if first, ok := l.entries.Min(); ok {
			last, _ := l.entries.GetAt(min(l.entries.Len(), q.config.Depth) - 1)
			o.lines = append(o.lines, span{l.Name, first.place, last.place, l.entries.Len()})
		}
	}
	return o
}

// Of returns why a request waits, and when it will start if every job ends on time and nothing else
// comes. The start is 0 if there is none, or it is still being worked out.
func (o Outlook) Of(id int64, line string, rank Rank) (reason Reason, start int64) {
	at, own := slices.IndexFunc(o.lines, func(s span) bool { return s.line == line }), place{rank, id}
	if at < 0 || o.lines[at].last.before(own) {
		return Unknown, 0
	}
	switch s, _ := o.standings.Get(id); {
	case s.verdict == overQuota:
		return OverQuota, s.start
	case s.verdict == blocked:
		return Blocked, 0
	case own == o.lines[at].first:
		return Resources, s.start
	default:
		return Behind, s.start
	}
}

// Length returns how many requests a line has.
func (o Outlook) Length(line string) int {
	if at := slices.IndexFunc(o.lines, func(s span) bool { return s.line == line }); at >= 0 {
		return o.lines[at].length
	}
	return 0
}

// LastRank returns the last rank at which a request has a reason, if any has.
func (o Outlook) LastRank() (rank Rank, ok bool) {
	var last place
	for _, s := range o.lines {
		if !ok || last.before(s.last) {
			last, ok = s.last, true
		}
	}
	return last.rank, ok
}
