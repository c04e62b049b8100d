// Package bolt keeps a store in one bbolt file, slotwise.db.
//
// The bucket "records" holds the keys, with their values sealed by store.Seal. A value of more than 4 KiB
// lies under "value" in a bucket of its key's name, or else each change to a neighbour would write it again.
// The bucket "archive" holds the archive's keys in the same way. Their values are checked only when fetched.
// The bucket "slotwise" holds two sealed numbers of 8 bytes, big-endian: "format", and "digest", which is
// the sum over "records" of 2^32 and the record's checksum, and so shows when one is lost or stale.
//
// Freed pages are used again, so the file follows the largest state that it has held. It never shrinks;
// a backup and a restore make a new one.
package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/slotwise/slotwise/internal/store"
)

type fileStore struct {
	path    string
	db      *bbolt.DB
	file    *os.File       // db's own
	readers sync.WaitGroup // open read transactions; they begin under mu

	format atomic.Uint64

	mu sync.Mutex
	// unsynced is set while a failed commit can be seen, but may not be on the disk.
	unsynced bool
	// unusable is store.ErrClosed, or the damage that a call has met.
	unusable error
}

// errPanicked marks damage after which bbolt may still hold its locks.
var errPanicked = errors.New("bbolt cannot follow its pages")

// guard turns bbolt's panics, and faults in its mapping of the file, into errors.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %w (%v)", store.ErrDamaged, errPanicked, cause)
		}
	}()
	return use()
}

func describe(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrDamaged):
		return fmt.Errorf("store %q: %w; restore a backup into an empty folder", path, err)
	case errors.Is(err, store.ErrForeign):
		return fmt.Errorf("store %q: %w; choose another folder", path, err)
	}
	return fmt.Errorf("store %q: %w", path, err)
}

// exclusively calls use while no commit is under way and all that can be seen is on the disk.
func (s *fileStore) exclusively(use func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unusable != nil {
		return s.unusable
	}
	if s.unsynced {
		// bbolt has forgotten that older snapshots need the pages which the failed commit freed.
		s.readers.Wait()
		if err := rewriteMetaPages(s.file); err != nil {
			return err
		}
		s.unsynced = false
	}
	err := guard(use)
	if errors.Is(err, store.ErrDamaged) {
		s.unusable = err
	}
	return err
}

func (s *fileStore) Commit(changes []store.Change) error {
	if err := store.CheckKeys(changes); err != nil {
		return err
	}
	// Key order also keeps a large commit from taking quadratic time.
	changes = store.LastChanges(changes)
	return describe(s.path, s.exclusively(func() error {
		if len(changes) == 0 {
			return nil
		}
		tx, err := s.db.Begin(true)
		if err != nil {
			return err
		}
		s.format.Store(store.Format)
		if err := writeRecords(tx, changes); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		id := uint64(tx.ID())
		err = tx.Commit()
		if err != nil {
			latest, metaErr := readMeta(s.file)
			s.unsynced = metaErr != nil || latest.txid == id
		}
		return err
	}))
}

// Load copies the records before it visits any: an open transaction keeps pages from being used again.
func (s *fileStore) Load(visit func(key string, value []byte) error) error {
	var records []store.Change
	_, err := s.read(func(key, value []byte) { records = append(records, store.Change{Key: string(key), Value: value}) })
	if err != nil {
		return describe(s.path, err)
	}
	return store.Visit(records, visit)
}

// read checks the pages and the records of the latest snapshot, and passes on the records as it goes.
func (s *fileStore) read(found func(key, value []byte)) (format uint64, err error) {
	err = s.view(func(tx *bbolt.Tx, latest meta) error {
		if err := checkPages(s.file, latest); err != nil {
			return err
		}
		head, err := readHeader(tx)
		if err != nil {
			return err
		}
		format = head.format
		return readRecords(head, found)
	})
	return format, err
}

// Fetch leaves the store usable if the value is damaged, as nothing live rests on it.
func (s *fileStore) Fetch(key string) ([]byte, error) {
	var sealed []byte
	err := s.view(func(tx *bbolt.Tx, _ meta) error {
		if archive := tx.Bucket(archiveBucket); archive != nil {
			sealed = bytes.Clone(getSealed(archive, []byte(key)))
		}
		return nil
	})
	if err != nil || sealed == nil {
		return nil, describe(s.path, err)
	}
	value, err := store.Unseal([]byte(key), sealed)
	return value, describe(s.path, err)
}

func (s *fileStore) Format() uint64 { return s.format.Load() }

// view shows the latest snapshot to look, while commits go on.
func (s *fileStore) view(look func(*bbolt.Tx, meta) error) error {
	var tx *bbolt.Tx
	var latest meta
	err := s.exclusively(func() (err error) {
		latest, err = readMeta(s.file)
		if err != nil {
			return err
		}
		tx, err = s.db.Begin(false)
		if err == nil {
			s.readers.Add(1)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = guard(func() error {
		defer s.readers.Done()
		defer tx.Rollback()
		return look(tx, latest)
	})
	if errors.Is(err, store.ErrDamaged) {
		return s.exclusively(func() error { return err })
	}
	return err
}

func (s *fileStore) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.unusable
	s.unusable = store.ErrClosed
	s.readers.Wait()
	switch {
	case before == store.ErrClosed:
		return nil
	case errors.Is(before, errPanicked):
		// bbolt's Close could wait for ever. The mapping, and with it the lock, lasts until the process ends.
		return describe(s.path, s.file.Close())
	}
	return describe(s.path, s.db.Close())
}
