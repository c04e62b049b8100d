package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/store/bolt"
)

// SaveBackup puts what write produces in a private file, once it has been checked and is on the
// disk. Until then an older file of that name stays as it is.
func SaveBackup(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return &InputError{err}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".part-*")
	if err != nil {
		return &InputError{fmt.Errorf("cannot write %q: %w", path, errors.Unwrap(err))}
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	if _, err := readBackup(draft.Name()); err != nil {
		return err
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		defer folder.Close()
		_ = folder.Sync() // not every system can
	}
	return nil
}

// checkReplaceable keeps a slip of the hand from replacing a store, a graph or a device with a backup.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if info.Mode().IsRegular() {
		switch _, err := readBackup(path); {
		case err == nil, errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrNewer):
			return nil
		case !errors.Is(err, store.ErrForeign):
			return fmt.Errorf("%q exists and cannot be read (%w); choose another name", path, err)
		}
	}
	return fmt.Errorf("%q exists and is not a backup; choose another name", path)
}

// readBackup returns a backup file's content, once it has checked it.
func readBackup(path string) (io.Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	var content bytes.Buffer
	return &content, store.Restore(io.TeeReader(file, &content), store.NewMemory())
}

// BackUp writes a backup of the configured store. One in etcd may be in use, and one in a folder may not.
func BackUp(ctx context.Context, w io.Writer, c *config.Config) error {
	if c.Memory {
		return &InputError{errors.New("there is no store to back up; give --data or --etcd")}
	}
	if c.Data != "" {
		return backUpFolder(w, c.Data)
	}
	cluster, err := connect(ctx, c.Etcd)
	if err != nil {
		return err
	}
	defer cluster.Close()
	snapshot, err := cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	return store.Backup(w, snapshot)
}

func backUpFolder(w io.Writer, dir string) error {
	// Opening would make a store where there is none.
	if _, err := os.Stat(filepath.Join(dir, "slotwise.db")); err != nil {
		return fmt.Errorf("there is no store in %q: %w", dir, err)
	}
	s, err := bolt.Open(dir)
	if errors.Is(err, bolt.ErrInUse) {
		return fmt.Errorf("the store in %q is in use; back up a running service with --server", dir)
	}
	if err != nil {
		return err
	}
	return errors.Join(store.Backup(w, s), s.Close())
}

// Restore fills the configured store, which must be empty, from a backup file. It checks the file first.
func Restore(ctx context.Context, c *config.Config, path string) error {
	if c.Memory {
		return &InputError{errors.New("there is no store to restore into; give --data or --etcd")}
	}
	backup, err := readBackup(path)
	if err != nil {
		return &InputError{fmt.Errorf("%q: %w", path, err)}
	}
	if c.Data != "" {
		s, err := bolt.Open(c.Data)
		if err != nil {
			return err
		}
		return errors.Join(store.Restore(backup, s), s.Close())
	}
	cluster, err := connect(ctx, c.Etcd)
	if err != nil {
		return err
	}
	defer cluster.Close()
	// The lease of a server that has just died runs out within this time.
	campaign, cancel := context.WithTimeout(ctx, 2*c.Etcd.TTL)
	defer cancel()
	term, err := cluster.Campaign(campaign)
	if err != nil {
		if leader, ok := cluster.Leader(); ok {
			return fmt.Errorf("the service at %q is using etcd prefix %q; restore into a new prefix", leader, c.Etcd.Prefix)
		}
		return err
	}
	return errors.Join(store.Restore(backup, term), term.Close())
}
