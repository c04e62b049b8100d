package exact

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// position is what a model makes of all vertices with one shape and position.
type position struct {
	id          int
	answers     classSet      // the classes that the vertex itself may be
	productions []*production // those that can be followed there
	below       classSet      // what is of use from its children
	exports     classSet      // what may leave it for its parent, of all that is below or made there
}

type positionKey struct {
	wanted classSet
	size   int64
	shape  int32
	typ    graph.Type
	flags  layout.Flags
	depth  uint8 // below the scope: 0, 1, or 2 for more
}

// stock is what is free below one vertex, down to the next vertices at which there is a choice.
type stock struct {
	position *position
	link     layout.ID
	depth    uint8
	base     []int64 // by class: what the leaves supply
	seen     []int64 // by class: base, and the branches that could be it
	leaves   []leafSupply
	branches []branch // in the policy's order
}

type leafSupply struct {
	link  layout.ID
	class int32
}

// branch is a vertex at which there is a choice.
type branch struct {
	kind  *kind
	link  layout.ID
	depth uint8
}

// stores is the memory behind stocks. It is used as a stack.
type stores struct {
	amounts  []int64
	leaves   []leafSupply
	branches []branch
	key      []byte
	kindIDs  []int
	// recent is the last position met at each depth. Neighbours mostly share one.
	recent [3]struct {
		model    *model
		key      positionKey
		position *position
	}
}

type storesMark struct{ amounts, leaves, branches int }

func (s *stores) mark() storesMark { return storesMark{len(s.amounts), len(s.leaves), len(s.branches)} }

func (s *stores) release(to storesMark) {
	s.amounts, s.leaves, s.branches = s.amounts[:to.amounts], s.leaves[:to.leaves], s.branches[:to.branches]
}

func (s *Search) positionOf(m *model, link layout.ID, wanted classSet, depth uint8) *position {
	cell := &s.cells[link]
	key := positionKey{wanted, cell.Size, cell.Shape, cell.Type, cell.Flags, depth}
	recent := &s.stores.recent[depth]
	if recent.model == m && recent.key == key {
		return recent.position
	}
	found, ok := m.positions[key]
	if !ok {
		found = s.newPosition(m, link, wanted, depth)
		found.id, m.positions[key] = len(m.positions), found
		s.Bytes += 200
	}
	recent.model, recent.key, recent.position = m, key, found
	return found
}

// is reports whether the vertices of a cell have the type, size and position of g.
func (g *class) is(cell *layout.Cell) bool {
	return g.want != nil && g.want.Type == cell.Type && (g.size == 0 || g.size == cell.Size) &&
		(g.where == anywhere || g.where == cell.Flags&layout.InNode)
}

func (s *Search) newPosition(m *model, link layout.ID, wanted classSet, depth uint8) *position {
	cell, at := &s.cells[link], &position{exports: wanted}
	for g := range m.classes {
		if wanted>>g&1 != 0 && depth > 0 && m.classes[g].is(cell) {
			at.answers |= 1 << g
		}
		if avoids := m.classes[g].avoids; avoids != nil && depth > 0 && avoids[cell.Shape] {
			at.exports &^= 1 << g
		}
	}
	if !m.transient && depth > 0 {
		at.exports &= m.made
	}
	possible, needed := s.possibleBelow(m, link), at.exports
	for _, r := range slices.Backward(m.productions) {
		// A production that makes the vertex itself is followed only where the vertex is that class.
		if (needed&possible)>>r.makes&1 == 0 || m.classes[r.makes].want != nil && at.answers>>r.makes&1 == 0 || !s.followsAt(m, r, link, depth) {
			continue
		}
		if uses := r.uses(); uses&^possible == 0 {
			at.productions, needed = append(at.productions, r), needed|uses
		}
	}
	slices.Reverse(at.productions)
	at.below = needed & possible
	if !m.deep && depth > 0 {
		at.below &^= m.made
	}
	return at
}

func (r *production) uses() (set classSet) {
	for _, st := range r.steps {
		set |= 1 << st.class
	}
	return set
}

// possibleBelow returns the classes that could come from below a cell of this shape, or be made at it.
func (s *Search) possibleBelow(m *model, link layout.ID) (set classSet) {
	for g, class := range m.classes {
		if m.made>>g&1 == 0 {
			if column := class.want.Info.Column; column < 0 || s.layout.Shape(link).Below[column] > 0 {
				set |= 1 << g
			}
		}
	}
	for _, r := range m.productions {
		if r.uses()&^set == 0 {
			set |= 1 << r.makes
		}
	}
	return set
}

func (s *Search) followsAt(m *model, r *production, link layout.ID, depth uint8) bool {
	cell := &s.cells[link]
	switch r.place.rule {
	case atHost:
		return link != layout.Top && (m.deep || depth < 2) && r.pattern.HostedBy(s.layout.Shape(link))
	case atNode:
		return cell.Flags&layout.Node != 0 || depth == 0 && cell.Flags&layout.AboveNodes == 0
	case atHome:
		return r.pattern.Homes[cell.Shape]
	case atType:
		return depth > 0 && cell.Type == r.place.typ
	}
	return depth == 0
}

// surveyScope returns the stock below the scope of a list.
func (s *Search) surveyScope(m *model, scope layout.ID) stock {
	var wanted classSet
	for _, classes := range m.demands {
		for _, g := range classes {
			wanted |= 1 << g
		}
	}
	link := s.walk.LinkTo(scope)
	return s.survey(m, link, s.positionOf(m, link, wanted, 0), 0)
}

