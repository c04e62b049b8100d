package traverser

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// site is what a menu makes of all vertices with one shape and position.
type site struct {
	id      int
	answers goodSet   // the goods that the vertex itself may be
	recipes []*recipe // those that can be followed there
	below   goodSet   // what is of use from its children
	exports goodSet   // what may leave it for its parent, of all that is below or made there
}

type siteKey struct {
	wanted goodSet
	size   int64
	shape  int32
	typ    graph.Type
	flags  layout.Flags
	depth  uint8 // below the scope: 0, 1, or 2 for more
}

// stock is what is free below one vertex, down to the next vertices at which there is a choice.
type stock struct {
	site   *site
	link   layout.ID
	depth  uint8
	base   []int64 // by good: what the leaves supply
	seen   []int64 // by good: base, and the units that could be it
	leaves []leafSupply
	units  []unit // in the policy's order
}

type leafSupply struct {
	link layout.ID
	good int32
}

// unit is a vertex at which there is a choice.
type unit struct {
	kind  *kind
	link  layout.ID
	depth uint8
}

// stores is the memory behind stocks. It is used as a stack.
type stores struct {
	amounts []int64
	leaves  []leafSupply
	units   []unit
	key     []byte
	kindIDs []int
	// recent is the last site met at each depth. Neighbours mostly share one.
	recent [3]struct {
		menu *menu
		key  siteKey
		site *site
	}
}

type storesMark struct{ amounts, leaves, units int }

func (s *stores) mark() storesMark { return storesMark{len(s.amounts), len(s.leaves), len(s.units)} }

func (s *stores) release(to storesMark) {
	s.amounts, s.leaves, s.units = s.amounts[:to.amounts], s.leaves[:to.leaves], s.units[:to.units]
}

func (s *exactSearch) siteOf(m *menu, link layout.ID, wanted goodSet, depth uint8) *site {
	cell := &s.cells[link]
	key := siteKey{wanted, cell.Size, cell.Shape, cell.Type, cell.Flags, depth}
	recent := &s.stores.recent[depth]
	if recent.menu == m && recent.key == key {
		return recent.site
	}
	found, ok := m.sites[key]
	if !ok {
		found = s.newSite(m, link, wanted, depth)
		found.id, m.sites[key] = len(m.sites), found
		s.bytes += 200
	}
	recent.menu, recent.key, recent.site = m, key, found
	return found
}

// is reports whether the vertices of a cell have the type, size and position of g.
func (g *good) is(cell *layout.Cell) bool {
	return g.want != nil && g.want.typ == cell.Type && (g.size == 0 || g.size == cell.Size) &&
		(g.where == anywhere || g.where == cell.Flags&layout.InNode)
}

func (s *exactSearch) newSite(m *menu, link layout.ID, wanted goodSet, depth uint8) *site {
	cell, at := &s.cells[link], &site{exports: wanted}
	for g := range m.goods {
		if wanted>>g&1 != 0 && depth > 0 && m.goods[g].is(cell) {
			at.answers |= 1 << g
		}
	}
	if !m.transient && depth > 0 {
		at.exports &= m.made
	}
	possible, needed := s.possibleBelow(m, link), at.exports
	for _, r := range slices.Backward(m.recipes) {
		// A recipe that makes the vertex itself is followed only where the vertex is that good.
		if (needed&possible)>>r.makes&1 == 0 || m.goods[r.makes].want != nil && at.answers>>r.makes&1 == 0 || !s.followsAt(m, r, link, depth) {
			continue
		}
		if uses := r.uses(); uses&^possible == 0 {
			at.recipes, needed = append(at.recipes, r), needed|uses
		}
	}
	slices.Reverse(at.recipes)
	if at.below = needed & possible; !m.deep && depth > 0 {
		at.below &^= m.made
	}
	return at
}

func (r *recipe) uses() (set goodSet) {
	for _, st := range r.steps {
		set |= 1 << st.good
	}
	return set
}

