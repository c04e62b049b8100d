package repl

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/testutil/manualtest"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^( *)```console\n(.*?)^ *```$")
	// The examples show a terminal, where an error has no line number.
	lineNumber    = regexp.MustCompile(`(?m)^ERROR: line \d+: `)
	trailingSpace = regexp.MustCompile(`(?m) +$`)
)

// TestDocs runs each console block of the manual that starts with "$ resource-query", from the
// repository's root. A line "..." stands for any lines.
func TestDocs(t *testing.T) {
	t.Chdir("../..")
	pages, _ := filepath.Glob("docs/*.md")
	readme, _ := filepath.Glob("README.md")
	examples := 0
	for _, page := range append(pages, readme...) {
		text := readText(t, page)
		for _, at := range consoleBlock.FindAllStringSubmatchIndex(text, -1) {
			indent := text[at[2]:at[3]]
			block := strings.ReplaceAll("\n"+text[at[4]:at[5]], "\n"+indent, "\n")[1:]
			if !strings.HasPrefix(block, shellPrompt) {
				continue
			}
			examples++
			t.Run(fmt.Sprintf("%s:%d", page, 1+strings.Count(text[:at[0]], "\n")), func(t *testing.T) {
				want, got := normalised(block), normalised(replay(t, block, ""))
				if !fitsWithGaps(want, got) {
					t.Errorf("(-docs +program):\n%s", cmp.Diff(want, got))
				}
			})
		}
	}
	if examples == 0 {
		t.Error("the manual has no examples")
	}
}

func normalised(console string) string {
	return trailingSpace.ReplaceAllString(lineNumber.ReplaceAllString(maskTimings(console), "ERROR: "), "")
}

func fitsWithGaps(want, got string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(want) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(got)
}

func TestGapsStandForWholeLines(t *testing.T) {
	for got, want := range map[string]bool{"a\nz\n": true, "a\nb\nc\nz\n": true, "a\nbz\n": false, "a\nz\nb\n": false, "z\n": false} {
		if fitsWithGaps("a\n  ...\nz\n", got) != want {
			t.Errorf("fitsWithGaps(%q) is %t", got, !want)
		}
	}
}

func TestManualListsEveryFlagAndCommand(t *testing.T) {
	const page = "../../docs/repl.md"
	var rows [][]string
	for _, o := range options() {
		flag := "`" + strings.TrimSuffix("--"+o.long+"="+o.value, "=") + "`"
		if o.short != "" {
			flag = "`-" + o.short + "`, " + flag
		}
		rows = append(rows, []string{flag, o.about})
	}
	manualtest.Table(t, page, []string{"Flag", "Meaning"}, rows)
	rows = nil
	for _, c := range commands {
		rows = append(rows, []string{"`" + c.usage() + "`", "`" + c.short + "`", c.about})
	}
	manualtest.Table(t, page, []string{"Command", "Short", "Does"}, rows)
}
