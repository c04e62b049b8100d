package text

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

// terminal measures text without regard to the locale, which the library's default consults.
var terminal = runewidth.Condition{StrictEmojiNeutral: true}

// Width returns the number of columns that s takes on a terminal.
func Width(s string) int { return terminal.StringWidth(s) }

// Shorten cuts s to at most width columns, and marks the cut with dots.
func Shorten(s string, width int) string { return terminal.Truncate(s, width, "...") }

// Table is rows of cells to print in aligned columns. A row may be shorter than the others.
type Table struct {
	Rows    [][]string
	Figures int // how many of the last columns are aligned right
}

const (
	columnGap    = 2
	widestColumn = 140 // one enormous cell must not pad every row
)

// String returns a line for each row that has cells, with the cells escaped and no trailing spaces.
func (t Table) String() string {
	widths := t.columnWidths()
	var b strings.Builder
	for _, row := range t.Rows {
		if len(row) == 0 {
			continue
		}
		padding := 0 // written only once a cell follows it
		for i, cell := range row {
			cell = Printable(cell)
			before, after := 0, max(0, widths[i]-Width(cell))
			if i >= len(widths)-t.Figures {
				before, after = after, before
			}
			padding += before
			if cell != "" {
				b.WriteString(strings.Repeat(" ", padding) + cell)
				padding = 0
			}
			padding += after + columnGap
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// Width returns the width of the columns and the gaps between them.
func (t Table) Width() int {
	total := 0
	for _, width := range t.columnWidths() {
		total += width + columnGap
	}
	return max(0, total-columnGap)
}

func (t Table) columnWidths() []int {
	var widths []int
	for _, row := range t.Rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(Width(Printable(cell)), widestColumn))
		}
	}
	return widths
}
