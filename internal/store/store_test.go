package store_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) (store.Store, func() store.Store) {
		s := store.NewMemory()
		return s, func() store.Store { return s }
	})
}

func TestInjectedFailures(t *testing.T) {
	s, full := store.NewMemory(), errors.New("full")
	s.BeforeCommit(func([]store.Change) error { return full })
	if err := s.Commit(storetest.Puts("job/", 2, "x")); err != full {
		t.Errorf("Commit: got %v, want %v", err, full)
	}
	s.FailLoads(full)
	if err := store.Backup(io.Discard, s); !errors.Is(err, full) {
		t.Errorf("Backup: got %v, want %v", err, full)
	}
	s.BeforeCommit(nil)
	s.FailLoads(nil)
	want := storetest.Contents{}
	want.Commit(t, s, storetest.Put("a", "1"))
	want.Check(t, s)
}

const (
	header  = "slotwise backup\n\x00\x00\x00\x01"
	latest  = "slotwise backup\n\x00\x00\x00\x02"
	records = "\x01a\x01\x05job/1\x04abc"
)

func withSum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return text + string(sum[:])
}

func TestFormat1Backup(t *testing.T) {
	s := store.NewMemory()
	if err := store.Restore(iotest.OneByteReader(strings.NewReader(withSum(header+records))), s); err != nil {
		t.Fatal(err)
	}
	storetest.Contents{"a": "", "job/1": "abc"}.Check(t, s)
	var again bytes.Buffer
	if err := store.Backup(&again, s); err != nil || again.String() != withSum(latest+records) {
		t.Errorf("the next backup is %q, with error %v", again.String(), err)
	}
}

func TestRestoreRefusals(t *testing.T) {
	refuse := func(backup io.Reader, wants ...error) {
		t.Helper()
		s := store.NewMemory()
		err := store.Restore(backup, s)
		if !slices.ContainsFunc(wants, func(want error) bool { return errors.Is(err, want) }) {
			t.Errorf("got %v, want one of %v", err, wants)
		}
		storetest.Contents{}.Check(t, s)
	}
	good := withSum(header + records)
	for i := range len(good) {
		refuse(strings.NewReader(good[:i]), store.ErrDamaged)
		refuse(io.MultiReader(strings.NewReader(good[:i]), iotest.ErrReader(io.ErrClosedPipe)), io.ErrClosedPipe)
		flipped := []byte(good)
		flipped[i] ^= 1
		refuse(bytes.NewReader(flipped), store.ErrDamaged, store.ErrForeign, store.ErrNewer)
	}
	refuse(strings.NewReader(good+good), store.ErrDamaged)
	refuse(strings.NewReader(withSum(header+"\x01a\x00")), store.ErrDamaged)
	refuse(strings.NewReader(withSum(header+"\x01a\x09")), store.ErrDamaged)
	refuse(strings.NewReader("slotwise backup\n\x00\x00\x00\x03"), store.ErrNewer)
	refuse(strings.NewReader(strings.Replace(good, "\n", "\r\n", 1)), store.ErrForeign)
	refuse(strings.NewReader(`{"code": "unauthorized"}`), store.ErrForeign)

	s, want := store.NewMemory(), storetest.Contents{}
	want.Commit(t, s, storetest.Put("z", "1"))
	if err := store.Restore(strings.NewReader(good), s); !errors.Is(err, store.ErrNotEmpty) {
		t.Errorf("got %v, want %v", err, store.ErrNotEmpty)
	}
	want.Check(t, s)
}

func TestBackupReportsItsWriter(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := store.Backup(w, store.NewMemory()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want %v", err, io.ErrClosedPipe)
	}
}

// FuzzRestore adds the header and checksum itself, so that the input reaches the parser.
func FuzzRestore(f *testing.F) {
	f.Add(records)
	f.Fuzz(func(t *testing.T, body string) {
		s, want := store.NewMemory(), storetest.Contents{}
		if store.Restore(strings.NewReader(withSum(header+body)), s) == nil {
			changes, _ := store.ParseChanges([]byte(body))
			want.Apply(changes...)
		}
		want.Check(t, s)
	})
}
