package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func TestShorthand(t *testing.T) {
	u := newUser(t)
	n := func(n int64) *string { return new(strconv.FormatInt(n, 10)) }
	u.submit(Submit{Source: Source{Shorthand: Shorthand{Nodes: n(2), Cores: n(8), GPUs: n(1), Time: new("1h")}}}).prints(`
JOB  STATUS     OWNER  REQUEST  START                END                  WHERE      RESOURCES
1    allocated  -      -        YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  node[0-1]  core=16,gpu=2,node=2
`)
	for want, short := range map[string]Shorthand{
		"core=20,node=1":         {Cores: n(20), GPUs: n(0)},
		"core=1,gpu=1,node=1":    {GPUs: n(1)},
		"core=1,node=1":          {Time: new("2d")},
		"core=3,node=1":          {Tasks: n(3)},
		"core=10,node=2":         {Nodes: n(2), Tasks: n(5), Cores: n(2)},
		"core=2,memory=6,node=2": {Nodes: n(2), Memory: new("3gb")},
		"core=1,memory=5,node=1": {Memory: new("4G")},
		"core=56,node=2":         {Nodes: new("1-4"), Cores: new("2+")},
		"core=2,node=1":          {Cores: n(2), Constraint: new("fast&big | ^slow"), PreemptibleAfter: new("0")},
	} {
		u.submit(Submit{Source: Source{Shorthand: short}, DryRun: true}).exits(0, "matched", " "+want+"\n")
	}
	u.submit(Submit{Source: nodes(1)}).exits(exitBusy)
	for want, short := range map[string]Shorthand{
		"--nodes":           {Nodes: n(0)},
		"--cores":           {Cores: n(0)},
		"--gpus":            {GPUs: n(-1)},
		"write 60s, 60m or": {Time: new("60")},
		`"1:30"`:            {Time: new("1:30")},
		`"1h}, x: {"`:       {Time: new("1h}, x: {")},
		`--time is ""`:      {Time: new("")},
		"or a range":        {Tasks: new("8-2")},
		"too few":           {Nodes: n(2), Tasks: n(1)},
		"plain numbers":     {Nodes: new("1+"), Tasks: n(4)},
		"with its unit":     {Memory: new("4000")},
		"--constraint":      {Constraint: new("[fast|big]")},
	} {
		u.submit(Submit{Source: Source{Shorthand: short}}).exits(exitInvalid, want)
	}
}

func TestVerdictsNameTheFile(t *testing.T) {
	u := newUser(t)
	invalid := writeFile(t, "resources:\n  - {type: core, count: 0}\n")
	u.submit(Submit{Source: Source{File: invalid}}).exits(exitInvalid, invalid+":2:")
	huge := writeFile(t, "resources:\n  - {type: node, count: 3}\n")
	u.submit(Submit{Source: Source{File: huge}}).exits(exitUnsatisfiable, huge+":2:")
	u.submit(Submit{Source: Source{File: huge}, Wait: true}).exits(exitUnsatisfiable, huge+":2:")
	u.submit(Submit{Source: Source{File: huge + ".gone"}}).exits(exitInvalid, "no such file")
	u.submit(Submit{Source: nodes(2)}).exits(0)
	if r := u.submit(Submit{Source: nodes(1)}).exits(exitBusy); !times.MatchString(r.message) {
		t.Errorf("want the earliest start in %q", r.message)
	}
	var problem api.Problem
	if err := json.Unmarshal([]byte(u.inJSON().submit(Submit{Source: nodes(1)}).exits(exitBusy).out), &problem); err != nil || problem.Code != api.CodeBusy {
		t.Errorf("the output is %+v, %v; want the problem", problem, err)
	}
}

func TestFinishedIDIsExplained(t *testing.T) {
	u := newUser(t)
	train := Submit{Source: nodes(1), Queue: true, ID: "train"}
	u.submit(train).exits(0)
	u.cancel(Cancel{IDs: []string{"train"}}).exits(0)
	u.submit(train).exits(exitOther, "request train was released", "some minutes", "another --id")
	train.ID = "train-2"
	u.submit(train).exits(0, "allocated")
}

