package traverser_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

var everyPolicy = []string{"first", "low", "high", "lonode", "hinode", "bestfit", "compact", "locality", "variation"}

// small returns a machine that an exhaustive search can cover.
func (d dice) small(sockets bool) string {
	leaves := func() string {
		return fmt.Sprintf("core[%d]", d.upTo(5)) + d.of("", ", gpu", ", gpu[2]") + d.of("", ", memory[2x2]", ", memory[1x3], memory[2x1]")
	}
	node := func() string {
		if sockets {
			return "node(" + d.repeated(d.upTo(2), func() string { return "socket(" + leaves() + ")" }) + ")"
		}
		return "node(" + leaves() + ")"
	}
	text := d.repeated(d.upTo(2), node)
	if d.IntN(2) == 0 {
		text = "rack(" + text + d.of("", ", ssd[1x4]") + "), rack(" + node() + d.of("", ", ssd[1x3]") + ")"
	}
	return text + ", memory[1x0]" // so that the type is always known
}

func (d dice) leaves() string {
	cores := fmt.Sprintf("core[%d]", d.upTo(3))
	return d.of(cores, cores, cores+", gpu", "gpu", fmt.Sprintf("%s, memory[%d]", cores, d.upTo(3)))
}

// contents returns what one slot holds, at some level of the machine.
func (d dice) contents(sockets, full bool, below string) string {
	text := d.leaves()
	if d.IntN(2) == 0 {
		if full && below == "" && d.IntN(4) == 0 {
			text += fmt.Sprintf(", ssd[%d]", d.upTo(2))
		}
		return text
	}
	if d.IntN(8) == 0 {
		text = fmt.Sprintf("or_slot[%d](%s), or_slot(%s)", d.upTo(2), text, d.leaves())
	}
	shared := ""
	if full && d.IntN(4) == 0 {
		shared = "?"
	}
	withNode := below == "" && (!sockets || d.IntN(2) == 0)
	if sockets && (!full || !withNode || d.IntN(2) == 0) {
		text = "socket" + shared + "(" + text + ")"
	}
	if withNode {
		text = "node" + d.of("", "", "[2]") + shared + "(" + text + ")"
	}
	return text
}

// partlyBusy returns a traverser and an exhaustive search of the same machine, some of it held or down.
func partlyBusy(t *testing.T, d dice, g *graph.Graph, rules traverser.Rules) (*traverser.Traverser, *exhaustive) {
	tr, x := open(t, g, d.of(everyPolicy...), rules), newExhaustive(g, rules == traverser.Full)
	for id := range int64(d.IntN(4)) {
		disturb(t, d, tr, x, id)
	}
	return tr, x
}

// disturb takes a random vertex down, or has a job hold some of it.
func disturb(t *testing.T, d dice, tr *traverser.Traverser, x *exhaustive, id int64) {
	v := graph.Vertex(d.upTo(x.g.Len() - 1))
	if x.g.Size(v) == 0 {
		return
	}
	if d.IntN(5) == 0 {
		tr.SetDown(v, true)
		x.closed[v] = true
		return
	}
	amount := 1 + d.Int64N(x.g.Size(v))
	a, err := tr.Place([]traverser.Pick{{Vertex: v, Exclusive: true, Amount: amount}}, 0, 100)
	if err != nil {
		t.Fatal(err)
	}
	if tr.Commit(id, a) == nil {
		x.hold(v, amount, 1)
	}
}

// checkFree fails if an allocation takes what the exhaustive search knows to be taken or down.
func checkFree(x *exhaustive, a *traverser.Allocation) error {
	for p := range a.Picks() {
		for v := p.Vertex; v < p.Vertex+graph.Vertex(p.Count); v++ {
			if x.closed[v] || p.Exclusive && (x.left[v] < p.Amount || x.inside[v] > 0) {
				return fmt.Errorf("%s is not free", pathOf(x.g, v))
			}
		}
	}
	return nil
}

