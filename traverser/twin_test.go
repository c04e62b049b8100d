package traverser_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser"
)

type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 7))} }

func (d dice) of(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) upTo(n int) int { return 1 + d.IntN(n) }

func (d dice) repeated(n int, one func() string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, ", ")
}

// varied returns a machine of some dozen nodes of a few shapes, with or without racks and sockets.
func (d dice) varied() string {
	leaves := func() string {
		return fmt.Sprintf("core[%d]", d.upTo(6)) + d.of("", ", gpu", ", gpu[2]") + d.of("", ", memory[3x2]", ", memory[2x4]", ", memory[1x4], memory[2x1]")
	}
	withSockets := d.IntN(3) > 0
	nodes := func() string {
		return d.repeated(d.upTo(2), func() string {
			inside := leaves()
			if withSockets {
				inside = fmt.Sprintf("socket[%d](%s)", d.upTo(3), inside) + d.of("", "", ", socket("+leaves()+")")
			}
			return fmt.Sprintf("node[%d](%s)", d.upTo(6), inside)
		})
	}
	if d.IntN(2) == 0 {
		return nodes() + d.of("", ", license[3]")
	}
	return d.repeated(d.upTo(3), func() string { return "rack(" + nodes() + ")" }) + d.of("", ", license[3]")
}

func (d dice) count(most int) string {
	n := d.upTo(most)
	if d.IntN(6) > 0 {
		return fmt.Sprintf("[%d]", n)
	}
	return d.of(fmt.Sprintf("[%d+]", n), fmt.Sprintf("[%d-%d]", n, n+2), fmt.Sprintf("[%d-16:2:*]", n))
}

// simpleJob returns a job that the simple rules accept.
func (d dice) simpleJob() string {
	text := "core" + d.count(3) + d.of("", "", ", gpu", ", memory"+d.count(5))
	slotAt := d.IntN(4)
	for level, typ := range []string{"socket", "node", "rack", ""} {
		if level == slotAt {
			text = "slot" + d.count(3) + "(" + text + ")"
		}
		if typ != "" && d.IntN(4+level) < 3 {
			text = typ + d.count(3-level/2) + d.of("", "", "", "", "!") + "(" + text + ")"
		}
	}
	if !strings.HasPrefix(text, "slot") && d.IntN(8) == 0 {
		text += ", license!"
	}
	return text
}

// scattered scores vertices with many ties and no pattern, and promises as much as it is told to.
type scattered struct{ reads policy.Reads }

func (s scattered) Traits() policy.Traits { return policy.Traits{Reads: s.reads} }

func (scattered) Score(_ policy.View, v graph.Vertex) int64 { return int64(v)*2654435761>>7%7 - 3 }

func TestFastMatcherAgreesWithThePlainOne(t *testing.T) {
	policies := []policy.Policy{scattered{policy.ReadsAnything}, scattered{policy.ReadsGraph}}
	for _, name := range []string{"first", "firstnodex", "low", "high", "lonode", "hinode", "lonodex", "hinodex", "bestfit", "policy=low stop_on_1_matches=true"} {
		policies = append(policies, named(t, name))
	}
	verdicts := map[string]int{}
	for seed := range 600 {
		d := newDice(seed)
		contents, p := d.varied(), policies[seed%len(policies)]
		if problem := compareTwins(t, d, machine(t, contents), p, verdicts); problem != "" {
			t.Fatalf("seed %d, policy %+v, machine %s\n%s", seed, p, contents, problem)
		}
	}
	for _, verdict := range []string{"ok", "reserved", "busy", "unsatisfiable"} {
		if verdicts[verdict] < 500 {
			t.Errorf("only %d matches ended %s, so the test shows little", verdicts[verdict], verdict)
		}
	}
}

