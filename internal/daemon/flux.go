package daemon

import (
	"context"
	"errors"
	"net"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/flux"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// runInFlux serves as the scheduler of a Flux instance, which gives the machine and is the store.
func (n *node) runInFlux(ctx context.Context, listener net.Listener, options service.Options) error {
	c := n.config
	bridge := flux.Options{URI: c.Flux.URI, MessageBytes: c.Flux.MessageBytes, Patience: c.Flux.Patience, Service: options, Jobspec: c.Jobspec,
		Chosen:   flux.Chosen{MatchPolicy: c.Given("policy"), QueuePolicy: c.Given("queue"), Depth: c.Given("queue-depth"), Reservations: c.Given("reservation-depth")},
		Reloaded: n.fluxSharing,
		Online:   n.leading.Store,
		Offline: func(cause error) {
			n.fluxLost.Store(&cause)
			n.leading.Store(nil)
		},
	}
	return n.serveWhile(ctx, listener, func(ctx context.Context) error { return flux.Run(ctx, bridge) })
}

// shareInFlux leaves settings for the bridge, in place of any that it has yet to take.
func (n *node) shareInFlux(sharing scheduler.Sharing) {
	select {
	case <-n.fluxSharing:
	default:
	}
	n.fluxSharing <- sharing
}

// fluxOffline says why there is no service.
func (n *node) fluxOffline() error {
	if cause := n.fluxLost.Load(); cause != nil {
		return *cause
	}
	return errors.New("it is waiting for the instance's resources and jobs")
}
