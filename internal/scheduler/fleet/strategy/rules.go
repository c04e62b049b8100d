package strategy

import (
	"iter"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// level groups workers by their ancestor of one type. An ancestor goes by the position of its first
// worker. A worker whose ancestor is unknown stands for itself.
type level struct {
	name     string
	isWorker bool
	first    []int // for each worker, its ancestor, or -1 if unknown
	next     []int // the next worker under the same ancestor, or 0
	named    map[string]int
	// registered counts the workers under each ancestor that are not pending, and count the ancestors that have any.
	registered []int
	count      int
}

// maxLevels bounds the levels that an index keeps, as requests may name any.
const maxLevels = 32

func (x *Index) level(name string) *level {
	if l := x.levels[name]; l != nil {
		return l
	}
	if len(x.levels) == maxLevels {
		clear(x.levels)
	}
	l := &level{name: name, isWorker: name == slots.LevelWorker, named: map[string]int{}}
	for w := range x.workers {
		l.append(&x.workers[w])
		if x.class[w] != gap && x.workers[w].State != slots.WorkerPending {
			l.countWorker(w, 1)
		}
	}
	x.levels[name] = l
	return l
}

// append adds the worker at the next position.
func (l *level) append(worker *slots.Worker) {
	w, ancestor := len(l.first), worker.Place[l.name]
	l.first, l.next, l.registered = append(l.first, -1), append(l.next, 0), append(l.registered, 0)
	if first, seen := l.named[ancestor]; seen {
		l.first[w], l.next[w], l.next[first] = first, l.next[first], w
	} else if ancestor != "" && !l.isWorker {
		l.first[w], l.named[ancestor] = w, w
	}
}

func (l *level) countWorker(w, sign int) {
	a, _ := l.ancestor(w)
	l.count -= min(l.registered[a], 1)
	l.registered[a] += sign
	l.count += min(l.registered[a], 1)
}

func (l *level) ancestor(w int) (ancestor int, known bool) {
	if w < len(l.first) && l.first[w] >= 0 {
		return l.first[w], true
	}
	return w, l.isWorker
}

// under yields the workers of an ancestor.
func (l *level) under(ancestor int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w := ancestor; yield(w) && w < len(l.next) && l.next[w] != 0; {
			w = l.next[w]
		}
	}
}

// constraint is one rule of one job, and where the slots that it binds lie.
type constraint struct {
	rule    slots.Rule
	same    bool
	level   *level
	at      map[int]int // slots under each ancestor that has any
	members int
	items   []*item // the waiting members, if the rule ties them

	// assumesPlace says that a pending worker is taken to lie wherever this hard rule wants it.
	// The members of a "same" rule on such workers count as unplaced, and bind no others.
	assumesPlace bool
	unplaced     int
	index        *Index
}

// mayMeet reports whether a worker has no place yet, and is taken to get one that meets the rule.
func (b *constraint) mayMeet(w int) bool {
	return b.assumesPlace && (w >= len(b.index.workers) || b.index.workers[w].State == slots.WorkerPending)
}

// ties reports whether the constraint's waiting members must be placed together.
func (b *constraint) ties() bool { return b.same && b.rule.Hard }

func (b *constraint) weight() int64 { return int64(max(b.rule.Weight, 1)) }

// add puts n more members on a worker; n may be negative.
func (b *constraint) add(w, n int) {
	if b.same && b.mayMeet(w) {
		b.unplaced += n
		return
	}
	a, _ := b.level.ancestor(w)
	b.members += n
	b.at[a] += n
	if b.at[a] == 0 {
		delete(b.at, a)
	}
}

// brokenBy reports whether one more member on a worker would break the rule.
func (b *constraint) brokenBy(w int) bool {
	a, known := b.level.ancestor(w)
	switch {
	case b.mayMeet(w):
		return !b.same && b.at[a] > 0
	case b.rule.Hard && !known:
		return true
	case b.same:
		return b.at[a] < b.members
	}
	return b.at[a] > 0
}

// alwaysBroken reports whether one more member would break the rule on every registered worker.
func (b *constraint) alwaysBroken() bool {
	if b.same {
		return len(b.at) > 1
	}
	return len(b.at) >= b.level.count
}

// anchor returns the one ancestor under which all members of a "same" rule lie, if there is one.
func (b *constraint) anchor() (ancestor int, ok bool) {
	if b.same && len(b.at) == 1 {
		for a := range b.at {
			return a, true
		}
	}
	return 0, false
}

// penalty is how far the rule is broken, whatever the order in which its members came: the ancestors
// too many for "same", and too few for "different", times the weight.
func (b *constraint) penalty() int64 {
	if b.same {
		return b.weight() * int64(max(len(b.at)-1, 0))
	}
	return b.weight() * int64(b.members-len(b.at))
}

type jobLabel struct{ job, label string }

// ruleSet holds the rules that bind the demands of a round, with the held slots entered.
type ruleSet struct {
	index   *Index
	byLabel map[jobLabel][]*constraint
	of      [][]*constraint // for each demand
}

