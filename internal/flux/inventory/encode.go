package inventory

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/traverser"
	"github.com/slotwise/slotwise/writers"
)

// Format says whether a job's R carries a graph. The names are those of Fluxion's match-format.
type Format string

const (
	// NoGraph leaves the graph out, unless the job holds something that only a graph can record.
	NoGraph   Format = "rv1_nosched"
	FullGraph Format = "rv1"
	Shorthand Format = "rv1_shorthand"
)

// Formats lists them all.
var Formats = []Format{NoGraph, FullGraph, Shorthand}

// R is a resource set, ready to be marshalled.
type R struct {
	Version    int            `json:"version"`
	Execution  Execution      `json:"execution"`
	Scheduling jsontext.Value `json:"scheduling,omitzero"`
}

// Execution is the part of R that Flux itself reads.
type Execution struct {
	Entries    []Entry           `json:"R_lite"`
	Nodelist   []string          `json:"nodelist"`
	Slots      int               `json:"nslots,omitzero"`
	Properties map[string]string `json:"properties,omitempty"`
	Window
}

// Entry gives some ranks the same cores and GPUs.
type Entry struct {
	Ranks    string `json:"rank"`
	Children struct {
		Cores string `json:"core"`
		GPUs  string `json:"gpu,omitempty"`
	} `json:"children"`
}

// Encoder writes allocations as R. It is not safe for concurrent use.
type Encoder struct {
	format           Format
	execution, graph *writers.Writer
	scratch          []byte
}

// NewEncoder returns an encoder that gives jobs a format.
func NewEncoder(format Format) (*Encoder, error) {
	graphFormat := "jgf"
	if format == Shorthand {
		graphFormat = "jgf_shorthand"
	}
	execution, err := writers.New(string(NoGraph))
	if err != nil {
		return nil, err
	}
	graph, err := writers.New(graphFormat)
	return &Encoder{format: format, execution: execution, graph: graph}, err
}

// Set returns the nodes, cores and GPUs of an allocation, which may be none, with no times.
func (e *Encoder) Set(a *traverser.Allocation) (r *R, err error) {
	e.scratch, err = e.execution.Append(e.scratch[:0], a)
	if err != nil {
		return nil, err
	}
	r = &R{Version: 1}
	if len(e.scratch) > 0 {
		err = json.Unmarshal(e.scratch, r)
	}
	r.Execution.Window, r.Execution.Slots = Window{}, 0
	maps.DeleteFunc(r.Execution.Properties, func(name, _ string) bool { return strings.ContainsAny(name, "!&'\"^`|()") })
	return r, err
}

// ErrNoCore is the error for a job that Flux could not start.
var ErrNoCore = errors.New("a job needs a core on each of its nodes, or Flux cannot start it; ask for one in each slot")

// Job returns the R of a job that has a number of slots for its tasks, with no times.
func (e *Encoder) Job(a *traverser.Allocation, slots int) (*R, error) {
	r, err := e.Set(a)
	if err != nil {
		return nil, err
	}
	entries := r.Execution.Entries
	if len(entries) == 0 || slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Children.Cores == "" }) {
		return nil, ErrNoCore
	}
	r.Execution.Slots = slots
	// A property with a plus describes this instance, and must not reach a nested one.
	maps.DeleteFunc(r.Execution.Properties, func(name, _ string) bool { return strings.HasPrefix(name, "+") })
	if e.format != NoGraph || needsGraph(a) {
		r.Scheduling, err = e.graph.Append(nil, a)
	}
	return r, err
}

// needsGraph reports whether a job would lose something in a restart, if its R had only cores and GPUs.
// A node that is held whole is safe, since no one else can get a core on it.
func needsGraph(a *traverser.Allocation) bool {
	g := a.Graph()
	wholeAt := 0                                                   // the depth of the node that the walk is in, if that is held whole
	for _, p := range slices.Backward(slices.Collect(a.Picks())) { // parents first
		if wholeAt > 0 && p.Depth > wholeAt {
			continue
		}
		wholeAt = 0
		if p.Exclusive && isHost(g, p.Vertex) {
			wholeAt = p.Depth
		} else if p.Exclusive && !isListed(g, p.Vertex) {
			return true
		}
	}
	return false
}
