package repl

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/slotwise/slotwise/internal/text"
)

// splitter cuts a line into words at white space. Quotes and # are special only at the start of a
// word, and a backslash only before a space, so that the words of Fluxion's scripts and Windows
// paths stay as they are.
type splitter struct {
	line  string
	words []string
	spans []span // where each word is in the line, with its quotes
}

type span struct{ from, to int }

// split replaces the words with those of a line. If a quote is left open, the last word is the rest
// of the line, and the error says so.
func (s *splitter) split(line string) error {
	s.line, s.words, s.spans = line, s.words[:0], s.spans[:0]
	for at := 0; at < len(line); {
		if n := spaceAt(line, at); n > 0 {
			at += n
			continue
		}
		if line[at] == '#' {
			break
		}
		word, end, closed := wordAt(line, at)
		s.words, s.spans = append(s.words, word), append(s.spans, span{at, end})
		if !closed {
			return fmt.Errorf("the quote in %q is not closed; end the word with the same quote", text.Excerpt(line[at:]))
		}
		at = end
	}
	return nil
}

// spaceAt returns the length of the white space character at a position, or 0. Scripts that were
// pasted or joined together hold no-break spaces and byte-order marks.
func spaceAt(line string, at int) int {
	if c := line[at]; c < utf8.RuneSelf {
		if c == ' ' || '\t' <= c && c <= '\r' {
			return 1
		}
		return 0
	}
	return wideSpace(line[at:])
}

func wideSpace(s string) int {
	if r, size := utf8.DecodeRuneInString(s); unicode.IsSpace(r) || r == '\uFEFF' {
		return size
	}
	return 0
}

// quotes lists the opening and closing marks, with the curly ones that some editors put in.
var quotes = [][2]string{{`"`, `"`}, {`'`, `'`}, {"“", "”"}, {"‘", "’"}}

func wordAt(line string, from int) (word string, end int, closed bool) {
	if c := line[from]; c == '"' || c == '\'' || c >= utf8.RuneSelf {
		for _, q := range quotes {
			if strings.HasPrefix(line[from:], q[0]) {
				return quotedAt(line, from+len(q[0]), q[1])
			}
		}
	}
	escaped := false
	for end = from + 1; end < len(line); end++ {
		if c := line[end]; c > ' ' && c < utf8.RuneSelf {
			continue
		} else if c == ' ' && line[end-1] == '\\' {
			escaped = true
		} else if spaceAt(line, end) > 0 {
			break
		}
	}
	if escaped {
		return strings.ReplaceAll(line[from:end], `\ `, " "), end, true
	}
	return line[from:end], end, true
}

// quotedAt reads up to the first closing mark that ends a word.
func quotedAt(line string, from int, closing string) (word string, end int, closed bool) {
	for end = from; ; {
		i := strings.Index(line[end:], closing)
		if i < 0 {
			return line[from:], len(line), false
		}
		end += i + len(closing)
		if end == len(line) || spaceAt(line, end) > 0 {
			return line[from : end-len(closing)], end, true
		}
	}
}

// phrase returns the words from first to last as they were typed, if none is quoted or escaped.
func (s *splitter) phrase(first, last int) (string, bool) {
	for i := first; i <= last; i++ {
		if len(s.words[i]) != s.spans[i].to-s.spans[i].from {
			return "", false
		}
	}
	return s.line[s.spans[first].from:s.spans[last].to], true
}

// join makes one word of a phrase, for a file name that has spaces and no quotes.
func (s *splitter) join(first, last int) {
	if phrase, ok := s.phrase(first, last); ok {
		s.words[first], s.spans[first].to = phrase, s.spans[last].to
		s.words, s.spans = slices.Delete(s.words, first+1, last+1), slices.Delete(s.spans, first+1, last+1)
	}
}
