// Package hostlist reads and writes RFC 29 lists of host names, such as "node[0-3,7],login".
package hostlist

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/slotwise/slotwise/internal/text"
)

// maxDigits is the longest number in a name that counts as one: any such number fits an int64.
const maxDigits = 18

// List is an immutable, ordered list of host names, stored as ranges. The zero value is empty.
type List struct {
	groups []group
	length int64
	index  index
}

// group is prefix[spans]suffix or, with no spans, the one name in prefix.
type group struct {
	prefix, suffix string
	spans          []span
}

// span is the numbers from first to last, padded with zeros to width.
type span struct {
	first, last int64
	width       int
}

// Parse reads names and prefix[ranges]suffix expressions, separated by commas or spaces.
// Order and repeats are kept, and each range is padded to the width of its first number.
func Parse(s string) (List, error) { return Concat(s) }

// Concat reads several hostlists as one.
func Concat(lists ...string) (List, error) {
	var l List
	for _, s := range lists {
		for rest := s; rest != ""; {
			var expr string
			expr, rest = cutExpression(rest)
			if err := l.add(expr); err != nil {
				return List{}, fmt.Errorf("invalid hostlist %q: %w", text.Excerpt(s), err)
			}
		}
	}
	l.index = newIndex(l.groups)
	return l, nil
}

// cutExpression cuts s at the first separator outside brackets.
func cutExpression(s string) (expr, rest string) {
	inside := false
	for i := range len(s) {
		switch c := s[i]; {
		case c == '[' || c == ']':
			inside = c == '['
		case !inside && strings.IndexByte(", \t\r\n", c) >= 0:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

func (l *List) add(expr string) error {
	if expr == "" {
		return nil
	}
	prefix, rest, opened := strings.Cut(expr, "[")
	numbers, suffix, closed := strings.Cut(rest, "]")
	if opened && !closed {
		return errors.New(`a "[" is never closed; add "]"`)
	}
	for _, part := range [...]string{prefix, suffix} {
		if strings.ContainsAny(part, "[]") {
			return errors.New(`a name has a stray bracket; use one pair at most, as in "node[0-3]"`)
		}
		if strings.ContainsFunc(part, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return errors.New("a name holds an invisible character; retype it")
		}
	}
	g := group{prefix: prefix, suffix: suffix}
	if !opened {
		l.groups = append(l.groups, g)
		return l.grow(1)
	}
	for item := range strings.SplitSeq(numbers, ",") {
		s, err := parseSpan(item)
		if err != nil {
			return err
		}
		if err := l.grow(s.last - s.first + 1); err != nil {
			return err
		}
		g.spans = append(g.spans, s)
	}
	l.groups = append(l.groups, g)
	return nil
}

func (l *List) grow(names int64) error {
	if names > math.MaxInt64-l.length {
		return fmt.Errorf("it has more names than the limit of %d", int64(math.MaxInt64))
	}
	l.length += names
	return nil
}

func parseSpan(item string) (span, error) {
	from, to, isRange := strings.Cut(item, "-")
	if !isRange {
		to = from
	}
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	for _, digits := range [...]string{from, to} {
		if digits == "" || digitsStart(digits) > 0 {
			return span{}, fmt.Errorf(`%q is not a number or a range; write brackets as in "node[0-3,7]"`, text.Excerpt(item))
		}
		if len(digits) > maxDigits {
			return span{}, fmt.Errorf("%s is longer than the limit of %d digits", text.Excerpt(digits), maxDigits)
		}
	}
	s := span{number(from), number(to), len(from)}
	if s.last < s.first {
		return span{}, fmt.Errorf("%s-%s runs backwards; write %[2]s-%[1]s", from, to)
	}
	return s, nil
}

// Len returns the number of names, repeats included.
func (l List) Len() int64 { return l.length }

// All yields the names in order. Check Len first if the list came from a user.
func (l List) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		var name []byte
		for _, g := range l.groups {
			if g.spans == nil && !yield(g.prefix) {
				return
			}
			for _, s := range g.spans {
				for n := s.first; n <= s.last; n++ {
					name = appendPadded(append(name[:0], g.prefix...), n, s.width)
					name = append(name, g.suffix...)
					if !yield(string(name)) {
						return
					}
				}
			}
		}
	}
}

// Contains reports whether name is in the list, in time logarithmic in the number of ranges.
func (l List) Contains(name string) bool { return l.index.contains(name) }

// Split returns a host name without its trailing digits, and their value. A name of digits alone
// is its own basename. With no trailing digits, or too many for an int64, the id is -1.
func Split(host string) (basename string, id int64) {
	start := digitsStart(host)
	if start == len(host) {
		return host, -1
	}
	id, err := strconv.ParseInt(host[start:], 10, 64)
	if err != nil {
		return host, -1
	}
	if start == 0 {
		return host, id
	}
	return host[:start], id
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// digitsStart returns where the trailing digits of name begin.
func digitsStart[T string | []byte](name T) int {
	i := len(name)
	for i > 0 && isDigit(name[i-1]) {
		i--
	}
	return i
}

// number returns the value of up to maxDigits digits.
func number[T string | []byte](digits T) int64 {
	var n int64
	for i := range len(digits) {
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}

func decimalWidth(n int64) int {
	width := 1
	for ; n >= 10; n /= 10 {
		width++
	}
	return width
}

func appendPadded(dst []byte, n int64, width int) []byte {
	for range width - decimalWidth(n) {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}