func TestInputAsEditorsSaveIt(t *testing.T) {
	u := newUser(t)
	for way, text := range graphtest.Saved("{\n  \"resources\": [{\"type\": \"core\", \"count\": 3, \"exclusive\": true}]\n}\n") {
		t.Log(way)
		u.input = text
		u.submit(Submit{Source: Source{File: "-"}, DryRun: true}).exits(0, "core=3")
	}
}

func TestFlagsThatDoNotGoTogether(t *testing.T) {
	u := newUser(t)
	for _, o := range []Submit{
		{},
		{Source: Source{File: "job.yaml", Shorthand: nodes(1).Shorthand}},
		{Source: nodes(1), Wait: true, DryRun: true},
		{Source: nodes(1), Queue: true, Reserve: true},
		{Source: nodes(1), DryRun: true, At: "+1h"},
		{Source: nodes(1), Priority: 1},
		{Source: nodes(1), Queue: true, Timeout: new(-time.Second)},
	} {
		u.submit(o).exits(exitInvalid)
	}
	u.jobs().prints("\nJOB  STATUS  OWNER  REQUEST  START  END  WHERE  RESOURCES\n")
}

func TestReservations(t *testing.T) {
	u := newUser(t).inJSON()
	submit := func(o Submit) (job api.Job) {
		t.Helper()
		if err := json.Unmarshal([]byte(u.submit(o).exits(0).out), &job); err != nil {
			t.Fatal(err)
		}
		return job
	}
	first := submit(Submit{Source: nodes(2), Reserve: true})
	if dry := submit(Submit{Source: nodes(2), Reserve: true, DryRun: true}); dry.ID != 0 || dry.Start != *first.End {
		t.Errorf("the dry run is job %d from %d, want none from %d", dry.ID, dry.Start, *first.End)
	}
	if next := submit(Submit{Source: nodes(2), Reserve: true}); next.Status != api.StatusReserved || next.Start != *first.End {
		t.Errorf("the next job is %s from %d, want reserved from %d", next.Status, next.Start, *first.End)
	}
	at := time.Now().Add(24 * time.Hour)
	if later := submit(Submit{Source: nodes(2), At: at.Format(time.RFC3339)}); later.Start != at.Unix() {
		t.Errorf("the job starts at %d, want %d", later.Start, at.Unix())
	}
	u.submit(Submit{Source: nodes(1), At: "+30m"}).exits(exitBusy)
}

func TestParseStart(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, delay := range map[string]time.Duration{
		"+90m": 90 * time.Minute, "+5": 5 * time.Second, "2030-01-01T13:00": time.Hour, "2030-01-01 13:00:05": time.Hour + 5*time.Second,
		"2030-01-01T13:00Z": 2 * time.Hour, "2030-01-01T13:00:00-01:00": 3 * time.Hour, "2030-01-02": 12 * time.Hour, "1893495660": time.Minute,
	} {
		if got, err := parseStart("at", text, now); err != nil || got != now.Add(delay).Unix() {
			t.Errorf("parseStart(%q) = %d, %v; want %d", text, got, err, now.Add(delay).Unix())
		}
	}
	for _, text := range []string{"1400", "20300102", "203001021300", "1893495660000", "+5x", "+-1h", "01/02/2030", "2029-12-31", "soon"} {
		if got, err := parseStart("at", text, now); err == nil {
			t.Errorf("parseStart(%q) = %d, want an error", text, got)
		}
	}
}

// notes passes on each line of a log.
type notes chan string

func (n notes) Write(line []byte) (int, error) {
	n <- string(line)
	return len(line), nil
}

// startWaiting fills the machine, and returns once `submit --wait` has said why it waits.
func startWaiting(u user) <-chan result {
	u.t.Helper()
	u.submit(Submit{Source: nodes(2)}).exits(0)
	log, done := make(notes, 10), make(chan result, 1)
	u.log = log
	go func() { done <- u.submit(Submit{Source: nodes(1), Wait: true, ID: "mine"}) }()
	select {
	case note := <-log:
		if !strings.HasPrefix(note, "request mine waits: too little is free; estimated start 2") {
			u.t.Errorf("the note is %q, want the reason and the estimate", note)
		}
	case r := <-done:
		u.t.Fatalf("the command did not wait: %+v", r)
	}
	return done
}

