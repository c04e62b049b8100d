package scheduler

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

const epoch = 1_800_000_000

var admin = Actor{Admin: true}

// cluster returns nodes of one core each. The first has a GPU too.
func cluster(tb testing.TB, nodes int) *graph.Graph {
	tb.Helper()
	return build(tb, nodes, func(n int64, add adder) {
		add("core", 1, 1, nil)
		if n == 0 {
			add("gpu", 1, 1, nil)
		}
	})
}

// rich returns nodes of two sockets, each with cores and a pool of memory. Every other node has GPUs.
func rich(tb testing.TB, nodes int) *graph.Graph {
	return build(tb, nodes, func(n int64, add adder) {
		add("socket", 2, 1, func(add adder) {
			add("core", 4, 1, nil)
			add("gpu", 1-int(n%2), 1, nil)
			add("memory", 1, 16, nil)
		})
	})
}

// adder adds vertices of a size, each with the given contents.
type adder func(typ string, count int, size int64, inside func(adder))

func build(tb testing.TB, nodes int, contents func(node int64, add adder)) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	add := func(parent graph.Vertex, typ string, id, rank, size int64) graph.Vertex {
		v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: id, UniqID: int64(b.Len()), Rank: rank, Size: size})
		if parent != graph.None {
			b.AddEdge(graph.Containment, parent, v)
		}
		return v
	}
	root := add(graph.None, "cluster", 0, -1, 1)
	b.SetRoot(graph.Containment, root)
	var below func(parent graph.Vertex) adder
	below = func(parent graph.Vertex) adder {
		return func(typ string, count int, size int64, inside func(adder)) {
			for id := range int64(count) {
				if v := add(parent, typ, id, -1, size); inside != nil {
					inside(below(v))
				}
			}
		}
	}
	for n := range int64(nodes) {
		contents(n, below(add(root, "node", n, n, 1)))
	}
	g, err := b.Build()
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// rig drives a scheduler on a fake clock, and stores its changes.
type rig struct {
	*Scheduler
	tb     testing.TB
	config Config
	store  *store.Memory
	clock  time.Time
	log    []Event
}

func newRig(tb testing.TB, nodes int, config Config) *rig {
	tb.Helper()
	return newRigOn(tb, cluster(tb, nodes), config)
}

func newRigOn(tb testing.TB, g *graph.Graph, config Config) *rig {
	tb.Helper()
	config.Matching.Rules = traverser.Full
	s, changes, err := New(g, config)
	r := &rig{Scheduler: s, tb: tb, config: config, store: store.NewMemory(), clock: time.Unix(epoch, 0)}
	if err := errors.Join(err, r.store.Commit(changes)); err != nil {
		tb.Fatal(err)
	}
	r.do(Tick{})
	return r
}

func (r *rig) try(c Command) (Outcome, error) {
	out, err := r.Apply(r.clock, c)
	r.log = append(r.log, out.Events...)
	if err := r.store.Commit(out.Changes); err != nil {
		r.tb.Fatal(err)
	}
	return out, err
}

func (r *rig) do(c Command) Outcome {
	r.tb.Helper()
	out, err := r.try(c)
	if err != nil {
		r.tb.Fatalf("%T: %v", c, err)
	}
	return out
}

func (r *rig) fails(c Command, want Code) {
	r.tb.Helper()
	var e *Error
	if _, err := r.try(c); !errors.As(err, &e) || e.Code != want {
		r.tb.Fatalf("%T gave %v, want %s", c, err, want)
	}
}

// wait lets time pass, with a tick whenever the scheduler asks for one.
func (r *rig) wait(d time.Duration) {
	until := r.clock.Add(d)
	for at, ok := r.Next(); ok && at.Before(until); at, ok = r.Next() {
		r.clock = slices.MaxFunc([]time.Time{r.clock, at}, time.Time.Compare)
		r.do(Tick{})
	}
	r.clock = until
	r.do(Tick{})
}

// together applies commands at one instant.
func (r *rig) together(commands ...Command) Effects {
	r.tb.Helper()
	_, errs, effects := r.ApplyAll(r.clock, commands...)
	r.log = append(r.log, effects.Events...)
	if err := errors.Join(append(errs, r.store.Commit(effects.Changes))...); err != nil {
		r.tb.Fatal(err)
	}
	return effects
}

