// Package storetest holds the tests that every store.Store must pass.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/store"
)

// A Maker returns an empty store, and a function that closes it and opens its data again.
type Maker func(t *testing.T) (s store.Store, reopen func() store.Store)

// Run tests one kind of store.
func Run(t *testing.T, create Maker) {
	for _, c := range []struct {
		name string
		test func(*testing.T, Maker)
	}{
		{"RandomChanges", randomChanges}, {"LargeCommits", largeCommits}, {"BadKeys", badKeys},
		{"NoSharedMemory", noSharedMemory}, {"VisitError", visitError}, {"Snapshots", snapshots},
		{"SlowBackup", slowBackup}, {"Archive", archive}, {"Closed", closed},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, create) })
	}
}

// Contents is what a store holds, or should hold.
type Contents map[string]string

// Apply makes the changes.
func (c Contents) Apply(changes ...store.Change) {
	for _, change := range changes {
		if change.Value == nil {
			delete(c, change.Key)
		} else {
			c[change.Key] = string(change.Value)
		}
	}
}

// Commit makes the changes to both s and c.
func (c Contents) Commit(t testing.TB, s store.Store, changes ...store.Change) {
	t.Helper()
	if err := s.Commit(changes); err != nil {
		t.Fatal(err)
	}
	c.Apply(changes...)
}

// Check fails the test unless s holds just c.
func (c Contents) Check(t testing.TB, s store.Loader) {
	t.Helper()
	got := Read(t, s)
	for key := range c {
		if store.Archived(key) {
			got.Apply(store.Change{Key: key, Value: fetch(t, s, key)})
		}
	}
	if !maps.Equal(c, got) {
		t.Fatalf("the store's contents (-want +got):\n%.2000s", cmp.Diff(c, got))
	}
}

