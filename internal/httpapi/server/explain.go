package server

import (
	"slices"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

const (
	// Explaining holds up all commands. It may do so for a tenth of the time, and may save up for a burst.
	explainShare = 10
	explainBurst = 250 * time.Millisecond
	maxExplained = 256
)

// explainer reuses explanations while nothing changes, and bounds the time spent on new ones.
type explainer struct {
	sync.Mutex
	event, second int64 // the last event and the time for which known holds
	known         map[question]finding
	paidUntil     time.Time // when the time spent so far will be back within its share
}

// question is what to explain: either spec or other.
type question struct {
	spec    *jobspec.Jobspec
	other   *scheduler.Ask // a profile or a bulk
	at      int64          // 0 for now
	waiting string         // the id of its request, if that waits
	owner   string         // who asks
}

// finding is why a jobspec does not match, or what the workers lack. It is empty if there is nothing to say.
type finding struct {
	why      *scheduler.Explanation
	lack     string
	addition bool // lack goes on from the short explanation
}

func questionOf(ask *scheduler.Ask, waiting string) question {
	if ask.Spec() == nil {
		return question{other: ask, waiting: waiting}
	}
	return question{spec: ask.Spec(), waiting: waiting}
}

// explain answers a question, unless there is no time to find out.
func (x *explainer) explain(s *scheduler.Scheduler, q question, now func() time.Time) (found finding, skipped bool) {
	x.Lock()
	defer x.Unlock()
	if event, second := s.View().LastEvent(), s.Now().Unix(); x.known == nil || event != x.event || second != x.second || len(x.known) == maxExplained {
		x.event, x.second, x.known = event, second, map[question]finding{}
	}
	// An estimate may come without an event.
	if r := s.View().Request(q.waiting); r != nil {
		q.at = r.EstimatedStart
	}
	if found, ok := x.known[q]; ok {
		return found, false
	}
	began := now()
	if x.paidUntil.Before(began) {
		x.paidUntil = began
	} else if x.paidUntil.Sub(began) > explainShare*explainBurst {
		return finding{}, true
	}
	found.why = s.ExplainRequest(q.waiting)
	if found.why == nil && q.other != nil {
		found.lack, found.addition = s.ExplainWorkers(q.other, q.waiting, q.owner)
	} else if q.waiting == "" {
		found.why, _ = s.Explain(q.spec, q.at) // a jobspec that has become invalid has no explanation
	}
	x.known[q], x.paidUntil = found, x.paidUntil.Add(explainShare*now().Sub(began))
	return found, false
}

// refusal says what the workers lack, or why a jobspec does not match now. It falls back on short
// when there is no time to explain, or when the state has moved on to a verdict that is not listed.
func (s *Server) refusal(c *call, q question, short string, verdicts ...traverser.Verdict) api.Refusal {
	var found finding
	var skipped bool
	if q.other != nil {
		q.owner = c.actor.Name
	}
	if q.spec == nil && q.other == nil || c.inspect(func(state *scheduler.Scheduler) { found, skipped = s.explainer.explain(state, q, time.Now) }) != nil {
		return api.Refusal{Explanation: short}
	}
	if skipped {
		s.metrics.unexplained.Inc()
		return api.Refusal{Explanation: short + " (the server is too busy to say more; ask again shortly)"}
	}
	if found.lack != "" && found.addition {
		return api.Refusal{Explanation: short + ": " + found.lack}
	} else if found.lack != "" {
		return api.Refusal{Explanation: found.lack}
	}
	e := found.why
	if e == nil || !slices.Contains(verdicts, e.Verdict) {
		return api.Refusal{Explanation: short}
	}
	refusal := api.Refusal{Explanation: e.String()}
	for _, shortfall := range e.Shortfalls {
		refusal.Shortfalls = append(refusal.Shortfalls, api.Shortfall(shortfall))
	}
	if e.Verdict == traverser.Busy && e.EarliestStart >= 0 {
		refusal.EarliestStart = &e.EarliestStart
	}
	return refusal
}

// explained adds an explanation to an error that is a refusal. With no question it is the short one.
func (s *Server) explained(c *call, err error, q question) error {
	p := problemOf(err)
	switch p.Code {
	case api.CodeBusy, api.CodeNoResources:
		p.Refusal = s.refusal(c, q, p.Detail, traverser.Busy)
	case api.CodeUnsatisfiable:
		p.Refusal = s.refusal(c, q, p.Detail, traverser.Unsatisfiable)
	case api.CodeGaveUp:
		p.Explanation = p.Detail // to say more, the search would have to run out of steps again
	}
	return p
}
