package tutorial_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var wholeSuite = flag.Bool("suite", false, "really run the README's make test in the fresh clone, which takes minutes")

// TestReadme runs the README's two commands in a fresh clone. The second runs this test, so unless
// -suite is given, make only says what it would do.
func TestReadme(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("the README needs make on PATH")
	}
	checkout := freshCheckout(t)
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	first := blocks.FindSubmatch(readme)
	if first == nil {
		t.Fatal("the README has no sh block")
	}
	commands := slices.Collect(strings.Lines(string(first[1])))
	if len(commands) < 2 {
		t.Fatalf("the README's first commands are %q; want one to run it and one to test it", commands)
	}
	run := func(script, makeFlags string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = checkout, append(os.Environ(), "MAKEFLAGS="+makeFlags)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s%v\n%s", script, err, output)
		}
		return string(output)
	}

	demo := run(commands[0], "")
	for what, want := range map[string]int{`core\d+\[1:x\]`: 72, `gpu\d+\[1:x\]`: 4, "RESOURCES=ALLOCATED": 1} {
		if got := len(regexp.MustCompile(what).FindAllString(demo, -1)); got != want {
			t.Errorf("the demo prints %s %d times, want %d:\n%s", what, got, want, demo)
		}
	}
	makeFlags := "n"
	if *wholeSuite {
		makeFlags = ""
	}
	if suite := run(commands[1], makeFlags); !strings.Contains(suite, " test ./...") || !strings.Contains(suite, "t/run.sh") {
		t.Errorf("%s leaves out the Go tests or the scripts:\n%s", commands[1], suite)
	}
}
