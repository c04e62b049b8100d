package bolt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

	"github.com/slotwise/slotwise/internal/store"
)

const fileName = "slotwise.db"

// ErrInUse is Open's refusal of a store that is already open.
var ErrInUse = errors.New("another process has it open; stop that one, or choose another folder")

// Open opens the store in a folder, and makes both if need be, private to the user. It reads and checks all
// but the archive's values first. It leaves untouched a store that it refuses, with ErrInUse, store.ErrNewer,
// store.ErrDamaged or store.ErrForeign.
func Open(dir string) (store.Store, error) {
	path := filepath.Join(dir, fileName)
	format, err := prepare(path)
	if err != nil {
		return nil, describe(path, err)
	}
	s, err := openFile(path, bbolt.Options{
		// bbolt finds the free pages when it opens the file, which spares each commit from listing them.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
		// A commit that outgrows the mapping has to wait for Load's copy.
		InitialMmapSize: 256 << 20,
	})
	if err != nil {
		return nil, describe(path, err)
	}
	s.format.Store(format)
	s.db.AllocSize = 256 << 10 // the usual 16 MiB would leave that much of a quota unusable
	return s, nil
}

// prepare makes sure that there is a sound store at path, and returns its format.
func prepare(path string) (uint64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := create(path); err != nil {
			return 0, err
		}
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%w: it is not a plain file", store.ErrForeign)
	}
	// To open a file for writing, bbolt follows its pages on trust.
	s, err := openFile(path, bbolt.Options{ReadOnly: true})
	if err == nil {
		format, err := s.read(func(_, _ []byte) {})
		return format, errors.Join(err, s.Close())
	}
	if errors.Is(err, ErrInUse) {
		return 0, err
	}
	if file, openErr := os.Open(path); openErr == nil {
		defer file.Close()
		if _, reason := readMeta(file); reason != nil {
			return 0, reason
		}
	}
	return 0, err
}

func openFile(path string, options bbolt.Options) (*fileStore, error) {
	s := &fileStore{path: path}
	options.Timeout = 500 * time.Millisecond // for a process that is just ending
	options.NoStatistics = true
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		s.file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
		return s.file, err
	}
	err := guard(func() (err error) {
		s.db, err = bbolt.Open(path, 0o600, &options)
		return err
	})
	if errors.Is(err, bberrors.ErrTimeout) {
		return nil, ErrInUse
	}
	return s, err
}

// create gives a new store its name only once it is whole, so that a short or empty file always means damage.
func create(path string) error {
	dir := filepath.Dir(path)
	if err := makeFolder(dir); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, fileName+".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	s, err := openFile(draft.Name(), bbolt.Options{NoFreelistSync: true})
	if err != nil {
		return err
	}
	if err := errors.Join(s.db.Update(createBuckets), s.db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a store that another process has just made.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(dir)
}

// makeFolder is a durable os.MkdirAll.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// SyncTime returns the median time to overwrite and sync one page of a file in dir. A commit takes two syncs.
func SyncTime(dir string) (time.Duration, error) {
	file, err := os.CreateTemp(dir, "sync-*")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	page, times := make([]byte, 4096), make([]time.Duration, 101)
	for i := range times {
		start := time.Now()
		if _, err := file.WriteAt(page, 0); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
