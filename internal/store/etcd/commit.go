package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
)

// What one request holds. etcd's limit of 128 operations applies to a transaction together with any one of
// the transactions in it, so 16 groups of 64 are well within it.
const (
	groupLen     = 64
	requestLen   = 16 * groupLen
	requestBytes = 1 << 20
)

// Commit implements store.Store.
func (t *Term) Commit(changes []store.Change) error {
	if err := store.CheckKeys(changes); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.commit(store.LastChanges(changes))
	if err != nil {
		t.parts = nil
	}
	return t.describe(err)
}

func (t *Term) commit(changes []store.Change) error {
	if t.parts == nil {
		if err := t.catchUp(); err != nil {
			return err
		}
	}
	requests := t.intoRequests(split(changes, t.parts))
	if len(requests) == 1 {
		return t.write(t.operations(requests[0])...)
	}
	if err := t.writeLog(requests); err != nil {
		return err
	}
	// The commit counts. If folding fails, the next commit tries again and reports that.
	if t.foldLog() != nil {
		t.parts = nil
	}
	return nil
}

// intoRequests returns at least one.
func (t *Term) intoRequests(writes []store.Change) [][]store.Change {
	const framing = 32
	var requests [][]store.Change
	start, size := 0, 0
	for i, w := range writes {
		more := len(t.cluster.prefix) + len(w.Key) + len(w.Value) + framing
		if i-start == requestLen || size+more > requestBytes {
			requests, start, size = append(requests, writes[start:i]), i, 0
		}
		size += more
	}
	return append(requests, writes[start:])
}

func (t *Term) operations(writes []store.Change) []clientv3.Op {
	var groups []clientv3.Op
	for group := range slices.Chunk(writes, groupLen) {
		ops := make([]clientv3.Op, len(group))
		for i, w := range group {
			if w.Value == nil {
				ops[i] = clientv3.OpDelete(t.cluster.prefix + w.Key)
			} else {
				ops[i] = clientv3.OpPut(t.cluster.prefix+w.Key, string(w.Value))
			}
		}
		groups = append(groups, clientv3.OpTxn(nil, ops, nil))
	}
	return groups
}

func (t *Term) writeLog(requests [][]store.Change) error {
	for n, writes := range requests {
		entry := []store.Change{{Key: fmt.Sprintf("%s%08x", logFolder, n)}}
		for _, w := range writes {
			entry[0].Value = store.AppendChange(entry[0].Value, w)
		}
		if n == len(requests)-1 {
			entry = append(entry, store.Change{Key: loggedKey, Value: []byte{}})
		}
		if err := t.write(t.operations(entry)...); err != nil {
			return err
		}
	}
	return nil
}

// foldLog empties the log: into the keys, if it counts.
func (t *Term) foldLog() error {
	const latest = 0
	prefix := t.cluster.prefix
	err := t.cluster.scanLog(t.leading, latest, func(entry string, writes []store.Change) error {
		return t.write(append(t.operations(writes), clientv3.OpDelete(prefix+entry))...)
	})
	if err != nil {
		return err
	}
	return t.write(clientv3.OpDelete(prefix+logFolder, clientv3.WithPrefix()), clientv3.OpDelete(prefix+loggedKey))
}

// catchUp makes the term ready to write, at its start or after a failure.
func (t *Term) catchUp() error {
	if err := t.settle(); err != nil {
		return err
	}
	sequence, err := t.cluster.get(t.leading, sequenceKey)
	if err != nil {
		return err
	}
	t.sequence = 0
	if len(sequence.Kvs) > 0 {
		t.sequence = sequence.Kvs[0].ModRevision
	}
	if err := t.foldLog(); err != nil {
		return err
	}
	t.parts = map[string]int{}
	for _, start := range []string{"", store.ArchivePrefix} {
		err := t.cluster.scan(t.leading, placeIn(partFolder, start), partsPerPage, func(part store.Change) error {
			t.parts[ownerOfPart(part.Key)]++
			return nil
		}, clientv3.WithKeysOnly())
		if err != nil {
			return err
		}
	}
	return nil
}

// errOvertaken means that sequence was written by a write of this term in flight, or by no leader at all.
var errOvertaken = errors.New("another write came first")

// settle sees to it that no write in flight can take effect later.
func (t *Term) settle() error {
	if !t.inFlight {
		return nil
	}
	if err := t.write(); !errors.Is(err, errOvertaken) {
		return err
	}
	return nil
}

// write makes one fenced transaction, at most once.
func (t *Term) write(ops ...clientv3.Op) error {
	c := t.cluster
	leader, sequence, mark := c.prefix+leaderKey, c.prefix+sequenceKey, rand.Text()
	ops = append(ops, clientv3.OpPut(sequence, mark))
	if t.outdated {
		t.format.Store(store.Format)
		ops = append(ops, clientv3.OpPut(c.prefix+formatKey, strconv.Itoa(store.Format)))
	}
	answer, err := retry(t.leading, c, func(ctx context.Context, client *clientv3.Client) (*clientv3.TxnResponse, error) {
		return client.Txn(ctx).If(
			clientv3.Compare(clientv3.CreateRevision(leader), "=", t.fence),
			clientv3.Compare(clientv3.ModRevision(sequence), "=", t.sequence),
		).Then(ops...).Else(clientv3.OpGet(leader), clientv3.OpGet(sequence)).Commit()
	})
	if err != nil {
		t.inFlight = t.inFlight || errors.Is(err, errNoAnswer)
		return err
	}
	t.inFlight = false
	if answer.Succeeded {
		t.sequence = answer.Header.Revision
		t.outdated = false
		return nil
	}
	leaders, marks := answer.Responses[0].GetResponseRange().Kvs, answer.Responses[1].GetResponseRange().Kvs
	if len(leaders) == 0 || leaders[0].CreateRevision != t.fence {
		return t.depose()
	}
	if len(marks) == 0 || string(marks[0].Value) != mark {
		return errOvertaken
	}
	t.sequence = marks[0].ModRevision // an earlier attempt took effect
	return nil
}
