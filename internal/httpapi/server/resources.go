package server

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/slotwise/slotwise/graph"
	loader "github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/format/graphcodec"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/machinelint"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/traverser"
)

func (s *Server) find(c *call) error {
	r, err := c.renderer()
	if err != nil {
		return err
	}
	// A find walks the whole machine under the lock, so finds take turns, and commands run between them.
	// The turn ends before the answer is written, or a slow reader would hold up the others.
	var found *traverser.Allocation
	err = c.through(s.heavy, func() error {
		var wrong error
		where := cmp.Or(c.query.text("where"), "status=up or status=down")
		err := c.inspect(func(s *scheduler.Scheduler) { found, wrong = s.Find(where) })
		return cmp.Or(err, wrong)
	})
	if err != nil {
		return err
	}
	r.begin(c, http.StatusOK)
	r.raw("{")
	if !r.brief {
		r.resources(found)
	}
	r.value("summary", summarise(found))
	r.raw("}")
	r.end(c)
	return nil
}

func targetsOf(t api.Targets) (targets scheduler.Targets, err error) {
	targets.Paths = t.Paths
	targets.Hosts, err = hostlist.Parse(t.Hosts)
	if err != nil {
		return targets, failf(api.CodeInvalid, "hosts: %v", err)
	}
	targets.Ranks, err = idset.Parse(t.Ranks)
	if err != nil {
		return targets, failf(api.CodeInvalid, "ranks: %v", err)
	}
	return targets, nil
}

func (s *Server) changeResources(c *call) (err error) {
	var body api.ResourceChange
	if err := c.decode(&body); err != nil {
		return err
	}
	change := scheduler.ChangeResources{Properties: body.Properties, Reason: body.Reason, From: body.From, Until: body.Until}
	change.Targets, err = targetsOf(body.Targets)
	if err != nil {
		return err
	}
	switch body.Status {
	case "up", "down":
		change.Down = new(body.Status == "down")
	case "":
	default:
		return failf(api.CodeInvalid, "status is %q; use up or down", text.Excerpt(body.Status))
	}
	return c.finish(change)
}

func (s *Server) grow(c *call) error {
	body, err := c.body("the JGF document", s.options.Limits.DocumentBytes)
	if err != nil {
		return err
	}
	return c.finish(scheduler.Grow{JGF: body})
}

func (s *Server) replaceMachine(c *call) error {
	answer := api.Difference{Applied: !c.query.flag("dry_run", false)}
	if c.query.err != nil {
		return c.query.err
	}
	body, err := c.body("the machine", s.options.Limits.DocumentBytes)
	if err != nil {
		return err
	}
	var difference scheduler.Difference
	// A machine takes far more memory than its file, so the turn lasts for as long as it is held.
	err = c.through(s.heavy, func() error {
		g, err := s.readMachine(body, c.query.text("format"), func(warning string) { answer.Warnings = append(answer.Warnings, warning) })
		if err != nil {
			return failf(api.CodeInvalid, "the machine: %v", err)
		}
		answer.Warnings = append(answer.Warnings, machinelint.Warnings(g)...)
		if answer.Applied {
			_, err = c.do(scheduler.ReplaceMachine{Graph: g, Difference: &difference})
			return err
		}
		var refusal error
		err = c.inspect(func(s *scheduler.Scheduler) { difference, refusal = s.Compare(g) })
		return cmp.Or(err, refusal)
	})
	if err != nil {
		return err
	}
	for _, change := range difference.Changes {
		answer.Changes = append(answer.Changes, api.MachineChange(change))
	}
	answer.Jobs = difference.Jobs
	answer.Warnings = append(answer.Warnings, difference.Warnings...)
	return c.reply(http.StatusOK, answer)
}

func (s *Server) readMachine(body []byte, format string, warn func(string)) (*graph.Graph, error) {
	if format == api.FormatBinary {
		return graphcodec.Decode(body, s.options.Graph)
	}
	return loader.Read(bytes.NewReader(body), loader.Options{Format: format, Limits: s.options.Graph, Warn: warn})
}

func (s *Server) shrink(c *call) error {
	named := api.Targets{Paths: c.query.values["path"], Hosts: c.query.text("hosts"), Ranks: c.query.text("ranks")}
	if len(c.query.values) == 0 {
		if err := c.decode(&named); err != nil {
			return err
		}
	} else if c.r.ContentLength != 0 {
		return failf(api.CodeInvalid, "name what to remove in the query or in the body, not in both")
	}
	targets, err := targetsOf(named)
	if err != nil {
		return err
	}
	return c.finish(scheduler.Shrink{Targets: targets})
}
