package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store/etcd"
)

// etcdPatience is how long etcd may take to answer before it is taken to be away.
const etcdPatience = 10 * time.Second

func connect(ctx context.Context, config etcd.Config) (*etcd.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	cluster, err := etcd.Connect(ctx, config)
	if _, bad := errors.AsType[*etcd.ConfigError](err); bad {
		return nil, &InputError{err}
	}
	return cluster, err
}

func (n *node) runOnEtcd(ctx context.Context, listener net.Listener, options service.Options) (err error) {
	config := n.config.Etcd
	config.Advertise, config.Logger = n.url, n.log
	n.cluster, err = connect(ctx, config)
	if err != nil {
		return err
	}
	defer n.cluster.Close()
	if err := n.checkGraph(ctx, options); err != nil {
		return fmt.Errorf("etcd prefix %q: %w", config.Prefix, err)
	}
	return n.serveWhile(ctx, listener, func(ctx context.Context) error {
		for {
			n.log.Info("standing by", "advertise", n.url)
			term, err := n.cluster.Campaign(ctx)
			if err == nil {
				err = n.serveTerm(ctx, term, options)
			}
			if ctx.Err() != nil {
				return nil
			}
			if err != nil {
				return fmt.Errorf("etcd prefix %q: %w", config.Prefix, err)
			}
		}
	})
}

// checkGraph refuses a standby's wrong graph now, and not at a failover, when it is needed.
func (n *node) checkGraph(ctx context.Context, options service.Options) error {
	if !options.GraphGiven {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	origin, err := n.cluster.Peek(ctx, scheduler.OriginKey)
	if origin != nil && !scheduler.IsOrigin(string(origin), options.Graph) {
		return service.ErrOtherGraph
	}
	return err
}

// serveTerm leads until the term or ctx ends. It fails only if another term would go no better.
func (n *node) serveTerm(ctx context.Context, term *etcd.Term, options service.Options) error {
	defer term.Close() // if this fails, the lease runs out
	options.Store, options.Confirm = term, term.Confirm
	svc, err := n.open(options)
	if errors.Is(err, etcd.ErrFull) {
		return nil // the next campaign waits for room, and says so
	}
	if err != nil {
		check, cancel := context.WithTimeout(ctx, etcdPatience)
		defer cancel()
		if !errors.Is(err, service.ErrOtherGraph) && term.Confirm(check) != nil {
			n.log.Warn("etcd was lost while the state was being loaded", "error", err)
			return nil
		}
		return err
	}
	n.log.Info("leading")
	return n.lead(ctx, svc, term.Lost())
}
