package server

import (
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
)

// query is the parameters of a call. Its getters keep the first fault in err, which a handler
// checks once it has read them all. An empty parameter counts as one that is left out.
type query struct {
	values url.Values
	err    error
}

// repeatable is the one parameter that may be given several times.
const repeatable = "path"

func parseQuery(raw string, known []string) (query, error) {
	if raw == "" {
		return query{}, nil
	}
	values, err := url.ParseQuery(raw)
	if err != nil {
		return query{}, failf(api.CodeInvalid, "the query cannot be read (%v); percent-encode its values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case len(known) == 0:
			return query{}, failf(api.CodeInvalid, "unknown query parameter %q; this route takes none", text.Excerpt(name))
		case !slices.Contains(known, name):
			return query{}, failf(api.CodeInvalid, "unknown query parameter %q; this route takes %s", text.Excerpt(name), strings.Join(known, ", "))
		case len(values[name]) > 1 && name != repeatable:
			return query{}, failf(api.CodeInvalid, "the query parameter %q is given %d times; give it once", name, len(values[name]))
		}
	}
	return query{values: values}, nil
}

func (q *query) text(name string) string { return q.values.Get(name) }
func (q *query) has(name string) bool    { return q.text(name) != "" }

func (q *query) fail(name, want string) {
	if q.err == nil {
		q.err = failf(api.CodeInvalid, "%s is %q; use %s", name, text.Excerpt(q.text(name)), want)
	}
}

func (q *query) integer(name string, absent, least, most int64) int64 {
	if !q.has(name) {
		return absent
	}
	n, err := strconv.ParseInt(q.text(name), 10, 64)
	if err != nil || n < least || n > most {
		want := "a whole number from " + strconv.FormatInt(least, 10)
		if most < math.MaxInt64 {
			want += " to " + strconv.FormatInt(most, 10)
		}
		q.fail(name, want)
		return absent
	}
	return n
}

func (q *query) flag(name string, absent bool) bool {
	if !q.has(name) {
		return absent
	}
	value, err := strconv.ParseBool(q.text(name))
	if err != nil {
		q.fail(name, "true or false")
	}
	return value
}

// duration returns 0 for one that is left out.
func (q *query) duration(name string) time.Duration {
	if !q.has(name) {
		return 0
	}
	d, err := timespan.Parse(q.text(name))
	if err != nil {
		q.fail(name, `a duration such as "30s" or "1h30m"`)
	}
	return d
}

// timeout is duration for a parameter whose 0 would be taken for the default.
func (q *query) timeout() time.Duration {
	if q.text("timeout") == api.NoTimeout {
		return scheduler.NoTimeout
	}
	d := q.duration("timeout")
	if q.has("timeout") && d < time.Millisecond {
		q.fail("timeout", "at least 1ms, none, or mode=immediate for a request that must not wait")
	}
	return d
}

func (q *query) lease() time.Duration {
	d := q.duration("lease")
	if q.has("lease") && (d < time.Second || d == timespan.Forever) {
		q.fail("lease", "a time of at least 1s, or leave it out")
	}
	return d
}

func (q *query) limit() int { return int(q.integer("limit", 100, 1, 1000)) }

// position reads the cursor of the waiting requests, as positionCursor wrote it.
func (q *query) position() (p scheduler.Position) {
	if after := q.text("after"); after != "" {
		if _, err := fmt.Sscanf(after, "%d.%d.%d.%d", &p[0], &p[1], &p[2], &p[3]); err != nil || positionCursor(p) != after {
			q.fail("after", "the next of the page before")
		}
	}
	return p
}

func positionCursor(p scheduler.Position) string {
	return fmt.Sprintf("%d.%d.%d.%d", p[0], p[1], p[2], p[3])
}

// cut trims a page, fetched with one more item than its limit, and returns the cursor of the next.
func cut[T any](page []T, limit int, cursor func(last T) string) ([]T, string) {
	if len(page) <= limit {
		return page, ""
	}
	return page[:limit], cursor(page[limit-1])
}
