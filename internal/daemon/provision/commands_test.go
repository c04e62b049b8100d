//go:build unix

package provision

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/slots"
)

var (
	small  = slots.WorkerType{Name: "small", Total: slots.Profile{"cpu_milli": 2000, "gpu": 1}, DefaultSlots: 2}
	worker = Worker{ID: "small-1; $(x)", Type: "small"}
)

// commands returns a provisioner of one type, and what reads all that its commands have printed.
func commands(t *testing.T, start, stop []string, stopTimeout time.Duration) (*Commands, func() string) {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	check(t, err)
	t.Cleanup(func() { output.Close() })
	c, err := NewCommands(CommandOptions{Types: []TypeCommands{{small, start, stop}}, Server: "http://127.0.0.1:1", Output: output,
		StopTimeout: stopTimeout, Grace: 200 * time.Millisecond})
	check(t, err)
	return c, func() string {
		content, err := os.ReadFile(output.Name())
		check(t, err)
		return string(content)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q in it", err, want)
	}
}

func TestCommandsGetWholeArgumentsAndVariables(t *testing.T) {
	c, printed := commands(t, []string{"printf", "<%s>", "{id}", "{type}", "{total}", "{total.gpu}", "{default_slots}", "{server}", "${id}", "{}"},
		[]string{"sh", "-c", `echo "|$SLOTWISE_WORKER_ID|$SLOTWISE_WORKER_TYPE|$SLOTWISE_WORKER_TOTAL|$SLOTWISE_WORKER_DEFAULT_SLOTS|$SLOTWISE_SERVER"`}, 0)
	check(t, <-c.Start(worker))
	check(t, c.Stop(worker))
	want := "<small-1; $(x)><small><cpu_milli=2000,gpu=1><1><2><http://127.0.0.1:1><${id}><{}>" +
		"|small-1; $(x)|small|cpu_milli=2000,gpu=1|2|http://127.0.0.1:1\n"
	if diff := cmp.Diff(want, printed()); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}
}

func TestBadPlaceholdersAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"only a part":                      {"run", "--id={id}"},
		`unknown placeholder "{name}"`:     {"run", "{name}"},
		`unknown placeholder "{total.io}"`: {"run", "{total.io}"},
		"the program":                      {"{type}"},
	} {
		_, err := NewCommands(CommandOptions{Types: []TypeCommands{{small, []string{"true"}, args}}})
		wantError(t, err, want)
	}
}

func TestFailuresSayWhy(t *testing.T) {
	c, _ := commands(t, []string{"sh", "-c", "exit 3"}, []string{"false"}, 0)
	wantError(t, <-c.Start(worker), `the start command "sh" ended with exit status 3`)
	wantError(t, c.Stop(worker), `the stop command "false" ended with exit status 1`)
	c, _ = commands(t, []string{filepath.Join(t.TempDir(), "absent")}, []string{"sleep", "600"}, time.Millisecond)
	wantError(t, <-c.Start(worker), "no such file")
	wantError(t, c.Stop(worker), "did not finish within 1ms")
}

func TestStartCommandThatKeepsRunningIsSignalled(t *testing.T) {
	for script, want := range map[string]string{
		"echo ready; exec sleep 600":               "terminated",
		"trap '' TERM; echo ready; exec sleep 600": "killed",
	} {
		c, printed := commands(t, []string{"sh", "-c", script}, nil, 0)
		result := c.Start(worker)
		for printed() == "" {
			time.Sleep(time.Millisecond)
		}
		check(t, c.Stop(worker))
		wantError(t, <-result, want)
		check(t, c.Stop(worker))
	}
}
