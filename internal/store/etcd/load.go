package etcd

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
)

// Load implements store.Store. Unless a write is in flight it writes nothing, so it works on a full etcd.
func (t *Term) Load(visit func(key string, value []byte) error) error {
	revision, err := t.settledRevision()
	if err != nil {
		return t.describe(err)
	}
	records, err := t.cluster.read(t.leading, revision)
	if err != nil {
		return t.describe(err)
	}
	return store.Visit(records, visit)
}

// A Snapshot is the records of a store at one moment.
type Snapshot []store.Change

// Load implements store.Loader.
func (s Snapshot) Load(visit func(key string, value []byte) error) error {
	return store.Visit(s, visit)
}

// Snapshot reads all that has been committed, whoever leads. It writes nothing, so it works on a full etcd.
func (c *Cluster) Snapshot(ctx context.Context) (Snapshot, error) {
	seen, err := c.lookAtLeader(ctx)
	if err != nil {
		return nil, c.describe(err)
	}
	records, err := c.read(ctx, seen.revision)
	if err == nil && len(records) == 0 {
		err = errors.New("there is no store under it")
	}
	return records, c.describe(err)
}

// Peek reads one record of less than 64 KiB, without leading. It returns nil if there is none, and
// does not see a large commit until that has been folded in.
func (c *Cluster) Peek(ctx context.Context, key string) ([]byte, error) {
	answer, err := c.get(ctx, dataFolder+key)
	if err != nil || len(answer.Kvs) == 0 {
		return nil, err
	}
	records, err := join(map[string][]byte{dataFolder + key: answer.Kvs[0].Value})
	if err != nil {
		return nil, err
	}
	return records[0].Value, nil
}

// read returns the records at a revision. Any revision will do: with the log read over the keys, each shows whole commits.
func (c *Cluster) read(ctx context.Context, revision int64) ([]store.Change, error) {
	keys := map[string][]byte{}
	for _, folder := range []string{dataFolder, partFolder} {
		err := c.scan(ctx, folder, func(found store.Change) error {
			keys[found.Key] = found.Value
			return nil
		}, clientv3.WithRev(revision))
		if err != nil {
			return nil, err
		}
	}
	err := c.scanLog(ctx, revision, func(_ string, writes []store.Change) error {
		for _, w := range writes {
			keys[w.Key] = w.Value
			if w.Value == nil {
				delete(keys, w.Key)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return join(keys)
}

func (t *Term) settledRevision() (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.settle(); err != nil {
		return 0, err
	}
	return t.confirmedRevision(t.leading)
}

// scanLog visits the entries of the log, if it counts at the given revision.
func (c *Cluster) scanLog(ctx context.Context, revision int64, visit func(entry string, writes []store.Change) error) error {
	logged, err := c.get(ctx, loggedKey, clientv3.WithRev(revision))
	if err != nil || len(logged.Kvs) == 0 {
		return err
	}
	return c.scan(ctx, logFolder, func(entry store.Change) error {
		writes, err := store.ParseChanges(entry.Value)
		if err != nil {
			return err
		}
		return visit(entry.Key, writes)
	}, clientv3.WithRev(revision))
}

// scan visits a folder's keys, without the prefix, a page at a time. etcd walks its whole index of the folder
// for each page, so pages are as long as the largest values there could be allow.
func (c *Cluster) scan(ctx context.Context, folder string, visit func(store.Change) error, options ...clientv3.OpOption) error {
	page := map[string]int64{dataFolder: 8192, partFolder: 256, logFolder: 16}[folder]
	options = append(options, clientv3.WithLimit(page), clientv3.WithRange(clientv3.GetPrefixRangeEnd(c.prefix+folder)))
	for from := folder; ; {
		answer, err := c.get(ctx, from, options...)
		if err != nil {
			return err
		}
		for _, found := range answer.Kvs {
			key := string(found.Key[len(c.prefix):])
			if err := visit(store.Change{Key: key, Value: found.Value}); err != nil {
				return err
			}
			from = key + "\x00"
		}
		if !answer.More {
			return nil
		}
	}
}
