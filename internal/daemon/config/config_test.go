package config

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/internal/daemon/provision"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/internal/testutil/manualtest"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

func parse(args ...string) (*Config, error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags := AddFlags(set)
	if err := set.Parse(args); err != nil {
		return nil, err
	}
	return flags.Load()
}

func mustParse(t *testing.T, args ...string) *Config {
	t.Helper()
	c, err := parse(args...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestDays(t *testing.T) {
	c := mustParse(t, "--memory", "--remember", "1d12h", "--config", write(t, t.TempDir(), "c.yaml", "request_timeout: 1d"))
	same(t, "the file's", c.Scheduler.Timeout, 24*time.Hour)
	same(t, "the flag's", c.Scheduler.Remember, 36*time.Hour)
}

func TestEveryChoiceIsAccepted(t *testing.T) {
	for name, words := range Choices() {
		for _, word := range words {
			mustParse(t, "--memory", "--"+name, word)
		}
	}
}

func TestDefaults(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "relative")
	c := mustParse(t, "--config", write(t, home, "empty.yaml", "# nothing\n"))
	same(t, "data", c.Data, filepath.Join(home, ".local/state/slotwise"))
	same(t, "listen", c.Listen, "127.0.0.1:8080")
	same(t, "rules", c.Scheduler.Matching.Rules, traverser.Full)
	t.Setenv("XDG_STATE_HOME", home)
	same(t, "data", mustParse(t).Data, filepath.Join(home, "slotwise"))
}

func TestFlagsOverrideTheFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "secret", "\ufeffs3cret\r\n")
	write(t, dir, "tokens.yaml", "- {name: b, role: read, secret: 007}")
	text := `graph: g.json
etcd: [http://127.0.0.1:1, http://127.0.0.1:2]
queue: fcfs
remember: 1h
max_waiting: 1e3
quiet: 0
count_all_jobs: yes
minimum: {cpu_milli: 1}
tokens:
  - {name: a, role: admin, secret_file: secret}
tokens_file: tokens.yaml
catalogue:
  - {name: small, total: {cpu_milli: 2}, start: [./up, "a b"], stop: [down]}
`
	saved := map[string]string{"plain": text}
	maps.Copy(saved, graphtest.Saved(text))
	delete(saved, "tabs") // YAML forbids them
	for name, content := range saved {
		t.Run(name, func(t *testing.T) {
			file := write(t, dir, "c.yaml", content)
			c := mustParse(t, "--config", file)
			same(t, "graph", c.Graph, filepath.Join(dir, "g.json"))
			same(t, "etcd", c.Etcd.Endpoints, []string{"http://127.0.0.1:1", "http://127.0.0.1:2"})
			same(t, "queue", c.Scheduler.Queue, scheduler.FCFS)
			same(t, "max_waiting", c.Scheduler.MaxWaiting, 1000)
			same(t, "quiet", c.Scheduler.Workers.Quiet, -1)
			same(t, "count_all_jobs", c.Scheduler.Workers.Policy.CountAllJobs, true)
			same(t, "tokens", c.Tokens, []server.Token{{Name: "a", Secret: "s3cret", Role: server.Admin}, {Name: "b", Secret: "007", Role: server.Read}})
			same(t, "commands", c.Commands.Types, []provision.TypeCommands{{Type: slots.WorkerType{Name: "small", Total: slots.Profile{"cpu_milli": 2}},
				Start: []string{filepath.Join(dir, "up"), "a b"}, Stop: []string{"down"}}})

			c = mustParse(t, "--queue=easy", "--memory", "--graph=h.json", "--minimum=gpu=2", "--count-all-jobs=false", "--config", file)
			same(t, "queue", c.Scheduler.Queue, scheduler.EASY)
			same(t, "etcd", c.Etcd.Endpoints, nil)
			same(t, "graph", c.Graph, "h.json")
			same(t, "minimum", c.Scheduler.Workers.Policy.Minimum, slots.Profile{"gpu": 2})
			same(t, "count_all_jobs", c.Scheduler.Workers.Policy.CountAllJobs, false)
			same(t, "remember", c.Scheduler.Remember, time.Hour)
		})
	}
}

