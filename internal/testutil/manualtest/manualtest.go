// Package manualtest keeps the tables of the manual equal to what the code says.
package manualtest

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Table checks the rows of the page's table that has this header. With UPDATE_GOLDEN set, it rewrites them.
func Table(t *testing.T, page string, header []string, rows [][]string) {
	t.Helper()
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	head := line(header) + strings.Repeat("|---", len(header)) + "|\n"
	before, rest, found := strings.Cut(string(content), head)
	if !found {
		t.Fatalf("%s has no table that starts:\n%s", page, head)
	}
	var written, generated strings.Builder
	for row := range strings.Lines(rest) {
		if !strings.HasPrefix(row, "|") {
			break
		}
		written.WriteString(row)
	}
	for _, cells := range rows {
		generated.WriteString(line(cells))
	}
	diff := cmp.Diff(written.String(), generated.String())
	if diff == "" {
		return
	}
	if os.Getenv("UPDATE_GOLDEN") == "" {
		t.Errorf("%s is out of date; run make golden (-page +code):\n%s", page, diff)
		return
	}
	if err := os.WriteFile(page, []byte(before+head+generated.String()+rest[written.Len():]), 0o666); err != nil {
		t.Fatal(err)
	}
}

func line(cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return b.String() + "|\n"
}
