package etcd

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
)

// ErrDeposed is the error of every call on a Term that has been lost.
var ErrDeposed = errors.New("this process no longer leads")

// A Term is one spell as the leader, and the store.Store for that time. etcd itself refuses its writes
// once it is over, whatever this process believes.
type Term struct {
	cluster  *Cluster
	fence    int64
	leading  context.Context
	end      context.CancelCauseFunc
	resigned chan struct{}
	format   atomic.Uint64

	mu sync.Mutex // one write at a time
	// outdated is set until a write is known to have brought the format up to date.
	outdated bool
	// inFlight is set while a write that got no answer could still take effect.
	inFlight bool
	// sequence is the revision of the sequence key, or was before the write in flight.
	sequence int64
	// parts counts the further parts of each record that has any. It is nil until sequence is known and the
	// log is empty.
	parts map[string]int
}

// Lost returns a channel that is closed when the term is over, for whatever reason. A process that was paused
// learns of that late, so only Confirm shows that the term still runs.
func (t *Term) Lost() <-chan struct{} { return t.leading.Done() }

// Format implements store.Store.
func (t *Term) Format() uint64 { return t.format.Load() }

// Confirm returns nil only if this process led at some moment during the call, so that no other leader
// can have written before it began. It takes one round trip, and does not wait for Commit.
func (t *Term) Confirm(ctx context.Context) error {
	ctx, release := within(ctx, t.leading)
	defer release()
	_, err := t.confirmedRevision(ctx)
	return t.describe(err)
}

// confirmedRevision returns etcd's latest revision, if it is within the term.
func (t *Term) confirmedRevision(ctx context.Context) (int64, error) {
	if t.leading.Err() != nil {
		return 0, context.Cause(t.leading)
	}
	seen, err := t.cluster.lookAtLeader(ctx)
	if err == nil && seen.fence != t.fence {
		return 0, t.depose()
	}
	return seen.revision, err
}

func (t *Term) depose() error {
	t.end(ErrDeposed)
	return ErrDeposed
}

func (t *Term) describe(err error) error {
	if err != nil && t.leading.Err() != nil {
		err = context.Cause(t.leading)
	}
	return t.cluster.describe(err)
}

// Close resigns, so that a standby can take over at once.
func (t *Term) Close() error {
	t.end(store.ErrClosed)
	<-t.resigned
	return nil
}

// holdLease renews the lease until the term ends, and ends it when the lease or the leader key has gone or
// may have. It renews by single requests, because the client's own stream would stay with a silent member.
func (t *Term) holdLease(lease clientv3.LeaseID, renewed time.Time, ttl time.Duration) {
	c := t.cluster
	defer close(t.resigned)
	defer c.revoke(lease)
	next := time.NewTimer(time.Until(renewed.Add(c.beat())))
	defer next.Stop()
	for {
		seen, changed := c.lastSighting()
		// etcd renews the lease even of a user whom it refuses all else, as after a change of password.
		shutOut := time.Since(seen.at) > 2*ttl
		if seen.fence != t.fence || shutOut {
			t.depose()
		}
		select {
		case <-t.leading.Done():
			return
		case <-changed:
		case <-next.C:
			sent := time.Now()
			ctx, cancel := context.WithTimeout(t.leading, c.beat())
			client, report := c.members.current()
			_, err := client.KeepAliveOnce(ctx, lease)
			cancel()
			switch {
			case err == nil:
				renewed = sent
				next.Reset(time.Until(sent.Add(c.beat())))
			case errors.Is(err, rpctypes.ErrLeaseNotFound) || time.Since(renewed) >= ttl:
				t.depose()
			case t.leading.Err() == nil:
				report(err)
				next.Reset(c.beat() / 10)
			}
		}
	}
}
