package document

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// scanner cuts the tokens of plainParser out of a text, a line at a time. A method that returns
// false or "" has met something that it leaves to the libraries.
type scanner struct {
	isJSON bool
	line   int    // from 1
	width  int    // of the line
	rest   string // of the line; "" after nextLine only at the end of the text
	below  string // the lines after it
}

func (s *scanner) start(source string, isJSON bool) {
	*s = scanner{isJSON: isJSON, below: source}
	if below, ok := strings.CutPrefix(source, "---\n"); ok {
		s.line = 1
		s.below = below
	}
	s.nextLine()
}

// nextLine moves to the first token of the next line that has one.
func (s *scanner) nextLine() {
	for s.below != "" {
		s.line++
		s.width = strings.IndexByte(s.below, '\n')
		if s.width < 0 {
			s.width = len(s.below)
		}
		s.rest, s.below = s.below[:s.width], s.below[min(s.width+1, len(s.below)):]
		s.skipBlanks()
		if s.rest != "" && !s.atComment() {
			return
		}
	}
	s.rest = ""
}

// printableUpTo returns the index of the first byte of text that is a, b or not printable ASCII,
// or else its length.
func printableUpTo(text string, a, b byte) int {
	const ones = 0x0101010101010101
	i := 0
	for ; i+8 <= len(text); i += 8 {
		// Eight bytes at once. In the first byte that is sought, one of these sums sets the top bit.
		x := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		found := (x - ones*' ') | (x + ones) | ((x ^ ones*uint64(a)) - ones) | ((x ^ ones*uint64(b)) - ones)
		if tops := found & (ones << 7); tops != 0 {
			return i + bits.TrailingZeros64(tops)/8
		}
	}
	for i < len(text) && ' ' <= text[i] && text[i] <= '~' && text[i] != a && text[i] != b {
		i++
	}
	return i
}

// column returns that of the next token, from 0, or -1 at the end of the text.
func (s *scanner) column() int {
	if s.rest == "" {
		return -1
	}
	return s.width - len(s.rest)
}

func (s *scanner) at(c byte) bool { return s.rest != "" && s.rest[0] == c }

func (s *scanner) take(c byte) bool {
	if !s.at(c) {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) skipBlanks() {
	n := 0
	for n < len(s.rest) && s.rest[n] == ' ' {
		n++
	}
	s.rest = s.rest[n:]
}

// skipSpace moves to the next token, which only in JSON may be on another line.
func (s *scanner) skipSpace() {
	s.skipBlanks()
	if s.rest == "" && s.isJSON {
		s.nextLine()
	}
}

// atLineEnd skips spaces, and reports whether at most a comment is left of the line.
func (s *scanner) atLineEnd() bool {
	spaced := s.at(' ')
	s.skipBlanks()
	return s.rest == "" || spaced && s.atComment()
}

func (s *scanner) atComment() bool {
	return s.at('#') && !s.isJSON && printableUpTo(s.rest, 0, 0) == len(s.rest)
}

func (s *scanner) atDash() bool  { return strings.HasPrefix(s.rest, "- ") }
func (s *scanner) atQuote() bool { return s.at('"') || s.at('\'') && !s.isJSON }

// quoted reads a string in quotes. In YAML it must be ASCII with no escapes.
func (s *scanner) quoted() (string, bool) {
	rest := s.rest
	end := 1 + printableUpTo(rest[1:], rest[0], '\\')
	if end < len(rest) && rest[end] == rest[0] {
		s.rest = rest[end+1:]
		return rest[1:end], true
	}
	for ; s.isJSON && end < len(rest); end++ {
		switch rest[end] {
		case '\\':
			end++
		case '"':
			text, err := jsontext.AppendUnquote(nil, rest[:end+1])
			s.rest = rest[end+1:]
			return string(text), err == nil
		}
	}
	return "", false
}

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

func isWordMark(c byte) bool { return c == '-' || c == '+' || c == '.' || c == '_' }

// word reads an unquoted scalar in flow style.
func (s *scanner) word() string {
	end := 0
	for end < len(s.rest) && (isAlphanumeric(s.rest[end]) || isWordMark(s.rest[end])) {
		end++
	}
	word := s.rest[:end]
	if word == "-" || s.isJSON && !isJSONLiteral(word) {
		return ""
	}
	s.rest = s.rest[end:]
	return word
}

func isJSONLiteral(word string) bool {
	// Most are whole numbers, which need no call of the library.
	digits := strings.TrimSuffix(strings.TrimPrefix(word, "-"), ".0")
	isWhole := digits == "0" || digits != "" && digits[0] != '0'
	for i := range len(digits) {
		isWhole = isWhole && '0' <= digits[i] && digits[i] <= '9'
	}
	return isWhole || jsontext.Value(word).IsValid()
}

// phrase reads an unquoted scalar in block style, up to a key's colon, a comment or the end of the line.
func (s *scanner) phrase() string {
	// In the first column, dashes and dots may mark the start or the end of a document.
	switch {
	case s.rest == "":
		return ""
	case isAlphanumeric(s.rest[0]) || strings.IndexByte("/_~$(+", s.rest[0]) >= 0:
	case s.column() == 0 || s.rest == "-" || s.atDash() || !s.at('-') && !s.at('.'):
		return ""
	}
	rest := s.rest
	end := printableUpTo(rest, ':', '#')
	// With no space after it a colon is text, and so is a hash with no space before it.
	for end+1 < len(rest) && rest[end] == ':' && rest[end+1] != ' ' || end < len(rest) && rest[end] == '#' && rest[end-1] != ' ' {
		end += 1 + printableUpTo(rest[end+1:], ':', '#')
	}
	for rest[end-1] == ' ' {
		end--
	}
	s.rest = rest[end:]
	return rest[:end]
}

// longestKey is within the 1,024 characters that YAML allows a key and its colon.
const longestKey = 1000

// blockKey reads a key and its colon.
func (s *scanner) blockKey() (key string, ok bool) {
	if s.atQuote() {
		key, ok = s.quoted()
	} else {
		key = s.phrase()
		ok = key != ""
	}
	return key, ok && len(key) <= longestKey && s.take(':') && (s.rest == "" || s.at(' '))
}

// flowKey reads a key, its colon, and the space up to its value.
func (s *scanner) flowKey() (key string, ok bool) {
	if s.atQuote() {
		key, ok = s.quoted()
	} else if !s.isJSON {
		key = s.word()
		ok = key != "" && strings.HasPrefix(s.rest, ": ")
	}
	ok = ok && len(key) <= longestKey && s.take(':')
	s.skipSpace()
	return key, ok
}
