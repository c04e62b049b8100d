//go:build unix

package durability

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
)

const sharingSettings = `
tokens:
  - {name: root, role: admin, secret: root}
  - {name: first, role: submit, secret: first}
  - {name: second, role: submit, secret: second}
owners: [{name: "*", max: {core: 40}, max_priority: 10}, {name: second, share: 3}]
fair_share: {half_life: 1d, period: 1s}
preempt_grace: 1h
queues:
  - {name: batch, default: true, default_time: 1d, timeout: none}
`

// lateQueue is added to the settings while the servers run.
const lateQueue = "  - {name: late, priority: 5, max_time: 2d, timeout: none}\n"

func coresWith(n int, system string) string {
	return fmt.Sprintf(`{"resources": [{"type": "slot", "count": %d, "with": [{"type": "core", "count": 1}]}], "attributes": {"system": {%s}}}`, n, system)
}

// share reloads the servers with one more queue, and gives their service something of every kind.
func share(t *testing.T, settings string, servers ...*server) {
	check(t, os.WriteFile(settings, []byte(sharingSettings+lateQueue+lateQueue), 0o600))
	s := leader(t, servers...)
	s.signal(syscall.SIGHUP)
	s.awaitLog(t, "the settings were not reloaded", 1)
	s.must(t, 400, request{token: "first", method: "PUT", path: "/v1/requests/early", body: coresWith(1, `"queue": "late"`)}, nil)
	check(t, os.WriteFile(settings, []byte(sharingSettings+lateQueue), 0o600))
	for _, each := range servers {
		each.signal(syscall.SIGHUP)
		each.awaitLog(t, "the settings were reloaded", 1)
	}
	now := time.Now().Unix()
	for _, step := range []struct {
		status            int
		token, line, body string
	}{
		{201, "second", "PUT /v1/requests/past", coresWith(1, "")},
		{204, "second", "DELETE /v1/requests/past?cause=done", ""},
		{201, "first", "PUT /v1/requests/weak", coresWith(40, `"preemptible-after": 0`)},
		{201, "second", "PUT /v1/requests/leased?lease=1h", coresWith(2, "")},
		{202, "first", "PUT /v1/requests/greedy", coresWith(1, "")},
		{202, "first", "PUT /v1/requests/held", coresWith(2, "")},
		{200, "first", "PATCH /v1/requests/held", `{"held": true, "priority": 7}`},
		{204, "root", "PATCH /v1/resources", `{"paths": ["/tiny0/rack0/node0/socket0/gpu0"], "status": "down", "reason": "fan"}`},
		{204, "root", "PATCH /v1/resources", fmt.Sprintf(`{"hosts": "node[0-1]", "status": "down", "reason": "firmware", "from": %d, "until": %d}`, now+300_000, now+400_000)},
		{202, "second", "PUT /v1/requests/urgent", coresWith(38, `"queue": "late"`)},
	} {
		method, path, _ := strings.Cut(step.line, " ")
		s.must(t, step.status, request{token: step.token, method: method, path: path, body: step.body}, nil)
	}
	eventually(t, "a warning, and some use to be counted", func() bool {
		return s.get(t, "/v1/requests/weak")["job"].(map[string]any)["preempt_at"] != nil && s.useOf(t, "first") > 0.5
	})
}

func (s *server) get(t *testing.T, path string) (answer map[string]any) {
	t.Helper()
	s.must(t, http.StatusOK, request{token: "root", method: "GET", path: path}, &answer)
	return answer
}

func (s *server) useOf(t *testing.T, name string) float64 {
	var list api.OwnerList
	s.must(t, http.StatusOK, request{token: "root", method: "GET", path: "/v1/owners"}, &list)
	for _, o := range list.Owners {
		if o.Name == name && o.Use != nil {
			return *o.Use
		}
	}
	return 0
}

// shown returns all that users can see, but for what follows the clock.
func (s *server) shown(t *testing.T) string {
	all := map[string]any{}
	for _, list := range []string{"jobs", "requests", "queues", "owners", "drains", "history"} {
		answer := s.get(t, "/v1/"+list)
		items, _ := answer[list].([]any)
		for _, item := range items {
			for _, key := range []string{"use", "estimated_start"} {
				delete(item.(map[string]any), key)
			}
		}
		all[list] = answer
	}
	text, err := json.MarshalIndent(all, "", " ")
	check(t, err)
	return string(text)
}