func TestBadFiles(t *testing.T) {
	for content, want := range map[string]string{
		"queue: easy\nlisen: x":                  "line 2",
		"queue: easy\nworkers:":                  "line 2",
		"max-waiting: 1":                         "max_waiting",
		"queue: easy\nqueue: fcfs":               "line 2",
		"queue: lifo":                            "none of fcfs, easy, hybrid, conservative",
		"remember: 30x":                          "with its unit",
		"max_waiting: 0":                         "from 1",
		"max_waiting: 1.5":                       "max_waiting",
		"listen: 8080":                           "HOST:PORT",
		"data: ~/x":                              "not expanded",
		"data: ''":                               "empty",
		"data: x\nmemory: true":                  "only one",
		"etcd: []":                               "give URLs",
		"advertise: host1:8080":                  "give a URL",
		"- a":                                    "c.yaml",
		"tokens: []":                             "list of tokens",
		"tokens: hunter2":                        "list of tokens",
		"tokens: [hunter2]":                      "list of tokens",
		"tokens: [{hunter2: admin}]":             "list of tokens",
		"tokens:\n- name: a\n  secret: *hunter2": "line 3: invalid YAML",
		"tokens: [{secret: {hunter2,hunter2}}]":  "single quotes",
		"tokens: [{name: a, role: hunter2, secret: b}]":                               "read, submit or admin",
		"tokens: [{name: a, role: read, secret_file: absent}]":                        "absent",
		"catalogue: [{name: a, total: {cpu_milli: 1}, start: up a}]":                  "no shell",
		"catalogue: [{name: a, total: {cpu_milli: 1}, start: ['']}]":                  "empty",
		"catalogue: [{name: a, total: {cpu_milli: 1}, stop: [a]}]":                    "needs a start",
		"catalogue:\n- name: a\n  totl: {cpu_milli: 1}":                               "line 3",
		"catalogue: [{name: a, total: {cpu_milli: 1}, start: [ssh, '{host}']}]":       "a type with a jobspec",
		"catalogue: [{name: a, total: {cpu_milli: 1}, jobspec: {resources: 1}}]":      "resources",
		"catalogue: [{name: a, total: {cpu_milli: 1}, jobspec: {profile: {gpu: 1}}}]": "one jobspec",
		"catalogue: [{name: a, total: {cpu_milli: -1}}]":                              "total",
		"qos: {perod: 1s}": "period",
	} {
		_, err := parse("--config", write(t, t.TempDir(), "c.yaml", content))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error with %q and no secret", content, err, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--tokens=x":            "unknown flag",
		"--config=":             "empty",
		"--data=":               "empty",
		"--data=a --memory":     "only one",
		"--policy=worst":        "worst",
		"--max-pending=-1":      "from 1",
		"--maximum=gpu=1,gpu=2": "once",
	} {
		_, err := parse(strings.Fields(args)...)
		graphtest.WantError(t, err, want)
	}
}

func TestCheckNetwork(t *testing.T) {
	tokens := " --tokens-file=" + write(t, t.TempDir(), "t", "[{name: a, role: read, secret: b}]")
	for args, want := range map[string]string{
		"--memory --listen=localhost:0":           "",
		"--memory --listen=[::1]:0":               "",
		"--memory --listen=:0":                    "needs tokens",
		"--memory --listen=0.0.0.0:0":             "needs tokens",
		"--memory --listen=localhost.invalid:0":   "needs tokens",
		"--memory --listen=:0" + tokens:           "",
		"--memory --tls-cert=a":                   "both",
		"--etcd=127.0.0.1:1 --listen=:0" + tokens: "--advertise",
	} {
		if err := mustParse(t, strings.Fields(args)...).CheckNetwork(); want != "" {
			graphtest.WantError(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestSample(t *testing.T) {
	c := mustParse(t, "--config", "../../../data/slotwise.yaml")
	if _, err := os.Stat(c.Graph); err != nil || len(c.QoS.Classes) != 2 || len(c.Commands.Types) != 1 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	const page = "../../../docs/operations.md"
	manual, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	var rows [][]string
	for _, s := range new(Config).settings() {
		key := "`" + s.key() + "`"
		if s.parse != nil {
			rows = append(rows, []string{key, s.initial, s.usage})
			continue
		}
		_, fileOnly, _ := strings.Cut(string(manual), "Only the file can hold")
		fileOnly, _, _ = strings.Cut(fileOnly, "\n")
		if !strings.Contains(fileOnly, key) {
			t.Errorf("docs/operations.md does not say that only the file can hold %s", key)
		}
	}
	manualtest.Table(t, page, []string{"Key", "Default", "Meaning"}, rows)
}
