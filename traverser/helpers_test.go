package traverser_test

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser"
)

var tokens = regexp.MustCompile(`[a-z_]+|\[[^]]*\]|[(),!?]`)

// term is the short notation of these tests for both machines and jobs:
//
//	node[2]!(socket[1](slot[1](core[2-4], memory[8 GB])))
//
// In a job, ! is "exclusive: true" and ? is "exclusive: false". In a machine, [4x2 GB] is four pools of 2 GB.
type term struct {
	name, count, mark string
	with              []term
}

func parseTerms(text string) []term {
	rest := tokens.FindAllString(text, -1)
	var list func() []term
	list = func() (terms []term) {
		for len(rest) > 0 {
			token := rest[0]
			rest = rest[1:]
			switch last := len(terms) - 1; token[0] {
			case ',':
			case ')':
				return terms
			case '(':
				terms[last].with = list()
			case '[':
				terms[last].count = strings.Trim(token, "[]")
			case '!', '?':
				terms[last].mark = token
			default:
				terms = append(terms, term{name: token, count: "1"})
			}
		}
		return terms
	}
	return list()
}

// machine builds a cluster with the given contents. Cores and GPUs are numbered within their node.
func machine(tb testing.TB, contents string) *graph.Graph {
	tb.Helper()
	b := graph.NewBuilder(graph.Limits{})
	root := b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1})
	b.SetRoot(graph.Containment, root)
	var add func(parent graph.Vertex, terms []term, ids map[string]int64)
	add = func(parent graph.Vertex, terms []term, ids map[string]int64) {
		for _, t := range terms {
			count, unit, _ := strings.Cut(t.count, " ")
			count, sizeText, _ := strings.Cut(count, "x")
			n, _ := strconv.Atoi(count)
			size, _ := strconv.ParseInt(cmp.Or(sizeText, "1"), 10, 64)
			for range n {
				spec := graph.Spec{Type: t.name, Basename: t.name, ID: ids[t.name], UniqID: int64(b.Len()), Rank: -1, Size: size, Unit: unit}
				inner := ids
				ids[t.name]++
				if t.name == "node" {
					spec.Rank, inner = spec.ID, map[string]int64{}
				}
				v := b.Add(spec)
				b.AddEdge(graph.Containment, parent, v)
				add(v, t.with, inner)
			}
		}
	}
	add(root, parseTerms(contents), map[string]int64{})
	g, err := b.Build()
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// job parses a jobspec that has one request a line, from line 2 on. Each of system is a member of attributes.system.
func job(tb testing.TB, resources string, system ...string) *jobspec.Jobspec {
	tb.Helper()
	var list func(terms []term) string
	list = func(terms []term) string {
		var items []string
		for _, t := range terms {
			count, unit, _ := strings.Cut(t.count, " ")
			item := fmt.Sprintf("\n{\"type\": %q, \"count\": %q", t.name, count)
			if unit != "" {
				item += fmt.Sprintf(`, "unit": %q`, unit)
			}
			if t.mark != "" {
				item += fmt.Sprintf(`, "exclusive": %t`, t.mark == "!")
			}
			if t.with != nil {
				item += `, "with": ` + list(t.with)
			}
			items = append(items, item+"}")
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	text := fmt.Sprintf(`{"resources": %s, "attributes": {"system": {%s}}}`, list(parseTerms(resources)), strings.Join(system, ", "))
	spec, err := jobspec.Parse("job", []byte(text))
	if err != nil {
		tb.Fatalf("%s: %v", resources, err)
	}
	return spec
}

func lasting(seconds int) string { return fmt.Sprintf(`"duration": %d`, seconds) }

func selecting(name string) string { return fmt.Sprintf(`"alternatives": %q`, name) }

func named(tb testing.TB, name string) policy.Policy {
	tb.Helper()
	p, err := policy.Named(name)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func open(tb testing.TB, g *graph.Graph, policyName string, rules traverser.Rules) *traverser.Traverser {
	tb.Helper()
	t, err := traverser.New(g, traverser.Options{Policy: named(tb, policyName), Rules: rules})
	if err != nil {
		tb.Fatal(err)
	}
	return t
}

func mustRun(tb testing.TB, t *traverser.Traverser, op traverser.Op, id int64, spec *jobspec.Jobspec) *traverser.Allocation {
	tb.Helper()
	a, err := t.Run(op, id, spec)
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

// verdictOf returns "ok", a verdict, or "invalid".
func verdictOf(err error) string {
	var refusal *traverser.Refusal
	if errors.As(err, &refusal) {
		return refusal.Verdict.String()
	} else if err != nil {
		return "invalid"
	}
	return "ok"
}

// held returns the amount of each vertex that an allocation holds.
func held(a *traverser.Allocation) map[graph.Vertex]int64 {
	amounts := map[graph.Vertex]int64{}
	for p := range a.Picks() {
		for i := range graph.Vertex(p.Count) {
			if p.Exclusive {
				amounts[p.Vertex+i] += p.Amount
			}
		}
	}
	return amounts
}

func pathOf(g *graph.Graph, v graph.Vertex) string { return g.Subsystem(graph.Containment).Path(v) }

func vertexAt(tb testing.TB, g *graph.Graph, path string) graph.Vertex {
	tb.Helper()
	found := g.Lookup("/cluster0/" + path)
	if len(found) != 1 {
		tb.Fatalf("%d vertices have the path %s", len(found), path)
	}
	return found[0]
}
