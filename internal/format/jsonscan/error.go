package jsonscan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/slotwise/slotwise/internal/text"
)

// lineError reads like: line 12: node "5": metadata.size: 1.5 is not a whole number.
type lineError struct {
	line           int
	subject, field string
	cause          error
}

func (e *lineError) Error() string {
	where := fmt.Sprintf("line %d: ", e.line)
	for _, part := range []string{e.subject, e.field} {
		if part != "" {
			where += part + ": "
		}
	}
	return where + e.cause.Error()
}

func (e *lineError) Unwrap() error { return e.cause }

// ErrorAt returns an error that names a line.
func ErrorAt(line int, format string, args ...any) error {
	return &lineError{line: line, cause: fmt.Errorf(format, args...)}
}

// Errorf returns an error that names the line of what was read last.
func (d *Decoder) Errorf(format string, args ...any) error {
	return ErrorAt(d.line, format, args...)
}

// About names what an error of this package concerns, in place of the fields that lead to it.
func About(subject string, err error) error {
	if e, ok := errors.AsType[*lineError](err); ok && e.subject == "" {
		e.subject = subject
	}
	return err
}

// inField notes that err arose in the value of a field.
func inField(name string, err error) error {
	if e, ok := errors.AsType[*lineError](err); ok && e.subject == "" {
		e.field = strings.TrimSuffix(name+"."+e.field, ".")
	}
	return err
}

// Quote quotes a user's text for a message, shortened if it is long.
func Quote[T string | []byte](s T) string { return fmt.Sprintf("%q", text.Excerpt(string(s))) }

func invalid(line int, offset int64, format string, args ...any) error {
	return ErrorAt(line, "invalid JSON at byte %d: %w", offset+1, fmt.Errorf(format, args...))
}

// cutShort explains why the input ends inside the document.
func (d *Decoder) cutShort() error {
	if d.endedWell() {
		return d.Errorf("the file ends in the middle of the JSON document; is it cut short?")
	}
	return d.Errorf("%w", d.err)
}

// advice gives the fix for the common slips, by the character at which the syntax broke.
var advice = map[rune]string{
	',': "; remove this comma", '\'': "; use double quotes", '#': "; start a comment with //",
	'N': "; JSON has no NaN or None, so write null", 'I': "; JSON has no Infinity", '`': "; remove the Markdown code fence",
}

// broken explains that the next character cannot stand where it does.
func (d *Decoder) broken(where string) error {
	if d.pos == d.end {
		return d.cutShort()
	}
	d.at(utf8.UTFMax - 1) // brings the whole character into the window
	c, _ := utf8.DecodeRune(d.buf[d.pos:d.end])
	if c == '/' {
		return d.Errorf(`a "/" is outside quotes and starts no comment`)
	}
	return invalid(d.line, d.offset(), "invalid character %q %s%s", c, where, advice[c])
}
