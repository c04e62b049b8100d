package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// errNoAnswer marks a request that may have taken effect, or may yet.
var errNoAnswer = errors.New("no answer; check that a majority of the members is up, and the endpoints and TLS settings")

// members has a client for each endpoint, and stays with one for as long as it answers. See doc.go for why
// one client of all the endpoints does not serve.
type members struct {
	clients  []*clientv3.Client
	faults   []fault // by client
	log      *slog.Logger
	failures atomic.Uint64
}

func dialMembers(endpoints []string, security *tls.Config, user *login, log *slog.Logger) (*members, error) {
	// By default, the pauses between connections grow to two minutes.
	pauses := backoff.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = 100*time.Millisecond, time.Second
	options := []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: 5 * time.Second}),
		grpc.WithChainUnaryInterceptor(failFast),
	}
	if user != nil {
		options = append(options, grpc.WithPerRPCCredentials(user), grpc.WithChainUnaryInterceptor(user.intercept))
	}
	m := &members{faults: make([]fault, len(endpoints)), log: log}
	for i, endpoint := range endpoints {
		client, err := clientv3.New(clientv3.Config{
			Endpoints: []string{endpoint}, TLS: security, Logger: zap.NewNop(), MaxUnaryRetries: 1,
			DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 5 * time.Second, DialOptions: options,
		})
		if err != nil {
			return nil, errors.Join(err, m.close())
		}
		m.clients = append(m.clients, client)
		m.faults[i] = fault{begins: "passing over etcd's member at " + endpoint, ends: "etcd's member at " + endpoint + " serves again"}
	}
	return m, nil
}

// failFast makes a request to a member that cannot be reached fail at once, and with the reason.
func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(slices.Clip(options), grpc.WaitForReady(false))...)
}

// current returns the member to ask, and a function to be told if it served or why not. A member that
// did not is passed over, unless another request has done that already.
func (m *members) current() (client *clientv3.Client, report func(failure error)) {
	n := m.failures.Load()
	i := n % uint64(len(m.clients))
	return m.clients[i], func(failure error) {
		m.faults[i].note(m.log, failure)
		if failure != nil {
			m.failures.CompareAndSwap(n, n+1)
		}
	}
}

func (m *members) close() (err error) {
	for _, client := range m.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

// beat is the time between renewals of a lease, and the first wait for any answer.
func (c *Cluster) beat() time.Duration { return c.ttl / 4 }

// retry repeats a request that gets no answer, for about two TTLs. Each attempt goes to the next member,
// and one that follows a timeout has twice as long.
func retry[T any](ctx context.Context, c *Cluster, request func(context.Context, *clientv3.Client) (T, error)) (T, error) {
	giveUp, timeout := time.Now().Add(c.ttl*3/2), c.beat()
	for doubt := false; ; doubt = true {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		client, report := c.members.current()
		answer, err := request(attempt, client)
		if attempt.Err() != nil {
			timeout *= 2
		}
		cancel()
		if err == nil {
			report(nil)
		}
		switch {
		case err == nil || !doubt && !unanswered(err):
			return answer, err
		case ctx.Err() != nil:
			return answer, fmt.Errorf("%w (%w)", errNoAnswer, context.Cause(ctx))
		case !unanswered(err) || time.Now().After(giveUp):
			return answer, fmt.Errorf("%w (%w)", errNoAnswer, err)
		}
		report(err)
		time.Sleep(20 * time.Millisecond)
	}
}

// unanswered reports whether err is anything but the cluster's last word on a request.
func unanswered(err error) bool {
	code := status.Code(err)
	if known, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = known.Code()
	}
	switch code {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Unknown, codes.Internal:
		return true
	}
	return errors.Is(err, rpctypes.ErrTooManyRequests) || fromLearner(err)
}

// get reads under the prefix.
func (c *Cluster) get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return retry(ctx, c, func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
		return client.Get(ctx, c.prefix+key, options...)
	})
}

// within returns a context that ends when either does.
func within(ctx, other context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