// possibleBelow returns the goods that could come from below a cell of this shape, or be made at it.
func (s *exactSearch) possibleBelow(m *menu, link layout.ID) (set goodSet) {
	for g, good := range m.goods {
		if m.made>>g&1 == 0 {
			if column := good.want.info.Column; column < 0 || s.layout.Shape(link).Below[column] > 0 {
				set |= 1 << g
			}
		}
	}
	for _, r := range m.recipes {
		if r.uses()&^set == 0 {
			set |= 1 << r.makes
		}
	}
	return set
}

func (s *exactSearch) followsAt(m *menu, r *recipe, link layout.ID, depth uint8) bool {
	cell := &s.cells[link]
	switch r.place.rule {
	case atHost:
		return link != layout.Top && (m.deep || depth < 2) && r.shape.hostedBy(s.layout.Shape(link))
	case atNode:
		return cell.Flags&layout.Node != 0 || depth == 0 && cell.Flags&layout.AboveNodes == 0
	case atType:
		return depth > 0 && cell.Type == r.place.typ
	}
	return depth == 0
}

// surveyScope returns the stock below the scope of a list.
func (s *exactSearch) surveyScope(m *menu, scope layout.ID) stock {
	var wanted goodSet
	for _, goods := range m.demands {
		for _, g := range goods {
			wanted |= 1 << g
		}
	}
	link := s.walk.LinkTo(scope)
	return s.survey(m, link, s.siteOf(m, link, wanted, 0), 0)
}

// survey returns the stock below a vertex. It lasts until s.stores is released.
func (s *exactSearch) survey(m *menu, link layout.ID, at *site, depth uint8) stock {
	from, goods := s.stores.mark(), len(m.goods)
	s.stores.amounts = append(s.stores.amounts, make([]int64, 2*goods)...)
	amounts := s.stores.amounts[from.amounts:]
	st := stock{site: at, link: link, depth: depth, base: amounts[:goods], seen: amounts[goods:]}
	s.addChildren(m, &st, s.cells[link].Real, at.below, depth)
	st.leaves, st.units = s.stores.leaves[from.leaves:], s.stores.units[from.units:]
	for g := range st.base {
		st.base[g] = min(st.base[g], m.goods[g].most)
	}
	return st
}

func (s *exactSearch) addChildren(m *menu, st *stock, c layout.ID, wanted goodSet, depth uint8) {
	cell := &s.cells[c]
	if wanted == 0 || cell.Leaf() {
		return
	}
	if s.layout.Shapes[cell.Shape].Height == 1 && cell.Flags&layout.AboveNodes == 0 {
		for link := cell.Kids; link < cell.End; link++ { // leaves are ranked when they are taken
			s.addLeaves(m, st, link, wanted)
		}
		return
	}
	s.walk.Descend(c, m.firstWant())
	defer s.walk.Ascend()
	for link := s.walk.Next(); link != layout.Top && !(m.capped && m.enoughSeen(st)); link = s.walk.Next() {
		if stamp, stable := s.walk.NodeStamp(link); stable && !m.capped {
			s.addNode(m, st, link, stamp, wanted, min(depth+1, 2))
		} else {
			s.addChild(m, st, link, wanted, min(depth+1, 2))
		}
	}
}

// firstWant returns the want by whose type the policy orders a survey.
func (m *menu) firstWant() *want {
	return m.goods[bits.TrailingZeros64(^uint64(m.made))].want
}

func (m *menu) enoughSeen(st *stock) bool {
	for g := range m.goods {
		if m.made>>g&1 == 0 && st.seen[g] < m.goods[g].most {
			return false
		}
	}
	return true
}

// surveyedNode stands until something changes at or below the node.
type surveyedNode struct {
	asOf   uint64 // one more than the ledger's stamp
	wanted goodSet
	units  []unit
}

