package flux

import (
	"errors"
	"reflect"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/site"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/policy"
)

// Chosen marks the settings that an operator has given slotwise itself.
type Chosen struct{ MatchPolicy, QueuePolicy, Depth, Reservations bool }

var errReconfigured = errors.New("the instance's configuration has changed")

func (s *session) readSettings() error {
	var config map[string]any
	if err := s.client.Do(s.ctx, "config.get", nil, &config); err != nil {
		return err
	}
	s.site = site.Read(config)
	for _, warning := range s.site.Warnings {
		s.log.Warn("in Flux's configuration, " + warning)
	}
	return nil
}

// checkSettings ends the session if the settings have changed, and otherwise calls then, if there is
// one. Flux tells only its modules of `flux config reload`, so one has to ask.
func (s *session) checkSettings(then func() error) {
	s.client.Call("config.get", 0, nil, func(m *broker.Message) error {
		var config map[string]any
		if err := m.Decode(&config); err != nil {
			return err
		}
		if !reflect.DeepEqual(site.Read(config), s.site) {
			return errReconfigured
		}
		if then == nil {
			return nil
		}
		return then()
	})
}

// share puts reloaded settings in force, for later sessions too.
func (s *session) share(sharing scheduler.Sharing) {
	s.Service.Config.Sharing = sharing
	s.do(scheduler.Reconfigure{Sharing: s.schedulerConfig().Sharing}, nil)
}

// schedulerConfig returns slotwise's own settings, with the site's for those that were not chosen.
func (s *session) schedulerConfig() scheduler.Config {
	c := s.Service.Config
	if !s.Chosen.MatchPolicy {
		c.Matching.Policy, _ = policy.Named(s.site.MatchPolicy) // it has been looked up before
	}
	c.OnlyWarns = true
	c.Honoured = []string{"dependencies", "begin-time"} // by Flux, before it asks
	c.Matching.Filters = s.site.Filters
	common := s.chosenOver(s.site.Line)
	c.Queue, c.Reservations, c.Depth = scheduler.QueuePolicy(common.Policy), common.Reservations, common.Depth
	defaultLine := s.lineOf(s.site.DefaultQueue)
	for _, q := range s.site.Queues {
		if q.Parent != "" {
			continue
		}
		line := s.chosenOver(q.Line)
		queue := scheduler.QueueConfig{Name: q.Name, Default: q.Name == defaultLine, Requires: q.Requires,
			Policy: scheduler.QueuePolicy(line.Policy), Reservations: line.Reservations}
		// The scheduler has one depth for all lines. What a line's own decides is how many conservative protects.
		if queue.Policy == scheduler.Conservative && line.Depth != 0 {
			queue.Policy, queue.Reservations = scheduler.Hybrid, line.Depth
		}
		c.Depth = max(c.Depth, line.Depth)
		c.Queues = append(c.Queues, queue)
	}
	return c
}

func (s *session) chosenOver(line site.Line) site.Line {
	own := &s.Service.Config
	if s.Chosen.QueuePolicy {
		line.Policy = string(own.Queue)
	}
	if s.Chosen.Depth || line.Depth == 0 {
		line.Depth = own.Depth
	}
	if s.Chosen.Reservations {
		line.Reservations = own.Reservations
	}
	return line
}

// lineOf returns the queue in whose line a queue's jobs wait.
func (s *session) lineOf(queue string) string {
	if q := s.site.Queue(queue); q != nil && q.Parent != "" {
		return q.Parent
	}
	return queue
}
