package text_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/text"
)

func TestPrintable(t *testing.T) {
	for raw, want := range map[string]string{
		`plain "é" 日本`: `plain "é" 日本`, "\x1b[2J": `\x1b[2J`, "a\tb\r\n": `a\tb\r\n`, "\u009b\u202e\x7f": `\u009b\u202e\x7f`, "\x9b": `\x9b`,
	} {
		if got := text.Printable(raw); got != want {
			t.Errorf("Printable(%q) = %q, want %q", raw, got, want)
		}
		if got := text.Printable(want); got != want {
			t.Errorf("escaping %q again gave %q", want, got)
		}
	}
}

func TestTable(t *testing.T) {
	table := text.Table{Figures: 1, Rows: [][]string{{"name", "note", "n"}, {"日本語", "", "100"}, {}, {"a\n", "x", ""}, {"short"}}}
	want := "name    note    n\n日本語        100\na\\n     x\nshort\n"
	if diff := cmp.Diff(want, table.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := table.Width(); got != 17 {
		t.Errorf("width %d, want 17", got)
	}
}

func TestOneEnormousCellDoesNotPadEveryRow(t *testing.T) {
	table := text.Table{Rows: [][]string{{"a", "b"}, {strings.Repeat("x", 10_000), "y"}}}
	first, second, _ := strings.Cut(table.String(), "\n")
	if len(first) > 200 || !strings.HasSuffix(second, "x  y\n") || len(second) != 10_004 {
		t.Errorf("the rows are %d and %d bytes long", len(first), len(second))
	}
}
