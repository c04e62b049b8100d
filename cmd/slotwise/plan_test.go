package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func runPlan(stdin, args string) (string, error) {
	var out strings.Builder
	cmd := planCommand()
	cmd.SilenceUsage = true
	cmd.SilenceErrors = true
	cmd.SetArgs(strings.Fields(args))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

const (
	planVertices = `"vertices": [{"id": "A", "parallelism": 3}, {"id": "B", "parallelism": 1, "weight": 2.5}, {"id": "C", "parallelism": 1}]`
	plainPlan    = `{` + planVertices + `}`
	presetPlan   = `{"mode": "SLOTS", "sharing": "task_balanced", "worker_slots": [2, 2], ` + planVertices + `}`
)

func TestPlanJSON(t *testing.T) {
	type result struct {
		Mode           string
		Slots          [][]string
		TasksPerSlot   []int     `json:"tasks_per_slot"`
		TasksPerWorker []int     `json:"tasks_per_worker"`
		LoadPerWorker  []float64 `json:"load_per_worker"`
	}
	stacked, spread := [][]string{{"A#0", "B#0", "C#0"}, {"A#1"}, {"A#2"}}, [][]string{{"A#0", "B#0"}, {"A#1", "C#0"}, {"A#2"}}
	for _, c := range []struct {
		plan, args string
		want       result
	}{
		{plainPlan, "--workers 3x2", result{"none", stacked, []int{3, 1, 1}, []int{4, 1, 0}, []float64{5.5, 1, 0}}},
		{plainPlan, "--workers 2,2 --mode TASKS", result{"tasks", spread, []int{2, 2, 1}, []int{3, 2}, []float64{4.5, 2}}},
		{plainPlan, "--workers 2,2 --sharing task_balanced", result{"none", spread, []int{2, 2, 1}, []int{4, 1}, []float64{5.5, 1}}},
		{presetPlan, "", result{"slots", spread, []int{2, 2, 1}, []int{3, 2}, []float64{4.5, 2}}},
		{presetPlan, "--workers 3 --mode none", result{"none", stacked, []int{3, 1, 1}, []int{5}, []float64{6.5}}},
	} {
		out, err := runPlan(c.plan, "- --format json "+c.args)
		var got result
		if err != nil || json.Unmarshal([]byte(out), &got) != nil {
			t.Fatalf("%s: got %q and %v", c.args, out, err)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.args, diff)
		}
	}
}

func TestPlanAllModesInJSON(t *testing.T) {
	out, err := runPlan("", "../../data/plans/skewed.json --workers 4x1 --mode all --format json")
	var got struct {
		Modes []struct {
			Mode  string
			Loads []int `json:"load_per_worker"`
		}
	}
	if err != nil || json.Unmarshal([]byte(out), &got) != nil {
		t.Fatalf("got %q and %v", out, err)
	}
	const want = "[{none [19 19 1 1]} {slots [19 19 1 1]} {min_resources [19 19 1 1]} {tasks [17 17 3 3]} {optimal [10 10 10 10]}]"
	if diff := cmp.Diff(want, fmt.Sprint(got.Modes)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPlanErrors(t *testing.T) {
	for args, want := range map[string]string{
		"--workers 2":                            "give one plan",
		"-":                                      "--workers is missing",
		"- --workers 1,1":                        "too few slots: the job needs 3 and the workers have 2 free",
		"- --workers two":                        `--workers: "two" is not a number`,
		"- --workers 3 --mode best":              `unknown mode "best"`,
		"- --workers 3 --sharing best":           `unknown sharing strategy "best"`,
		"- --workers 3 --format png":             `unknown format "png"`,
		"- --workers 3 --steps 0":                "--steps is 0",
		"- --workers 3 --default-parallelism -1": "the default parallelism is -1",
		"- --workers 3 --overlay absent.yaml":    `can't read "absent.yaml"`,
		"plan.go --workers 3":                    `"plan.go": `,
	} {
		if out, err := runPlan(plainPlan, args); out != "" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %q and %v, want only an error with %q", args, out, err, want)
		}
	}
}

func TestPlanGuideIsTrue(t *testing.T) {
	t.Chdir("../..")
	guide, err := os.ReadFile("docs/dataflows.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(guide), "$ slotwise plan ")
	example, _, _ = strings.Cut(example, "```")
	args, want, _ := strings.Cut(example, "\n")
	got, err := runPlan("", args)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-guide +got):\n%s", diff)
	}
}
