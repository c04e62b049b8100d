package daemon

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/fluxtest"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// answers repeats a call until its answer has a status and some text.
func answers(t *testing.T, method, url, body string, status int, want string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		request, err := http.NewRequest(method, url, strings.NewReader(body))
		check(t, err)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		got, err := io.ReadAll(response.Body)
		response.Body.Close()
		check(t, err)
		if response.StatusCode == status && strings.Contains(string(got), want) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s %s: %d %s\nwant %d with %q", method, url, response.StatusCode, got, status, want)
		}
	}
}

func TestHTTPOnALiveFluxInstance(t *testing.T) {
	b := fluxtest.New(t, fluxtest.FourNodes)
	b.Change(func() {
		b.Config = `{"sched-fluxion-resource": {"match-policy": "lonodex"}}`
		b.Alloc(58, 16, oneCore)
	})
	t.Setenv("FLUX_URI", b.URI)
	url, _ := start(t, "--flux", "--config", write(t, []byte("policy: hinode")))
	answers(t, "GET", url+"/readyz", "", 200, "ok")
	answers(t, "GET", url+"/v1/jobs", "", 200, `"owner": "54321", "request": "f21"`)
	answers(t, "GET", url+"/v1/requests/f21", "", 200, `[{"rank": "3", "children": {"core": "3"}}]`)
	answers(t, "GET", url+"/metrics", "", 200, "slotwise_jobs 1\n")
	answers(t, "POST", url+"/v1/match?op=without_allocating", oneCore, 200, `"core": "2"`)
	answers(t, "POST", url+"/v1/map/choice", oneCore, 200, "")
	for call, command := range map[string]string{
		"POST /v1/match": "flux submit",
		"POST /v1/match?op=reserve_at&at=9999999999": "flux submit",
		"PUT /v1/requests/a":                         "flux submit",
		"POST /v1/dataflows":                         "flux submit",
		"PUT /v1/workers/a":                          "flux submit",
		"DELETE /v1/requests/f21":                    "flux cancel",
		"DELETE /v1/jobs/1":                          "flux cancel",
		"PATCH /v1/jobs/1":                           "flux update",
		"PATCH /v1/resources":                        "flux resource drain",
		"DELETE /v1/resources?ranks=1":               "flux resource drain",
	} {
		method, path, _ := strings.Cut(call, " ")
		answers(t, method, url+path, oneCore, 403, command)
	}

	b.Change(func() {
		b.Intercept = func(m *broker.Message) bool {
			b.Reply(m, broker.ENOSYS, "not yet")
			return true
		}
	})
	b.HangUp()
	answers(t, "GET", url+"/readyz", "", 503, "not scheduling Flux: state-machine.wait: not yet")
	answers(t, "GET", url+"/v1/jobs", "", 503, "not scheduling Flux")
	b.Change(func() { b.Intercept = nil })
	answers(t, "GET", url+"/readyz", "", 200, "ok")
	answers(t, "GET", url+"/v1/jobs", "", 200, `"request": "f21"`)
}

func TestSettingsThatDoNotGoWithFlux(t *testing.T) {
	t.Setenv("FLUX_URI", "")
	for args, want := range map[string]string{
		"--flux":                                   "FLUX_URI is not set",
		"--flux-uri=local:///a --data=d":           "the instance is the store",
		"--flux-uri=local:///a --graph=g.json":     "the instance gives the machine",
		"--flux-uri=local:///a --overdue-grace=1m": "Flux that ends jobs",
		"--flux-uri=/a":                            "local://PATH",
	} {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.SetOutput(io.Discard)
		flags := config.AddFlags(set)
		err := set.Parse(strings.Fields(args))
		if err == nil {
			_, err = flags.Load()
		}
		graphtest.WantError(t, err, want)
	}
}

func TestJobsEndWithAResourceSetThatExpires(t *testing.T) {
	end := time.Now().Unix() + 1000
	r := strings.Replace(fluxtest.FourNodes, `"expiration": 0.0`, fmt.Sprint(`"expiration": `, end), 1)
	url, _ := start(t, "--memory", "--graph", write(t, []byte(r)))
	answers(t, "PUT", url+"/v1/requests/a", oneCore, 201, fmt.Sprint(`"end": `, end))
	answers(t, "POST", url+"/v1/match?op=without_allocating", oneCore, 200, fmt.Sprint(`"end": `, end))
}