// checkShared wants a service to show what another did, and to go on from there by the same rules.
func (s *server) checkShared(t *testing.T, want string) {
	for giveUp := time.Now().Add(5 * time.Second); s.shown(t) != want && time.Now().Before(giveUp); {
		time.Sleep(20 * time.Millisecond) // reasons and shares come with the first pass over the queue
	}
	if diff := cmp.Diff(want, s.shown(t)); diff != "" {
		t.Fatalf("what is shown (-before +after):\n%s", diff)
	}
	if use := s.useOf(t, "first"); use < 0.5 {
		t.Errorf("the owner who used most has %v of the use", use)
	}
	s.must(t, 409, request{token: "first", method: "POST", path: "/v1/match", body: coresWith(1, "")}, nil)
	s.must(t, 409, request{token: "second", method: "POST", path: "/v1/match", body: `{"resources": [{"type": "gpu", "count": 1, "exclusive": true}], "attributes": {"system": {"duration": "4d"}}}`}, nil)
	s.must(t, 204, request{token: "first", method: "DELETE", path: "/v1/requests/weak"}, nil)
	for id, state := range map[string]string{"urgent?wait=10s": "granted", "greedy?wait=10s": "granted", "held": "pending", "leased": "granted"} {
		if got := s.get(t, "/v1/requests/"+id)["state"]; got != state {
			t.Errorf("request %s is %s, want %s", id, got, state)
		}
	}
}

func settingsFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestSharingSurvivesAKillAndARestore(t *testing.T) {
	t.Parallel()
	settings, dir := settingsFile(t, sharingSettings), t.TempDir()
	data, backup, restored := filepath.Join(dir, "data"), filepath.Join(dir, "backup"), filepath.Join(dir, "restored")
	s := start(t, "--config", settings, "--data", data)
	share(t, settings, s)
	want := s.shown(t)
	for _, words := range []string{`"preempt_at"`, `"over_quota"`, `"held": true`, `"firmware"`, `"fan"`, `"done"`, `"share": 0.75`} {
		if !strings.Contains(want, words) {
			t.Fatalf("there is no %s to survive in:\n%s", words, want)
		}
	}
	run(t, "", "backup", "--server", s.url, "--token-file", settingsFile(t, "root"), backup)
	s.kill()
	start(t, "--config", settings, "--data", data).checkShared(t, want)
	run(t, "", "restore", "--data", restored, backup)
	start(t, "--config", settings, "--data", restored).checkShared(t, want)
}

func TestSharingSurvivesAFailover(t *testing.T) {
	t.Parallel()
	settings := settingsFile(t, sharingSettings)
	flags := []string{"--config", settings, "--etcd", etcdtest.Start(t).Endpoint, "--etcd-ttl", "2s"}
	first := leader(t, start(t, flags...))
	second := start(t, flags...)
	share(t, settings, first, second)
	want := first.shown(t)
	first.kill()
	leader(t, second).checkShared(t, want)
}

// Nobody can renew a lease while the service is away, so that time must not count.
func TestALeaseOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := start(t, "--data", data)
	s.must(t, 201, request{method: "PUT", path: "/v1/requests/r?lease=2s", body: coresSpec(1)}, nil)
	s.kill()
	time.Sleep(2500 * time.Millisecond)
	s = start(t, "--data", data)
	var r api.Request
	s.must(t, 200, request{method: "POST", path: "/v1/requests/r/renew"}, &r)
	if r.State != api.StateGranted {
		t.Fatalf("after the outage the request is %s: %s", r.State, r.Cause)
	}
	eventually(t, "the end of the lease", func() bool { return len(s.jobs(t)) == 0 })
}

func TestMisspeltSharingIsWarnedOf(t *testing.T) {
	t.Parallel()
	settings := settingsFile(t, sharingSettings)
	s := start(t, "--memory", "--config", settings)
	if log := s.log.String(); strings.Contains(log, "WARN") {
		t.Fatal("sound settings get a warning")
	}
	check(t, os.WriteFile(settings, []byte(sharingSettings+"  - {name: q, requires: [fats, ^slow], max: {cores: 4, gpu: 1}, owners: [first, secnod]}"), 0o600))
	s.signal(syscall.SIGHUP)
	s.awaitLog(t, "the settings were reloaded", 1)
	for words, want := range map[string]int{"WARN": 3, "fats": 1, "cores": 1, "owners=[secnod]": 1} {
		if got := strings.Count(s.log.String(), words); got != want {
			t.Errorf("the log has %q %d times, want %d", words, got, want)
		}
	}
}
