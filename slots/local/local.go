// Package local is a slot provider that runs in this process: the scheduler of `slotwise serve`,
// with its state in memory and no network. It suits tests, and programs that are their own scheduler.
package local

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/futures"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// Options configures [New]. The zero value works as `slotwise serve` does by default.
type Options struct {
	// Matching says how jobspecs are matched; nil means the default policy under [traverser.Full].
	// Its Horizon is ignored.
	Matching *traverser.Options
	// Queue is the queue policy for jobspecs: "fcfs", "easy", "hybrid" or "conservative". Empty means "easy".
	Queue string
	// Strategy places profiles on workers; nil means first fit. It is called under the scheduler's
	// lock, so it must not call the provider.
	Strategy slots.Strategy
	// Mode chooses among the workers that fit; empty means [slots.BalanceNone].
	Mode slots.Balance
}

// Provider is a [slots.Provider] whose workers are added and removed by its caller.
type Provider struct {
	service *service.Service
	tracker *futures.Tracker[*slots.Grant]
}

// New returns a provider of the machine g, which must not change while it is in use. With a nil g
// there are only workers. The provider must be closed.
func New(g *graph.Graph, options Options) (*Provider, error) {
	config := scheduler.Config{
		Matching: traverser.Options{Rules: traverser.Full},
		Queue:    scheduler.QueuePolicy(options.Queue),
		Workers: scheduler.WorkerConfig{
			Strategy:         options.Strategy,
			Policy:           slots.Snapshot{Mode: options.Mode},
			HeartbeatTimeout: time.Duration(math.MaxInt64 / 2), // a worker stays until it is removed
		},
		NoEstimates: true,
	}
	if options.Matching != nil {
		config.Matching = *options.Matching
	}
	var err error
	if g == nil {
		g, err = emptyMachine()
		if err != nil {
			return nil, err
		}
	}
	s, err := service.Open(service.Options{Config: config, Graph: g, MaxPending: math.MaxInt32})
	if err != nil {
		return nil, err
	}
	return &Provider{s, futures.New(backend{s})}, nil
}

// Request implements [slots.Provider].
func (p *Provider) Request(ctx context.Context, r slots.Request) slots.Future {
	body, _ := json.Marshal(r) // it holds only strings and integers
	return p.tracker.Submit(ctx, futures.Submission{ID: r.ID, Mode: string(r.Mode), Group: r.Group, Timeout: r.Timeout, Priority: r.Priority, Body: body})
}

// Cancel implements [slots.Provider].
func (p *Provider) Cancel(ctx context.Context, id, group string, cause error) error {
	return p.tracker.Cancel(ctx, id, group, cause)
}

// Close implements [slots.Provider]. All requests and slots go with it.
func (p *Provider) Close() error {
	p.tracker.Close()
	return p.service.Close()
}

// Worker is a host's capacity, from which slots are cut.
type Worker struct {
	ID    string
	Total slots.Profile
	// DefaultSlots divides Total into default shares; 0 means 1.
	DefaultSlots int
	// Place names its ancestors by level, such as [slots.LevelRack]. If [slots.LevelNode] names a node
	// of the machine, the levels above that are filled in.
	Place map[string]string
}

// AddWorker offers a worker to the waiting requests and to later ones. The same again changes
// nothing, and another capacity under the same id is [slots.ErrDuplicateID].
func (p *Provider) AddWorker(w Worker) error {
	return p.do(scheduler.RegisterWorker{ID: w.ID, Total: w.Total, DefaultSlots: w.DefaultSlots, Place: w.Place})
}

// RemoveWorker takes a worker away. The grants on it end with [slots.ErrLost]. An unknown id is
// [slots.ErrInvalid].
func (p *Provider) RemoveWorker(id string) error { return p.do(scheduler.RemoveWorker{ID: id}) }

func (p *Provider) do(command scheduler.Command) error {
	_, err := p.service.Do(context.Background(), command)
	return backend{p.service}.errorOf(err)
}
