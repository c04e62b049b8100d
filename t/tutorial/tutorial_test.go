// Package tutorial_test follows docs/tutorial.md and docs/sharing.md as a new user would.
//
// Each sh block runs in a shell of its own and must succeed. What it prints must equal the text block
// right after it, or be nothing if there is none. Times of day are masked on both sides.
//
// The commands run as written, but for the port: the service takes a free one, which replaces the
// page's in later commands and is passed to the client commands in SLOTWISE_SERVER.
package tutorial_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	root        = "../.."
	pageAddress = "127.0.0.1:8080"
	// patience only keeps a command that hangs from holding up the suite.
	patience = 2 * time.Minute
)

var (
	blocks    = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n(?:```text\n(.*?)^```\n)?")
	timeOfDay = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d|\b\d{10}\b`)
)

// step is one sh block of the page, and what it should print.
type step struct {
	line                 int
	page, script, output string
}

func readSteps(t *testing.T, path string) []step {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := string(content)
	if strings.Contains(blocks.ReplaceAllString(page, ""), "```") {
		t.Fatalf("%s has a block that would go unchecked; use sh, with a text block right after it", path)
	}
	var steps []step
	for _, at := range blocks.FindAllStringSubmatchIndex(page, -1) {
		s := step{page: filepath.Base(path), line: 1 + strings.Count(page[:at[0]], "\n"), script: page[at[2]:at[3]]}
		if at[4] >= 0 {
			s.output = page[at[4]:at[5]]
		}
		steps = append(steps, s)
	}
	return steps
}

func TestTutorial(t *testing.T) {
	for _, program := range []string{"sh", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the tutorial needs %s on PATH", program)
		}
	}
	checkout := freshCheckout(t)
	steps := readSteps(t, filepath.Join(checkout, "docs", "tutorial.md"))
	sharing := readSteps(t, filepath.Join(checkout, "docs", "sharing.md"))
	if len(steps) < 2 || steps[0].script != "go install ./cmd/...\n" {
		t.Fatal("the tutorial must install the programs, and then use them")
	}

	bin := t.TempDir()
	install := exec.CommandContext(t.Context(), "sh", "-c", steps[0].script)
	install.Dir, install.Env = checkout, append(os.Environ(), "GOBIN="+bin)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("installing: %v\n%s", err, output)
	}
	// The programs must need nothing from the checkout.
	if err := os.RemoveAll(checkout); err != nil {
		t.Fatal(err)
	}

	t.Run("tutorial", func(t *testing.T) { follow(t, bin, steps[1:]) })
	t.Run("sharing", func(t *testing.T) { follow(t, bin, sharing) })
}

func follow(t *testing.T, bin string, steps []step) {
	u := &user{t: t, bin: bin, home: t.TempDir(), folder: t.TempDir()}
	defer u.stopService()
	for _, s := range steps {
		if strings.HasPrefix(s.script, "slotwise serve") {
			u.stopService()
			u.startService(s)
		} else {
			u.run(s)
		}
	}
}

// user has the programs, an empty folder, and a second terminal for the service.
type user struct {
	t                 *testing.T
	bin, home, folder string
	service           *exec.Cmd
	address           string // the service's, once it listens
}

func (u *user) shell(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.WaitDelay = u.folder, time.Second
	cmd.Env = []string{
		"PATH=" + u.bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + u.home,
		"SLOTWISE_SERVER=http://" + u.address,
	}
	return cmd
}

func (u *user) run(s step) {
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	defer cancel()
	output, err := u.shell(ctx, strings.ReplaceAll(s.script, pageAddress, u.address)).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s:%d: %v\n%s", s.page, s.line, err, output)
	}
	want, got := timeOfDay.ReplaceAllString(s.output, "TIME"), timeOfDay.ReplaceAllString(string(output), "TIME")
	if diff := cmp.Diff(want, got); diff != "" {
		u.t.Errorf("%s:%d (-page +program):\n%s", s.page, s.line, diff)
	}
}

// startService returns once the service listens.
func (u *user) startService(s step) {
	if !strings.Contains(s.script, "--listen "+pageAddress) || s.output != "" {
		u.t.Fatalf("%s:%d: the service needs --listen %s, and no text block", s.page, s.line, pageAddress)
	}
	cmd := u.shell(u.t.Context(), "exec "+strings.ReplaceAll(s.script, pageAddress, "127.0.0.1:0"))
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	u.service = cmd
	defer time.AfterFunc(patience, func() { cmd.Process.Kill() }).Stop()
	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "listening on http://"); ok {
			u.address = address
			return
		}
		log.WriteString(lines.Text() + "\n")
	}
	u.t.Fatalf("%s:%d: the service did not start:\n%s", s.page, s.line, &log)
}

// stopService presses Ctrl-C in the second terminal.
func (u *user) stopService() {
	cmd := u.service
	if cmd == nil {
		return
	}
	u.service = nil
	defer time.AfterFunc(patience, func() { cmd.Process.Kill() }).Stop()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		u.t.Errorf("interrupting the service: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		u.t.Errorf("the service ended with: %v", err)
	}
}
