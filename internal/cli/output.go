package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/slots"
)

func printableLines(message string) string {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// printJSON escapes more than JSON must, since it too may go to a terminal.
func (s *Session) printJSON(value any) {
	var plain, safe strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	s.outErr = cmp.Or(s.outErr, encoder.Encode(value))
	for _, r := range plain.String() {
		if strconv.IsGraphic(r) || r == '\n' {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	s.write(safe.String())
}

// printTable aligns rows of equal length, the first of which is the heading. An empty cell shows as a dash.
func (s *Session) printTable(rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(cell, "-")
		}
	}
	s.write(text.Table{Rows: rows}.String())
}

// printEither prints a result as JSON or as a table.
func (s *Session) printEither(value any, rows [][]string) {
	if s.json {
		s.printJSON(value)
	} else {
		s.printTable(rows)
	}
}

// withColumn adds a last column to a table, unless all its cells are empty.
func withColumn(rows [][]string, heading string, cells []string) [][]string {
	if cmp.Or(cells...) != "" {
		for i, cell := range append([]string{heading}, cells...) {
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}

// timeLayout has no space, so that a table's columns can be cut apart, and is what --at reads.
const timeLayout = "2006-01-02T15:04:05"

func localTime(unix int64) string { return time.Unix(unix, 0).Format(timeLayout) }

func optionalTime(unix *int64) string {
	if unix == nil {
		return ""
	}
	return localTime(*unix)
}

func timeIfAny(unix int64) string {
	if unix == 0 {
		return ""
	}
	return localTime(unix)
}

// amounts returns "core=8,gpu=1".
func amounts(byName map[string]int64) string { return slots.Profile(byName).String() }
