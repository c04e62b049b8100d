package history

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/store"
)

// A rig is a history and its store, beside a plain list of all that was ever added.
type rig struct {
	testing.TB
	*Log
	store  *store.Memory
	all    []Entry
	now    time.Time
	random *rand.Rand
}

func newRig(t testing.TB, retention Retention) *rig {
	s := store.NewMemory()
	return &rig{TB: t, Log: New(s, retention), store: s, now: time.Unix(1_800_000_000, 0), random: rand.New(rand.NewPCG(1, 2))}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) job() Job {
	n := r.random.Int64N
	start := r.now.Unix() - n(200) + 5
	return Job{ID: n(1 << 40), Owner: []string{"ann", "bob\n\"é"}[n(2)], Queue: []string{"", "gpu"}[n(2)], Submitted: min(start, r.now.Unix()) - n(50), Start: start,
		Nodes: fmt.Sprintf("n[%d-%d]", n(5), 5+n(5)), Totals: map[string]int64{"core": 1 + n(9)}, State: "released"}
}

// end lets some time pass, and then so many entries end in one commit.
func (r *rig) end(pause time.Duration, count int) {
	r.now = r.now.Add(pause)
	before := len(r.all)
	for range count {
		e := Entry{ID: int64(len(r.all) + 1), Ended: r.now.Unix(), Job: new(r.job())}
		if r.random.IntN(20) == 0 {
			e.Job, e.Drain = nil, &Drain{Start: e.Ended - 30, Hosts: "n9", Reason: "fan"}
		}
		r.all = append(r.all, e)
	}
	var changes []store.Change
	r.Log, changes = r.Append(r.now, r.all[before:])
	r.must(r.store.Commit(changes))
}

// restart returns how many records it had to load.
func (r *rig) restart(retention Retention) int {
	r.Log = New(r.store, retention)
	r.must(r.Load(func(key string, _ []byte) error { return fmt.Errorf("the history left %q to the scheduler", key) }))
	return len(r.segments) + len(r.recent)
}

func (r *rig) list(f Filter, page Page) (all []Entry) {
	for {
		entries, next, err := r.List(r.Context(), r.now, f, page)
		r.must(err)
		if len(entries) > page.Limit {
			r.Fatalf("a page has %d entries, over its limit of %d", len(entries), page.Limit)
		}
		all = append(all, entries...)
		if next == 0 {
			return all
		}
		page.After = next
	}
}

func (r *rig) same(what string, want, got []Entry) {
	r.Helper()
	if !slices.EqualFunc(want, got, func(a, b Entry) bool { return slices.Equal(a.encode(), b.encode()) }) {
		r.Fatalf("%s: got %d entries, which are not the %d that were wanted", what, len(got), len(want))
	}
}

func (r *rig) storedBytes() int64 {
	var backup strings.Builder
	r.must(store.Backup(&backup, r.store))
	return int64(backup.Len())
}

func TestPagesEqualAPlainList(t *testing.T) {
	// A small history has small segments. This one has more of them than one page looks at.
	retention := Retention{Bytes: 160_000}
	r := newRig(t, retention)
	for round := range 60 {
		r.end(10*time.Second, r.random.IntN(140))
		if round%7 == 0 {
			r.restart(retention)
		}
	}
	if len(r.segments) <= segmentsPerPage || r.segments[0].FirstID != 1 {
		t.Fatalf("there are %d segments, from entry %d", len(r.segments), r.segments[0].FirstID)
	}
	nodes, err := hostlist.Parse("n[0,9]")
	r.must(err)
	middle := r.now.Unix() - 300
	for name, c := range map[string]struct {
		filter Filter
		passes func(e Entry) bool
	}{
		"all":    {Filter{}, func(Entry) bool { return true }},
		"nobody": {Filter{Owner: "eve"}, func(Entry) bool { return false }},
		"owner":  {Filter{Owner: "ann", Queue: "gpu"}, func(e Entry) bool { return e.Job != nil && e.Job.Owner == "ann" && e.Job.Queue == "gpu" }},
		"nodes": {Filter{Nodes: nodes}, func(e Entry) bool {
			return e.Job == nil || strings.Contains(e.Job.Nodes, "[0") || strings.Contains(e.Job.Nodes, "9]")
		}},
		"time": {Filter{Since: middle, Until: middle + 20}, func(e Entry) bool {
			return e.Ended >= middle && (e.Job != nil && e.Job.Submitted <= middle+20 || e.Drain != nil && e.Drain.Start <= middle+20)
		}},
	} {
		want := slices.DeleteFunc(slices.Clone(r.all), func(e Entry) bool { return !c.passes(e) })
		for _, limit := range []int{97, 100_000} {
			r.same(name, want, r.list(c.filter, Page{Limit: limit}))
			backwards := r.list(c.filter, Page{Limit: limit, NewestFirst: true})
			slices.Reverse(backwards)
			r.same(name+", newest first", want, backwards)
		}
	}
}

func TestBytesAreBounded(t *testing.T) {
	const most = 40_000
	r := newRig(t, Retention{Bytes: most})
	for range 100 {
		r.end(time.Second, r.random.IntN(100))
	}
	kept := r.list(Filter{}, Page{Limit: 1000})
	r.same("the latest", r.all[len(r.all)-len(kept):], kept)
	// Keys and labels come on top.
	if size := r.storedBytes(); size < most*3/4 || size > most*5/4 || len(kept) > len(r.all)/2 {
		t.Errorf("%d of %d entries take %d bytes; want about %d", len(kept), len(r.all), size, most)
	}
}

