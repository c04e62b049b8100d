package traverser

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// menu restates a list for the exact search. Vertices supply goods, recipes make further goods
// from those, and the list demands some of the results.
type menu struct {
	goods   []good
	recipes []*recipe // each after those that make its ingredients
	demands [][]int   // by want of the list: the good of each shape, or the one that stands for it

	made      goodSet
	deep      bool // made goods come from any depth, not only from the scope and its children
	transient bool // vertices too may lie at any depth below the recipe that uses them
	capped    bool // a survey may stop once it has seen the most of every good
	partial   bool // some way to meet the list is missing, so a failure proves nothing

	sites map[siteKey]*site
	kinds map[string]*kind
	// nodes remembers the units that each node added to a survey, by cell.
	nodes []surveyedNode
	// tables numbers the distinct cost tables of the kinds.
	tables map[string]*table
}

// goodSet has a bit for each good.
type goodSet uint64

const (
	maxGoods = 64
	maxWays  = 200 // to meet one request
)

// good is vertices that answer a want, or something that recipes make.
type good struct {
	want *want // nil for slots and for finished demands
	size int64 // each vertex's size, if they are counted; 0 if their amounts are added up
	// where is InNode or 0 if only vertices inside or outside nodes count, and anywhere otherwise.
	where layout.Flags
	most  int64 // more than this is of no use
}

const anywhere = ^layout.Flags(0)

// recipe makes one of a good.
type recipe struct {
	makes int
	steps []step
	place place
	shape *shape // if it makes a slot
}

// step uses an amount of a good for one want.
type step struct {
	want   *want
	good   int
	amount int64
}

// place says at which vertices a recipe can be followed.
type place struct {
	rule placeRule
	typ  graph.Type // for atType
}

type placeRule uint8

const (
	atScope placeRule = iota
	atHost            // wherever its ingredients are direct children
	atNode
	atType
)

type menuKey struct {
	list  *list
	offer bool
}

type menuBuilder struct {
	*menu
	layout *layout.Layout
	full   bool
	offer  bool
	list   *list
	index  map[string]int
}

// menuOf returns the menu of l. With offer, it is that of one host's slots under Pack.
func (s *exactSearch) menuOf(l *list, offer bool) *menu {
	if m := s.menus[menuKey{l, offer}]; m != nil {
		return m
	}
	full := s.full
	b := menuBuilder{layout: s.layout, full: full, offer: offer, list: l, index: map[string]int{}, menu: &menu{
		deep: l.deep && !offer || full, transient: full, capped: offer && s.earlyStop,
		sites: map[siteKey]*site{}, kinds: map[string]*kind{}, tables: map[string]*table{},
	}}
	for _, w := range l.wants {
		b.demands = append(b.demands, b.demand(w))
	}
	if len(b.goods) > maxGoods {
		*b.menu = menu{partial: true}
	} else {
		b.setLimits()
		b.ignoreHostsOfOne()
	}
	s.menus[menuKey{l, offer}] = b.menu
	return b.menu
}

func (b *menuBuilder) demand(w *want) []int {
	if w.isSlot() {
		return b.slotGoods(w, place{})
	}
	ways := b.ways(w, place{})
	done := b.newGood(good{}, true)
	for _, steps := range ways {
		b.recipes = append(b.recipes, &recipe{makes: done, steps: steps})
	}
	return []int{done}
}

func (b *menuBuilder) newGood(g good, made bool) int {
	if b.goods = append(b.goods, g); made {
		b.made |= 1 << (len(b.goods) - 1)
	}
	return len(b.goods) - 1
}

// slotGoods adds a good and its recipes for each shape of w.
func (b *menuBuilder) slotGoods(w *want, within place) []int {
	var goods []int
	for _, sh := range w.shapes {
		at := within
		if !b.full && !b.offer {
			at = place{rule: atHost}
		} else if sh.inNode && !b.offer {
			at = place{rule: atNode}
		}
		ways := b.waysOfAll(sh.parts, at)
		goods = append(goods, b.newGood(good{}, true))
		for _, steps := range ways {
			b.recipes = append(b.recipes, &recipe{makes: goods[len(goods)-1], steps: steps, place: at, shape: sh})
		}
	}
	return goods
}

