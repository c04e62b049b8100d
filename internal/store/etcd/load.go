package etcd

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
)

// Load implements store.Store. Unless a write is in flight it writes nothing, so it works on a full etcd.
func (t *Term) Load(visit func(key string, value []byte) error) error {
	records, err := t.read()
	if err != nil {
		return t.describe(err)
	}
	return store.Visit(records, visit)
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

func (t *Term) read() ([]store.Change, error) {
	revision, err := t.settledRevision()
	if err != nil {
		return nil, err
	}
	keys := map[string][]byte{}
	for _, folder := range []string{dataFolder, partFolder} {
		err := t.scan(folder, func(c store.Change) error { keys[c.Key] = c.Value; return nil }, clientv3.WithRev(revision))
		if err != nil {
			return nil, err
		}
	}
	err = t.scanLog(revision, func(_ string, writes []store.Change) error {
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
func (t *Term) scanLog(revision int64, visit func(entry string, writes []store.Change) error) error {
	logged, err := t.cluster.get(t.leading, loggedKey, clientv3.WithRev(revision))
	if err != nil || len(logged.Kvs) == 0 {
		return err
	}
	return t.scan(logFolder, func(entry store.Change) error {
		writes, err := store.ParseChanges(entry.Value)
		if err != nil {
			return err
		}
		return visit(entry.Key, writes)
	}, clientv3.WithRev(revision))
}

// scan visits a folder's keys, without the prefix, a page at a time. etcd walks its whole index of the folder
// for each page, so pages are as long as the largest values there could be allow.
func (t *Term) scan(folder string, visit func(store.Change) error, options ...clientv3.OpOption) error {
	c := t.cluster
	page := map[string]int64{dataFolder: 8192, partFolder: 256, logFolder: 16}[folder]
	options = append(options, clientv3.WithLimit(page), clientv3.WithRange(clientv3.GetPrefixRangeEnd(c.prefix+folder)))
	for from := folder; ; {
		answer, err := c.get(t.leading, from, options...)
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
