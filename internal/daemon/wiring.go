package daemon

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/provision"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/httpapi/web"
	"github.com/slotwise/slotwise/internal/qos/live"
)

// newHandler leaves the tokens and the trusted roots to prepareAccess.
func (n *node) newHandler() (*server.Server, error) {
	c := n.config
	options := server.Options{Backend: n.backend, Limits: c.Limits, Jobspec: c.Jobspec, Graph: c.Scheduler.Graph, Logger: n.log, Page: web.Handler(),
		DataflowMode: dataflow.Mode(c.Scheduler.Workers.Policy.Mode)}
	if c.Flux.On {
		options.FluxOffline = n.fluxOffline
	}
	var err error
	options.QoS, err = live.New(c.QoS, time.Now)
	if err != nil {
		return nil, err
	}
	return server.New(options)
}

func (n *node) newProvisioner() (*provision.Commands, error) {
	options := n.config.Commands
	options.Server = n.url
	options.Output, _ = n.stderr.(*os.File) // a worker may outlive this process, and any pipe to it
	return provision.NewCommands(options)
}

// backend returns this node's service, or else where the leader is, if that is known.
func (n *node) backend() (*service.Service, string) {
	if svc := n.leading.Load(); svc != nil || n.cluster == nil {
		return svc, ""
	}
	// etcd names this very node while it is loading the state, and just after it has been deposed.
	if leader, ok := n.cluster.Leader(); ok && leader != n.url {
		return nil, leader
	}
	return nil, ""
}

// lead runs what only a leader does, until ctx ends, the office is lost or the service fails. It closes svc.
func (n *node) lead(ctx context.Context, svc *service.Service, lost <-chan struct{}) (err error) {
	ctx, stop := context.WithCancel(ctx)
	var duties sync.WaitGroup
	if len(n.config.Commands.Types) > 0 {
		duties.Go(func() {
			options := n.config.Provision
			options.Provisioner, options.StopAll, options.Logger = n.provisioner, n.config.Memory, n.log
			if err := provision.Run(ctx, svc, options); err != nil {
				n.log.Error("workers are no longer started or stopped", "error", err)
			}
		})
	}
	select {
	case <-ctx.Done():
	case <-lost:
	case <-svc.Done():
		err = svc.Ready()
	}
	n.leading.Store(nil)
	stop()
	// No one was told of what this last commit held, so its failure loses nothing.
	if err := svc.Close(); err != nil {
		n.log.Warn("the last changes may not have been stored", "error", err)
	}
	duties.Wait()
	return err
}
