// Package timespan reads durations: those of jobspecs, flags, settings and queries alike.
//
// A duration is a number of seconds, "inf", or numbers with units, which are added up, as in 90m
// or 1d12h. That covers RFC 23 and package time.
package timespan

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Forever is what an infinite duration reads as.
const Forever = math.MaxInt64

var units = map[string]time.Duration{
	"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond,
	"us": time.Microsecond, "\u00b5s": time.Microsecond, "\u03bcs": time.Microsecond, "ns": time.Nanosecond,
}

var (
	errInvalid = errors.New("use seconds, or the units ms, s, m, h or d, as in 90m or 1d12h")
	errTooLong = errors.New("use at most 292 years, or inf")
	errNoUnit  = errors.New("add a unit: ms, s, m, h or d, as in 90m or 1d12h")
)

// Parse reads a duration that is not negative.
func Parse(text string) (time.Duration, error) {
	n, err := count(text, time.Nanosecond)
	if n == tooMany {
		return 0, errTooLong
	}
	return time.Duration(n), err
}

// ParseWithUnit is Parse for a value whose unit users would guess differently. Only 0 and inf need none.
func ParseWithUnit(text string) (time.Duration, error) {
	d, err := Parse(text)
	if _, bare := decimal(trim(text)); bare && d != 0 {
		return 0, errNoUnit
	}
	return d, err
}

// Seconds reads a duration as seconds, rounded up. Any finite one gives less than Forever.
func Seconds(text string) (int64, error) { return count(text, time.Second) }

// tooMany is where finite counts end.
const tooMany = Forever - 1

// count returns how many of unit it takes to cover a duration.
func count(text string, unit time.Duration) (int64, error) {
	text = trim(text)
	// Jobspecs mostly give whole seconds, which need no exact arithmetic.
	if whole, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64); err == nil && whole >= 0 && unit == time.Second {
		return min(whole, tooMany), nil
	}
	for _, infinity := range [...]string{"inf", "infinity", ".inf"} {
		if strings.EqualFold(text, infinity) {
			return Forever, nil
		}
	}
	if _, bare := decimal(text); bare {
		text += "s"
	}
	total, ok := sum(text, unit)
	if !ok {
		return 0, errInvalid
	}
	return roundUp(total), nil
}

func trim(text string) string { return strings.TrimPrefix(strings.TrimSpace(text), "+") }

// sum adds up the parts of a duration exactly. In floating point, 1.1h is a little over 3960
// seconds, and would round up.
func sum(text string, unit time.Duration) (*big.Rat, bool) {
	const mostParts = 32
	total := new(big.Rat)
	for part := range mostParts {
		number, rest := cutWhile(text, "0123456789._eE+- ")
		suffix, rest := cutWhile(rest, "dhmsnu\u00b5\u03bc")
		amount, ok := decimal(strings.TrimSpace(number))
		if !ok || units[suffix] == 0 || suffix == "d" && part > 0 {
			break
		}
		total.Add(total, amount.Mul(amount, big.NewRat(int64(units[suffix]), int64(unit))))
		if rest == "" {
			return total, true
		}
		text = rest
	}
	return nil, false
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
	const largest = 2e9 * tooMany // too many seconds even if it counts nanoseconds
	return new(big.Rat).SetString(strconv.FormatFloat(min(f, largest), 'g', -1, 64))
}

func roundUp(r *big.Rat) int64 {
	if r.Cmp(big.NewRat(tooMany, 1)) >= 0 {
		return tooMany
	}
	whole := new(big.Int).Quo(r.Num(), r.Denom()).Int64()
	if !r.IsInt() {
		whole++
	}
	return whole
}
