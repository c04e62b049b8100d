package history

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/store"
)

const never = math.MaxInt64

// A Filter narrows a history. A zero field passes all.
type Filter struct {
	Owner, Queue string        // no drain has either
	Nodes        hostlist.List // or workers
	Job          int64
	Request      string
	// What passes was waiting, running or down at some time from Since to Until, inclusive.
	Since, Until int64
}

func (f *Filter) overlaps(began, ended int64) bool {
	return ended >= f.Since && began <= cmp.Or(f.Until, never)
}

func (f *Filter) passes(e *Entry) bool {
	switch {
	case !f.overlaps(e.began(), e.Ended):
		return false
	case e.Drain != nil:
		return f.Owner == "" && f.Queue == "" && f.Job == 0 && f.Request == "" && f.hasAny(e.Drain.Hosts)
	}
	j := e.Job
	return (f.Owner == "" || f.Owner == j.Owner) && (f.Queue == "" || f.Queue == j.Queue) &&
		(f.Job == 0 || f.Job == j.ID) && (f.Request == "" || f.Request == j.Request) &&
		(f.hasAny(j.Nodes) || f.Nodes.Contains(j.Worker))
}

func (f *Filter) hasAny(hosts string) bool {
	if f.Nodes.Len() == 0 {
		return true
	}
	few, err := hostlist.Parse(hosts)
	if err != nil {
		return f.Nodes.Contains(hosts) // a name that no hostlist can spell
	}
	many := f.Nodes
	if few.Len() > many.Len() {
		few, many = many, few
	}
	for name := range few.All() {
		if many.Contains(name) {
			return true
		}
	}
	return false
}

// A Page says which entries to list.
type Page struct {
	NewestFirst bool
	After       int64 // the next of the page before, or 0
	Limit       int
}

// segmentsPerPage bounds the work of one page, however little passes its filter.
const segmentsPerPage = 32

// List returns a page of what passes a filter, in the order of ending, and the After of the next page or 0.
// A page that is short, or even empty, need not be the last.
func (l *Log) List(ctx context.Context, now time.Time, f Filter, page Page) (entries []Entry, next int64, err error) {
	isAhead := func(id int64) bool {
		return page.After == 0 || page.NewestFirst && id < page.After || !page.NewestFirst && id > page.After
	}
	f.Since = max(f.Since, l.horizon(now))
	parts := slices.DeleteFunc(l.parts(&f), func(part label) bool { return !isAhead(part.FirstID) && !isAhead(part.LastID) })
	if page.NewestFirst {
		slices.Reverse(parts)
	}
	last := page.After // that has been looked at
	for i, part := range parts {
		if i == segmentsPerPage {
			return entries, last, nil
		}
		all, err := l.entriesOf(ctx, part)
		if err != nil {
			return nil, 0, err
		}
		if page.NewestFirst {
			slices.Reverse(all)
		}
		for _, e := range all {
			if !isAhead(e.ID) || !f.passes(&e) {
				continue
			}
			if len(entries) == page.Limit {
				return entries, entries[len(entries)-1].ID, nil
			}
			entries = append(entries, e)
		}
		last = part.LastID
		if page.NewestFirst {
			last = part.FirstID
		}
	}
	return entries, 0, nil
}

// parts returns the labels of the segments and of the recent entries, oldest first, if they meet the filter's times.
func (l *Log) parts(f *Filter) []label {
	parts := slices.Concat(l.segments, []label{l.next})
	return slices.DeleteFunc(parts, func(part label) bool { return part.FirstID == 0 || !f.overlaps(part.Earliest, part.Latest) })
}

func (l *Log) entriesOf(ctx context.Context, part label) (entries []Entry, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var lines [][]byte
	if part == l.next {
		for _, recent := range l.recent {
			lines = append(lines, recent.text)
		}
	} else {
		lines, err = l.unpack(part)
		if err != nil {
			return nil, err
		}
	}
	entries = make([]Entry, len(lines))
	for i, text := range lines {
		if err := entries[i].decode(text); err != nil {
			return nil, fmt.Errorf("%w: segment %s of the history: %v", store.ErrDamaged, part.name(), err)
		}
	}
	return entries, nil
}
