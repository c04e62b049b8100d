package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// Drain is some vertices that are out of service, from now on or for a window.
type Drain struct {
	ID       int64 // 0 for those that were down when the machine was loaded
	Vertices []graph.Vertex
	Paths    []string // of those that are no nodes
	Hosts    string   // a hostlist of the others
	Reason   string
	Since    int64 // when it was ordered, in Unix seconds
	// From is not 0 for a window, and Until is not 0 if that has an end.
	From, Until int64
}

type drainJSON struct {
	Vertices []graph.Vertex `json:"vertices"`
	Reason   string         `json:"reason,omitzero"`
	Since    int64          `json:"since"`
	From     int64          `json:"from,omitzero"`
	Until    int64          `json:"until,omitzero"`
}

// drain is a Drain as it is kept. A window is an outage on the machine. It marks nothing down, so that
// the queue can plan for the time after it. A drain with no vertices has ended.
type drain struct {
	id int64
	drainJSON
	outage int64
	end    timer.Timer
}

func (d *drain) change(*Scheduler) store.Change {
	key := fmt.Sprintf("%s%016d", drainPrefix, d.id)
	if len(d.Vertices) == 0 {
		return store.Change{Key: key}
	}
	return put(key, &d.drainJSON)
}

func (d *drain) show(s *Scheduler, draft *View) {
	if len(d.Vertices) == 0 {
		draft.drains.Delete(d.id)
	} else {
		draft.drains.Set(d.id, s.describeDrain(d, d.Vertices))
	}
}

func (s *Scheduler) describeDrain(d *drain, vertices []graph.Vertex) *Drain {
	view := &Drain{ID: d.id, Vertices: vertices, Reason: d.Reason, Since: d.Since, From: d.From, Until: d.Until}
	var hosts hostlist.Encoder
	for _, v := range vertices {
		if s.Graph().TypeName(v) == slots.LevelNode {
			hosts.Add(s.Graph().AppendName(nil, v))
		} else {
			view.Paths = append(view.Paths, s.Edges().Path(v))
		}
	}
	view.Hosts = string(hosts.Append(nil))
	return view
}

// Drains returns the drains and the windows, oldest first.
func (v *View) Drains() []*Drain { return v.drains.Values() }

func (c ChangeResources) isWindow() bool { return c.From != 0 || c.Until != 0 }

func (c ChangeResources) checkDrain(now int64) error {
	switch {
	case (c.isWindow() || c.Reason != "") && (c.Down == nil || !*c.Down):
		return failf(Invalid, "a reason and a window go with the status down")
	case c.From < 0 || max(c.From, c.Until) > maxTime || c.Until != 0 && c.Until <= max(c.From, now):
		return failf(Invalid, "a window's times are in Unix seconds up to %d, and it ends after both its start and the present time (%d)", maxTime, now)
	}
	return checkText("the reason", c.Reason, maxCause)
}

func (c ChangeResources) changeStatus(s *Scheduler, vertices []graph.Vertex) error {
	if c.Down == nil {
		return nil
	}
	d := &drain{id: s.counters.Sequence + 1, drainJSON: drainJSON{Vertices: vertices, Reason: c.Reason, Since: s.now.Unix(), Until: c.Until}}
	switch {
	case c.isWindow():
		d.From = max(c.From, s.now.Unix())
		if err := s.closeWindow(d); err != nil {
			return &Error{Invalid, err}
		}
	case !*c.Down:
		s.leaveDrains(vertices, true)
	case c.Reason == "": // what is drained already keeps its reason
		d.Vertices = slices.DeleteFunc(slices.Clone(vertices), s.machine.Down)
	default:
		s.leaveDrains(vertices, false)
	}
	if *c.Down && len(d.Vertices) > 0 {
		s.counters.Sequence++
		s.drains[d.id] = d
		s.touch(d)
	}
	for _, v := range vertices {
		if !c.isWindow() {
			s.machine.SetDown(v, *c.Down)
		}
	}
	return nil
}

// closeWindow books a window's outage, in place of the one that it had.
func (s *Scheduler) closeWindow(d *drain) (err error) {
	s.machine.Reopen(d.outage)
	if len(d.Vertices) == 0 {
		s.timers.Stop(&d.end)
		return nil
	}
	d.outage, err = s.machine.CloseFor(d.Vertices, d.From, d.Until)
	if err == nil && d.Until != 0 {
		s.timers.Start(&d.end, time.Unix(d.Until, 0), func() { s.endWindow(d) })
	}
	return err
}

func (s *Scheduler) endWindow(d *drain) {
	onTime := d.Until == s.now.Unix()
	s.leave(d, d.Vertices)
	if !onTime {
		s.machineChanged()
		return
	}
	s.emit(Event{Kind: ResourcesChanged})
	s.findStranded()
	s.queue.Ended()
}