// restart replaces the scheduler by one restored from the store.
func (r *rig) restart() {
	r.tb.Helper()
	var err error
	r.Scheduler, err = Restore(r.store.Load, r.config, r.clock)
	if err != nil {
		r.tb.Fatal(err)
	}
	r.do(Tick{})
}

func (r *rig) ask(body string) *Ask {
	r.tb.Helper()
	a, err := ParseAsk([]byte(body), jobspec.Limits{})
	if err != nil {
		r.tb.Fatal(err)
	}
	return a
}

// needing returns a jobspec for so many of a type, for so many seconds.
func needing(count int, typ string, seconds int, system ...string) string {
	return fmt.Sprintf(`{"resources": [{"type": "slot", "count": %d, "with": [{"type": %q, "count": 1}]}], "attributes": {"system": {%s}}}`,
		count, typ, strings.Join(append(system, fmt.Sprintf(`"duration": %d`, seconds)), ", "))
}

func cores(count, seconds int) string { return needing(count, "core", seconds) }

func bulkOf(specs ...string) string {
	return `{"bulk": [{"jobspec": ` + strings.Join(specs, `}, {"jobspec": `) + `}]}`
}

// submit sends a request, after options have changed it.
func (r *rig) submit(id, body string, options ...func(*Submit)) *Request {
	r.tb.Helper()
	c := Submit{ID: id, Ask: r.ask(body), Timeout: 24 * time.Hour}
	for _, option := range options {
		option(&c)
	}
	return r.do(c).Request
}

func in(mode Mode) func(*Submit)            { return func(c *Submit) { c.Mode = mode } }
func within(d time.Duration) func(*Submit)  { return func(c *Submit) { c.Timeout = d } }
func atPriority(priority int) func(*Submit) { return func(c *Submit) { c.Priority = priority } }
func sharing(group string) func(*Submit)    { return func(c *Submit) { c.Group = group } }

func (r *rig) cancel(id string) { r.tb.Helper(); r.do(Cancel{ID: id}) }

// expect checks states, given as "a=granted b=pending". An unknown request's is "none".
func (r *rig) expect(want string) {
	r.tb.Helper()
	var got []string
	for pair := range strings.FieldsSeq(want) {
		id, _, _ := strings.Cut(pair, "=")
		state := State("none")
		if request := r.View().Request(id); request != nil {
			state = request.State
		}
		got = append(got, id+"="+string(state))
	}
	r.same(want, strings.Join(got, " "))
}

func (r *rig) same(want, got string) {
	r.tb.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		r.tb.Fatalf("after %v (-want +got):\n%s", r.clock.Sub(time.Unix(epoch, 0)), diff)
	}
}

// dump describes all that a restart must keep.
func (r *rig) dump() string {
	var b bytes.Buffer
	for _, j := range r.View().Jobs(0, -1) {
		fmt.Fprintln(&b, j.ID, j.Owner, j.Request, j.Status, j.Start, j.End, j.Slot)
		if j.Slot == nil {
			for p := range j.Allocation.Picks() {
				for i := range graph.Vertex(p.Count) {
					fmt.Fprint(&b, p.Vertex+i, p.Exclusive, " ")
				}
			}
		}
	}
	for _, id := range sortedKeys(r.requests) {
		q := r.View().Request(id)
		fmt.Fprintln(&b, id, q.Owner, q.Group, q.Mode, q.Priority, q.State, q.Cause, millis(q.Deadline), len(q.Jobs))
	}
	for _, q := range r.View().Waiting(Position{}, -1) {
		fmt.Fprint(&b, q.ID, " ")
	}
	for _, w := range r.View().Workers(0, -1) {
		fmt.Fprintln(&b, *w)
	}
	for _, id := range r.View().DataflowIDs() {
		d := r.View().Dataflow(id)
		fmt.Fprintln(&b, id, d.State, d.Workers)
	}
	for v := range graph.Vertex(r.Graph().Len()) {
		fmt.Fprint(&b, r.Graph().Has(v), r.Down(v), r.Graph().Properties(v))
	}
	fmt.Fprintln(&b, sortedKeys(r.keys), r.machine.LastJob, r.View().Stats().Waiting)
	return b.String()
}

func sortedKeys[T *request | *usedKey](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
