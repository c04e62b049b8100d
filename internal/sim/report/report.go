// Package report writes tables and line plots, as plain text or as one self-contained HTML page.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// Document is a report. All its strings are text: nothing in them is taken as markup.
type Document struct {
	Title    string
	Intro    []string // paragraphs
	Sections []Section
}

// Section is a heading and what stands under it, in the order of the fields. Any may be empty.
type Section struct {
	Heading string
	Text    string
	Tables  []Table
	Plots   []Plot // left out of plain text
}

// Table has Labels columns of words, aligned left, and then columns of figures, aligned right.
type Table struct {
	Labels int
	Header []string
	Rows   [][]string
}

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Funcs(template.FuncMap{"draw": draw}).Parse(pageSource))

// WriteHTML writes a page that has no scripts and loads nothing. Equal documents give equal bytes.
func (d Document) WriteHTML(w io.Writer) error { return page.Execute(w, d) }

// WriteText writes the document for a terminal.
func (d Document) WriteText(w io.Writer) error {
	blocks := []string{wrap(d.Title)}
	for _, paragraph := range d.Intro {
		blocks = append(blocks, wrap(paragraph))
	}
	for _, s := range d.Sections {
		if len(s.Tables) == 0 && len(s.Plots) > 0 {
			continue
		}
		if lead := wrap(s.Heading) + wrap(s.Text); lead != "" {
			blocks = append(blocks, lead)
		}
		for _, t := range s.Tables {
			blocks = append(blocks, t.aligned())
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// wrap breaks a paragraph into lines, each of which ends in a newline.
func wrap(paragraph string) string {
	const columns = 100
	var lines []string
	for word := range strings.FieldsSeq(text.Printable(paragraph)) {
		if last := len(lines) - 1; last >= 0 && text.Width(lines[last])+text.Width(word) < columns {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(append(lines, ""), "\n")
}

func (t Table) aligned() string {
	rows := append([][]string{t.Header}, t.Rows...)
	columns := 0
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	return text.Table{Rows: rows, Figures: columns - t.Labels}.String()
}
