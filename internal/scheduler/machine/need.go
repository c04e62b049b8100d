package machine

import (
	"encoding/binary"
	"slices"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/jobspec"
)

// Need is the jobspecs that must start together: one, or the members of a bulk. It never changes.
type Need struct {
	Owner   string
	Members []Member
	// Key is equal for needs that fit in the same places. It leaves out the duration of a lone jobspec.
	Key string
	// Duration is that of the shortest member.
	Duration int64
	// Least is what it holds at the least, by its own words. Whole nodes bring more.
	Least Amounts

	most     Amounts // that its queue allows one request
	whole    int64   // how many whole nodes it holds at the least
	alone    []part  // each member by itself
	merged   []part  // the same, with as many members in one jobspec as can be
	distinct []*jobspec.Jobspec
	minimal  *Need // with its ranges at their minimums; nil if it has none
}

// Member is one job of a need. Members that ask for the same thing should share their Spec.
type Member struct {
	Spec     *jobspec.Jobspec
	Duration int64
}

// part is what one search places: a member, or several as the slots of one jobspec.
type part struct {
	spec     *jobspec.Jobspec
	duration int64
	member   int
	groups   []group // by entry of the jobspec, if it stands for several
}

// NewNeed needs at least one member.
func NewNeed(owner string, members []Member, most Amounts) *Need {
	n := &Need{Owner: owner, Members: members, Duration: Horizon, Least: Amounts{}, most: most}
	var key []byte
	least, ranged := map[*jobspec.Jobspec]Amounts{}, false
	for i, m := range members {
		if least[m.Spec] == nil {
			least[m.Spec] = leastOf(m.Spec.Resources, false)
			n.distinct = append(n.distinct, m.Spec)
			ranged = ranged || hasRange(m.Spec.Resources)
		}
		n.Least.Add(least[m.Spec], 1)
		n.Duration = min(n.Duration, m.Duration)
		n.alone = append(n.alone, part{spec: m.Spec, duration: m.Duration, member: i})
		key = planning.AppendKey(key, m.Spec)
		if len(members) > 1 {
			key = binary.AppendVarint(key, m.Duration)
		}
	}
	n.Key, n.whole = string(key), n.Least[wholeNodes]
	delete(n.Least, wholeNodes)
	if len(members) > 1 {
		n.merged = merge(n.alone)
	}
	if ranged {
		n.minimal = NewNeed(owner, atMinimums(members), most)
	}
	return n
}

// Endless reports whether nobody can tell when some member would end.
func (n *Need) Endless() bool {
	return slices.ContainsFunc(n.Members, func(m Member) bool { return m.Duration >= Far })
}

func hasRange(list []jobspec.Resource) bool {
	return slices.ContainsFunc(list, func(r jobspec.Resource) bool { return r.Count.Min() != r.Count.Max() || hasRange(r.With) })
}

func atMinimums(members []Member) []Member {
	members = slices.Clone(members)
	fixed := map[*jobspec.Jobspec]*jobspec.Jobspec{}
	for i, m := range members {
		if fixed[m.Spec] == nil {
			fixed[m.Spec] = new(*m.Spec)
			fixed[m.Spec].Resources = withMinimums(m.Spec.Resources)
		}
		members[i].Spec = fixed[m.Spec]
	}
	return members
}

func withMinimums(list []jobspec.Resource) []jobspec.Resource {
	list = slices.Clone(list)
	for i, r := range list {
		list[i].Count, list[i].With = jobspec.Exactly(r.Count.Min()), withMinimums(r.With)
	}
	return list
}

// Least returns what a need holds in any case of the types that have limits, with what its whole nodes bring.
func (m *Machine) Least(n *Need, limits Amounts) Amounts {
	least := Amounts{}
	for typ := range limits {
		if n.whole > 0 {
			least.Add(Amounts{typ: m.LeastInNode(typ)}, n.whole)
		}
		least[typ] = max(least[typ], n.Least[typ])
	}
	return least
}

// wholeNodes is the key under which leastOf counts those. No type has this name.
const wholeNodes = ""

// leastOf returns what a list of requests holds in any case. It leaves out amounts that have a unit,
// which only the machine can convert.
func leastOf(list []jobspec.Resource, held bool) Amounts {
	sum := Amounts{}
	choices := map[string]Amounts{} // the least of each set of alternatives
	for _, r := range list {
		slot := r.Type == jobspec.Slot || r.Type == jobspec.OrSlot || r.Type == jobspec.XorSlot
		holds := r.Exclusivity == jobspec.Exclusive || r.Exclusivity == jobspec.Inherit && held
		own := Amounts{}
		own.Add(leastOf(r.With, held || holds || slot), r.Count.Min())
		if !slot && r.Unit == "" && (holds || r.Type == nodeType && !held) {
			own[r.Type] = r.Count.Min()
		}
		if r.Type == nodeType && holds {
			own[wholeNodes] = r.Count.Min()
		}
		if r.Type != jobspec.OrSlot && r.Type != jobspec.XorSlot {
			sum.Add(own, 1)
		} else if least, known := choices[r.Type]; !known {
			choices[r.Type] = own
		} else {
			for typ := range least {
				least[typ] = min(least[typ], own[typ])
			}
		}
	}
	for _, least := range choices {
		sum.Add(least, 1)
	}
	return sum
}
