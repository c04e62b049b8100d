package machine

import (
	"errors"
	"slices"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/traverser"
)

// A bulk is placed in two ways. Its members can be matched one after another, which is quick and gives
// each what it would get alone, but may miss a tight fit. And those with the same constraint can be
// merged into one jobspec of sibling slots, for which the traverser's search is exact.

// maxOrders bounds the orders in which the parts of a bulk are tried.
const maxOrders = 6

// partsOf returns the fewest parts that stand for a need.
func (m *Machine) partsOf(n *Need) []part {
	if n.merged == nil || !m.mergesBulks {
		return n.alone
	}
	return n.merged
}

func (m *Machine) placeBulk(n *Need, latest int64, gone []int64) (*Placement, error) {
	parts, now := m.partsOf(n), m.Now()
	q := planning.Query{Gone: gone}
	if len(parts) > 1 {
		p, err := m.placeAt(n, q)
		if err != nil && latest > now {
			return m.placeLater(parts, latest, gone)
		}
		return p, err
	}
	// The merged jobspec lasts as long as the longest member, so the members may fit where it does not.
	if brief := parts[0]; brief.duration > n.Duration || n.minimal != nil {
		brief.duration = n.Duration
		if _, err := m.placeInTurn([]part{brief}, q); err == nil {
			if p, err := m.placeInSomeOrder(n.alone, q); err == nil {
				return p, nil
			}
		}
	}
	q.Latest, q.Sparing = latest, latest > now
	p, err := m.placeInTurn(parts, q)
	if refusal, ok := errors.AsType[*traverser.Refusal](err); err != nil && (!ok || refusal.Verdict == traverser.GaveUp) {
		// There are too many kinds of member for one search.
		p, err = m.placeInSomeOrder(n.alone, planning.Query{Gone: gone})
		if err != nil && latest > now {
			return m.placeLater(n.alone, latest, gone)
		}
	}
	return p, err
}

// placeAt places a need at one time, in each way that there is.
func (m *Machine) placeAt(n *Need, q planning.Query) (p *Placement, err error) {
	ways := [][]part{n.alone}
	if parts := m.partsOf(n); len(parts) < len(n.alone) {
		ways = [][]part{parts, n.alone}
	}
	if n.minimal != nil && len(n.Members) > 1 {
		slices.Reverse(ways) // merging would keep each range at its minimum
		ways = append(ways, n.minimal.alone)
	}
	for _, parts := range ways {
		p, err = m.placeInSomeOrder(parts, q)
		if err == nil {
			break
		}
	}
	return p, err
}

// placeInSomeOrder is placeInTurn. When a part does not fit, it starts again with that one and its like at the front.
func (m *Machine) placeInSomeOrder(parts []part, q planning.Query) (*Placement, error) {
	var tried [][]part
	for {
		p, err := m.placeInTurn(parts, q)
		if err == nil {
			return p, nil
		}
		tried = append(tried, parts)
		hard := parts[len(p.parts)].spec
		like := slices.DeleteFunc(slices.Clone(parts), func(other part) bool { return other.spec != hard })
		parts = append(like, slices.DeleteFunc(slices.Clone(parts), func(other part) bool { return other.spec == hard })...)
		sameOrder := func(earlier []part) bool {
			return slices.EqualFunc(earlier, parts, func(a, b part) bool { return a.spec == b.spec })
		}
		if len(p.parts) == 0 || len(tried) == maxOrders || slices.ContainsFunc(tried, sameOrder) {
			return nil, err
		}
	}
}

// placeLater finds a later start for several parts. None fits sooner than it would alone, and from
// then on the ends of jobs are bisected, so a gap that is just long enough may be missed.
func (m *Machine) placeLater(parts []part, latest int64, gone []int64) (found *Placement, err error) {
	earliest := m.Now() + 1
	for i := range parts {
		if i > 0 && parts[i].spec == parts[i-1].spec {
			continue
		}
		p, err := m.placeInTurn(parts[i:i+1], planning.Query{Earliest: earliest, Latest: latest, Gone: gone})
		if err != nil {
			return nil, err
		}
		earliest = p.Start
	}
	times := []int64{earliest}
	for _, a := range m.Booked() {
		if a.End() > earliest && a.End() <= latest {
			times = append(times, a.End())
		}
	}
	slices.Sort(times)
	times = slices.Compact(times)
	for middle := 0; len(times) > 0; middle = len(times) / 2 {
		var p *Placement
		p, err = m.placeInSomeOrder(parts, planning.Query{Earliest: times[middle], Gone: gone})
		if err == nil {
			found, times = p, times[:middle]
		} else {
			times = times[middle+1:]
		}
	}
	if found == nil {
		return nil, err
	}
	return found, nil
}

// bookMembers books each member of a placement as one of the jobs. A merged part is first divided among
// its members. Each is then matched while the shares of the others are held, so that it is sure to fit.
func (m *Machine) bookMembers(n *Need, p *Placement, jobs, gone []int64) error {
	var members []int
	shares := &Placement{}
	defer m.Unreserve(shares)
	for _, placed := range m.present(p) {
		if placed.groups == nil {
			if err := m.book(jobs[placed.member], placed.allocation, n.Members[placed.member].Duration); err != nil {
				return err
			}
			continue
		}
		for member, picks := range placed.divide() {
			share, err := m.Traverser.Place(picks, m.Now(), 1)
			if err != nil {
				return err
			}
			members, shares.IDs = append(members, member), append(shares.IDs, m.reserve(share))
		}
	}
	// With a quota, a range must not grow past what was checked.
	if n.minimal != nil && m.Accounts.Limited(n.Owner) {
		n = n.minimal
	}
	for i, member := range members {
		_ = m.Cancel(shares.IDs[i]) // it was just reserved
		own, err := m.placeInTurn(n.alone[member:member+1], planning.Query{Gone: gone})
		if err == nil {
			err = m.book(jobs[member], own.parts[0].allocation, n.Members[member].Duration)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
