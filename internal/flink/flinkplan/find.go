package flinkplan

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/slotwise/slotwise/internal/dataflow/plandoc"
	"github.com/slotwise/slotwise/internal/format/document"
)

var (
	objectStart = regexp.MustCompile(`\{\s*"`)
	nodesKey    = regexp.MustCompile(`"nodes"\s*:\s*\[`)
	moreItems   = regexp.MustCompile(`^\s*,\s*\{`)
)

// ErrNotFound says that a text has no plan in it.
var ErrNotFound = errors.New("found no Flink plan")

// Find parses the outermost JSON object that holds the first list of nodes in a UTF-8 text,
// such as the output of `flink info` or of SQL's EXPLAIN.
func Find(data []byte) (document.Node, error) {
	const mostUnclosed = 16 // each costs a pass over the text
	key := nodesKey.FindIndex(data)
	if key == nil {
		return document.Node{}, ErrNotFound
	}
	nodes := key[0]
	err := ErrNotFound
	for from, unclosed := 0, 0; from <= nodes && unclosed < mostUnclosed; {
		found := objectStart.FindIndex(data[from : nodes+1])
		if found == nil {
			break
		}
		start := from + found[0]
		end, closed := objectEnd(data, start)
		switch {
		case !closed:
			// It is a plan that is cut short, or else a stray brace before one.
			_, err = parsePart(data, start, end)
			if err == nil {
				err = ErrNotFound
			}
			from = start + 1
			unclosed++
		case end <= nodes:
			from = end
		case nodesKey.Match(data[end:]):
			return document.Node{}, &document.Error{Line: lineAt(data, end), Err: errors.New("a second plan follows the one that ends here; put each in a file of its own")}
		case moreItems.Match(data[end:]):
			return document.Node{}, &document.Error{Line: lineAt(data, end), Err: errors.New("the plan is closed here, but more follows; check the brackets")}
		default:
			return parsePart(data, start, end)
		}
	}
	return document.Node{}, err
}

// parsePart parses a Flink plan, whose errors give lines of the whole file.
func parsePart(data []byte, start, end int) (document.Node, error) {
	root, err := plandoc.Parse(append(bytes.Repeat([]byte("\n"), lineAt(data, start)-1), data[start:end]...))
	if err == nil && !Is(&root) {
		err = ErrNotFound
	}
	return root, err
}

func lineAt(data []byte, offset int) int {
	before := data[:offset]
	return 1 + bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
}

// objectEnd returns the offset after the brace that closes the one at start, or else the offset at which the search gave up.
func objectEnd(data []byte, start int) (end int, closed bool) {
	depth, inString := 0, false
	for i := start; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString && c == '\n':
			return i + 1, false
		case inString:
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(data), false
}
