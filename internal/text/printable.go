package text

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable escapes, as Go would in a string, all that could drive a terminal, break or reorder a
// line, or make XML invalid. Other text is left as it is, so escaping twice changes nothing.
func Printable(s string) string {
	if !strings.ContainsFunc(s, needsEscape) {
		return s
	}
	var safe strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if needsEscape(r) {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			safe.WriteRune(r)
		}
		s = s[size:]
	}
	return safe.String()
}

func needsEscape(r rune) bool { return !strconv.IsGraphic(r) || r == utf8.RuneError }
