package document

import (
	"bytes"
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

var errNotYAML = errors.New("invalid YAML")

// explainYAML gives an error of the parser its true line, and a way to fix it.
func explainYAML(data []byte, err error, limits Limits) error {
	line, problem := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, after, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			line, problem = n, after
		}
	}
	if strings.HasPrefix(problem, "exceeded max depth") {
		return tooDeep(line, limits)
	}
	lines := bytes.SplitAfter(bytes.TrimSuffix(data, []byte("\n")), []byte("\n"))
	i := failingLine(data, lines, err, line)
	// A no-break space after a colon joins its line to the next, where the parser then fails.
	if i > 0 && bytes.Contains(lines[i-1], []byte(":\u00a0")) {
		i--
	}
	return &Error{Line: i + 1, Err: fmt.Errorf("%w: %s", errNotYAML, advise(problem, string(lines[i])))}
}

// failingLine returns the index of the first line by whose end the parser fails with err. The line that
// the parser reports is often where the enclosing block began, or missing, but it is never too late.
func failingLine(data []byte, lines [][]byte, err error, reported int) int {
	const searchBytes = 64 << 10 // the search parses the text up to 16 times
	from := max(min(reported, len(lines))-1, 0)
	if len(data) > searchBytes {
		return from
	}
	// The padding moves the end of a part past every real line, so that failing there is a different error.
	padding := bytes.Repeat([]byte("\n"), len(lines))
	return from + sort.Search(len(lines)-1-from, func(i int) bool {
		_, _, partial := decodeYAML(append(bytes.Join(lines[:from+i+1], nil), padding...))
		return partial != nil && partial.Error() == err.Error()
	})
}

// advise words the parser's problem with the line source for the person who must fix it.
func advise(problem, source string) string {
	indentation := source[:len(source)-len(strings.TrimLeft(source, " \t-"))]
	switch {
	case strings.Contains(indentation, "\t"):
		return "the line is indented with a tab; indent with spaces"
	case strings.Contains(source, "\u00a0"):
		return "the line has a no-break space; retype it with plain spaces"
	case strings.HasPrefix(source, "```"):
		return "the line is a Markdown code fence; remove it"
	case strings.HasPrefix(problem, "unknown anchor"):
		return text.Excerpt(problem) + "; define it with & before its first use, or quote a value that starts with *"
	case strings.Contains(problem, "alphabetic or numeric"):
		return `a lone * or & starts an alias or an anchor; put it in quotes, as in "*"`
	case strings.Contains(problem, "control characters"):
		return "the text holds a control character; remove it, and save the file as plain text"
	case strings.Contains(problem, "expected ','"), strings.Contains(problem, "end of stream"), strings.Contains(problem, "node content"):
		return problem + "; close every bracket and quote, and quote values that hold brackets or commas"
	}
	return problem + "; check the indentation, and quote values that hold punctuation"
}