// waysOfAll returns each way to meet a whole list.
func (b *menuBuilder) waysOfAll(l *list, at place) [][]step {
	all := [][]step{nil}
	for _, w := range l.wants {
		if len(b.goods) > maxGoods {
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
func (b *menuBuilder) ways(w *want, at place) [][]step {
	var goods []int
	var weights []int64
	if w.isSlot() {
		goods, weights = b.slotGoods(w, at), w.weights()
	} else {
		goods, weights = b.vertexGoods(w)
	}
	if len(goods) == 0 {
		return nil
	}
	mixes, all := leanMixes(weights, w.weightFor(w.min), maxWays)
	b.partial = b.partial || !all
	ways := make([][]step, len(mixes))
	for m, mix := range mixes {
		for i, amount := range mix {
			if amount > 0 {
				ways[m] = append(ways[m], step{w, goods[i], amount})
			}
		}
	}
	return ways
}

// vertexGoods returns the goods that can answer w, and how much of w one of each is.
func (b *menuBuilder) vertexGoods(w *want) (goods []int, weights []int64) {
	info := w.info
	sizes, wheres := info.Sizes, []layout.Flags{anywhere}
	if w.split && len(sizes) > 0 {
		sizes = []int64{0}
	}
	if b.full && info.InNodes && info.OutNodes && !b.offer {
		if wheres = []layout.Flags{layout.InNode, 0}; w.outside {
			wheres = wheres[1:]
		}
	}
	porous := b.porous(w)
	for _, size := range slices.Backward(sizes) {
		for _, where := range wheres {
			key := fmt.Sprint(signatureOf(w), size, where)
			g, known := b.index[key]
			if porous {
				g = b.porousGood(good{want: w, size: size, where: where})
			} else if !known {
				g = b.newGood(good{want: w, size: size, where: where}, false)
				b.index[key] = g
			}
			goods, weights = append(goods, g), append(weights, max(size, 1))
		}
	}
	return goods, weights
}

// porous reports whether w is shared, and the rest of the list could use what is below its vertices.
// Those cannot be judged alone: answering w is then a recipe like any other.
func (b *menuBuilder) porous(w *want) bool {
	if !b.full || w.exclusive || !w.info.Inner {
		return false
	}
	var wanted func(l *list) bool
	wanted = func(l *list) (found bool) {
		for _, top := range l.wants {
			top.eachType(func(other *want) {
				found = found || other != w && other.typ != noType &&
					(b.layout.MayContain(w.typ, other.typ) || !other.exclusive && other.with != nil && wanted(other.with))
			})
		}
		return found
	}
	return wanted(b.list)
}

func (b *menuBuilder) porousGood(g good) int {
	at := place{atType, g.want.typ}
	ways := [][]step{nil}
	if g.want.with != nil {
		ways = b.waysOfAll(g.want.with, at)
	}
	made := b.newGood(g, true)
	for _, steps := range ways {
		b.recipes = append(b.recipes, &recipe{makes: made, steps: steps, place: at})
	}
	return made
}

// setLimits works out how much of each good can be of use.
func (b *menuBuilder) setLimits() {
	for i, w := range b.list.wants {
		for n, g := range b.demands[i] {
			switch {
			case b.offer && !b.capped:
				b.goods[g].most = unlimited
			case w.isSlot():
				b.goods[g].most = divideUp(w.weightFor(w.top), w.shapes[n].weight)
			default:
				b.goods[g].most = 1
			}
		}
	}
	for _, r := range slices.Backward(b.recipes) {
		uses := make([]int64, len(b.goods))
		for _, st := range r.steps {
			uses[st.good] = plus(uses[st.good], times(st.amount, b.goods[r.makes].most))
		}
		for g, amount := range uses {
			if b.capped {
				// An early stop gathers what the hungriest alternative would need.
				b.goods[g].most = max(b.goods[g].most, amount)
			} else {
				b.goods[g].most = plus(b.goods[g].most, amount)
			}
		}
	}
}

// ignoreHostsOfOne drops the hosts from a menu whose every slot is one vertex. Such a slot cannot
// span hosts, and without them all nodes of a kind are alike, whatever their racks.
func (b *menuBuilder) ignoreHostsOfOne() {
	if b.full || !b.deep {
		return
	}
	for _, r := range b.recipes {
		if len(r.steps) != 1 || r.steps[0].amount != 1 || r.steps[0].want.typ == b.layout.Cells[layout.Root].Type {
			return
		}
	}
	b.transient = true
	for _, r := range b.recipes {
		r.place = place{}
	}
}

// signatureOf is equal for wants that the same vertices answer. A slot's is that of its patterns.
func signatureOf(w *want) string {
	var signature string
	if !w.isSlot() {
		signature = fmt.Sprintf("%d %t %t", w.typ, w.exclusive || !w.info.Inner, w.whole && w.info.Inner)
	}
	if w.with != nil {
		signature += signatureOfAll(w.with)
	}
	for _, sh := range w.shapes {
		signature += strconv.FormatInt(sh.weight, 10) + signatureOfAll(sh.parts)
	}
	return signature
}

func signatureOfAll(l *list) string {
	signature := "("
	for _, w := range l.wants {
		signature += fmt.Sprintf("%s of %s %t,", w.count, signatureOf(w), w.outside)
	}
	return signature + ")"
}