// checkSlots fails unless the outermost slots share nothing, and each is exactly its alternative.
// It returns how many there are of each entry of the list.
func checkSlots(x *exhaustive, a *traverser.Allocation, list []jobspec.Resource, field string) ([]int64, error) {
	mix, left := make([]int64, len(list)), held(a)
	for _, slot := range a.Slots() {
		var i int
		if _, err := fmt.Sscanf(slot.Request, field+"[%d]", &i); err != nil || slot.Request != fmt.Sprintf("%s[%d]", field, i) {
			continue
		}
		mix[i]++
		// On a machine of only the slot's shares, it must fit, and not without any one of them.
		own := newExhaustive(x.g, x.full)
		for v := range own.left {
			if len(x.s.Children(graph.Vertex(v))) == 0 {
				own.left[v] = 0
			}
		}
		for _, share := range slot.Shares {
			own.left[share.Vertex] = share.Amount
			if _, exclusive := left[share.Vertex]; exclusive {
				left[share.Vertex] -= share.Amount
				if left[share.Vertex] < 0 {
					return nil, fmt.Errorf("two slots have %s", pathOf(x.g, share.Vertex))
				}
			}
		}
		one := &jobspec.Jobspec{Resources: []jobspec.Resource{{Type: jobspec.Slot, Count: jobspec.Exactly(1), With: list[i].With}}}
		if !own.fits(one, nil) {
			return nil, fmt.Errorf("the slot %+v is not a whole alternative", slot)
		}
		for _, share := range slot.Shares {
			if x.g.TypeName(share.Vertex) == "core" || x.full && len(x.s.Children(share.Vertex)) == 0 {
				own.left[share.Vertex]--
				if own.fits(one, nil) && !strings.Contains(fmt.Sprint(list[i].With), jobspec.OrSlot) {
					return nil, fmt.Errorf("the slot %+v does not need %s", slot, pathOf(x.g, share.Vertex))
				}
				own.left[share.Vertex]++
			}
		}
	}
	return mix, nil
}

var prices = map[string]float64{"core": 1, "gpu": 2.5, "memory": 0.25, "socket": 0.5, "ssd": 0.75}

const pricesMember = `"prices": {"core": 1, "gpu": 2.5, "memory": 0.25, "socket": 0.5, "ssd": 0.75}`

func priceOf(list []jobspec.Resource, mix []int64) (sum float64) {
	for i, r := range list {
		count := r.Count.Min()
		if mix != nil {
			count = mix[i]
		}
		sum += float64(count) * (prices[r.Type] + priceOf(r.With, nil))
	}
	return sum
}

// spentOn returns the price of the cores, GPUs and sockets in the outermost slots of a job.
func spentOn(a *traverser.Allocation) (sum float64) {
	for _, slot := range a.Slots() {
		for _, share := range slot.Shares {
			if typ := a.Graph().TypeName(share.Vertex); !strings.Contains(slot.Request, "with") && typ != "memory" && typ != "ssd" {
				sum += prices[typ]
			}
		}
	}
	return sum
}

// cheapestBound returns the least price among the fitting forms of a job in which every set of
// nested alternatives keeps only its first, or only its last.
func cheapestBound(x *exhaustive, spec *jobspec.Jobspec, mixes [][]int64) float64 {
	var keep func(list []jobspec.Resource, last, top bool) []jobspec.Resource
	keep = func(list []jobspec.Resource, last, top bool) []jobspec.Resource {
		list = slices.Clone(list)
		if !top && len(list) > 0 && list[0].Type == jobspec.OrSlot {
			if last {
				slices.Reverse(list)
			}
			list = list[:1]
		}
		for i := range list {
			list[i].With = keep(list[i].With, last, false)
		}
		return list
	}
	bound := math.Inf(1)
	for _, last := range []bool{false, true} {
		form := &jobspec.Jobspec{Resources: keep(spec.Resources, last, true)}
		for _, mix := range mixes {
			if x.fits(form, mix) {
				bound = min(bound, priceOf(form.Resources, mix))
			}
		}
	}
	return bound
}

func TestAlternativesAgreeWithExhaustiveSearch(t *testing.T) {
	var fitted, mixed int
	for seed := range 4000 {
		d := newDice(seed)
		sockets, rules := d.IntN(2) == 0, traverser.Rules(d.IntN(3))
		contents := d.small(sockets)
		tr, x := partlyBusy(t, d, machine(t, contents), rules)
		count, equal := d.upTo(4), d.IntN(3) > 0
		alternatives := make([]string, 1+d.upTo(2))
		for i := range alternatives {
			if !equal {
				count = d.upTo(4)
			}
			alternatives[i] = fmt.Sprintf("or_slot[%d](%s)", count, d.contents(sockets, x.full, ""))
		}
		for round, selector := range []string{"pack", "order", "cheapest", "cheapest"} {
			// The last round repeats a job on a changed machine, to try what the traverser remembers.
			if round < 3 {
				d.Shuffle(len(alternatives), func(i, j int) { alternatives[i], alternatives[j] = alternatives[j], alternatives[i] })
			} else {
				disturb(t, d, tr, x, 50)
			}
			text := strings.Join(alternatives, ", ")
			mix, err := checkAlternatives(tr, x, job(t, text, selecting(selector), pricesMember), strings.Count(text, "or_slot") > len(alternatives))
			if err != nil {
				t.Fatalf("seed %d, %s, %s\nmachine %s\njob %s\n%v", seed, rules, selector, contents, text, err)
			}
			if mix != nil {
				fitted++
			}
			if len(slices.DeleteFunc(mix, func(n int64) bool { return n == 0 })) > 1 {
				mixed++
			}
		}
	}
	if fitted < 3000 || mixed < 500 {
		t.Errorf("only %d jobs fitted, %d of them by a mix, so the test shows little", fitted, mixed)
	}
}

