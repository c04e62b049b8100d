// Package flux makes the service the scheduler of a Flux instance (RFC 27 and 28).
//
// Flux is the store. A session starts from nothing: it reads the configuration, the machine and the
// running jobs from the broker, and opens a service in memory. From then on it turns the job
// manager's requests into commands, and the scheduler's grants into R in the KVS and a response.
// It keeps no order of its own among waiting jobs. Whatever goes wrong ends the session, and the
// next one starts from nothing again, but for the owners' past use.
//
//	session.go    the handshake, and the loop
//	configure.go  the site's settings, as the scheduler's
//	resources.go  resource.acquire, and sched.resource-status
//	hello.go      jobs that already run
//	jobs.go       alloc, cancel, prioritize, expiration, free, feasibility
//	jobspec.go    Flux's jobspec as the matcher's, with the attribute for alternatives
//	preempt.go    preemption, as job exceptions
//	commit.go     R on its way to the KVS
//	annotate.go   why a job waits, and when it will start
package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/jobspec"
)

// DefaultMessageBytes is the default of Options.MessageBytes. The graph of 10,000 large nodes takes about 200 MiB.
const DefaultMessageBytes = 1 << 30

// Options says which instance to schedule, and how. URI, Online and Offline are required.
type Options struct {
	URI          string
	MessageBytes int64
	// Patience is how long to go on connecting again after a loss; 0 for ever.
	Patience time.Duration
	// Pace is the time between rounds of annotations; default: half a second. Other pauses are multiples of it.
	Pace time.Duration

	// Service is for the service of each session, which gets its graph from Flux and has no store.
	Service service.Options
	// Chosen says which parts of Service.Config stand, whatever the instance's configuration says.
	Chosen  Chosen
	Jobspec jobspec.Limits
	// Reloaded brings new settings for Service.Config.Sharing, but for the queues, which are Flux's.
	Reloaded <-chan scheduler.Sharing

	// Online is called when a session starts to schedule, and Offline when there is none, with the cause.
	Online  func(*service.Service)
	Offline func(cause error)
}

// Run schedules the instance until ctx ends. It fails if the first session cannot start, which is
// mostly a mistake that someone should hear of. After that it connects again whenever one ends.
func Run(ctx context.Context, o Options) error {
	o.MessageBytes = cmp.Or(o.MessageBytes, DefaultMessageBytes)
	o.Pace = cmp.Or(o.Pace, 500*time.Millisecond)
	o.Service.Logger = cmp.Or(o.Service.Logger, slog.New(slog.DiscardHandler))
	var lost time.Time // when the last session that had started ended
	var logged string
	pause := o.Pace / 10
	for {
		started, err := runSession(ctx, &o, lost.IsZero())
		if ctx.Err() != nil {
			return nil
		}
		if started {
			lost, logged, pause = time.Now(), "", o.Pace/10
		}
		if lost.IsZero() {
			return fmt.Errorf("cannot schedule Flux at %s: %w", o.URI, err)
		}
		if o.Patience > 0 && time.Since(lost) > o.Patience {
			return fmt.Errorf("giving up on Flux at %s after %s: %w", o.URI, o.Patience, err)
		}
		if errors.Is(err, errReconfigured) {
			o.Service.Logger.Info("Flux's configuration has changed; starting again with it")
		} else if err.Error() != logged {
			logged = err.Error()
			o.Service.Logger.Error("not scheduling Flux; trying to connect again", "cause", err)
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, 4*o.Pace)
		case <-ctx.Done():
			return nil
		}
	}
}