// leaveDrains takes vertices, which ascend, out of their drains, and with windows out of those too.
func (s *Scheduler) leaveDrains(vertices []graph.Vertex, windows bool) {
	for _, id := range slices.Sorted(maps.Keys(s.drains)) {
		if d := s.drains[id]; windows || d.From == 0 {
			s.leave(d, vertices)
		}
	}
}

func (s *Scheduler) leave(d *drain, vertices []graph.Vertex) {
	var left, staying []graph.Vertex
	for _, v := range d.Vertices {
		if _, leaves := slices.BinarySearch(vertices, v); leaves {
			left = append(left, v)
		} else {
			staying = append(staying, v)
		}
	}
	if left == nil {
		return
	}
	if d.From <= s.now.Unix() {
		s.past = append(s.past, Past{Ended: s.now.Unix(), Drain: s.describeDrain(d, left)})
	}
	d.Vertices = staying
	s.journal.note(d, d.id != 0)
	if staying == nil {
		delete(s.drains, d.id)
	}
	if d.From != 0 {
		_ = s.closeWindow(d) // it has been booked with more
	}
}

// EndWindow calls a window off, or ends it early.
type EndWindow struct{ ID int64 }

func (c EndWindow) apply(s *Scheduler, _ *Outcome) error {
	d := s.drains[c.ID]
	if d == nil || d.From == 0 {
		return failf(NotFound, "there is no window %d", c.ID)
	}
	s.endWindow(d)
	return nil
}

// DrainReason returns why a vertex itself is out of service now, or "".
func (s *Scheduler) DrainReason(v graph.Vertex) (reason string) {
	for _, d := range s.view.Drains() {
		if _, has := slices.BinarySearch(d.Vertices, v); has && d.From <= s.now.Unix() {
			reason = cmp.Or(d.Reason, reason)
		}
	}
	return reason
}

func (s *Scheduler) restoreDrains(c *contents) error {
	for _, name := range slices.Sorted(maps.Keys(c.drains)) {
		id, err := strconv.ParseInt(name, 10, 64)
		d := &drain{id: id, drainJSON: *c.drains[name]}
		if err != nil || id < 1 || slices.ContainsFunc(d.Vertices, func(v graph.Vertex) bool { return !s.Graph().Has(v) }) {
			return fmt.Errorf("drain %q has no id, or is of another machine", name)
		}
		s.drains[id] = d
		s.journal.note(d, false)
		if d.From != 0 {
			if err := s.closeWindow(d); err != nil {
				return err
			}
		}
	}
	s.listUnexplained()
	return nil
}

// listUnexplained makes a drain of the vertices that came down with a graph, or with an older store.
func (s *Scheduler) listUnexplained() {
	drained := map[graph.Vertex]bool{}
	for _, d := range s.drains {
		for _, v := range d.Vertices {
			drained[v] = drained[v] || d.From == 0 && d.id != 0
		}
	}
	d := &drain{drainJSON: drainJSON{Vertices: slices.DeleteFunc(s.machine.AllDown(), func(v graph.Vertex) bool { return drained[v] })}}
	if len(d.Vertices) > 0 {
		s.drains[0] = d
		s.journal.note(d, false)
	}
}

// inWords returns, for example, `node[1-3], for "firmware"`.
func (d *Drain) inWords() string {
	const shown = 3
	names := slices.DeleteFunc(append([]string{d.Hosts}, d.Paths...), func(name string) bool { return name == "" })
	words := text.Printable(text.Excerpt(strings.Join(names[:min(len(names), shown)], ", ")))
	if d.Reason != "" {
		words += fmt.Sprintf(", for %q", d.Reason)
	}
	return words
}

// explainDrains names the drains that have a reason if a shortfall has anything that is down, and the
// windows but for which a need would start sooner.
func (s *Scheduler) explainDrains(e *Explanation, n *machine.Need, at int64, own []int64) {
	const most = 3
	said, gone := 0, slices.Clone(own)
	down := slices.ContainsFunc(e.Shortfalls, func(short traverser.Shortfall) bool { return short.Down > 0 })
	for _, d := range s.view.Drains() {
		if d.From != 0 {
			gone = append(gone, s.drains[d.ID].outage)
		} else if down && d.Reason != "" && said < most {
			e.add("Drained: %s.", d.inWords())
			said++
		}
	}
	if len(gone) == len(own) {
		return
	}
	a, err := s.machine.Search(n.Members[0].Spec, planning.Query{Earliest: at, Latest: machine.Far - 1, Gone: gone})
	if err != nil || a.Start() == e.EarliestStart {
		return
	}
	if blockers := s.machine.Blockers(a, a.Start(), a.End(), own); len(blockers) > 0 {
		e.add("It would start sooner, but what it needs is %s.", s.holderOf(blockers[0]))
	}
}