func compareTwins(t *testing.T, d dice, g *graph.Graph, p policy.Policy, verdicts map[string]int) string {
	fast, err := traverser.New(g, traverser.Options{Policy: p})
	if err != nil {
		return err.Error()
	}
	slow := newPlain(g, p)
	var jobs, log []string
	for tries := 0; len(jobs) < 4; tries++ {
		text := d.simpleJob()
		if _, err := fast.Match(traverser.Satisfiability, job(t, text)); verdictOf(err) == "ok" || verdictOf(err) != "invalid" && tries%8 == 7 {
			jobs = append(jobs, text)
		}
	}
	for id := int64(1); id <= 30; id++ {
		if live := slices.Sorted(maps.Keys(slow.jobs)); len(live) > 0 && d.IntN(4) == 0 {
			victim := live[d.IntN(len(live))]
			delete(slow.jobs, victim)
			log = append(log, fmt.Sprint("cancel ", victim))
			if fast.Cancel(victim) != nil {
				return "cannot cancel a live job"
			}
		}
		if v := graph.Vertex(d.upTo(g.Len() - 1)); d.IntN(8) == 0 {
			slow.down[v] = !slow.down[v]
			fast.SetDown(v, slow.down[v])
			log = append(log, "toggle "+pathOf(g, v))
		}
		text, system := d.of(jobs...), []string{lasting(100 * d.IntN(20))}
		if d.IntN(6) == 0 {
			system = append(system, `"constraints": {"ranks": ["`+d.of("0-3", "1,3,5-20")+`"]}`)
		}
		op := []traverser.Op{traverser.Allocate, traverser.AllocateOrElseReserve, traverser.AllocateOrElseReserve, traverser.WithoutAllocatingFuture}[d.IntN(4)]
		log = append(log, fmt.Sprint(id, " ", op, " ", text, system))
		spec, slowID := job(t, text, system...), id
		if !op.Books() {
			slowID = 0
		}
		want, verdict := slow.run(slowID, spec, op != traverser.Allocate)
		a, err := fast.Run(op, id, spec)
		diff := gocmp.Diff(verdict, verdictOf(err))
		if want != nil && a != nil {
			diff = gocmp.Diff(describePlain(g, want), describePlain(g, asPlain(a)))
			if want.start > 0 {
				verdict = "reserved"
			}
		}
		verdicts[verdict]++
		if diff != "" {
			return strings.Join(log, "\n") + "\n(-plain +fast):\n" + diff
		}
	}
	return cancelAll(fast, slices.Collect(maps.Keys(slow.jobs)))
}

// cancelAll checks that ending every job leaves everything free.
func cancelAll(t *traverser.Traverser, ids []int64) string {
	for _, id := range ids {
		if err := t.Cancel(id); err != nil {
			return err.Error()
		}
	}
	booked, _ := t.Find("sched-now=allocated or sched-future=reserved")
	counted, _ := t.Find("agfilter=true")
	for _, c := range counted.Counters(t.Graph().Subsystem(graph.Containment).Root()) {
		if c.Used != 0 {
			return fmt.Sprintf("with every job cancelled, %d of %s is in use", c.Used, c.Type)
		}
	}
	if left := held(booked); len(left) > 0 {
		return fmt.Sprintf("with every job cancelled, %d vertices are booked", len(left))
	}
	return ""
}

func asPlain(a *traverser.Allocation) *plainJob {
	j := &plainJob{start: a.Start(), end: a.End(), vertices: map[graph.Vertex]bool{}}
	for p := range a.Picks() {
		for i := range graph.Vertex(p.Count) {
			j.vertices[p.Vertex+i] = p.Exclusive
		}
	}
	return j
}

func describePlain(g *graph.Graph, j *plainJob) []string {
	lines := []string{fmt.Sprint("from ", j.start, " to ", j.end)}
	for _, v := range slices.Sorted(maps.Keys(j.vertices)) {
		lines = append(lines, fmt.Sprint(pathOf(g, v), " ", j.vertices[v]))
	}
	return lines
}
