package bolt

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

// sampleFile returns a store's file, without the unused space at its end, and what it holds.
func sampleFile(t testing.TB) ([]byte, storetest.Contents, meta) {
	dir := t.TempDir()
	s, want := open(t, dir), storetest.Contents{}
	want.Commit(t, s, sample()...)
	want.Commit(t, s, storetest.Put("last", "acknowledged"))
	latest, err := readMeta(s.(*fileStore).file)
	must(t, err)
	return readFile(t, dir)[:latest.pages*latest.pageSize], want, latest
}

// edited returns a file after a change made through bbolt.
func edited(t *testing.T, data []byte, edit func(*bbolt.Tx) error) []byte {
	dir := t.TempDir()
	writeFile(t, dir, data)
	db, err := bbolt.Open(filepath.Join(dir, fileName), 0o600, &bbolt.Options{NoFreelistSync: true})
	must(t, err)
	must(t, errors.Join(db.Update(edit), db.Close()))
	return readFile(t, dir)
}

func checkUntouched(t *testing.T, dir string, data []byte) {
	t.Helper()
	if files, _ := os.ReadDir(dir); len(files) != 1 || !bytes.Equal(data, readFile(t, dir)) {
		t.Fatal("the refused store was changed")
	}
}

func TestRefusals(t *testing.T) {
	good, _, latest := sampleFile(t)
	size := int(latest.pageSize)
	loop := slices.Clone(good)
	for at := 2 * size; at < len(loop); at += size {
		if native.Uint16(loop[at+8:]) == branchPage {
			native.PutUint64(loop[at+pageHeaderLen+8:], uint64(at/size))
		}
	}
	lastCommit := slices.Clone(good)
	lastCommit[int(latest.txid%2)*size+pageHeaderLen+20] ^= 1
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"empty":            {nil, store.ErrDamaged},
		"part of a page":   {good[:100], store.ErrDamaged},
		"meta pages alone": {good[:2*size], store.ErrDamaged},
		"one byte short":   {good[:len(good)-1], store.ErrDamaged},
		"zeroed pages":     {append(slices.Clone(good[:2*size]), make([]byte, len(good))...), store.ErrDamaged},
		"loop of pages":    {loop, store.ErrDamaged},
		"last meta page":   {lastCommit, store.ErrDamaged},
		"value":            {bytes.ReplaceAll(good, []byte("acknowledged"), []byte("Acknowledged")), store.ErrDamaged},
		"key":              {bytes.ReplaceAll(good, []byte("last"), []byte("lost")), store.ErrDamaged},
		"short text":       {[]byte("hello\n"), store.ErrForeign},
		"long text":        {bytes.Repeat([]byte("hello\n"), 10_000), store.ErrForeign},
		"lost record": {edited(t, good, func(tx *bbolt.Tx) error {
			return tx.Bucket(recordsBucket).Delete([]byte("last"))
		}), store.ErrDamaged},
		"stale record": {edited(t, good, func(tx *bbolt.Tx) error {
			return tx.Bucket(recordsBucket).Put([]byte("last"), store.Seal([]byte("last"), []byte("older")))
		}), store.ErrDamaged},
		"newer": {edited(t, good, func(tx *bbolt.Tx) error {
			return errors.Join(tx.DeleteBucket(recordsBucket), putNumber(tx.Bucket(headerBucket), formatKey, store.Format+1))
		}), store.ErrNewer},
		"another database": {edited(t, nil, func(tx *bbolt.Tx) error {
			_, err := tx.CreateBucket([]byte("users"))
			return err
		}), store.ErrForeign},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeFile(t, dir, c.data)
			_, err := Open(dir)
			t.Log(err)
			if !errors.Is(err, c.want) {
				t.Errorf("want %v", c.want)
			}
			checkUntouched(t, dir, c.data)
		})
	}
}

func TestFolderInPlaceOfTheFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, fileName), 0o700))
	if _, err := Open(dir); !errors.Is(err, store.ErrForeign) {
		t.Errorf("got %v, want %v", err, store.ErrForeign)
	}
}

// checkRefusedOrHarmless allows for damage to bytes that nothing uses.
func checkRefusedOrHarmless(t *testing.T, dir string, data []byte, want storetest.Contents) {
	t.Helper()
	writeFile(t, dir, data)
	s, err := Open(dir)
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrForeign) {
		checkUntouched(t, dir, data)
		return
	}
	must(t, err)
	defer s.Close()
	want.Check(t, s)
	// These rewrite every page.
	must(t, s.Commit(sample()))
	want.Check(t, s)
}

func TestFlippedBitsInPageHeaders(t *testing.T) {
	good, want, latest := sampleFile(t)
	dir := t.TempDir()
	for page := 0; page < len(good); page += int(latest.pageSize) {
		for at := page; at < page+pageHeaderLen+2*elementLen; at++ {
			data := slices.Clone(good)
			data[at] ^= 1 << (at % 3)
			checkRefusedOrHarmless(t, dir, data, want)
		}
	}
}

func FuzzDamage(f *testing.F) {
	good, want, _ := sampleFile(f)
	f.Add(uint(20), []byte{1})
	f.Add(uint(len(good)/2), []byte("garbage"))
	f.Fuzz(func(t *testing.T, offset uint, mask []byte) {
		data := slices.Clone(good)
		for i, bits := range mask {
			data[(offset+uint(i))%uint(len(data))] ^= bits
		}
		checkRefusedOrHarmless(t, t.TempDir(), data, want)
	})
}

func TestDamagedArchiveLeavesTheRestUsable(t *testing.T) {
	dir, want := t.TempDir(), storetest.Contents{}
	s := open(t, dir)
	want.Commit(t, s, sample()...)
	must(t, s.Commit([]store.Change{storetest.Put("archive/1", strings.Repeat("long ago ", 2000))}))
	must(t, s.Close())
	writeFile(t, dir, bytes.ReplaceAll(readFile(t, dir), []byte("long ago"), []byte("long age")))
	s = open(t, dir)
	if _, err := s.Fetch("archive/1"); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v, want %v", err, store.ErrDamaged)
	}
	want.Commit(t, s, store.Change{Key: "archive/1"}, storetest.Put("new", "1"))
	want.Check(t, s)
}
