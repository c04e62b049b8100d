// Package store is the service's durable state, seen as ordered keys and values. The subpackages bolt and
// etcd keep it on a disk and in an etcd cluster.
package store

import (
	"errors"
	"fmt"
	"strings"
)

// Format is the version of everything in a store or a backup: its own layout and the scheduler's records.
// Format 2 only adds to format 1, so a store moves on by changing this number, as part of its next Commit.
// Until then, the release that wrote it can still open it.
const Format = 2

// The archive is the values that are too many to load. One is written and deleted together with its label, an
// ordinary record whose key has the same ending, and never changes in between.
const (
	ArchivePrefix = "archive/"
	LabelPrefix   = "label/"
)

// Archived reports whether a key is one of the archive.
func Archived(key string) bool { return strings.HasPrefix(key, ArchivePrefix) }

// MaxKeyLen is the length of the longest key, in bytes.
const MaxKeyLen = 4096

// Errors that every Store wraps, for errors.Is.
var (
	ErrClosed  = errors.New("the store is closed")
	ErrDamaged = errors.New("the data is damaged")
	ErrForeign = errors.New("the data was not written by slotwise")
	ErrNewer   = errors.New("the data has a newer format")
)

// A Change sets a key's value. A nil Value deletes the key; an empty one is a value like any other.
type Change struct {
	// Key is 1 to MaxKeyLen arbitrary bytes.
	Key   string
	Value []byte
}

// A Loader is the part of a Store that reads.
type Loader interface {
	// Load calls visit for each key of one consistent snapshot but the archive's, in key order, and returns
	// visit's first error as it is. A value is never nil, and is visit's to keep. A slow visit does not hold up Commit.
	Load(visit func(key string, value []byte) error) error

	// Fetch returns the value of a key of the archive, or nil if there is none. It does not hold up Commit.
	Fetch(key string) ([]byte, error)

	// Format returns the format of what is stored, or a later one if a Commit has been tried.
	Format() uint64
}

// A Store holds keys and values. Its methods are safe for concurrent use.
type Store interface {
	Loader

	// Commit makes all the changes or none; later changes to a key win. On success they are durable.
	// After an error either may be the case, and the next successful Load tells which, for good.
	// Commit keeps no reference to its argument.
	Commit(changes []Change) error

	// Close releases the store. Calling it again does nothing.
	Close() error
}

// CheckKeys refuses changes with a key that not every Store could hold.
func CheckKeys(changes []Change) error {
	for _, c := range changes {
		if c.Key == "" || len(c.Key) > MaxKeyLen {
			return fmt.Errorf("key %.40q has %d bytes; a key has 1 to %d", c.Key, len(c.Key), MaxKeyLen)
		}
	}
	return nil
}

// CheckFormat refuses a format version that this release cannot read.
func CheckFormat(version uint64) error {
	switch {
	case version > Format:
		return fmt.Errorf("%w: it is format %d and this release reads format %d; use a newer slotwise", ErrNewer, version, Format)
	case version == 0:
		return fmt.Errorf("%w: there is no format 0", ErrDamaged)
	}
	return nil
}
