package jobspec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/text"
)

// unbounded is where open ranges and very long durations end: a few can be added without overflow.
const unbounded = 1 << 61

// Count is the amounts that a request accepts: one number, a range or a set. Two counts accept
// the same amounts exactly if their String results are equal. The zero Count is Exactly(0).
type Count struct {
	min, max int64 // both are accepted
	gaps     *gaps // nil if everything between them is too
}

// gaps says which amounts a Count accepts: those that repeating the operator reaches from first, or those in set.
type gaps struct {
	first    int64
	operator byte // '+', '*' or '^'; 0 for a set
	operand  int64
	set      idset.Set
}

// Exactly returns the Count that accepts only n.
func Exactly(n int64) Count { return Count{min: n, max: n} }

// Min returns the smallest accepted amount.
func (c Count) Min() int64 { return c.min }

// Max returns the largest accepted amount. That of an open range is at most 2^61.
func (c Count) Max() int64 { return c.max }

// Fit returns the largest accepted amount that is at most available, or 0 and false.
func (c Count) Fit(available int64) (amount int64, ok bool) {
	// Written to stay within the compiler's budget for inlining.
	ok = available >= c.min
	if ok {
		amount = c.max
		if available < amount {
			amount = c.gaps.floor(available)
		}
	}
	return
}

// floor returns the largest accepted amount up to limit, which is at least g.first.
func (g *gaps) floor(limit int64) int64 {
	switch {
	case g == nil:
		return limit
	case g.operator == 0:
		n, _ := g.set.Floor(limit)
		return n
	case g.operator == '+':
		return limit - (limit-g.first)%g.operand
	}
	n := g.first
	for next := g.next(n); next <= limit; next = g.next(n) {
		n = next
	}
	return n
}

// next applies the operator to n. A result past unbounded is not exact, but never overflows.
func (g *gaps) next(n int64) int64 {
	switch g.operator {
	case '+':
		return n + g.operand
	case '*':
		return product(n, g.operand)
	}
	power := n
	for i := int64(1); i < g.operand && power <= unbounded; i++ {
		power = product(power, n)
	}
	return power
}

func product(a, b int64) int64 {
	if a > unbounded/b {
		return unbounded + 1
	}
	return a * b
}

// String returns the count as a number, an RFC 45 range ("2-5", "2+", "2-32:2:*") or an idset ("2,3,8").
func (c Count) String() string {
	first, last := strconv.FormatInt(c.min, 10), strconv.FormatInt(c.max, 10)
	g := c.gaps
	switch {
	case c.min == c.max:
		return first
	case g == nil && c.max == unbounded:
		return first + "+"
	case g == nil:
		return first + "-" + last
	case g.operator == 0:
		return g.set.String()
	case g.next(c.min) == c.max:
		return first + "," + last
	}
	s := first + "-" + last
	if g.next(c.max) > unbounded {
		s = first + "+"
	}
	s += ":" + strconv.FormatInt(g.operand, 10)
	if g.operator != '+' {
		s += ":" + string(g.operator)
	}
	return s
}

var (
	errCountTooSmall = errors.New("a count must be at least 1; to ask for none, leave the request out")
	errCountTooLarge = fmt.Errorf("the count is over the limit of %d; ask for less", int64(unbounded))
)

func checkAmount(n int64) error {
	switch {
	case n < 1:
		return errCountTooSmall
	case n > unbounded:
		return errCountTooLarge
	}
	return nil
}

// newRange returns the amounts from first up to last that repeating operator and operand reaches.
func newRange(first, last int64, operator string, operand int64) (Count, error) {
	if err := checkAmount(first); err != nil {
		return Count{}, err
	}
	switch {
	case last < first:
		return Count{}, fmt.Errorf("max %d is less than min %d; raise max, or leave it out for no limit", last, first)
	case operator != "+" && operator != "*" && operator != "^":
		return Count{}, fmt.Errorf(`the operator is %q; use "+", "*" or "^"`, text.Excerpt(operator))
	case operator == "+" && operand < 1:
		return Count{}, fmt.Errorf("adding %d never reaches a larger count; give an operand of at least 1", operand)
	case operator != "+" && operand < 2:
		return Count{}, fmt.Errorf("%q with operand %d never reaches a larger count; give an operand of at least 2", operator, operand)
	case operator == "^" && first < 2:
		return Count{}, errors.New(`every power of 1 is 1; with "^", give a min of at least 2`)
	}
	g := gaps{first: first, operator: operator[0], operand: min(operand, unbounded)}
	return g.upTo(g.floor(min(last, unbounded))), nil
}

// upTo returns the Count that ends at last, without gaps if it has none.
func (g gaps) upTo(last int64) Count {
	if last-g.first <= 1 || g.operator == '+' && g.operand == 1 {
		return Count{min: g.first, max: last}
	}
	return Count{g.first, last, new(g)}
}

// newSet returns the Count of the amounts in set, as a range if one has the same amounts.
func newSet(set idset.Set) (Count, error) {
	ranges := set.Ranges()
	if len(ranges) == 0 {
		return Count{}, errors.New("the count is empty; give at least one number")
	}
	first, last := ranges[0].First, ranges[len(ranges)-1].Last
	for _, n := range [...]int64{first, last} {
		if err := checkAmount(n); err != nil {
			return Count{}, err
		}
	}
	if len(ranges) == 1 {
		return Count{min: first, max: last}, nil
	}
	second := first + 1
	if ranges[0].Last == first {
		second = ranges[1].First
	}
	exponent := int64(1)
	for power := first; first > 1 && power < second; power = product(power, first) {
		exponent++
	}
	for _, g := range [...]gaps{
		{first: first, operator: '+', operand: second - first},
		{first: first, operator: '*', operand: second / first},
		{first: first, operator: '^', operand: exponent},
	} {
		if g.generates(set) {
			return g.upTo(last), nil
		}
	}
	return Count{first, last, &gaps{set: set}}, nil
}

// generates reports whether repeating the operator gives set, which has a gap.
func (g *gaps) generates(set idset.Set) bool {
	if g.operand < 2 {
		return false
	}
	want := g.first
	for n := range set.All() {
		if n != want {
			return false
		}
		want = g.next(n)
	}
	return true
}

// parseCount reads an RFC 45 range or an RFC 22 idset.
func parseCount(s string) (Count, error) {
	if !strings.ContainsAny(s, "+:") {
		set, err := idset.Parse(s)
		if err != nil {
			return Count{}, err
		}
		return newSet(set)
	}
	inner := s
	if s[0] == '[' && s[len(s)-1] == ']' {
		inner = s[1 : len(s)-1]
	}
	bounds, step, hasStep := strings.Cut(inner, ":")
	stride, operator, hasOperator := strings.Cut(step, ":")
	if !hasStep {
		stride = "1"
	}
	if !hasOperator {
		operator = "+"
	}
	from, to, _ := strings.Cut(bounds, "-")
	if open, isOpen := strings.CutSuffix(bounds, "+"); isOpen {
		from, to = open, strconv.FormatInt(unbounded, 10)
	}
	first, errFirst := idset.ParseID(from)
	last, errLast := idset.ParseID(to)
	operand, errOperand := idset.ParseID(stride)
	if errFirst != nil || errLast != nil || errOperand != nil {
		return Count{}, fmt.Errorf(`%q is not a range; write min-max or min+, then :operand:operator if needed, as in "2-32:2:*"`, text.Excerpt(s))
	}
	return newRange(first, last, operator, operand)
}