func TestWaitOutlastsARestart(t *testing.T) {
	u := newUser(t)
	done := startWaiting(u)
	u.server.Stop()
	u.server.Start()
	u.cancel(Cancel{IDs: []string{"1"}}).exits(0)
	(<-done).exits(0, "2    allocated  -      mine")
}

func TestInterruptCancelsTheRequest(t *testing.T) {
	u := newUser(t)
	interrupted := u
	var interrupt context.CancelFunc
	interrupted.ctx, interrupt = context.WithCancel(u.ctx)
	done := startWaiting(interrupted)
	interrupt()
	(<-done).exits(exitInterrupted, "is cancelled")
	u.jobs("mine").exits(exitNotFound, "was cancelled: interrupted")
}

func TestWaitThatComesToNothing(t *testing.T) {
	u := newUser(t)
	done := startWaiting(u)
	u.submit(Submit{Source: nodes(2), Wait: true, ID: "mine"}).exits(exitInvalid, "already exists")
	u.submit(Submit{Source: nodes(1), Wait: true, Timeout: new(10 * time.Millisecond)}).exits(exitBusy, "timed out")
	u.cancel(Cancel{IDs: []string{"mine"}, Cause: "maintenance"}).exits(0)
	if r := (<-done).exits(exitOther, "was cancelled: maintenance"); strings.Contains(r.message, "--id") {
		t.Errorf("%q blames the id of a request that was new", r.message)
	}
}

func TestTimeoutOfZeroDoesNotWait(t *testing.T) {
	u, zero := newUser(t), new(time.Duration(0))
	u.submit(Submit{Source: nodes(1), Queue: true, Timeout: zero}).exits(0, "allocated")
	u.submit(Submit{Source: nodes(1), Timeout: zero}).exits(0, "allocated")
	u.submit(Submit{Source: nodes(1), Queue: true, Timeout: zero}).exits(exitBusy)
	u.submit(Submit{Source: nodes(1), Wait: true, Timeout: zero}).exits(exitBusy)
	// A batch request's clock stands still while the end of a job would make room.
	u.submit(Submit{Source: nodes(1), Batch: true, Timeout: zero}).exits(0, "no_resources")
}

func TestWarningsOfARequestArePrintedOnce(t *testing.T) {
	answers := []string{
		`{"id": "r", "state": "pending", "warnings": ["it times out first"]}`,
		`{"id": "r", "state": "pending", "warnings": ["it times out first", "jobspec:2: odd"]}`,
		`{"id": "r", "state": "granted", "job": {"id": 1, "warnings": ["jobspec:2: odd", "stranger"]}}`,
	}
	var calls atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answers[(int(calls.Add(1))-1)%len(answers)])
	}))
	defer service.Close()
	var log strings.Builder
	u := user{t: t, ctx: t.Context(), Connection: Connection{Server: service.URL}, format: "text", log: &log}
	u.submit(Submit{Source: nodes(1), Wait: true}).exits(0)
	for _, warning := range []string{"it times out first", "odd", "stranger"} {
		if n := strings.Count(log.String(), "warning: "+warning+"\n"); n != 1 {
			t.Errorf("%q was printed %d times in:\n%s", warning, n, &log)
		}
	}
	log.Reset()
	u.submit(Submit{Source: nodes(1), Queue: true}).exits(0)
	if got := log.String(); got != "warning: it times out first\n" {
		t.Errorf("--queue printed %q", got)
	}
}

func TestIgnoredWishGetsAWarning(t *testing.T) {
	u := newUser(t)
	u.input = "resources: [{type: core, count: 1, exclusive: true}]\nattributes: {system: {dependencies: [{scheme: afterok, value: '9'}]}}"
	for _, queue := range []bool{false, true} {
		var log strings.Builder
		u.log = &log
		u.submit(Submit{Source: Source{File: "-"}, Queue: queue}).exits(0)
		if !strings.Contains(log.String(), "warning: jobspec: attributes.system.dependencies: has no effect") {
			t.Errorf("with --queue=%t, the notes are %q", queue, &log)
		}
	}
}
