package main

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func runSim(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	cmd := simCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestSimQoSRepeatsItselfAndKeepsItsKeys(t *testing.T) {
	run := func() (stdout, page string) {
		path := filepath.Join(t.TempDir(), "report.html")
		stdout, err := runSim(t, "qos", "--seed", "7", "--burst", "2", "--format", "json", "--report", path)
		if err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return stdout, string(data)
	}
	stdout, page := run()
	if again, pageAgain := run(); again != stdout || pageAgain != page {
		t.Error("one seed gave two outputs")
	}
	for _, plot := range []string{"gold: mean response time", "gold: violation rate", "bronze: CPU cap"} {
		if !strings.Contains(page, "<figcaption>"+plot) {
			t.Errorf("the report has no plot of %s", plot)
		}
	}

	var result struct {
		Policies map[string]map[string]map[string]float64
	}
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"cbwfq", "fixed_cap", "mpc", "priority", "rr"}, slices.Sorted(maps.Keys(result.Policies))); diff != "" {
		t.Error(diff)
	}
	for policy, classes := range result.Policies {
		for _, class := range []string{"gold", "silver", "bronze"} {
			if diff := cmp.Diff([]string{"mean_ms", "p99_ms", "throughput", "violation_rate"}, slices.Sorted(maps.Keys(classes[class]))); diff != "" {
				t.Errorf("%s.%s: %s", policy, class, diff)
			}
		}
	}
}

func TestSimRefusesBadFlagsBeforeItRuns(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("old.html", []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"qso":                                   `unknown command "qso"`,
		"qos --format yaml":                     `unknown format "yaml"`,
		"qos --pattern steps --report new.html": `unknown pattern "steps"; use one of none, step,`,
		"qos --seeds 0 --report old.html":       "seeds is 0",
		"qos --interference NaN":                "interference is NaN",
		"qos --work-error 50":                   "work error is 50",
		"qos --all --late":                      "--all varies --late itself",
		"qos --report missing/r.html":           `cannot write the report "missing/r.html"`,
		"qos --report .":                        `cannot write the report "."`,
		"qos --report=":                         `cannot write the report ""`,
	} {
		if out, err := runSim(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("sim %s printed %q and gave the error %v, want %s", args, out, err, want)
		}
	}
	entries, _ := os.ReadDir(dir)
	if old, _ := os.ReadFile("old.html"); string(old) != "old" || len(entries) != 1 {
		t.Errorf("a refused run left %v, and %q in the old report", entries, old)
	}
}