// carried returns the labels of a slot, once each. To state a rule is to carry its label.
func carried(labels []string, rules []slots.Rule) []string {
	if len(labels) <= 1 && len(rules) == 0 {
		return labels
	}
	all := slices.Clone(labels)
	for _, rule := range rules {
		all = append(all, rule.Label)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func newRuleSet(x *Index, demands []slots.Demand) *ruleSet {
	set := &ruleSet{index: x, byLabel: map[jobLabel][]*constraint{}, of: make([][]*constraint, len(demands))}
	jobs := map[string]bool{}
	labels := make([][]string, len(demands))
	for i := range demands {
		d := &demands[i]
		labels[i] = carried(d.Locality.Labels, d.Locality.Rules)
		for _, label := range labels[i] {
			if key := (jobLabel{d.Job, label}); set.byLabel[key] == nil {
				set.byLabel[key], jobs[d.Job] = []*constraint{}, true
			}
		}
		set.state(d.Job, d.Locality.Rules)
	}
	if len(set.byLabel) == 0 {
		return set
	}
	for _, s := range x.labelledSlots(jobs) {
		set.state(s.Job, s.Rules)
	}
	for w, s := range x.labelledSlots(jobs) {
		for _, label := range carried(s.Labels, s.Rules) {
			for _, b := range set.byLabel[jobLabel{s.Job, label}] {
				b.add(w, 1)
			}
		}
	}
	for i := range demands {
		for _, label := range labels[i] {
			set.of[i] = append(set.of[i], set.byLabel[jobLabel{demands[i].Job, label}]...)
		}
		for _, b := range set.of[i] {
			b.assumesPlace = b.assumesPlace || demands[i].AssumePlace && b.rule.Hard && !b.level.isWorker
		}
	}
	return set
}

// labelledSlots yields the slots of some jobs that have labels or rules, with their workers.
func (x *Index) labelledSlots(jobs map[string]bool) iter.Seq2[int, *slots.HeldSlot] {
	return func(yield func(int, *slots.HeldSlot) bool) {
		for job := range jobs {
			for _, w := range slices.Sorted(maps.Keys(x.labelled[job])) {
				for i := range x.workers[w].Slots {
					if s := &x.workers[w].Slots[i]; s.Job == job && len(s.Labels)+len(s.Rules) > 0 && !yield(w, s) {
						return
					}
				}
			}
		}
	}
}

// state enters those rules whose label a demand carries. A rule stated twice has the greater weight.
func (set *ruleSet) state(job string, rules []slots.Rule) {
	for _, rule := range rules {
		key := jobLabel{job, rule.Label}
		constraints := set.byLabel[key]
		i := slices.IndexFunc(constraints, func(b *constraint) bool {
			return b.rule.Relation == rule.Relation && b.rule.Level == rule.Level && b.rule.Hard == rule.Hard
		})
		if i >= 0 {
			constraints[i].rule.Weight = max(constraints[i].rule.Weight, rule.Weight)
		} else if constraints != nil {
			set.byLabel[key] = append(constraints, &constraint{
				rule: rule, same: rule.Relation == slots.RelationSame, level: set.index.level(rule.Level), at: map[int]int{}, index: set.index,
			})
		}
	}
}

// partition is a union-find over indexes. Each set goes by its least index.
type partition []int

func newPartition(n int) partition {
	p := make(partition, n)
	for i := range p {
		p[i] = i
	}
	return p
}

func (p partition) find(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

// gather joins i with the first index that was gathered under the same key.
func gather[K comparable](p partition, firsts map[K]int, key K, i int) {
	first, ok := firsts[key]
	if !ok {
		firsts[key] = i
		return
	}
	a, b := p.find(first), p.find(i)
	p[max(a, b)] = min(a, b)
}

// tied partitions the demands by the hard "same" rules that pass the test, transitively.
func (set *ruleSet) tied(test func(*constraint) bool) partition {
	p, firsts := newPartition(len(set.of)), map[*constraint]int{}
	for i, constraints := range set.of {
		for _, b := range constraints {
			if b.ties() && test(b) {
				gather(p, firsts, b, i)
			}
		}
	}
	return p
}

// together partitions the demands into the sets that are placed all or none.
func (set *ruleSet) together(demands []slots.Demand) partition {
	p, firsts := set.tied(func(*constraint) bool { return true }), map[string]int{}
	for i := range demands {
		if demands[i].Bulk != "" {
			gather(p, firsts, demands[i].Bulk, i)
		}
	}
	return p
}

// claims knows which demands may use the claimed workers.
type claims struct {
	by       map[int]int // worker to demand, or -1 for a demand outside the round
	together partition
}

func newClaims(x *Index, demands []slots.Demand, together partition) claims {
	c, claimed := claims{map[int]int{}, together}, map[string][]int{}
	for w, id := range x.claimed {
		c.by[w], claimed[id] = -1, append(claimed[id], w)
	}
	for i := range demands {
		for _, w := range claimed[demands[i].ID] {
			c.by[w] = i
		}
	}
	return c
}

func (c claims) allow(w, demand int) bool {
	if len(c.by) == 0 {
		return true
	}
	owner, claimed := c.by[w]
	return !claimed || demand <= owner || owner >= 0 && c.together.find(demand) == c.together.find(owner)
}
