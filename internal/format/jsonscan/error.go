package jsonscan

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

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
	return ErrorAt(d.lineOf(d.json.UnreadBuffer()), format, args...)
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

// broken explains an error of the underlying decoder.
func (d *Decoder) broken(err error) error {
	unread := d.json.UnreadBuffer()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case d.source.err != nil && d.source.err != io.EOF && errors.Is(err, d.source.err):
		return ErrorAt(d.lineOf(nil), "%w", d.source.err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return d.Errorf("the file ends in the middle of the JSON document; is it cut short?")
	case isSyntax:
		rest := unread[min(max(syntax.ByteOffset-d.json.InputOffset(), 0), int64(len(unread))):]
		return ErrorAt(d.lineOf(rest), "invalid JSON at byte %d: %w%s", syntax.ByteOffset+1, syntax.Err, advice(rest))
	}
	return d.Errorf("%w", err)
}

// advice gives the fix for the common slips, from the text at which the syntax broke.
func advice(rest []byte) string {
	switch {
	case len(rest) == 0:
		return ""
	case rest[0] == ',':
		return "; remove this comma"
	case rest[0] == '\'':
		return "; use double quotes"
	case rest[0] == '#':
		return "; start a comment with //"
	}
	return ""
}