func checkAlternatives(tr *traverser.Traverser, x *exhaustive, spec *jobspec.Jobspec, nested bool) ([]int64, error) {
	fitting := slices.DeleteFunc(mixesOf(spec.Resources), func(mix []int64) bool { return !x.fits(spec, mix) })
	a, err := tr.Match(traverser.Allocate, spec)
	if len(fitting) == 0 {
		want := "unsatisfiable"
		if newExhaustive(x.g, x.full).fits(spec, nil) {
			want = "busy"
		}
		if verdictOf(err) != want {
			return nil, fmt.Errorf("got %s (%v), want %s", verdictOf(err), err, want)
		}
		return nil, checkExplained(tr, spec)
	}
	if err != nil {
		return nil, fmt.Errorf("%w, but these mixes fit: %v", err, fitting)
	}
	if err := checkFree(x, a); err != nil {
		return nil, err
	}
	mix, err := checkSlots(x, a, spec.Resources, "resources")
	if err != nil {
		return nil, err
	}
	cheapest := math.Inf(1)
	for _, other := range fitting {
		cheapest = min(cheapest, priceOf(spec.Resources, other))
	}
	switch first := slices.MaxFunc(fitting, slices.Compare); {
	case !slices.ContainsFunc(fitting, func(other []int64) bool { return slices.Equal(mix, other) }):
		return nil, fmt.Errorf("got the mix %v, want one of %v", mix, fitting)
	case spec.Alternatives == "order" && !slices.Equal(mix, first):
		return nil, fmt.Errorf("got the mix %v, want %v", mix, first)
	case spec.Alternatives == "cheapest" && nested && a.Optimal() && spentOn(a) > cheapestBound(x, spec, fitting):
		return nil, fmt.Errorf("the mix %v costs %v, more than one that fits", mix, spentOn(a))
	case spec.Alternatives == "cheapest" && !nested && priceOf(spec.Resources, mix) != cheapest:
		return nil, fmt.Errorf("the mix %v costs %v, want %v", mix, priceOf(spec.Resources, mix), cheapest)
	case !nested && !a.Optimal():
		return nil, fmt.Errorf("the mix %v is not proved optimal", mix)
	}
	return mix, nil
}

// checkExplained fails unless a refusal's explanation blames some request.
func checkExplained(tr *traverser.Traverser, spec *jobspec.Jobspec) error {
	e, err := tr.Explain(spec)
	if err != nil || e == nil || len(e.Shortfalls) == 0 || e.Shortfalls[0].Line < 2 || e.Shortfalls[0].Text == "" {
		return fmt.Errorf("the explanation is %+v (%v)", e, err)
	}
	return nil
}

// siblings returns requests that compete for the same vertices.
func (d dice) siblings(sockets bool, below string) string {
	return d.repeated(1+d.upTo(2), func() string {
		slot := fmt.Sprintf("slot[%d](%s)", d.upTo(2), d.contents(sockets, true, below))
		switch d.IntN(6) {
		case 0:
			return fmt.Sprintf("or_slot[2](%s), or_slot[%d](%s)", d.leaves(), d.upTo(2), d.contents(sockets, true, below))
		case 1:
			return fmt.Sprintf("memory[%d]!", d.upTo(4))
		case 2, 3:
			if below == "" {
				return fmt.Sprintf("node%s(slot[%d](%s))", d.of("", "", "[2]"), d.upTo(2), d.leaves())
			} else if sockets {
				return "socket(slot(" + d.leaves() + "))"
			}
		}
		return slot
	})
}

