package exact

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// model restates a list for the exact search. Vertices supply classes, productions make further classes
// from those, and the list demands some of the results.
type model struct {
	classes     []class
	productions []*production // each after those that make its inputs
	demands     [][]int       // by want of the list: the class of each pattern, or the one that stands for it

	made      classSet
	deep      bool // made classes come from any depth, not only from the scope and its children
	transient bool // vertices too may lie at any depth below the production that uses them
	capped    bool // a survey may stop once it has seen the most of every class
	partial   bool // some way to meet the list is missing, so a failure proves nothing

	positions map[positionKey]*position
	kinds     map[string]*kind
	// nodes remembers the branches that each node added to a survey, by cell.
	nodes []surveyedNode
	// tables numbers the distinct cost tables of the kinds.
	tables map[string]*table
}

// classSet has a bit for each class.
type classSet uint64

const (
	maxClasses = 64
	maxWays    = 200 // to meet one request
)

// class is vertices that answer a want, or something that productions make.
type class struct {
	want *plan.Want // nil for slots and for finished demands
	size int64      // each vertex's size, if they are counted; 0 if their amounts are added up
	// where is InNode or 0 if only vertices inside or outside nodes count, and anywhere otherwise.
	where  layout.Flags
	most   int64  // more than this is of no use
	avoids []bool // by layout shape: the subtrees that keep theirs; nil if none does
}

const anywhere = ^layout.Flags(0)

// production makes one of a class.
type production struct {
	makes   int
	steps   []step
	place   place
	pattern *plan.Pattern // if it makes a slot
}

// step uses an amount of a class for one want.
type step struct {
	want   *plan.Want
	class  int
	amount int64
}

// place says at which vertices a production can be followed.
type place struct {
	rule placeRule
	typ  graph.Type // for atType
}

type placeRule uint8

const (
	atScope placeRule = iota
	atHost            // wherever its inputs are direct children
	atNode
	atHome
	atType
)

type modelKey struct {
	list  *plan.List
	offer bool
}

type modelBuilder struct {
	*model
	layout *layout.Layout
	full   bool
	offer  bool
	list   *plan.List
	index  map[string]int
}

// modelOf returns the model of l. With offer, it is that of one host's slots under Pack.
func (s *Search) modelOf(l *plan.List, offer bool) *model {
	if m := s.models[modelKey{l, offer}]; m != nil {
		return m
	}
	full := s.full
	b := modelBuilder{layout: s.layout, full: full, offer: offer, list: l, index: map[string]int{}, model: &model{
		deep: l.Deep && !offer || full, transient: full, capped: offer && s.earlyStop,
		positions: map[positionKey]*position{}, kinds: map[string]*kind{}, tables: map[string]*table{},
	}}
	for _, w := range l.Wants {
		b.demands = append(b.demands, b.demand(w))
	}
	if len(b.classes) > maxClasses {
		*b.model = model{partial: true}
	} else {
		b.setLimits()
		b.ignoreHostsOfOne()
	}
	s.models[modelKey{l, offer}] = b.model
	return b.model
}

func (b *modelBuilder) demand(w *plan.Want) []int {
	if w.IsSlot() {
		return b.slotClasses(w, place{})
	}
	ways := b.ways(w, place{})
	done := b.newClass(class{}, true)
	for _, steps := range ways {
		b.productions = append(b.productions, &production{makes: done, steps: steps})
	}
	return []int{done}
}

func (b *modelBuilder) newClass(g class, made bool) int {
	b.classes = append(b.classes, g)
	if made {
		b.made |= 1 << (len(b.classes) - 1)
	}
	return len(b.classes) - 1
}

// slotClasses adds a class and its productions for each pattern of w.
func (b *modelBuilder) slotClasses(w *plan.Want, within place) []int {
	var classes []int
	for _, pattern := range w.Patterns {
		at := within
		if !b.full && !b.offer {
			at = place{rule: atHost}
		} else if pattern.InNode && !b.offer {
			at = place{rule: atNode}
		} else if pattern.Homes != nil {
			at = place{rule: atHome}
		}
		ways := b.waysOfAll(pattern.Parts, at)
		classes = append(classes, b.newClass(class{avoids: w.Avoids}, true))
		for _, steps := range ways {
			b.productions = append(b.productions, &production{makes: classes[len(classes)-1], steps: steps, place: at, pattern: pattern})
		}
	}
	return classes
}

// waysOfAll returns each way to meet a whole list.
func (b *modelBuilder) waysOfAll(l *plan.List, at place) [][]step {
	all := [][]step{nil}
	for _, w := range l.Wants {
		if len(b.classes) > maxClasses {
			return nil
		}
		ways := b.ways(w, at)
		var longer [][]step
		for _, steps := range all {
			for _, way := range ways {
				longer = append(longer, slices.Concat(steps, way))
			}
		}
		b.partial = b.partial || len(longer) > maxWays
		all = longer[:min(len(longer), maxWays)]
	}
	return all
}