// survey returns the stock below a vertex. It lasts until s.stores is released.
func (s *Search) survey(m *model, link layout.ID, at *position, depth uint8) stock {
	from, classes := s.stores.mark(), len(m.classes)
	s.stores.amounts = append(s.stores.amounts, make([]int64, 2*classes)...)
	amounts := s.stores.amounts[from.amounts:]
	st := stock{position: at, link: link, depth: depth, base: amounts[:classes], seen: amounts[classes:]}
	s.addChildren(m, &st, s.cells[link].Real, at.below, depth)
	st.leaves, st.branches = s.stores.leaves[from.leaves:], s.stores.branches[from.branches:]
	for g := range st.base {
		st.base[g] = min(st.base[g], m.classes[g].most)
	}
	return st
}

func (s *Search) addChildren(m *model, st *stock, c layout.ID, wanted classSet, depth uint8) {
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
func (m *model) firstWant() *plan.Want {
	return m.classes[bits.TrailingZeros64(^uint64(m.made))].want
}

func (m *model) enoughSeen(st *stock) bool {
	for g := range m.classes {
		if m.made>>g&1 == 0 && st.seen[g] < m.classes[g].most {
			return false
		}
	}
	return true
}

// surveyedNode stands until something changes at or below the node.
type surveyedNode struct {
	asOf     uint64 // one more than the ledger's stamp
	wanted   classSet
	branches []branch
}

// addNode is addChild for a node, which a survey of a whole machine mostly finds as it was.
func (s *Search) addNode(m *model, st *stock, c layout.ID, stamp uint64, wanted classSet, depth uint8) {
	if m.nodes == nil {
		m.nodes = make([]surveyedNode, s.layout.Upper)
		s.Bytes += 128 * len(m.nodes)
	}
	known := &m.nodes[c]
	if known.asOf == stamp+1 && known.wanted == wanted {
		s.stores.branches = append(s.stores.branches, known.branches...)
		return
	}
	before := s.stores.mark()
	s.addChild(m, st, c, wanted, depth)
	branches := s.stores.branches[before.branches:]
	if len(s.stores.leaves) == before.leaves && !s.walk.GaveUp() && !slices.ContainsFunc(branches, func(u branch) bool { return u.kind.unknown }) {
		*known = surveyedNode{stamp + 1, wanted, append(known.branches[:0], branches...)}
	}
}

func (s *Search) addChild(m *model, st *stock, link layout.ID, wanted classSet, depth uint8) {
	c := s.cells[link].Real
	if s.cells[c].Leaf() && s.cells[c].Flags&layout.Node == 0 {
		s.addLeaves(m, st, link, wanted)
		return
	}
	at := s.positionOf(m, link, wanted, depth)
	if at.answers == 0 && at.below == 0 || !s.walk.Open(c) || !s.walk.Reach(link) {
		return
	}
	var answers classSet
	for left := at.answers; left != 0; left &= left - 1 {
		g := bits.TrailingZeros64(uint64(left))
		if w := m.classes[g].want; s.walk.Available(c, w) && (m.made>>g&1 != 0 || s.walk.Fits(c, w)) {
			answers |= 1 << g
			st.seen[g]++
		}
	}
	if answers == 0 && len(at.productions) == 0 {
		s.addChildren(m, st, c, at.below, depth)
		return
	}
	from := s.stores.mark()
	inner := s.survey(m, link, at, depth)
	k := s.kindOf(m, &inner, answers)
	s.stores.release(from)
	if k.tooBig || len(k.options) > 0 {
		s.stores.branches = append(s.stores.branches, branch{k, link, depth})
	}
}

func (s *Search) addLeaves(m *model, st *stock, link layout.ID, wanted classSet) {
	cell := &s.cells[link]
	for left := wanted &^ m.made; left != 0; left &= left - 1 {
		g := bits.TrailingZeros64(uint64(left))
		class := &m.classes[g]
		if !class.is(cell) || class.want.With != nil || !s.walk.Reach(link) {
			continue
		}
		free, partly := s.walk.FreeLeaves(cell.Real, class.want)
		amount := int64(bits.OnesCount64(free))
		if class.size == 0 {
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

// kindOf returns the kind of a vertex with the given stock that can itself be the given classes.
func (s *Search) kindOf(m *model, st *stock, answers classSet) *kind {
	key := binary.AppendUvarint(binary.AppendUvarint(s.stores.key[:0], uint64(st.position.id)), uint64(answers))
	for left := st.position.below &^ m.made; left != 0; left &= left - 1 {
		key = binary.AppendUvarint(key, uint64(st.base[bits.TrailingZeros64(uint64(left))]))
	}
	ids := s.stores.kindIDs[:0]
	for _, u := range st.branches {
		ids = append(ids, u.kind.id)
	}
	slices.Sort(ids)
	for _, id := range ids {
		key = binary.AppendUvarint(key, uint64(id))
	}
	s.stores.key, s.stores.kindIDs = key, ids
	k, ok := m.kinds[string(key)]
	if !ok {
		k = &kind{id: len(m.kinds), position: st.position, answers: answers, unknown: st.depth > 0}
		m.kinds[string(key)] = k
		s.Bytes += 200 + len(key)
	}
	if k.unknown {
		s.listOptions(m, k, st)
	}
	return k
}
