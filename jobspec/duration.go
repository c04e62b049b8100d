package jobspec

import (
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/format/document"
)

// durationUnits runs from the largest unit to the smallest, as the parts of a duration must.
var durationUnits = [...]struct {
	suffix       string
	milliseconds int64
}{{"d", 86_400_000}, {"h", 3_600_000}, {"m", 60_000}, {"s", 1000}, {"ms", 1}}

func readDuration(n *document.Node) (int64, error) {
	s, err := n.Text()
	s = strings.TrimSpace(s)
	if seconds, ok := parseDuration(s); ok && err == nil {
		return seconds, nil
	}
	if strings.HasPrefix(s, "-") {
		return 0, n.Mismatch("a duration that is not negative, or 0 for no limit")
	}
	return 0, n.Mismatch("seconds, or a duration with the units ms, s, m, h or d, such as 90m or 1h30m")
}

// parseDuration reads an RFC 23 duration, or a sum of them such as "1h30m", as seconds rounded up.
// Infinity is 0, which means no limit.
func parseDuration(s string) (seconds int64, ok bool) {
	if whole, err := strconv.ParseInt(strings.TrimSuffix(s, ".0"), 10, 64); err == nil {
		return min(whole, unbounded), whole >= 0
	}
	s = strings.TrimPrefix(s, "+")
	for _, infinity := range [...]string{"inf", "infinity", ".inf"} {
		if strings.EqualFold(s, infinity) {
			return 0, true
		}
	}
	if _, ok := decimal(s); ok {
		s += "s"
	}
	// Exact arithmetic: in floating point 1.1h is a little over 3960 seconds, and would round up.
	total := new(big.Rat)
	units := durationUnits[:]
	for {
		number, rest := cutWhile(s, "0123456789._eE+- ")
		suffix, rest := cutWhile(rest, "dhms")
		for len(units) > 0 && units[0].suffix != suffix {
			units = units[1:]
		}
		amount, ok := decimal(strings.TrimSpace(number))
		if !ok || len(units) == 0 {
			return 0, false
		}
		total.Add(total, amount.Mul(amount, big.NewRat(units[0].milliseconds, 1000)))
		if s, units = rest, units[1:]; s == "" {
			return roundUp(total), true
		}
	}
}

// cutWhile cuts s after its leading characters that are in set.
func cutWhile(s, set string) (head, rest string) {
	rest = strings.TrimLeft(s, set)
	return s[:len(s)-len(rest)], rest
}

// decimal reads an unsigned number. Passing through a float64 bounds its digits and exponent.
func decimal(s string) (*big.Rat, bool) {
	if s == "" || s[0] != '.' && (s[0] < '0' || s[0] > '9') {
		return nil, false
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return nil, false
	}
	const largest = 2000 * unbounded // past the end even as milliseconds
	return new(big.Rat).SetString(strconv.FormatFloat(min(f, largest), 'g', -1, 64))
}

func roundUp(r *big.Rat) int64 {
	if r.Cmp(big.NewRat(unbounded, 1)) >= 0 {
		return unbounded
	}
	whole := new(big.Int).Quo(r.Num(), r.Denom()).Int64()
	if !r.IsInt() {
		whole++
	}
	return whole
}