func TestSiblingsAndPoolsAgreeWithExhaustiveSearch(t *testing.T) {
	verdicts := map[string]int{}
	for seed := range 5000 {
		d := newDice(seed)
		sockets := d.IntN(2) == 0
		contents := d.small(sockets)
		tr, x := partlyBusy(t, d, machine(t, contents), traverser.Full)
		text := d.siblings(sockets, "")
		if d.IntN(3) == 0 {
			text = "node(" + d.siblings(sockets, "node") + ")"
		}
		spec := job(t, text, selecting(d.of("pack", "order", "cheapest")))
		want := "unsatisfiable"
		if x.fits(spec, nil) {
			want = "ok"
		} else if newExhaustive(x.g, true).fits(spec, nil) {
			want = "busy"
		}
		verdicts[want]++
		a, err := tr.Match(traverser.Allocate, spec)
		if verdictOf(err) != want {
			err = fmt.Errorf("got %s (%v), want %s", verdictOf(err), err, want)
		} else if a == nil {
			err = checkExplained(tr, spec)
		} else if err = checkFree(x, a); err == nil {
			err = checkEnough(x, a, spec)
		}
		if err != nil {
			t.Fatalf("seed %d\nmachine %s\njob %s\n%v", seed, contents, text, err)
		}
	}
	if verdicts["ok"] < 500 || verdicts["busy"] < 100 {
		t.Errorf("the verdicts were %v, so the test shows little", verdicts)
	}
}

// checkEnough fails unless the job fits a machine of only what it got, and its slots are whole.
func checkEnough(x *exhaustive, a *traverser.Allocation, spec *jobspec.Jobspec) error {
	own, amounts := newExhaustive(x.g, true), held(a)
	for v := range graph.Vertex(x.g.Len()) {
		if len(x.s.Children(v)) == 0 {
			own.left[v] = amounts[v]
		}
	}
	if !own.fits(spec, nil) {
		return fmt.Errorf("the job does not fit what it got: %v", amounts)
	}
	_, err := checkSlots(x, a, spec.Resources, "resources")
	return err
}

// totals returns what an allocation holds of each type of leaf, as "core=4 gpu=1".
func totals(a *traverser.Allocation) string {
	sums := map[string]int64{}
	for v, amount := range held(a) {
		if len(a.Subsystem().Children(v)) == 0 {
			sums[a.Graph().TypeName(v)] += amount
		}
	}
	return strings.ReplaceAll(strings.Trim(strings.TrimPrefix(fmt.Sprint(sums), "map"), "[]"), ":", "=")
}

func TestSelectors(t *testing.T) {
	const either = "or_slot[2](core[4]), or_slot[2](core[1], gpu)"
	for _, c := range []struct{ name, machine, job, selector, want string }{
		{"pack fills a host", "node(core[5], gpu), node(core[4])", either, "pack", "core=5 gpu=1"},
		{"order looks at every host", "node(core[5], gpu), node(core[4])", either, "order", "core=8"},
		{"cheapest spares what is scarce", "node[2](core[50], gpu)", either, "cheapest", "core=8"},
		{"cheapest uses what is plentiful", "node[2](core[5], gpu[8])", either, "cheapest", "core=2 gpu=2"},
		{"greedy takes the first that fits", "node(core[5], gpu[2])", either, "greedy", "core=5 gpu=1"},
		{"greedy may miss a fit", "node(core[4], gpu[2])", either, "greedy", "unsatisfiable"},
		{"order does not", "node(core[4], gpu[2])", either, "order", "core=2 gpu=2"},
		{"greedy drops needless slots", "node(core[3], gpu)", "or_slot[4](core), or_slot(gpu)", "greedy", "gpu=1"},
		{"order chooses among nodes", "node(core[2], gpu[2]), node(core[8])", "node(" + either + ")", "order", "core=8"},
		{"pack leaves nodes to the policy", "node(core[2], gpu[2]), node(core[8])", "node(" + either + ")", "pack", "core=2 gpu=2"},
		{"a range counts the best mix", "node(core[9], gpu)", "or_slot[1+](core[4]), or_slot[1+](core[1], gpu)", "order", "core=9 gpu=1"},
		{"a range in an alternative keeps the mix", "node(core[7], gpu[2])", "or_slot[2](core[2+]), or_slot[2](gpu)", "order", "core=6"},
		{"a range in an alternative grows under pack", "node[2](core[9], gpu)", "or_slot(core[1+], gpu), or_slot(core[4])", "pack", "core=9 gpu=1"},
		{"nested alternatives have their own prices", "node(core[9])", "or_slot(node(or_slot(core[8]), or_slot(core))), or_slot(node(core[4]))", "cheapest", "core=1"},
		{"alternatives nest directly", "node(core[3], gpu)", "or_slot[2](or_slot(core[3]), or_slot(gpu)), or_slot[2](core[9])", "pack", "core=3 gpu=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, err := open(t, machine(t, c.machine), "low", traverser.Simple).Match(traverser.Allocate, job(t, c.job, selecting(c.selector)))
			got := verdictOf(err)
			if a != nil {
				got = totals(a)
			}
			if diff := gocmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
