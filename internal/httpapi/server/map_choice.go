package server

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
)

// mapChoice is where a job lies on the map. It names vertices by runs of their numbers: a large
// job's paths take tens of megabytes.
type mapChoice struct {
	Optimal  bool       `json:"optimal"`
	Shapes   []mapShape `json:"shapes"`
	Warnings []string   `json:"warnings,omitempty"`
}

// mapShape is all the slots of one entry of a jobspec, or the whole of a job that has none.
type mapShape struct {
	Request  string            `json:"request"`
	Label    string            `json:"label"`
	Slots    int               `json:"slots"`
	Totals   []mapTotal        `json:"totals"`
	Vertices [][2]graph.Vertex `json:"vertices"` // the first and last of each run, ancestors included
}

type mapTotal struct {
	Type   string `json:"type"`
	Unit   string `json:"unit,omitempty"`
	Amount int64  `json:"amount"`
}

func (s *Server) getChoice(c *call) error {
	id := c.query.integer("job", 0, 1, math.MaxInt64)
	if c.query.err != nil {
		return c.query.err
	} else if id == 0 {
		return failf(api.CodeInvalid, "name a job with job=ID, or POST a jobspec")
	}
	job, err := c.job(id)
	if err != nil {
		return err
	}
	if job.Slot != nil { // workers are not on the map
		return c.reply(http.StatusOK, mapChoice{Optimal: true})
	}
	return s.sendChoice(c, job.Resources(), nil)
}

// tryChoice is a dry run.
func (s *Server) tryChoice(c *call) error {
	ask, err := s.ask(c)
	if err != nil {
		return err
	}
	m := scheduler.Match{Actor: c.actor, Op: traverser.WithoutAllocating, Spec: ask.Spec()}
	if m.Spec == nil {
		return failf(api.CodeInvalid, "a dry run takes one jobspec, not a profile or a bulk")
	}
	began := time.Now()
	out, err := c.do(m)
	s.metrics.matched(m.Op.String(), out.Job, err, time.Since(began))
	if err != nil {
		return s.explained(c, err, question{spec: m.Spec})
	}
	return s.sendChoice(c, out.Job.Allocation, out.Warnings)
}

// sendChoice takes a turn to work out the answer, as that lists every vertex of the job.
func (s *Server) sendChoice(c *call, a *traverser.Allocation, warnings []string) error {
	var choice mapChoice
	err := c.through(s.heavy, func() error {
		choice = choiceOf(a, warnings)
		return nil
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, choice)
}

func choiceOf(a *traverser.Allocation, warnings []string) mapChoice {
	choice := mapChoice{Optimal: a.Optimal(), Warnings: warnings}
	var shares [][]traverser.Share // of each shape
	index := map[string]int{}
	for _, slot := range a.Slots() {
		i, known := index[slot.Request]
		if !known {
			i, index[slot.Request] = len(shares), len(shares)
			choice.Shapes, shares = append(choice.Shapes, mapShape{Request: slot.Request, Label: slot.Label}), append(shares, nil)
		}
		choice.Shapes[i].Slots++
		shares[i] = append(shares[i], slot.Shares...)
	}
	if len(shares) == 0 {
		choice.Shapes, shares = []mapShape{{}}, append(shares, exclusiveShares(a))
	}
	for i := range choice.Shapes {
		choice.Shapes[i].Totals, choice.Shapes[i].Vertices = totalsOf(a.Graph(), shares[i]), runsOf(a.Subsystem(), shares[i])
	}
	return choice
}

func exclusiveShares(a *traverser.Allocation) (shares []traverser.Share) {
	for p := range a.Picks() {
		if p.Exclusive {
			for i := range graph.Vertex(p.Count) {
				shares = append(shares, traverser.Share{Vertex: p.Vertex + i, Amount: p.Amount})
			}
		}
	}
	return shares
}

// totalsOf sums shares by type, in the order in which the types first come.
func totalsOf(g *graph.Graph, shares []traverser.Share) (totals []mapTotal) {
	index := map[graph.Type]int{}
	for _, share := range shares {
		v := share.Vertex
		i, known := index[g.Type(v)]
		if !known {
			i, index[g.Type(v)] = len(totals), len(totals)
			totals = append(totals, mapTotal{Type: g.TypeName(v), Unit: g.Unit(v)})
		}
		totals[i].Amount += share.Amount
	}
	return totals
}

// runsOf returns the shares' vertices and their ancestors through first parents, as ascending runs.
func runsOf(edges *graph.Subsystem, shares []traverser.Share) (runs [][2]graph.Vertex) {
	vertices := make([]graph.Vertex, 0, len(shares))
	climbed := map[graph.Vertex]bool{}
	for _, share := range shares {
		vertices = append(vertices, share.Vertex)
		for up := edges.Parents(share.Vertex); len(up) > 0 && !climbed[up[0]]; up = edges.Parents(up[0]) {
			climbed[up[0]], vertices = true, append(vertices, up[0])
		}
	}
	slices.Sort(vertices)
	for _, v := range vertices {
		if last := len(runs) - 1; last >= 0 && v <= runs[last][1]+1 {
			runs[last][1] = v
		} else {
			runs = append(runs, [2]graph.Vertex{v, v})
		}
	}
	return runs
}
