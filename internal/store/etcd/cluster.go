package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
)

// A Cluster is a connection to etcd. Its methods are safe for concurrent use.
type Cluster struct {
	members   *members
	prefix    string
	advertise string
	ttl       time.Duration
	log       *slog.Logger

	open    context.Context // until Close
	close   context.CancelCauseFunc
	running sync.WaitGroup // the watch, and each term's renewals

	mu      sync.Mutex
	seen    sighting
	changed chan struct{} // closed and replaced when seen is
}

// A sighting is the leader key at one revision.
type sighting struct {
	revision  int64
	fence     int64 // 0 if nobody leads
	advertise string
	at        time.Time
}

// Connect returns once etcd has answered; ctx bounds only that. It refuses a prefix that holds a newer
// format or another program's keys, with store.ErrNewer or store.ErrForeign, and writes nothing.
func Connect(ctx context.Context, config Config) (*Cluster, error) {
	c, err := newCluster(config)
	if err != nil {
		return nil, &ConfigError{err}
	}
	_, _, err = c.checkFormat(ctx)
	if err == nil {
		_, err = c.lookAtLeader(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("etcd at %q: %w", strings.Join(config.Endpoints, ","), errors.Join(withAdvice(err), c.Close()))
	}
	c.running.Go(c.watchLeader)
	return c, nil
}

// newCluster checks the settings. It waits for no member.
func newCluster(config Config) (*Cluster, error) {
	c := &Cluster{
		prefix:    strings.TrimSuffix(cmp.Or(config.Prefix, DefaultPrefix), "/") + "/",
		advertise: config.Advertise,
		ttl:       cmp.Or(config.TTL, DefaultTTL),
		log:       cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		changed:   make(chan struct{}),
	}
	if c.ttl < time.Second || c.ttl%time.Second != 0 {
		return nil, fmt.Errorf("the lease time is %v; use a whole number of seconds above 0", c.ttl)
	}
	// This comes first, as the errors of security quote the endpoints.
	user, err := config.login()
	if err != nil {
		return nil, err
	}
	security, err := config.security()
	if err != nil {
		return nil, err
	}
	c.members, err = dialMembers(config.Endpoints, security, user, c.log)
	if err != nil {
		return nil, err
	}
	c.open, c.close = context.WithCancelCause(context.Background())
	return c, nil
}

// Close ends any term and any campaign, and disconnects.
func (c *Cluster) Close() error {
	c.mu.Lock()
	again := c.open.Err() != nil
	c.close(store.ErrClosed)
	c.mu.Unlock()
	if again {
		return nil
	}
	c.running.Wait()
	return c.members.close()
}

// checkFormat returns the format and the revision of its key. A prefix with no keys yet has the present format, and 0.
func (c *Cluster) checkFormat(ctx context.Context) (version uint64, revision int64, err error) {
	format, err := c.get(ctx, formatKey)
	if err != nil {
		return 0, 0, err
	}
	if len(format.Kvs) == 0 {
		others, err := c.get(ctx, "", clientv3.WithPrefix(), clientv3.WithKeysOnly(), clientv3.WithLimit(1), clientv3.WithRev(format.Header.Revision))
		if err == nil && len(others.Kvs) > 0 {
			err = fmt.Errorf("%w: there is a key %q; choose another prefix", store.ErrForeign, others.Kvs[0].Key)
		}
		return store.Format, 0, err
	}
	key := format.Kvs[0]
	version, err = strconv.ParseUint(string(key.Value), 10, 64)
	if err != nil {
		return 0, 0, fmt.Errorf("%w: key %q holds %.40q; choose another prefix", store.ErrForeign, key.Key, key.Value)
	}
	return version, key.ModRevision, store.CheckFormat(version)
}

// Leader returns the leader's advertised address, without asking etcd. There is none between terms, or
// when etcd has been silent for a TTL. For a moment it can still name a leader that has gone, which may
// be this very process.
func (c *Cluster) Leader() (advertise string, ok bool) {
	seen, _ := c.lastSighting()
	if seen.fence == 0 || time.Since(seen.at) > c.ttl {
		return "", false
	}
	return seen.advertise, true
}

func (c *Cluster) lastSighting() (sighting, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen, c.changed
}

// note keeps a sighting unless it may be older than the last. Revisions alone cannot tell, since they go back
// when etcd is restored from a snapshot.
func (c *Cluster) note(s sighting, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.revision >= c.seen.revision || asked.After(c.seen.at) {
		c.seen = s
		close(c.changed)
		c.changed = make(chan struct{})
	}
}

// lookAtLeader makes a linearizable read of the leader key.
func (c *Cluster) lookAtLeader(ctx context.Context) (sighting, error) {
	asked := time.Now()
	answer, err := c.get(ctx, leaderKey)
	if err != nil {
		return sighting{}, err
	}
	s := sighting{revision: answer.Header.Revision, at: time.Now()}
	if len(answer.Kvs) > 0 {
		s.fence, s.advertise = answer.Kvs[0].CreateRevision, string(answer.Kvs[0].Value)
	}
	c.note(s, asked)
	return s, nil
}

// watchLeader starts afresh every so often, since a watch on a member that is cut off just falls silent.
func (c *Cluster) watchLeader() {
	blind := fault{begins: "etcd does not say who leads", ends: "etcd says who leads again"}
	for {
		seen, err := c.lookAtLeader(c.open)
		if c.open.Err() != nil {
			return
		}
		blind.note(c.log, err)
		ctx, cancel := context.WithTimeout(c.open, c.beat())
		client, _ := c.members.current()
		if err != nil || len((<-client.Watch(ctx, c.prefix+leaderKey, clientv3.WithRev(seen.revision+1))).Events) == 0 {
			<-ctx.Done()
		}
		cancel()
	}
}

// Campaign waits until this process leads, also through any time in which etcd cannot be reached, is
// full, or refuses the user. ctx bounds only the wait: the term lasts until it is closed or lost.
func (c *Cluster) Campaign(ctx context.Context) (*Term, error) {
	ctx, release := within(ctx, c.open)
	defer release()
	barred := fault{begins: "nobody leads, and etcd does not let this server take over; it keeps trying", ends: "etcd allows a leader again"}
	var obstacle error // of the last try
	for ctx.Err() == nil {
		seen, changed := c.lastSighting()
		if seen.fence == 0 {
			term, err := c.stand(ctx)
			if errors.Is(err, store.ErrNewer) || errors.Is(err, store.ErrForeign) || errors.Is(err, store.ErrDamaged) {
				return nil, fmt.Errorf("etcd: %w", err)
			}
			if ctx.Err() == nil {
				obstacle = err
				barred.note(c.log, err)
			}
			if term != nil {
				return term, nil
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if obstacle != nil {
		return nil, fmt.Errorf("%w: %w", context.Cause(ctx), withAdvice(obstacle))
	}
	return nil, context.Cause(ctx)
}

// stand tries once to become the leader. It returns no term and no error if another process was first.
func (c *Cluster) stand(ctx context.Context) (term *Term, err error) {
	version, formatRevision, err := c.checkFormat(ctx)
	if err != nil {
		return nil, err
	}
	granted := time.Now()
	lease, err := retry(ctx, c, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseGrantResponse, error) {
		return client.Grant(ctx, int64(c.ttl/time.Second))
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		if term == nil {
			c.revoke(lease.ID)
		}
	}()
	leader, format := c.prefix+leaderKey, c.prefix+formatKey
	answer, err := retry(ctx, c, func(ctx context.Context, client *clientv3.Client) (*clientv3.TxnResponse, error) {
		return client.Txn(ctx).If(
			clientv3.Compare(clientv3.CreateRevision(leader), "=", 0),
			clientv3.Compare(clientv3.ModRevision(format), "=", formatRevision),
		).Then(
			clientv3.OpPut(leader, c.advertise, clientv3.WithLease(lease.ID)),
			clientv3.OpPut(format, strconv.FormatUint(version, 10)),
		).Else(clientv3.OpGet(leader)).Commit()
	})
	if err != nil {
		return nil, err
	}
	fence := answer.Header.Revision
	if !answer.Succeeded {
		// An attempt that got no answer may have won.
		found := answer.Responses[0].GetResponseRange().Kvs
		if len(found) == 0 || found[0].Lease != int64(lease.ID) {
			return nil, nil
		}
		fence = found[0].CreateRevision
	}
	c.note(sighting{revision: answer.Header.Revision, fence: fence, advertise: c.advertise, at: time.Now()}, granted)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return nil, store.ErrClosed
	}
	term = &Term{cluster: c, fence: fence, resigned: make(chan struct{})}
	term.format.Store(version)
	term.outdated = version < store.Format
	term.leading, term.end = context.WithCancelCause(c.open)
	c.running.Go(func() { term.holdLease(lease.ID, granted, time.Duration(lease.TTL)*time.Second) })
	return term, nil
}

// revoke spares the others the wait for a lease to run out, which it still does if this fails.
func (c *Cluster) revoke(lease clientv3.LeaseID) {
	ctx, cancel := context.WithTimeout(context.Background(), c.ttl/2)
	defer cancel()
	retry(ctx, c, func(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseRevokeResponse, error) {
		return client.Revoke(ctx, lease)
	})
}
