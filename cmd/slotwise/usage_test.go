package main

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func runLine(t *testing.T, line string) (string, error) {
	var out strings.Builder
	root := rootCommand()
	root.SetArgs(strings.Fields(line)[1:])
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func commandPaths(cmd *cobra.Command) []string {
	paths := []string{cmd.CommandPath()}
	for _, sub := range cmd.Commands() {
		paths = append(paths, commandPaths(sub)...)
	}
	return paths
}

func TestUsageErrorsAreAlike(t *testing.T) {
	wants := map[string]string{
		"slotwise sumbit":                       "did you mean \"submit\"?\nUsage: slotwise COMMAND",
		"slotwise sumbit --queue":               `did you mean "submit"?`,
		"slotwise help sumbit":                  `did you mean "submit"?`,
		"slotwise sim tarce":                    "Usage: slotwise sim COMMAND",
		"slotwise completion csh":               "Usage: slotwise completion COMMAND",
		"slotwise plan":                         "Usage: slotwise plan FILE",
		"slotwise sim trace":                    "Usage: slotwise sim trace FILE",
		"slotwise restore":                      "Usage: slotwise restore FILE",
		"slotwise backup --server a --data b c": "Usage: slotwise backup FILE",
	}
	for _, path := range commandPaths(rootCommand()) {
		wants[path+" --bogus"] = "--bogus\nUsage: " + path
	}
	for line, want := range wants {
		_, err := runLine(t, line)
		var coder exitCoder
		if !errors.As(err, &coder) || coder.ExitCode() != 2 || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "Usage:") != 1 {
			t.Errorf("%s: %v; want exit status 2 and one usage line, with %q", line, err, want)
		}
	}
}

func TestBadValuesAndFilesAreInvalid(t *testing.T) {
	for _, line := range []string{
		"plan absent.json --workers 2", "plan - --format pdf", "plan - --steps 0",
		"sim qos --format pdf", "sim qos --pattern odd", "sim qos --all --late", "sim trace absent.swf", "sim trace a --queue odd",
		"serve --memory --data a", "serve --config absent.yaml", "worker --total odd", "worker --actuator odd",
		"worker sleep 1", "worker --ready true", "worker -- ./absent", "worker --ready ftp://a -- true", "worker --ready-timeout 0 -- true",
		"serve --memory --listen 127.0.0.1:0 --graph absent.json", "serve --memory --listen 127.0.0.1:0 --graph main.go",
		"serve --memory --listen 127.0.0.1:0 --tls-cert a.pem", "serve --memory --listen 127.0.0.1:0 --tls-cert a.pem --tls-key a.key",
		"serve --memory --listen 127.0.0.1:0 --tls-ca absent.pem", "serve --memory --listen 127.0.0.1:0 --tls-ca main.go",
		"restore --config absent.yaml a", "restore --data a absent.backup", "restore --data a main.go", "backup --data a absent/b",
	} {
		_, err := runLine(t, "slotwise "+line)
		var coder exitCoder
		if !errors.As(err, &coder) || coder.ExitCode() != 2 {
			t.Errorf("%s: %v; want exit status 2", line, err)
		}
	}
}

func TestABusyPortIsNotInvalid(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, err = runLine(t, "slotwise serve --memory --listen "+taken.Addr().String())
	if coder := exitCoder(nil); err == nil || errors.As(err, &coder) {
		t.Errorf("got %v; want exit status 1", err)
	}
}

func TestFixedChoicesAreCompleted(t *testing.T) {
	for command, flags := range map[string][]string{
		"plan":      {"mode", "sharing", "format"},
		"sim trace": {"queue", "format", "policy"},
		"sim qos":   {"pattern", "work", "format"},
		"serve":     {"graph-format", "policy", "rules", "alternatives", "queue", "strategy", "mode", "log-level", "log-format"},
		"worker":    {"actuator"},
	} {
		cmd, _, _ := rootCommand().Find(strings.Fields(command))
		for _, flag := range flags {
			out, err := runLine(t, "slotwise __complete "+command+" --"+flag+"=")
			words, _, _ := strings.Cut(out, ":")
			if err != nil || len(strings.Fields(words)) < 2 {
				t.Errorf("%s --%s completes to %q, %v", command, flag, out, err)
			}
			for word := range strings.FieldsSeq(words) {
				if usage := cmd.Flag(flag).Usage; !strings.Contains(usage, word) {
					t.Errorf("%s --%s completes to %q, which its help %q lacks", command, flag, word, usage)
				}
			}
		}
	}
}

func TestHelpShowsSwitchesPlainly(t *testing.T) {
	for _, path := range commandPaths(rootCommand()) {
		help, err := runLine(t, path+" --help")
		if err != nil || !strings.Contains(help, "--help  ") || strings.Contains(help, "[=") || strings.Contains(help, "(default false)") {
			t.Errorf("%s --help: %v\n%s", path, err, help)
		}
	}
}
