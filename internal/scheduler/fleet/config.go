package fleet

import (
	"cmp"
	"errors"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
)

// Config says how slots are placed on workers, and how workers come and go.
// A zero field takes its default.
type Config struct {
	Strategy slots.Strategy // default: first_fit
	// Policy has the catalogue, the mode and the targets. Its Workers are ignored.
	Policy slots.Snapshot

	// Jobspecs has, by the name of a type, what each of its workers is to hold of the machine.
	Jobspecs map[string]string

	HeartbeatTimeout time.Duration // default: 50 seconds
	StartTimeout     time.Duration // for a worker that was asked for to register; default: 5 minutes
	IdleTimeout      time.Duration // default: 30 seconds
	ClaimAfter       time.Duration // of waiting, a request has workers emptied for it; default: 30 seconds
	// Quiet is how long a job must ask for nothing more before its demand counts; default: 20 ms.
	// A negative one turns this gate off.
	Quiet      time.Duration
	MaxWorkers int // default: 100,000
}

// Complete fills in the defaults, and checks the rest.
func (c *Config) Complete() (err error) {
	if c.Strategy == nil {
		c.Strategy, err = strategy.Named("first_fit")
		if err != nil {
			return err
		}
	}
	c.HeartbeatTimeout, c.StartTimeout = cmp.Or(c.HeartbeatTimeout, 50*time.Second), cmp.Or(c.StartTimeout, 5*time.Minute)
	c.IdleTimeout, c.ClaimAfter = cmp.Or(c.IdleTimeout, 30*time.Second), cmp.Or(c.ClaimAfter, 30*time.Second)
	c.Quiet, c.MaxWorkers, c.Policy.Workers = cmp.Or(c.Quiet, 20*time.Millisecond), cmp.Or(c.MaxWorkers, 100_000), nil
	if min(c.HeartbeatTimeout, c.StartTimeout, c.IdleTimeout, c.ClaimAfter) < 0 || c.MaxWorkers < 0 {
		return errors.New("the workers' limits and timeouts cannot be negative")
	}
	return strategy.ValidateConfig(c.Policy)
}
