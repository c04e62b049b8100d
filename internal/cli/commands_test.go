package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
)

func TestJobsAndCancel(t *testing.T) {
	u := newUser(t)
	u.submit(Submit{Source: nodes(2)}).exits(0)
	u.submit(Submit{Source: nodes(1), Queue: true, ID: "日本\u202e"}).exits(0)
	u.submit(Submit{Source: nodes(2), Batch: true, ID: "7", Priority: 5}).exits(0)
	u.jobs().prints(`
JOB  STATUS     OWNER  REQUEST  START                END                  WHERE      RESOURCES
1    allocated  -      -        YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  node[0-1]  core=72,gpu=4,memory=32,node=2,socket=4

REQUEST     MODE    OWNER  PRIORITY  SUBMITTED            EST_START            DEADLINE             REASON
7           batch   -      5         YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  -                    no_resources
日本\u202e  queued  -      0         YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  behind_others
`)
	u.inJSON().jobs("日本\u202e").exits(0, `"id": "日本\u202e"`, `"jobs": []`)
	u.jobs("7").exits(exitNotFound, "no job 7", "explain --request 7")
	u.cancel(Cancel{IDs: []string{"7"}}).exits(exitNotFound, "cancel --request 7")
	if r := u.jobs("8").exits(exitNotFound); strings.Contains(r.message, "--request") {
		t.Errorf("%q names a request that does not exist", r.message)
	}
	u.cancel(Cancel{IDs: []string{"7"}, Requests: true}).prints("\nrequest 7 was cancelled\n")
	u.cancel(Cancel{IDs: []string{"9", "typo", "1"}}).exits(exitNotFound, "9", `"typo"`, "job 1 ended")
	u.inJSON().cancel(Cancel{IDs: []string{"日本\u202e"}}).exits(0, `"state": "released"`)
	u.submit(Submit{Source: nodes(2), Queue: true, ID: "typo"}).exits(0, "allocated")
}

