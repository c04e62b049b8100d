package etcd

import (
	"context"
	"errors"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
)

// Load implements store.Store. Unless a write is in flight it writes nothing, so it works on a full etcd.
func (t *Term) Load(visit func(key string, value []byte) error) error {
	revision, err := t.settledRevision()
	if err != nil {
		return t.describe(err)
	}
	records, err := t.cluster.read(t.leading, revision, "")
	if err != nil {
		return t.describe(err)
	}
	return store.Visit(records, visit)
}

// Fetch implements store.Store.
func (t *Term) Fetch(key string) ([]byte, error) {
	revision, err := t.confirmedRevision(t.leading)
	if err != nil {
		return nil, t.describe(err)
	}
	records, err := t.cluster.read(t.leading, revision, key)
	if err != nil || len(records) == 0 || records[0].Key != key {
		return nil, t.describe(err)
	}
	return records[0].Value, nil
}

// A snapshot is a copy of a store at one moment.
type snapshot struct {
	*store.Memory
	format uint64
}

func (s snapshot) Format() uint64 { return s.format }

// Snapshot reads all that has been committed, whoever leads. It writes nothing, so it works on a full etcd.
func (c *Cluster) Snapshot(ctx context.Context) (store.Loader, error) {
	seen, err := c.lookAtLeader(ctx)
	if err != nil {
		return nil, c.describe(err)
	}
	records, err := c.read(ctx, seen.revision, "", store.ArchivePrefix)
	if err != nil {
		return nil, c.describe(err)
	}
	if len(records) == 0 {
		return nil, c.describe(errors.New("there is no store under it"))
	}
	copied := snapshot{Memory: store.NewMemory()}
	copied.format, _, err = c.checkFormat(ctx)
	return copied, c.describe(errors.Join(err, copied.Commit(records)))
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

// read returns the records whose keys start in one of the given ways, of which "" does not reach the archive.
// Any revision will do: with the log read over the keys, each shows whole commits.
func (c *Cluster) read(ctx context.Context, revision int64, starts ...string) ([]store.Change, error) {
	keys := map[string][]byte{}
	keep := func(found store.Change) error {
		keys[found.Key] = found.Value
		return nil
	}
	var folders []string
	for _, start := range starts {
		data, parts := placeIn(dataFolder, start), placeIn(partFolder, start)
		if err := c.scan(ctx, data, recordsPerPage, keep, clientv3.WithRev(revision)); err != nil {
			return nil, err
		}
		if err := c.scan(ctx, parts, partsPerPage, keep, clientv3.WithRev(revision)); err != nil {
			return nil, err
		}
		folders = append(folders, data, parts)
	}
	err := c.scanLog(ctx, revision, func(_ string, writes []store.Change) error {
		for _, w := range writes {
			if w.Value == nil {
				delete(keys, w.Key)
			} else if slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(w.Key, folder) }) {
				keys[w.Key] = w.Value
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
	return c.scan(ctx, logFolder, entriesPerPage, func(entry store.Change) error {
		writes, err := store.ParseChanges(entry.Value)
		if err != nil {
			return err
		}
		return visit(entry.Key, writes)
	}, clientv3.WithRev(revision))
}

// etcd walks its whole index of a folder for each page, so pages are as long as the largest values there could be allow.
const (
	recordsPerPage = 8192
	partsPerPage   = 256
	entriesPerPage = 16
)

// scan visits a folder's keys, without the prefix, a page at a time.
func (c *Cluster) scan(ctx context.Context, folder string, page int64, visit func(store.Change) error, options ...clientv3.OpOption) error {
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
