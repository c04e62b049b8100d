package machine

import (
	"cmp"
	"slices"

	"github.com/tidwall/btree"
)

// Future is a fork of a machine, on which every job ends when it said that it would.
type Future struct {
	*Machine
	ends *btree.BTreeG[moment] // of jobs, and the starts of those that have yet to
}

type moment struct {
	at, job int64
	ends    bool
}

func sooner(a, b moment) bool { return a.at < b.at || a.at == b.at && a.job < b.job }

// Future returns a fork that starts from the present. An overdue job ends in the next second.
func (m *Machine) Future() *Future {
	fork := *m
	fork.Traverser, fork.Accounts = m.Fork(), m.Accounts.fork()
	fork.Planner, fork.outages = fork.Traverser.Planner(), nil
	var moments []moment
	for id, a := range fork.Booked() {
		if (id > 0 || m.outages[id]) && a.End() < Far {
			moments = append(moments, moment{max(a.End(), m.Now()+1), id, true})
		}
		if id > 0 && a.Start() > m.Now() {
			moments = append(moments, moment{a.Start(), id, false})
		}
	}
	slices.SortFunc(moments, func(a, b moment) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.job, b.job)) })
	f := &Future{&fork, btree.NewBTreeGOptions(sooner, btree.Options{NoLocks: true})}
	for _, next := range moments {
		f.ends.Load(next)
	}
	return f
}

// Started notes jobs that have been booked on the fork.
func (f *Future) Started(jobs []int64) {
	for _, id := range jobs {
		if a, _ := f.Job(id); a.End() < Far {
			f.ends.Set(moment{a.End(), id, true})
		}
	}
}

// Next returns when a job will next start or end, or Far.
func (f *Future) Next() int64 {
	if next, ok := f.ends.Min(); ok {
		return next.at
	}
	return Far
}

// MoveTo lets time pass up to Next at the most. It reports whether a job ended that was overdue.
func (f *Future) MoveTo(now int64) (overdue bool) {
	for f.Next() <= now {
		if next, _ := f.ends.PopMin(); next.ends {
			a, _ := f.Job(next.job)
			overdue = overdue || a.End() < now
			f.End(next.job)
		}
	}
	f.Advance(now)
	return overdue
}