// addNode is addChild for a node, which a survey of a whole machine mostly finds as it was.
func (s *exactSearch) addNode(m *menu, st *stock, c layout.ID, stamp uint64, wanted goodSet, depth uint8) {
	if m.nodes == nil {
		m.nodes = make([]surveyedNode, s.layout.Upper)
		s.bytes += 128 * len(m.nodes)
	}
	known := &m.nodes[c]
	if known.asOf == stamp+1 && known.wanted == wanted {
		s.stores.units = append(s.stores.units, known.units...)
		return
	}
	before := s.stores.mark()
	s.addChild(m, st, c, wanted, depth)
	units := s.stores.units[before.units:]
	if len(s.stores.leaves) == before.leaves && !s.walk.GaveUp() && !slices.ContainsFunc(units, func(u unit) bool { return u.kind.unknown }) {
		*known = surveyedNode{stamp + 1, wanted, append(known.units[:0], units...)}
	}
}

func (s *exactSearch) addChild(m *menu, st *stock, link layout.ID, wanted goodSet, depth uint8) {
	c := s.cells[link].Real
	if s.cells[c].Leaf() && s.cells[c].Flags&layout.Node == 0 {
		s.addLeaves(m, st, link, wanted)
		return
	}
	at := s.siteOf(m, link, wanted, depth)
	if at.answers == 0 && at.below == 0 || !s.walk.Open(c) || !s.walk.Reach(link) {
		return
	}
	var answers goodSet
	for left := at.answers; left != 0; left &= left - 1 {
		g := bits.TrailingZeros64(uint64(left))
		if w := m.goods[g].want; s.walk.Available(c, w) && (m.made>>g&1 != 0 || s.walk.Fits(c, w)) {
			answers |= 1 << g
			st.seen[g]++
		}
	}
	if answers == 0 && len(at.recipes) == 0 {
		s.addChildren(m, st, c, at.below, depth)
		return
	}
	from := s.stores.mark()
	inner := s.survey(m, link, at, depth)
	k := s.kindOf(m, &inner, answers)
	s.stores.release(from)
	if k.tooBig || len(k.options) > 0 {
		s.stores.units = append(s.stores.units, unit{k, link, depth})
	}
}

func (s *exactSearch) addLeaves(m *menu, st *stock, link layout.ID, wanted goodSet) {
	cell := &s.cells[link]
	for left := wanted &^ m.made; left != 0; left &= left - 1 {
		g := bits.TrailingZeros64(uint64(left))
		good := &m.goods[g]
		if !good.is(cell) || good.want.with != nil || !s.walk.Reach(link) {
			continue
		}
		free, partly := s.walk.FreeLeaves(cell.Real, good.want)
		amount := int64(bits.OnesCount64(free))
		if good.size == 0 {
			amount *= cell.Size
		}
		for ; partly != 0; partly &= partly - 1 {
			amount += max(s.walk.LeftOf(cell.Real, partly&-partly), 0)
		}
		if amount > 0 {
			st.base[g], st.seen[g] = st.base[g]+amount, st.seen[g]+amount
			s.stores.leaves = append(s.stores.leaves, leafSupply{link, int32(g)})
		}
		return
	}
}

// kindOf returns the kind of a vertex with the given stock that can itself be the given goods.
func (s *exactSearch) kindOf(m *menu, st *stock, answers goodSet) *kind {
	key := binary.AppendUvarint(binary.AppendUvarint(s.stores.key[:0], uint64(st.site.id)), uint64(answers))
	for left := st.site.below &^ m.made; left != 0; left &= left - 1 {
		key = binary.AppendUvarint(key, uint64(st.base[bits.TrailingZeros64(uint64(left))]))
	}
	ids := s.stores.kindIDs[:0]
	for _, u := range st.units {
		ids = append(ids, u.kind.id)
	}
	slices.Sort(ids)
	for _, id := range ids {
		key = binary.AppendUvarint(key, uint64(id))
	}
	s.stores.key, s.stores.kindIDs = key, ids
	k, ok := m.kinds[string(key)]
	if !ok {
		k = &kind{id: len(m.kinds), site: st.site, answers: answers, unknown: st.depth > 0}
		m.kinds[string(key)] = k
		s.bytes += 200 + len(key)
	}
	if k.unknown {
		s.listOptions(m, k, st)
	}
	return k
}
