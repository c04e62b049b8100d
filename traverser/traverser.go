package traverser

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// Rules says how much of the jobspec language is honoured.
type Rules int

const (
	// Simple follows Fluxion's simple traverser, and adds or_slot.
	Simple Rules = iota
	// Flexible adds xor_slot, and takes sibling slots as alternatives.
	Flexible
	// Full adds levels left out, slots that span parents, exact amounts of pools, units, several
	// shapes in one job, fair ranges, and shared resources under a slot. Sibling slots are all required.
	Full
)

var rulesNames = []string{"simple", "flexible", "full"}

// String returns "simple", "flexible" or "full".
func (r Rules) String() string { return nameOf(rulesNames, int(r)) }

// ParseRules is the inverse of [Rules.String].
func ParseRules(name string) (Rules, error) {
	i, err := indexOf(rulesNames, "set of rules", name)
	return Rules(i), err
}

// Options configures a Traverser. The zero value matches as resource-query does by default.
type Options struct {
	Policy       policy.Policy // default: first
	Alternatives string        // the selector for jobs that name none; default: pack
	Rules        Rules
	Subsystem    string // the edges to follow; default: containment
	// Filters are Fluxion's prune filters; default: ALL:core and ALL:node. They never change what
	// fits. They order the children under early-stop policies, and Find reports them.
	Filters []Filter
	// Horizon is when time ends, in seconds; default: 3153600000, a century after 0.
	Horizon int64
	// Steps bounds the search among alternatives, for each match; default: 200 million.
	Steps int64
	// Variants bounds how many forms xor_slots or nested slots give one job; default: 1,000.
	Variants int
}

const (
	defaultHorizon  = 3153600000
	defaultSteps    = 200_000_000
	defaultVariants = 1000
)

// Traverser is a machine and the jobs on it. It is not safe for concurrent use.
type Traverser struct {
	options Options
	traits  policy.Traits
	chooser policy.Chooser // the policy, if it is one

	layout  *layout.Layout
	machine *plan.Machine // as plans see it
	filters filters
	ledger  *ledger.Ledger
	// idle has everything up and free, and vacant only what is down. They are made on demand, and never change.
	idle, vacant *ledger.Ledger
	order        childOrder
	down         map[graph.Vertex]bool
	jobs         map[int64]*job
	waiting      waitingJobs
	version      uint64 // moves on with every booking
	edits        int    // of the layout, since all jobs were on the present one

	cache  cache
	search search
}

// New returns a traverser of g, with no jobs, at time 0.
func New(g *graph.Graph, options Options) (*Traverser, error) {
	options.Subsystem = cmp.Or(options.Subsystem, graph.Containment)
	options.Alternatives = cmp.Or(options.Alternatives, policy.DefaultSelector)
	options.Horizon = min(cmp.Or(options.Horizon, defaultHorizon), sat.Unlimited)
	options.Steps = cmp.Or(options.Steps, defaultSteps)
	options.Variants = cmp.Or(options.Variants, defaultVariants)
	if options.Horizon < 0 || options.Steps < 0 || options.Variants < 0 {
		return nil, errors.New("the horizon and the limits on steps and variants cannot be negative")
	}
	if options.Rules < Simple || options.Rules > Full {
		return nil, fmt.Errorf("there is no set of rules %d", options.Rules)
	}
	if _, err := policy.SelectorNamed(options.Alternatives); err != nil {
		return nil, err
	}
	if options.Policy == nil {
		first, err := policy.Named(policy.Default)
		if err != nil {
			return nil, err
		}
		options.Policy = first
	}
	t := &Traverser{options: options, traits: options.Policy.Traits(), down: map[graph.Vertex]bool{}, jobs: map[int64]*job{}}
	t.chooser, _ = options.Policy.(policy.Chooser)
	if err := t.SetGraph(g); err != nil {
		return nil, err
	}
	return t, nil
}

// Graph returns the machine.
func (t *Traverser) Graph() *graph.Graph { return t.layout.Graph }

// SetDown marks a vertex down or up. Nothing at or below a down vertex is matched; jobs that are
// there stay. A vertex that the graph does not have is ignored.
func (t *Traverser) SetDown(v graph.Vertex, down bool) {
	delete(t.down, v)
	if down && t.Graph().Has(v) {
		t.down[v] = true
	}
	if c, bit := t.layout.CellOf(v); c != layout.Top {
		t.ledger.SetDown(c, bit, down)
		t.vacant = nil
	}
}

// Down reports whether v itself is down, whatever its ancestors are.
func (t *Traverser) Down(v graph.Vertex) bool { return t.down[v] }

// Visits measures the work of all searches so far: how often they reached a vertex or a run of
// alike leaves, and how often that had something to offer. The counts may change between releases.
func (t *Traverser) Visits() (reached, passed int64) { return t.search.visited, t.search.fruitful }

func (t *Traverser) idleLedger() *ledger.Ledger {
	if t.idle == nil {
		t.idle = ledger.New(t.layout)
	}
	return t.idle
}

func (t *Traverser) vacantLedger() *ledger.Ledger {
	if len(t.down) == 0 {
		return t.idleLedger()
	}
	if t.vacant == nil {
		t.vacant = ledger.New(t.layout)
		for v := range t.down {
			if c, bit := t.layout.CellOf(v); c != layout.Top {
				t.vacant.SetDown(c, bit, true)
			}
		}
	}
	return t.vacant
}

// Fork returns a traverser with the same jobs, which gives the same answers until one of the two
// changes. The two may be used at the same time. They share the graph, and so its properties.
func (t *Traverser) Fork() *Traverser {
	fork := new(*t)
	fork.ledger, fork.order = t.ledger.Fork(), t.order.clone()
	fork.down, fork.jobs, fork.waiting = maps.Clone(t.down), maps.Clone(t.jobs), slices.Clone(t.waiting)
	fork.search = newSearch(fork)
	fork.inheritPlans(&t.cache)
	const cellsPerStep = 2
	t.search.steps += int64(len(t.layout.Cells)/cellsPerStep + 2*len(t.jobs) + 8*len(t.cache.plans))
	return fork
}