func fetch(t testing.TB, s store.Loader, key string) []byte {
	t.Helper()
	value, err := s.Fetch(key)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// Read returns what s holds outside its archive.
func Read(t testing.TB, s store.Loader) Contents {
	t.Helper()
	all, last := Contents{}, ""
	err := s.Load(func(key string, value []byte) error {
		if key <= last || value == nil || store.Archived(key) {
			return fmt.Errorf("key %.40q follows %.40q, is archived, or has a nil value", key, last)
		}
		all[key], last = string(value), key
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// Put returns a change that sets a key.
func Put(key, value string) store.Change { return store.Change{Key: key, Value: []byte(value)} }

// Puts returns changes that give the same value to n numbered keys.
func Puts(prefix string, n int, value string) []store.Change {
	changes := make([]store.Change, n)
	for i := range changes {
		changes[i] = Put(fmt.Sprintf("%s%016d", prefix, i), value)
	}
	return changes
}

// Deletes returns changes that delete the keys of other changes.
func Deletes(changes []store.Change) []store.Change {
	deletes := make([]store.Change, len(changes))
	for i, c := range changes {
		deletes[i].Key = c.Key
	}
	return deletes
}

func noise(rng *rand.Rand, n int) []byte {
	value := make([]byte, n)
	for i := range value {
		value[i] = byte(rng.Uint32())
	}
	return value
}

func randomChanges(t *testing.T, create Maker) {
	s, reopen := create(t)
	want, rng := Contents{}, rand.New(rand.NewPCG(1, 2))
	odd := []string{"\x00", "\xff", "\xff\xff", "a", "a/", "a\x00", "a/00000001", "format", "é", strings.Repeat("k", store.MaxKeyLen)}
	for round := range 60 {
		changes := make([]store.Change, rng.IntN(300)*min(round, 1))
		for i := range changes {
			key, size := "job/"+strconv.Itoa(rng.IntN(1000)), rng.IntN(200)
			if rng.IntN(20) == 0 {
				key, size = odd[rng.IntN(len(odd))], []int{0, 1, 5000, 65532, 65533, 150_000}[rng.IntN(6)]
			}
			changes[i].Key = key
			// Rounds that mostly put take turns with rounds that mostly delete.
			if (rng.IntN(10) > 0) == (round/15%2 == 0) {
				changes[i].Value = noise(rng, size)
			}
		}
		want.Commit(t, s, changes...)
		if round%7 == 0 {
			s = reopen()
		}
		want.Check(t, s)
	}
}

func largeCommits(t *testing.T, create Maker) {
	s, reopen := create(t)
	want, many := Contents{}, Puts("job/", 10_000, "x")
	want.Commit(t, s, append(many, store.Change{Key: "graph", Value: noise(rand.New(rand.NewPCG(3, 4)), 5<<20)})...)
	s = reopen()
	want.Check(t, s)
	want.Commit(t, s, append(Deletes(many[1:]), Put("graph", "small"))...)
	want.Check(t, s)
	want.Check(t, reopen())
}

func badKeys(t *testing.T, create Maker) {
	s, _ := create(t)
	for _, key := range []string{"", strings.Repeat("k", store.MaxKeyLen+1)} {
		if err := s.Commit([]store.Change{Put("good", "1"), Put(key, "2")}); err == nil {
			t.Errorf("a key of %d bytes was accepted", len(key))
		}
	}
	Contents{}.Check(t, s)
}

func noSharedMemory(t *testing.T, create Maker) {
	s, _ := create(t)
	want, changes := Contents{}, []store.Change{Put("b", "1"), Put("a", "2"), Put("b", "3")}
	before := slices.Clone(changes)
	want.Commit(t, s, changes...)
	if diff := cmp.Diff(before, changes); diff != "" {
		t.Errorf("Commit changed its argument:\n%s", diff)
	}
	clear(changes[1].Value)
	if err := s.Load(func(_ string, value []byte) error { clear(value); return nil }); err != nil {
		t.Fatal(err)
	}
	want.Check(t, s)
}

func visitError(t *testing.T, create Maker) {
	s, _ := create(t)
	Contents{}.Commit(t, s, Puts("job/", 3, "x")...)
	stop, visits := errors.New("stop"), 0
	if err := s.Load(func(string, []byte) error { visits++; return stop }); err != stop || visits != 1 {
		t.Errorf("got %v after %d visits, want visit's own error after 1", err, visits)
	}
}

// snapshots gives all keys a new value in each commit, so that a snapshot has just one value.
func snapshots(t *testing.T, create Maker) {
	const keys = 1500
	s, _ := create(t)
	Contents{}.Commit(t, s, Puts("job/", keys, "first")...)
	var writers sync.WaitGroup
	defer writers.Wait()
	for writer := range 2 {
		writers.Go(func() {
			for round := range 8 {
				if err := s.Commit(Puts("job/", keys, fmt.Sprint(writer, round))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 16 {
		all := Read(t, s)
		if values := slices.Compact(slices.Sorted(maps.Values(all))); len(all) != keys || len(values) != 1 {
			t.Fatalf("a snapshot has %d keys, with the values %q", len(all), values)
		}
	}
}

func slowBackup(t *testing.T, create Maker) {
	s, _ := create(t)
	want := Contents{}
	want.Commit(t, s, append(Puts("job/", 2000, strings.Repeat("x", 200)), Put("empty", ""))...)
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(store.Backup(w, s)) }()
	start := make([]byte, 100)
	if _, err := io.ReadFull(r, start); err != nil {
		t.Fatal(err)
	}
	// The backup is now stuck on its reader.
	Contents{}.Commit(t, s, Puts("job/", 4000, strings.Repeat("y", 500))...)

	restored, reopen := create(t)
	if err := store.Restore(io.MultiReader(bytes.NewReader(start), r), restored); err != nil {
		t.Fatal(err)
	}
	want.Check(t, reopen())
}

func archive(t *testing.T, create Maker) {
	s, reopen := create(t)
	want, rng := Contents{}, rand.New(rand.NewPCG(5, 6))
	labelled := func(name string, size int) []store.Change {
		return []store.Change{Put(store.LabelPrefix+name, "label"), {Key: store.ArchivePrefix + name, Value: noise(rng, size)}}
	}
	oldest := labelled("1", 200_000)
	want.Commit(t, s, slices.Concat(oldest, labelled("10", 0), labelled("2", 5000), labelled("3", 3<<20), Puts("job/", 3, "x"))...)
	s = reopen()
	want.Check(t, s)
	want.Commit(t, s, Deletes(oldest)...)
	if value := fetch(t, s, oldest[1].Key); value != nil {
		t.Errorf("a deleted value has %d bytes", len(value))
	}
	// A label whose value has gone is what a slow backup finds.
	Contents{}.Commit(t, s, oldest[0])

	var backup bytes.Buffer
	restored, _ := create(t)
	if err := errors.Join(store.Backup(&backup, s), store.Restore(&backup, restored)); err != nil {
		t.Fatal(err)
	}
	want.Check(t, restored)
}

func closed(t *testing.T, create Maker) {
	s, _ := create(t)
	if err := errors.Join(s.Close(), s.Close()); err != nil {
		t.Fatal(err)
	}
	_, fetchErr := s.Fetch(store.ArchivePrefix + "1")
	for _, err := range []error{fetchErr, s.Commit(Puts("job/", 1, "x")), s.Load(func(string, []byte) error { return nil })} {
		if !errors.Is(err, store.ErrClosed) {
			t.Errorf("got %v, want %v", err, store.ErrClosed)
		}
	}
}

// Benchmark commits batches of 64 changes to a store that holds the given number of jobs. In each, 16 jobs
// start and the oldest 16 end; a job has a record under its number and one under a random request id.
func Benchmark(b *testing.B, s store.Store, live int) {
	value := make([]byte, 200)
	job := func(changes []store.Change, id int, value []byte) []store.Change {
		return append(changes, store.Change{Key: fmt.Sprintf("job/%016d", id), Value: value},
			store.Change{Key: fmt.Sprintf("request/%016x", rand.NewPCG(uint64(id), 0).Uint64()), Value: value})
	}
	var changes []store.Change
	for id := range live {
		changes = job(changes, id, value)
	}
	if err := s.Commit(changes); err != nil {
		b.Fatal(err)
	}
	for next := live; b.Loop(); {
		changes = changes[:0]
		for ; len(changes) < 64; next++ {
			changes = job(job(changes, next, value), next-live, nil)
		}
		if err := s.Commit(changes); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(64*float64(b.N)/b.Elapsed().Seconds(), "changes/s")
}
