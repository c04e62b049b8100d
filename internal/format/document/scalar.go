package document

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/slotwise/slotwise/internal/text"
)

// Text returns a scalar as written, without its quotes. The string may share memory
// with the whole document: clone one that is kept for long.
func (n *Node) Text() (string, error) {
	if n.Kind != Scalar {
		return "", n.Mismatch("a single value")
	}
	if strings.Contains(n.text, string(utf8.RuneError)) {
		return "", fmt.Errorf("%q is not valid UTF-8; save the file as UTF-8", text.Excerpt(n.text))
	}
	return n.text, nil
}

// Bool reads true, yes or on, or their opposites, in any case.
func (n *Node) Bool() (bool, error) {
	if n.Kind == Scalar {
		switch strings.ToLower(strings.TrimSpace(n.text)) {
		case "true", "yes", "y", "on":
			return true, nil
		case "false", "no", "n", "off":
			return false, nil
		}
	}
	return false, n.Mismatch("true or false")
}

// Float reads a finite number.
func (n *Node) Float() (float64, error) {
	f, ok := n.number()
	if !ok || math.IsInf(f, 0) {
		return 0, n.Mismatch("a finite number, such as 2 or 0.5")
	}
	return f, nil
}

// IsNumber reports whether n is written as a number, whole or not.
func (n *Node) IsNumber() bool {
	_, ok := n.number()
	return ok
}

// number refuses "inf" and "nan". Its result is infinite only if the digits are out of range.
func (n *Node) number() (float64, bool) {
	s := strings.TrimSpace(n.text)
	if n.Kind != Scalar || strings.ContainsAny(s, "nN") {
		return 0, false
	}
	if hasBasePrefix(s) {
		i, err := strconv.ParseInt(s, 0, 64)
		return float64(i), err == nil
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

func hasBasePrefix(s string) bool {
	s = strings.TrimLeft(s, "+-")
	return len(s) > 2 && s[0] == '0' && strings.IndexByte("xXoObB", s[1]) >= 0
}

// Int reads a whole number, which may be written 4, "4", 4.0, 4e0 or 0x4.
// It never rounds, and it refuses 010, which is eight to some readers and ten to others.
func (n *Node) Int() (int64, error) {
	const want = "a whole number"
	if n.Kind != Scalar {
		return 0, n.Mismatch(want)
	}
	s := strings.TrimSpace(n.text)
	digits := strings.TrimLeft(s, "+-")
	if len(digits) > 1 && digits[0] == '0' && strings.IndexByte("0123456789_", digits[1]) >= 0 {
		return 0, n.Mismatch(want + " with no leading zero, which could mean octal")
	}
	if i, err := strconv.ParseInt(s, 0, 64); err == nil {
		return i, nil
	}
	f, ok := n.number()
	if !ok {
		return 0, n.Mismatch(want)
	}
	if math.Abs(f) >= 1<<63 {
		return 0, n.Mismatch(fmt.Sprintf("%s within the limit of %d", want, int64(math.MaxInt64)))
	}
	// The number is whole, and f is not rounded, if both have the same significant digits.
	mantissa, _, _ := strings.Cut(strings.ToLower(digits), "e")
	significant := strings.Trim(strings.ReplaceAll(strings.Replace(mantissa, ".", "", 1), "_", ""), "0")
	if significant != strings.Trim(strconv.FormatInt(int64(f), 10), "-0") {
		return 0, n.Mismatch(want + ", in plain digits")
	}
	return int64(f), nil
}
