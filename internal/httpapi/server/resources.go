package server

import (
	"cmp"
	"net/http"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/traverser"
)

func init() {
	routes = append(routes,
		route{method: "GET", pattern: "/v1/resources", role: Read, query: "where format brief", handle: (*Server).find},
		route{method: "PATCH", pattern: "/v1/resources", role: Admin, handle: (*Server).changeResources},
		route{method: "POST", pattern: "/v1/resources", role: Admin, handle: (*Server).grow},
		route{method: "DELETE", pattern: "/v1/resources", role: Admin, query: "path hosts ranks", handle: (*Server).shrink},
	)
}

func (s *Server) find(c *call) error {
	r, err := c.renderer()
	if err != nil {
		return err
	}
	// A find walks the whole machine under the lock, so they go one after another, with room for others between.
	err = c.through(s.heavy, func() error {
		var found *traverser.Allocation
		var wrong error
		where := cmp.Or(c.query.text("where"), "status=up or status=down")
		if err := c.read(func(s *scheduler.Scheduler) { found, wrong = s.Find(where) }); err != nil || wrong != nil {
			return cmp.Or(err, wrong)
		}
		if r.raw("{"); !r.brief {
			r.resources(found)
		}
		r.value("summary", summarise(found))
		r.raw("}")
		return nil
	})
	if err == nil {
		r.send(c, http.StatusOK)
	}
	return err
}

func targetsOf(t api.Targets) (targets scheduler.Targets, err error) {
	targets.Paths = t.Paths
	if targets.Hosts, err = hostlist.Parse(t.Hosts); err != nil {
		return targets, failf(api.CodeInvalid, "hosts: %v", err)
	}
	if targets.Ranks, err = idset.Parse(t.Ranks); err != nil {
		return targets, failf(api.CodeInvalid, "ranks: %v", err)
	}
	return targets, nil
}

func (s *Server) changeResources(c *call) (err error) {
	var body api.ResourceChange
	if err := c.decode(&body); err != nil {
		return err
	}
	change := scheduler.ChangeResources{Properties: body.Properties}
	if change.Targets, err = targetsOf(body.Targets); err != nil {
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
