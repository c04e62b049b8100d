package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
)

func (n *node) prepareSharing(next *config.Config) (apply func(), err error) {
	sharing := next.Scheduler.Sharing
	if n.config.Flux.On {
		return func() { n.shareInFlux(sharing) }, sharing.Check()
	}
	return func() {
		n.sharingMu.Lock()
		n.sharing = sharing
		svc := n.leading.Load()
		n.sharingMu.Unlock()
		if svc != nil {
			reconfigure(svc, sharing)
			n.warnOfMachine(svc, sharing)
		}
		if unknown := ownersWithoutTokens(next); len(unknown) > 0 {
			n.log.Warn("the settings name owners who have no token", "owners", unknown)
		}
	}, sharing.Check()
}

// reconfigure keeps trying while the service is overloaded or its store fails. If it ends, the next has the settings.
func reconfigure(svc *service.Service, sharing scheduler.Sharing) {
	for {
		_, err := svc.Do(context.Background(), scheduler.Reconfigure{Sharing: sharing})
		if !errors.Is(err, service.ErrOverloaded) && !errors.Is(err, service.ErrUnavailable) {
			return
		}
		select {
		case <-svc.Done():
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// open starts a service with the settings as they were last reloaded, and has it lead.
func (n *node) open(options service.Options) (*service.Service, error) {
	n.sharingMu.Lock()
	defer n.sharingMu.Unlock()
	options.Config.Sharing = n.sharing
	svc, err := service.Open(options)
	if err == nil {
		n.warnOfMachine(svc, n.sharing)
		n.leading.Store(svc)
	}
	return svc, err
}

// warnOfMachine logs what the settings name and the machine lacks. That is no error, as the machine may grow.
func (n *node) warnOfMachine(svc *service.Service, sharing scheduler.Sharing) {
	if len(sharing.Queues)+len(sharing.Owners) == 0 {
		return
	}
	var warnings []string
	_ = svc.Read(context.Background(), func(s *scheduler.Scheduler) { warnings = absentFrom(s.Graph(), sharing) }) // it is only advice
	for _, warning := range warnings {
		n.log.Warn(warning)
	}
}

func absentFrom(g *graph.Graph, sharing scheduler.Sharing) (warnings []string) {
	types := slices.Concat(g.Types(), []string{slots.CPUMilli, slots.MemoryMiB, slots.HeapMiB, slots.OffHeapMiB, slots.ManagedMiB, slots.NetworkMiB})
	checkTypes := func(whose string, limits map[string]int64) {
		for _, typ := range slices.Sorted(maps.Keys(limits)) {
			if !slices.Contains(types, typ) {
				warnings = append(warnings, fmt.Sprintf("%s has a limit on %q, and the machine has no such type", whose, typ))
			}
		}
	}
	for _, q := range sharing.Queues {
		checkTypes(fmt.Sprintf("queue %q", q.Name), q.Max)
		for _, property := range q.Requires {
			if !strings.HasPrefix(property, "^") && !hasProperty(g, property) {
				warnings = append(warnings, fmt.Sprintf("queue %q requires the property %q, which no node has", q.Name, property))
			}
		}
	}
	for _, o := range sharing.Owners {
		checkTypes(fmt.Sprintf("owner %q", o.Name), o.Max)
	}
	return warnings
}

func hasProperty(g *graph.Graph, name string) bool {
	for v := range graph.Vertex(g.Len()) {
		if _, has := g.Property(v, name); has && g.Has(v) {
			return true
		}
	}
	return false
}

// ownersWithoutTokens returns those that the settings name, and that nobody can be.
func ownersWithoutTokens(c *config.Config) []string {
	named := map[string]bool{}
	for _, o := range c.Scheduler.Owners {
		if o.Name != "*" {
			named[o.Name] = true
		}
	}
	for _, q := range c.Scheduler.Queues {
		for _, name := range q.Owners {
			named[name] = true
		}
	}
	for _, token := range c.Tokens {
		delete(named, token.Name)
	}
	return slices.Sorted(maps.Keys(named))
}
