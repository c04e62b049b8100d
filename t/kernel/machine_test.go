//go:build kernel

// Package kernel tests the cgroup actuator and the systemd units against a real kernel. The tests change
// cgroups and services, so they run only in the virtual machine that `make kernel` starts.
package kernel

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/testutil"
)

// v2 says which version of cgroups the machine was booted with.
var v2 bool

func TestMain(m *testing.M) {
	arguments, _ := os.ReadFile("/proc/cmdline")
	version := regexp.MustCompile(`slotwise\.kernel_test=(v[12])`).FindSubmatch(arguments)
	if version == nil {
		fmt.Fprintln(os.Stderr, "These tests run only in their virtual machine. Use: make kernel")
		os.Exit(1)
	}
	v2 = string(version[1]) == "v2"
	m.Run()
}

var must = testutil.Check

// read returns "" for a file that is not there.
func read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(content))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}
