package repl

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func TestFlagSpellings(t *testing.T) {
	enterScratch(t)
	const script = "match allocate core.yaml"
	want := runScript(script, "-L", "pair.json", "-P", "low", "-F", "rlite", "-d")
	if !strings.HasPrefix(want.Stdout, `[{"rank": "0", "children": {"core": "0"}}]`) {
		t.Fatalf("got %+v", want)
	}
	for _, args := range []string{
		"-dLpair.json -Plow -Frlite",
		"--load-file=pair.json --match-policy low --match-format=rlite --disable-prompt",
		"--load-fi pair.json --match-p=low --match-f rlite --d --tr simple --r 10",
		"-L mixed.graphml -L pair.json -P high -P low -F jgf -F rlite -S ca -f rv1exec -W node --",
		"-L pair.json -F rlite -S containment -P policy=low",
	} {
		if diff := cmp.Diff(want, runScript(script, strings.Fields(args)...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}
}

func TestFluxionsShortestPrefixesStayUnique(t *testing.T) {
	var names []string
	for _, o := range options() {
		names = append(names, o.long)
	}
	for _, prefix := range strings.Fields("load-fi load-fo load-a match-s match-p match-f tr te p graph-f graph-o r e d h") {
		if found := withPrefix(names, prefix); len(found) != 1 {
			t.Errorf("--%s could be %q", prefix, found)
		}
	}
}

func TestHelpAndVersionLoadNothing(t *testing.T) {
	help := runScript("list", "-L", "absent", "--help")
	if help.Status != 0 || help.Stdout != "" || !strings.HasPrefix(help.Stderr, "\nusage: resource-query [OPTIONS...]\n") {
		t.Errorf("--help gave %+v", help)
	}
	for line := range strings.Lines(help.Stderr) {
		if len(line) > 81 {
			t.Errorf("too long for a terminal: %q", line)
		}
	}
	if got := runScript("stat", "-L", "absent", "--version"); got != (result{Stdout: "resource-query (slotwise) " + version() + "\n"}) {
		t.Errorf("--version gave %+v", got)
	}
}

// Fluxion accepts -g and -o, and writes nothing.
func TestGraphIsExported(t *testing.T) {
	enterScratch(t)
	machine, err := load.File("mixed.graphml", load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for args, file := range map[string]string{
		"-g GraphML -o a": "a.graphml", "-o b.graphml": "b.graphml", "-g graphml -o c.1": "c.1.graphml",
		"-o d": "d.dot", "-g dot -o e.dot": "e.dot", "-g dot -o f.graphml": "f.graphml.dot",
	} {
		if got := runScript("", strings.Fields("-L mixed.graphml "+args)...); got != (result{}) {
			t.Errorf("%s gave %+v", args, got)
		}
		if strings.HasSuffix(file, ".dot") {
			if got := readText(t, file); !strings.Contains(got, "digraph") || strings.Count(got, "->") != machine.Len()-1 {
				t.Errorf("%s wrote %.200q", args, got)
			}
		} else if again, err := load.File(file, load.Options{}); err != nil {
			t.Errorf("%s: %v", args, err)
		} else if diff := cmp.Diff(graphtest.Describe(machine), graphtest.Describe(again)); diff != "" {
			t.Errorf("%s (-loaded +exported):\n%s", args, diff)
		}
	}
}

func TestFailedStartDestroysNoFile(t *testing.T) {
	enterScratch(t)
	writeFile(t, "results", "kept")
	recipe := readText(t, "tiny.graphml")
	for _, args := range []string{"-L tiny.graphml -g graphml -o tiny", "-L tiny.graphml -t ./tiny.graphml", "-L absent -t results", "-S PA -t results -o new"} {
		if got := runScript("", strings.Fields(args)...); got.Status != 1 || got.Stderr == "" {
			t.Errorf("%s gave %+v", args, got)
		}
		if _, err := os.Stat("new.dot"); err == nil || readText(t, "tiny.graphml") != recipe || readText(t, "results") != "kept" {
			t.Fatalf("%s wrote a file", args)
		}
	}
}