func TestAgeIsBounded(t *testing.T) {
	r := newRig(t, Retention{Age: 8 * time.Hour})
	empty := r.storedBytes()
	for range 24 {
		r.end(time.Hour, 10)
	}
	r.same("eight hours", r.all[len(r.all)-90:], r.list(Filter{}, Page{Limit: 1000}))
	old := r.Log
	r.now = r.now.Add(9 * time.Hour)
	r.same("with no commit since", nil, r.list(Filter{}, Page{Limit: 1000}))
	r.end(0, 0)
	if size := r.storedBytes(); size != empty {
		t.Errorf("a backup has %d bytes, want %d as at first", size, empty)
	}
	if _, _, err := old.List(t.Context(), r.now.Add(-9*time.Hour), Filter{}, Page{Limit: 1000}); err != nil {
		t.Errorf("a reader who was overtaken got %v", err)
	}

	r.end(0, 10)
	r.restart(Retention{Age: -1})
	r.end(time.Second, 10)
	if size := r.storedBytes(); size != empty {
		t.Errorf("with no history, a backup has %d bytes, want %d", size, empty)
	}
}

func TestAStartLoadsLittle(t *testing.T) {
	r := newRig(t, Retention{})
	r.end(time.Second, 20*segmentEntries+5)
	if loaded := r.restart(Retention{}); loaded != 25 {
		t.Errorf("it loaded %d records, want 20 labels and 5 entries", loaded)
	}
}

func TestDamageIsReported(t *testing.T) {
	r := newRig(t, Retention{})
	r.end(time.Second, segmentEntries)
	r.must(r.store.Commit([]store.Change{{Key: store.ArchivePrefix + r.segments[0].name(), Value: []byte("junk")}, {Key: entryPrefix + "1", Value: []byte(`{"id": 1}`)}}))
	_, _, listErr := r.List(t.Context(), r.now, Filter{}, Page{Limit: 1})
	for _, err := range []error{listErr, New(r.store, Retention{}).Load(nil)} {
		if !errors.Is(err, store.ErrDamaged) {
			t.Errorf("got %v, want %v", err, store.ErrDamaged)
		}
	}
}

// sumBySeconds is the slow twin of Usage, for the seconds from one up to another.
func sumBySeconds(entries []Entry, from, to int64, isLast bool) Sum {
	sum := Sum{Seconds: map[string]float64{}}
	for _, e := range entries {
		j, ran := e.Job, false
		if j == nil || j.Start > e.Ended {
			continue
		}
		for second := from; second < to; second++ {
			if j.Start <= second && second < e.Ended {
				sum.Seconds["core"] += float64(j.Totals["core"])
				ran = true
			}
		}
		started := from <= j.Start && (j.Start < to || isLast && j.Start == to)
		if started {
			sum.addWait(j.Start - j.Submitted)
		}
		if ran || started {
			sum.Jobs++
		}
	}
	return sum
}

func TestUsageEqualsASumBySeconds(t *testing.T) {
	r := newRig(t, Retention{Bytes: 100_000})
	for range 30 {
		r.end(17*time.Second, 10)
	}
	all, running := slices.Clone(r.all), make([]Job, 5)
	for i := range running {
		running[i] = r.job()
		running[i].Start = min(running[i].Start, r.now.Unix())
		all = append(all, Entry{Job: &running[i], Ended: r.now.Unix()})
	}
	anns := slices.DeleteFunc(slices.Clone(all), func(e Entry) bool { return e.Job == nil || e.Job.Owner != "ann" })
	for i := range 30 {
		var f Filter
		if i > 0 {
			f.Since = r.now.Unix() - r.random.Int64N(800)
			f.Until = f.Since + 1 + r.random.Int64N(800)
		}
		periods := 1 + r.random.IntN(40)
		u, err := r.Usage(t.Context(), r.now, f, running, periods)
		r.must(err)
		want, got := []Sum{sumBySeconds(all, u.Since, u.Until, true), sumBySeconds(anns, u.Since, u.Until, true)}, []Sum{u.Total, *sumOf(u.Owners, "ann")}
		for p := range u.Periods {
			start, end := u.Bounds(p)
			want = append(want, sumBySeconds(all, start, end, p == len(u.Periods)-1))
		}
		noZeros := cmpopts.IgnoreMapEntries(func(_ string, seconds float64) bool { return seconds == 0 })
		if diff := cmp.Diff(want, append(got, u.Periods...), noZeros, cmpopts.EquateEmpty()); diff != "" || len(u.Periods) > periods {
			t.Fatalf("%+v in %d periods (-want +got):\n%s", f, periods, diff)
		}
		if whole := sumBySeconds(all, r.now.Unix()-1000, r.now.Unix(), true); i == 0 && !cmp.Equal(whole, u.Total) {
			t.Errorf("by default the sum is %+v, want all: %+v", u.Total, whole)
		}
	}
}

func BenchmarkUsage(b *testing.B) {
	const jobs = 100_000
	r := newRig(b, Retention{})
	for range jobs / 100 {
		r.end(time.Minute, 100)
	}
	for b.Loop() {
		_, err := r.Usage(b.Context(), r.now, Filter{}, nil, 100)
		r.must(err)
	}
	b.ReportMetric(float64(r.storedBytes())/jobs, "stored-B/job")
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/jobs, "ns/job")
}
