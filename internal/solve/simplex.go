package solve

import (
	"cmp"
	"math"
	"slices"
)

// simplex solves the relaxation of a Program by the dual simplex method.
//
// Each constraint's sum is a variable too, and every variable has two finite bounds. Any basis can
// then be made dual feasible by moving the others to the right bound, so after a change of bounds
// the search simply carries on from the basis that it has.
type simplex struct {
	budget           *Budget
	low, high, value []float64   // by variable: the program's, then one a constraint
	basic, free      []int       // the variable of each row, and of each column
	table            [][]float64 // basic[i] is the sum of table[i][j] × free[j]
	// By column: the true reduced costs, and those of costs nudged apart so that ties cannot cycle.
	reduced, nudged []float64
	movers          []mover
}

// mover is a column that can bring an infeasible row nearer to its bounds.
type mover struct {
	column int
	ratio  float64
}

const (
	feasible = 1e-9 // a smaller violation of a bound is rounding
	tiny     = 1e-11
)

func newSimplex(p *Program, settled []ceiling, cost []float64, budget *Budget) *simplex {
	n := len(p.upper)
	s := &simplex{budget: budget, low: make([]float64, n), reduced: slices.Clone(cost), nudged: slices.Clone(cost)}
	for v, upper := range p.upper {
		_, spread := math.Modf(float64(v) * math.Phi)
		s.nudged[v] += float64(1e-8 * (1 + spread))
		s.high, s.free = append(s.high, float64(upper)), append(s.free, v)
	}
	for _, r := range p.rows {
		factors := make([]float64, n)
		for _, t := range r.terms {
			factors[t.Var] += float64(t.Factor)
		}
		s.addRow(factors, float64(r.bound), math.Inf(1))
	}
	for _, c := range settled {
		s.addRow(slices.Clone(c.cost), math.Inf(-1), c.most)
	}
	s.value = make([]float64, len(s.low))
	budget.Spend(len(s.table) * n / 8)
	return s
}

func (s *simplex) addRow(factors []float64, low, high float64) {
	scale, least, most := tiny, 0.0, 0.0
	for v, f := range factors {
		scale = max(scale, math.Abs(f))
		least, most = least+min(f*s.high[v], 0), most+max(f*s.high[v], 0)
	}
	scale = max(scale, 1)
	for v := range factors {
		factors[v] /= scale
	}
	low, high = max(low, min(least, high)), min(high, max(most, low))
	s.basic, s.table = append(s.basic, len(s.low)), append(s.table, factors)
	s.low, s.high = append(s.low, low/scale), append(s.high, high/scale)
}

func (s *simplex) solve() Status {
	for _, v := range s.basic {
		s.value[v] = 0
	}
	for j, v := range s.free {
		target := s.low[v]
		if s.nudged[j] < 0 {
			target = s.high[v]
		}
		s.value[v] = 0
		s.move(j, target)
	}
	for s.budget.Spend(len(s.basic) + 4*len(s.free) + 16) {
		row, target := s.worstRow()
		if row < 0 {
			return Optimal
		}
		column := s.entering(row, target)
		if column < 0 {
			return Infeasible
		}
		s.move(column, s.value[s.free[column]]+(target-s.value[s.basic[row]])/s.table[row][column])
		s.value[s.basic[row]] = target
		s.pivot(row, column)
	}
	return Exhausted
}

// move sets a free variable, and lets the basic ones follow.
func (s *simplex) move(column int, value float64) {
	change := value - s.value[s.free[column]]
	if change == 0 {
		return
	}
	s.value[s.free[column]] = value
	for i, v := range s.basic {
		s.value[v] += float64(change * s.table[i][column])
	}
	s.budget.Spend(len(s.basic))
}

// worstRow returns the row furthest outside its bounds and the bound that it breaks, or -1.
func (s *simplex) worstRow() (row int, target float64) {
	row = -1
	worst := 0.0
	for i, v := range s.basic {
		nearest := min(max(s.value[v], s.low[v]), s.high[v])
		if off := math.Abs(s.value[v] - nearest); off > worst && off > tolerance(nearest) {
			row, target, worst = i, nearest, off
		}
	}
	return row, target
}

func tolerance(bound float64) float64 { return 100*feasible + float64(tiny*math.Abs(bound)) }

// entering picks the column that enters the basis, or -1 if the row cannot reach its target.
// Cheaper columns that cannot close the gap alone are flipped to their other bound on the way.
func (s *simplex) entering(row int, target float64) int {
	gap := target - s.value[s.basic[row]]
	s.movers = s.movers[:0]
	for j, factor := range s.table[row] {
		v := s.free[j]
		if math.Abs(factor) > feasible && s.low[v] < s.high[v] && (factor*gap > 0) == (s.value[v] == s.low[v]) {
			s.movers = append(s.movers, mover{j, math.Abs(s.nudged[j] / factor)})
		}
	}
	slices.SortFunc(s.movers, func(a, b mover) int { return cmp.Or(cmp.Compare(a.ratio, b.ratio), a.column-b.column) })
	s.budget.Spend(16 * len(s.movers))
	gap = math.Abs(gap)
	for i, m := range s.movers {
		v := s.free[m.column]
		gap -= math.Abs(s.table[row][m.column] * (s.high[v] - s.low[v]))
		if gap > tolerance(target) {
			continue
		}
		for _, cheaper := range s.movers[:i] {
			s.move(cheaper.column, s.otherBound(s.free[cheaper.column]))
		}
		return m.column
	}
	return -1
}

func (s *simplex) otherBound(v int) float64 {
	if s.value[v] == s.low[v] {
		return s.high[v]
	}
	return s.low[v]
}

func (s *simplex) pivot(row, column int) {
	lead := s.table[row]
	inverse := 1 / lead[column]
	lead[column] = -1
	for j := range lead {
		lead[j] *= -inverse
	}
	substitute := func(other []float64) {
		factor := other[column]
		other[column] = 0
		if math.Abs(factor) < 1e-15 {
			return
		}
		for j, l := range lead {
			other[j] += float64(factor * l)
		}
		s.budget.Spend(len(lead))
	}
	for i, other := range s.table {
		if i != row {
			substitute(other)
		}
	}
	substitute(s.reduced)
	substitute(s.nudged)
	s.basic[row], s.free[column] = s.free[column], s.basic[row]
}

// bound returns a true cost that no solution within the present bounds can beat.
func (s *simplex) bound() (sum float64) {
	for j, v := range s.free {
		sum += min(s.reduced[j]*s.low[v], s.reduced[j]*s.high[v])
	}
	return sum
}
