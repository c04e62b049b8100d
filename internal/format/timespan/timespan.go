// Package timespan reads the durations of flags and settings. They have a jobspec's units, but keep
// fractions of a second, and a bare number is refused, as it may mean seconds or minutes.
package timespan

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	spacedUnit = regexp.MustCompile(` *([a-z]+) *`)
	days       = regexp.MustCompile(`^([0-9.]+)d(.*)$`)
	errInvalid = errors.New("use the units ms, s, m, h or d, as in 90m or 1d12h, up to 292 years")
)

// Parse reads a duration that is not negative, such as 20ms, 1.5h or 1d12h. Only 0 needs no unit.
func Parse(text string) (time.Duration, error) {
	text = spacedUnit.ReplaceAllString(strings.TrimPrefix(strings.TrimSpace(text), "+"), "$1")
	// Package time has no days, so they are read as hours.
	asHours, rest := "0", text
	if parts := days.FindStringSubmatch(text); parts != nil {
		asHours, rest = parts[1]+"h", parts[2]
		if rest == "" {
			rest = "0"
		}
	}
	d, dayErr := time.ParseDuration(asHours)
	r, err := time.ParseDuration(rest)
	if dayErr != nil || err != nil || strings.ContainsAny(text, "+-") || d > (math.MaxInt64-r)/24 {
		return 0, errInvalid
	}
	return 24*d + r, nil
}