// ways returns each way to meet one want.
func (b *modelBuilder) ways(w *plan.Want, at place) [][]step {
	var classes []int
	var weights []int64
	if w.IsSlot() {
		classes, weights = b.slotClasses(w, at), w.Weights()
	} else {
		classes, weights = b.vertexClasses(w)
	}
	if len(classes) == 0 {
		return nil
	}
	mixes, all := plan.LeanMixes(weights, w.WeightFor(w.Min), maxWays)
	b.partial = b.partial || !all
	ways := make([][]step, len(mixes))
	for m, mix := range mixes {
		for i, amount := range mix {
			if amount > 0 {
				ways[m] = append(ways[m], step{w, classes[i], amount})
			}
		}
	}
	return ways
}

// vertexClasses returns the classes that can answer w, and how much of w one of each is.
func (b *modelBuilder) vertexClasses(w *plan.Want) (classes []int, weights []int64) {
	info := w.Info
	sizes, wheres := info.Sizes, []layout.Flags{anywhere}
	if w.Split && len(sizes) > 0 {
		sizes = []int64{0}
	}
	if b.full && info.InNodes && info.OutNodes && !b.offer {
		wheres = []layout.Flags{layout.InNode, 0}
		if w.Outside {
			wheres = wheres[1:]
		}
	}
	enclosing := b.enclosing(w)
	for _, size := range slices.Backward(sizes) {
		for _, where := range wheres {
			key := fmt.Sprint(signatureOf(w), size, where, w.Avoids)
			g, known := b.index[key]
			if enclosing {
				g = b.enclosingClass(class{want: w, size: size, where: where, avoids: w.Avoids})
			} else if !known {
				g = b.newClass(class{want: w, size: size, where: where, avoids: w.Avoids}, false)
				b.index[key] = g
			}
			classes, weights = append(classes, g), append(weights, max(size, 1))
		}
	}
	return classes, weights
}

// enclosing reports whether w is shared, and the rest of the list could use what is below its vertices.
// Those cannot be judged alone: answering w is then a production like any other.
func (b *modelBuilder) enclosing(w *plan.Want) bool {
	if !b.full || w.Exclusive || !w.Info.Inner {
		return false
	}
	var wanted func(l *plan.List) bool
	wanted = func(l *plan.List) (found bool) {
		for _, top := range l.Wants {
			top.EachType(func(other *plan.Want) {
				found = found || other != w && other.Type != plan.NoType &&
					(b.layout.MayContain(w.Type, other.Type) || !other.Exclusive && other.With != nil && wanted(other.With))
			})
		}
		return found
	}
	return wanted(b.list)
}

func (b *modelBuilder) enclosingClass(g class) int {
	at := place{atType, g.want.Type}
	ways := [][]step{nil}
	if g.want.With != nil {
		ways = b.waysOfAll(g.want.With, at)
	}
	made := b.newClass(g, true)
	for _, steps := range ways {
		b.productions = append(b.productions, &production{makes: made, steps: steps, place: at})
	}
	return made
}

// setLimits works out how much of each class can be of use.
func (b *modelBuilder) setLimits() {
	for i, w := range b.list.Wants {
		for n, g := range b.demands[i] {
			switch {
			case b.offer && !b.capped:
				b.classes[g].most = sat.Unlimited
			case w.IsSlot():
				b.classes[g].most = sat.DivUp(w.WeightFor(w.Max), w.Patterns[n].Weight)
			default:
				b.classes[g].most = 1
			}
		}
	}
	for _, r := range slices.Backward(b.productions) {
		uses := make([]int64, len(b.classes))
		for _, st := range r.steps {
			uses[st.class] = sat.Add(uses[st.class], sat.Mul(st.amount, b.classes[r.makes].most))
		}
		for g, amount := range uses {
			if b.capped {
				// An early stop gathers what the hungriest alternative would need.
				b.classes[g].most = max(b.classes[g].most, amount)
			} else {
				b.classes[g].most = sat.Add(b.classes[g].most, amount)
			}
		}
	}
}

// ignoreHostsOfOne drops the hosts from a model whose every slot is one vertex. Such a slot cannot
// span hosts, and without them all nodes of a kind are alike, whatever their racks.
func (b *modelBuilder) ignoreHostsOfOne() {
	if b.full || !b.deep {
		return
	}
	for _, r := range b.productions {
		if len(r.steps) != 1 || r.steps[0].amount != 1 || r.steps[0].want.Type == b.layout.Cells[layout.Root].Type {
			return
		}
	}
	b.transient = true
	for _, r := range b.productions {
		r.place = place{}
	}
}

// signatureOf is equal for wants that the same vertices answer. A slot's is that of its patterns.
func signatureOf(w *plan.Want) string {
	var signature string
	if !w.IsSlot() {
		signature = fmt.Sprintf("%d %t %t", w.Type, w.Exclusive || !w.Info.Inner, w.Whole && w.Info.Inner)
	}
	if w.With != nil {
		signature += signatureOfAll(w.With)
	}
	for _, pattern := range w.Patterns {
		signature += strconv.FormatInt(pattern.Weight, 10) + signatureOfAll(pattern.Parts)
	}
	return signature
}

func signatureOfAll(l *plan.List) string {
	signature := "("
	for _, w := range l.Wants {
		signature += fmt.Sprintf("%s of %s %t,", w.Count, signatureOf(w), w.Outside)
	}
	return signature + ")"
}
