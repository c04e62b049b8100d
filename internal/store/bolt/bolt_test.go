package bolt

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

var must = testutil.Check

func open(t testing.TB, dir string) store.Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func readFile(t testing.TB, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	return data
}

func writeFile(t testing.TB, dir string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, fileName), data, 0o600))
}

// sample has enough keys for a branch page, an empty value and a large one.
func sample() []store.Change {
	return append(storetest.Puts("job/", 100, strings.Repeat("j", 50)),
		storetest.Put("empty", ""), storetest.Put("graph", strings.Repeat("g", 5000)))
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Store, func() store.Store) {
		dir := t.TempDir()
		s := open(t, dir)
		return s, func() store.Store {
			must(t, s.Close())
			s = open(t, dir)
			return s
		}
	})
}

func TestFormat1StaysReadable(t *testing.T) {
	if native.Uint16([]byte{1, 0}) != binary.LittleEndian.Uint16([]byte{1, 0}) {
		t.Skip("a bbolt file has the byte order of the machine that wrote it")
	}
	file, err := os.Open("testdata/format1.db.gz")
	must(t, err)
	defer file.Close()
	r, err := gzip.NewReader(file)
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	dir, want := t.TempDir(), storetest.Contents{}
	writeFile(t, dir, data)
	want.Apply(sample()...)
	s := open(t, dir)
	want.Check(t, s)
	var backup strings.Builder
	must(t, store.Backup(&backup, s))
	if !strings.HasPrefix(backup.String(), "slotwise backup\n\x00\x00\x00\x01") {
		t.Errorf("before any commit, a backup starts with %.20q; want format 1", backup.String())
	}
	must(t, s.Close())
	checkUntouched(t, dir, data)

	s = open(t, dir)
	want.Commit(t, s, storetest.Put("new", "1"), storetest.Put(store.ArchivePrefix+"1", "past"))
	want.Check(t, s)
	must(t, s.Close())
	s = open(t, dir)
	want.Check(t, s)
	if s.Format() != store.Format {
		t.Errorf("after a commit, the format is %d", s.Format())
	}
}

func TestOnlyOneOpenerWins(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	stores, errs := make([]store.Store, 4), make([]error, 4)
	var openers sync.WaitGroup
	for i := range stores {
		openers.Go(func() { stores[i], errs[i] = Open(dir) })
	}
	openers.Wait()
	winners := 0
	for i, err := range errs {
		if err == nil {
			winners++
			must(t, stores[i].Close())
		} else if !errors.Is(err, ErrInUse) {
			t.Error(err)
		}
	}
	if files, _ := os.ReadDir(dir); winners != 1 || len(files) != 1 {
		t.Errorf("%d opened the store and left the files %v, want one of each", winners, files)
	}
}

func TestFileStaysBoundedUnderChurn(t *testing.T) {
	dir := t.TempDir()
	s, want := open(t, dir), storetest.Contents{}
	var early int
	var live []store.Change
	for round := range 300 {
		next := append(storetest.Puts(fmt.Sprintf("job/%04d", round), 200, strings.Repeat("x", 200)),
			storetest.Put(fmt.Sprint("large/", round), strings.Repeat("x", 5000+round%7*9000)))
		want.Commit(t, s, append(storetest.Deletes(live), next...)...)
		live = next
		if round%30 == 29 {
			want.Check(t, s)
		}
		if round == 50 {
			early = len(readFile(t, dir))
		}
	}
	if late := len(readFile(t, dir)); late > 2*early {
		t.Errorf("the file grew from %d to %d bytes with the same state", early, late)
	}
}

func TestLargeValueIsNotWrittenWithItsNeighbour(t *testing.T) {
	const size = 4 << 20
	dir := t.TempDir()
	s, want := open(t, dir), storetest.Contents{}
	want.Commit(t, s, storetest.Put("graph", strings.Repeat("g", size)))
	want.Commit(t, s, storetest.Put("counter", "1"))
	if got := len(readFile(t, dir)); got >= 2*size {
		t.Errorf("the file has %d bytes, so it holds the value twice", got)
	}
}

func TestUnsyncedCommitIsSettledBeforeUse(t *testing.T) {
	dir := t.TempDir()
	s, want := open(t, dir).(*fileStore), storetest.Contents{}
	want.Commit(t, s, sample()...)
	readOnly, err := os.Open(s.path)
	must(t, err)
	defer readOnly.Close()

	writable := s.file
	s.file, s.unsynced = readOnly, true
	if s.Load(func(string, []byte) error { return nil }) == nil || s.Commit(sample()) == nil {
		t.Error("the store works although the last commit cannot be synced")
	}
	s.file = writable
	want.Check(t, s)
	want.Commit(t, s, storetest.Put("next", "1"))
	must(t, s.Close())
	want.Check(t, open(t, dir))
}

func BenchmarkCommit(b *testing.B) {
	for _, jobs := range []int{100, 10_000, 500_000} {
		b.Run(fmt.Sprint("jobs=", jobs), func(b *testing.B) {
			dir := b.TempDir()
			syncTime, err := SyncTime(dir)
			must(b, err)
			storetest.Benchmark(b, open(b, dir), jobs)
			b.ReportMetric(float64(syncTime.Microseconds()), "µs/sync")
		})
	}
}

func BenchmarkOpenAndLoadMillion(b *testing.B) {
	dir := b.TempDir()
	s := open(b, dir)
	must(b, s.Commit(storetest.Puts("job/", 1_000_000, strings.Repeat("x", 200))))
	for b.Loop() {
		must(b, s.Close())
		s = open(b, dir)
		must(b, s.Load(func(string, []byte) error { return nil }))
	}
}
