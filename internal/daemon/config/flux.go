package config

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/slotwise/slotwise/internal/flux/broker"
)

// Flux says which Flux instance to schedule, if any.
type Flux struct {
	On           bool
	URI          string
	Patience     time.Duration // 0 for no limit
	MessageBytes int64
}

func fluxURI(text string) (string, error) {
	_, err := broker.SocketPath(text)
	return text, err
}

// Given reports whether the file or a flag has a setting, by the name of its flag.
func (c *Config) Given(name string) bool {
	_, written := c.written[setting{name: name}.key()]
	return written || c.flags != nil && c.flags.has(name)
}

// checkFlux finds the broker, and refuses what Flux would leave without effect.
func (c *Config) checkFlux() (err error) {
	switch {
	case c.Data != "" || len(c.Etcd.Endpoints) > 0:
		return errors.New("with flux, the instance is the store; leave out data and etcd")
	case c.Graph != "":
		return errors.New("with flux, the instance gives the machine; leave out graph, and name a JGF file in Flux's resource.scheduling")
	case len(c.Scheduler.Queues) > 0:
		return errors.New("with flux, the instance's configuration makes the queues; leave out queues")
	case c.Scheduler.OverdueGrace > 0:
		return errors.New("with flux, it is Flux that ends jobs at their time; leave out overdue_grace")
	case len(c.Scheduler.Workers.Policy.Catalogue) > 0:
		return errors.New("with flux there are no workers; leave out catalogue")
	}
	c.Memory = true
	c.Flux.URI = cmp.Or(c.Flux.URI, os.Getenv("FLUX_URI"))
	if c.Flux.URI == "" {
		return errors.New("FLUX_URI is not set; run this inside the Flux instance, or give --flux-uri (local:///run/flux/local for a system instance)")
	}
	_, err = broker.SocketPath(c.Flux.URI)
	return err
}