func TestJobsFollowsPages(t *testing.T) {
	const each = 1001
	u := newUser(t)
	u.server.Do(scheduler.RegisterWorker{ID: "w", Total: slots.Profile{slots.CPUMilli: each}})
	var commands []scheduler.Command
	for i := range 2 * each {
		ask, err := scheduler.ParseAsk([]byte(`{"profile": {"cpu_milli": 1}}`), jobspec.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		commands = append(commands, scheduler.Submit{ID: fmt.Sprint("r", i), Ask: ask})
	}
	u.server.Do(commands...)
	var list struct {
		Jobs    []api.Job
		Waiting []api.Request
	}
	if err := json.Unmarshal([]byte(u.inJSON().jobs().exits(0).out), &list); err != nil || len(list.Jobs) != each || len(list.Waiting) != each {
		t.Errorf("there are %d jobs and %d requests, %v; want %d of each", len(list.Jobs), len(list.Waiting), err, each)
	}
	u.jobs("1").exits(0, "w      cpu_milli=1")
}

func TestExplain(t *testing.T) {
	u := newUser(t)
	u.explain(nodes(2), "").exits(0, "fits now", "node[0-1]")
	u.explain(nodes(3), "").exits(exitUnsatisfiable, "3 nodes", "Waiting will not help")
	u.submit(Submit{Source: nodes(2), Queue: true, ID: "first"}).exits(0)
	u.submit(Submit{Source: nodes(1), Queue: true, ID: "second"}).exits(0)
	u.explain(nodes(1), "").exits(exitBusy, "It could start in", "The earliest start is 2")
	u.inJSON().explain(nodes(1), "").exits(exitBusy, `"shortfalls"`)
	u.explain(Source{File: "second"}, "").exits(exitBusy, "too little is free", "2 nodes are busy")
	u.explain(Source{}, "first").exits(0, "is granted")
	u.explain(Source{File: "third"}, "").exits(exitNotFound, "no file and no request")
	u.explain(nodes(1), "first").exits(exitInvalid)
}

func TestResourcesAndDrain(t *testing.T) {
	u := newUser(t)
	u.submit(Submit{Source: Source{Shorthand: Shorthand{Cores: new("8")}}}).exits(0, "node1")
	u.submit(Submit{Source: nodes(1), At: "+1h"}).exits(0, "node0")
	u.setDown(true, "", "/tiny0/rack0/node1/socket0/gpu0").exits(0)
	u.server.Do(scheduler.RegisterWorker{ID: "w", Total: slots.Profile{slots.CPUMilli: 500}})
	u.resources("").prints(`
STATE        NODES  NODELIST
reserved     1      node0
partly-down  1      node1

TYPE    UNIT  TOTAL  FREE  ALLOCATED  RESERVED  DOWN
core    -     72     28    8          36        0
gpu     -     4      1     0          2         1
memory  GB    32     16    0          16        0

WORKER  STATE       SLOTS  TASKS  FREE           TOTAL
w       registered  0      0      cpu_milli=500  cpu_milli=500
`)
	u.setDown(true, "", "node0", "node9").exits(exitNotFound, "node9")
	u.setDown(true, "").exits(exitInvalid)
	u.setDown(false, "", "/tiny0/rack0/node1/socket0/gpu0").exits(0)
	u.resources("status=down").prints("\nNODELIST  RESOURCES\n-         -\n")
	u.setDown(true, "", "node[0-1]").exits(0)
	u.setDown(false, "", "node1").exits(0)
	u.resources("status=down").exits(0, "node0 ", "core=36")
	u.resources("status=sideways").exits(exitInvalid, "sideways")
}

func TestResumeSaysWhatStaysDown(t *testing.T) {
	const gpu = "/tiny0/rack0/node1/socket0/gpu0"
	u := newUser(t)
	u.setDown(true, "", "/tiny0/rack0").exits(0)
	u.setDown(false, "", "node0").prints("\nresumed: node0\nstill down, until what is drained above is resumed: node0\n")
	u.setDown(false, "1").exits(0, "is resumed: node1\n")
	u.setDown(false, "1", "node0", gpu).exits(0, "is resumed: node[0-1], "+gpu+"\n")
	u.inJSON().setDown(false, "", "node0").exits(0, `"still_down"`)

	u.setDown(true, "", "node1", "/tiny0/rack0/node0/socket0").exits(0)
	u.setDown(false, "", "/tiny0/rack0", gpu).exits(0, "is resumed: "+gpu+"\n")
	u.setDown(false, "0", "node0").prints("\nup: node0, ranks 0\n")
	u.setDown(false, "", "node1", gpu).prints("\nup: node1, " + gpu + "\n")
}

func TestCompletion(t *testing.T) {
	u := newUser(t)
	u.submit(Submit{Source: nodes(2)}).exits(0)
	for _, id := range []string{"next", "$(other)", "12"} {
		u.submit(Submit{Source: nodes(2), Queue: true, ID: id}).exits(0)
	}
	u.setDown(true, "", "node1").exits(0)
	u.run(func(s *Session) error {
		got := [][]string{s.CompleteIDs(u.ctx, "", nil, false), s.CompleteIDs(u.ctx, "", []string{"next"}, true), s.CompleteNodes(u.ctx, "no", nil, true)}
		want := [][]string{{"1\tallocated node[0-1]", "next\twaiting blocked"}, {"12\twaiting blocked"}, {"node1"}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("completions (-want +got):\n%s", diff)
		}
		return nil
	})
}

func TestTokens(t *testing.T) {
	const reader, submitter = "read-0123456789abcdef", "submit-0123456789abcdef"
	u := newUser(t, server.Token{Name: "rita", Secret: reader, Role: server.Read}, server.Token{Name: "sam", Secret: submitter, Role: server.Submit})
	u.jobs().exits(exitDenied, "SLOTWISE_TOKEN")
	t.Setenv("SLOTWISE_TOKEN", reader)
	u.jobs().exits(0)
	u.submit(Submit{Source: nodes(1)}).exits(exitDenied)
	u.TokenFile = writeFile(t, "\ufeff"+submitter+"\r\n")
	u.submit(Submit{Source: nodes(1)}).exits(0, "sam")
	for _, content := range []string{"\n", submitter + "\n" + reader} {
		u.TokenFile = writeFile(t, content)
		if r := u.jobs().exits(exitInvalid); strings.Contains(r.message, submitter) {
			t.Errorf("the message %q has the secret", r.message)
		}
	}
}

func TestNoServiceAnswers(t *testing.T) {
	u := newUser(t)
	u.server.Stop()
	u.jobs().exits(exitUnreachable, u.Server, "slotwise serve")
	u.cancel(Cancel{IDs: []string{"1", "2"}}).exits(exitUnreachable)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	defer other.Close()
	u.Server = other.URL
	u.cancel(Cancel{IDs: []string{"1"}}).exits(exitUnreachable, "something else answered")
}
