//go:build unix

package flink

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/testutil/programtest"
)

type answer struct {
	status int
	body   string
}

// recording is Flink's answers at one stage of TestRealFlink, by path.
type recording map[string]answer

// load reads a recording, each line of which is a path, a status and a body.
func load(t *testing.T, name string) recording {
	content, err := os.ReadFile("testdata/" + name + ".txt")
	check(t, err)
	r := recording{}
	for line := range strings.Lines(string(content)) {
		fields := strings.SplitN(line, " ", 3)
		status, err := strconv.Atoi(fields[1])
		check(t, err)
		r[fields[0]] = answer{status, fields[2]}
	}
	return r
}

// on gives the TaskManagers, in the order in which they were started, the ids of a test's workers.
// It leaves out those that get none.
func (r recording) on(t *testing.T, workers ...string) recording {
	var list struct {
		TaskManagers []map[string]any `json:"taskmanagers"`
	}
	check(t, json.Unmarshal([]byte(r["/taskmanagers"].body), &list))
	sequence := func(tm map[string]any) int {
		_, number, _ := strings.Cut(tm["id"].(string), "-")
		n, _ := strconv.Atoi(number)
		return n
	}
	slices.SortFunc(list.TaskManagers, func(a, b map[string]any) int { return sequence(a) - sequence(b) })
	list.TaskManagers = list.TaskManagers[:len(workers)]
	var names []string
	for i, tm := range list.TaskManagers {
		names = append(names, "/"+tm["id"].(string), "/"+workers[i], strconv.Quote(tm["id"].(string)), strconv.Quote(workers[i]))
	}
	body, err := json.Marshal(list)
	check(t, err)
	r["/taskmanagers"] = answer{http.StatusOK, string(body)}
	rename, renamed := strings.NewReplacer(names...), recording{}
	for path, a := range r {
		renamed[rename.Replace(path)] = answer{a.status, rename.Replace(a.body)}
	}
	return renamed
}

// jobID finds a job by its name.
func (r recording) jobID(t *testing.T, name string) string {
	var list struct{ Jobs []struct{ JID, Name string } }
	check(t, json.Unmarshal([]byte(r["/jobs/overview"].body), &list))
	for _, job := range list.Jobs {
		if job.Name == name {
			return job.JID
		}
	}
	t.Fatalf("the recording has no job %q", name)
	return ""
}

// player stands in for the JobManager. With no recording, it breaks every connection.
type player struct {
	t   *testing.T
	url string

	mu        sync.Mutex
	recording recording
	asked     map[string]int // by path
	// after replaces answers once their paths have been asked for twice.
	after recording
}

func newPlayer(t *testing.T) *player {
	p := &player{t: t, asked: map[string]int{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked[r.URL.Path]++
	if p.recording == nil {
		panic(http.ErrAbortHandler)
	}
	a, ok := p.recording[r.URL.Path]
	if later, changes := p.after[r.URL.Path]; changes && p.asked[r.URL.Path] > 2 {
		a = later
	}
	if !ok {
		a = answer{http.StatusNotFound, `{"errors": ["Not found"]}`}
	}
	w.WriteHeader(a.status)
	fmt.Fprint(w, a.body)
}

func (p *player) play(r recording) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recording = r
}

func (p *player) show(name string, workers ...string) { p.play(load(p.t, name).on(p.t, workers...)) }

func (p *player) timesAsked(path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asked[path]
}

// awaitPasses returns when the bridge has made a few whole passes over what is shown.
func (p *player) awaitPasses() {
	before := p.timesAsked("/jobs/overview")
	programtest.Await(p.t, "the bridge reads Flink", true, func() bool { return p.timesAsked("/jobs/overview") > before+4 })
}

// setUp starts a service whose TaskManagers only sleep.
func setUp(t *testing.T, idle time.Duration, settings ...string) (*site, *player) {
	t.Parallel()
	return newSite(t, idle, strings.Join(settings, "\n"), nil, "sleep 600"), newPlayer(t)
}

const often = "--interval=20ms"

func TestClusterFollowsItsJobs(t *testing.T) {
	s, flink := setUp(t, 300*time.Millisecond)
	flink.show("submitted")
	bridge := s.bridge(flink.url, often)
	victim := s.expect("a job is submitted", "small:2")[0]

	flink.show("rescaling", victim)
	large := s.expect("it is to scale out", "large:4 small:2")[1]
	flink.show("scaled", victim, large)
	flink.awaitPasses()

	// Flink goes on listing the dead TaskManager, with its slots in use.
	s.kill(victim)
	older := s.expect("the killed TaskManager is replaced", "large:4 small:2")[1]

	flink.show("two-jobs", large, older)
	newer := s.expect("a second job comes", "large:4 small:2 small:2")[2]

	// Flink puts the second job on the TaskManager that was not started for it.
	flink.show("two-jobs", large, newer, older)
	bridge.Kill(t)
	s.bridge(flink.url, often)
	flink.awaitPasses()
	s.expectSteady("the bridge has restarted", "large:4 small:2 small:2")

	flink.show("first-ended", large, newer, older)
	if left := s.expect("only the idle ones stop", "small:2"); left[0] != older {
		t.Errorf("%s is left, want %s", left[0], older)
	}

	flink.play(nil)
	s.expectSteady("Flink is away", "small:2")
	flink.show("all-ended")
	s.expectSteady("the JobManager is back, and the TaskManager not yet", "small:2")

	idle := load(t, "first-ended").on(t, "spare", older)
	idle["/jobs/overview"] = load(t, "all-ended")["/jobs/overview"]
	flink.play(idle)
	if started := s.expectAllGone(); started != 4 {
		t.Errorf("%d TaskManagers were started, want 4", started)
	}
}

// twoWorkers has a small and a large TaskManager started, which are then kept for an hour.
func twoWorkers(t *testing.T) (s *site, flink *player, bridge programtest.Program, small, large string) {
	s, flink = setUp(t, time.Hour)
	flink.show("submitted")
	bridge = s.bridge(flink.url, often)
	small = s.expect("a job is submitted", "small:2")[0]
	flink.show("rescaling", small)
	return s, flink, bridge, small, s.expect("it is to scale out", "large:4 small:2")[1]
}

func TestIdleTaskManagersAreHeldWhileFlinkIsNotWatched(t *testing.T) {
	s, flink, bridge, small, large := twoWorkers(t)
	idle := func() recording {
		r := load(t, "first-ended").on(t, large, small)
		r["/jobs/overview"] = load(t, "all-ended")["/jobs/overview"]
		return r
	}
	for what, fault := range map[string]recording{
		"no connection":   nil,
		"another program": {"/jobs/overview": {200, "{}"}, "/taskmanagers": {200, "{}"}},
		"a proxy's page":  {"/jobs/overview": {200, "<html>"}},
		"no leader":       {"/jobs/overview": idle()["/jobs/overview"], "/taskmanagers": {503, `{"errors": ["ongoing leader election"]}`}},
	} {
		flink.play(idle())
		s.expect("all are idle", "large:0 small:0")
		flink.play(fault)
		s.expect(what, "large:1 small:1")
	}
	flink.play(idle())
	s.expect("all are idle", "large:0 small:0")
	bridge.Stop(time.Minute)
	check(t, bridge.Wait())
	s.expect("the bridge has stopped", "large:1 small:1")
}

func TestBooksMirrorFlinksPlacement(t *testing.T) {
	s, flink, _, small, large := twoWorkers(t)
	// One job of two slots is left. First it is on the small TaskManager, and then on the large one.
	flink.show("first-ended", large, "by-hand", small)
	s.expect("it runs on the small one", "large:0 small:2")

	moved := load(t, "first-ended").on(t, large, small)
	list := moved["/taskmanagers"]
	moved["/taskmanagers"] = answer{list.status, strings.Replace(list.body, `"freeSlots":4`, `"freeSlots":2`, 1)}
	flink.play(moved)
	s.expect("it runs on the large one", "large:2 small:0")
}

func TestTaskManagerThatIsConnectingLacksNoSlots(t *testing.T) {
	s, flink := setUp(t, time.Hour)
	flink.show("submitted")
	bridge := s.bridge(flink.url, often)
	small := s.expect("a job is submitted", "small:2")[0]

	connecting := load(t, "submitted")
	connecting["/taskmanagers"] = answer{http.StatusOK, fmt.Sprintf(`{"taskmanagers": [{"id": %q, "slotsNumber": 0, "freeSlots": 0}]}`, small)}
	flink.play(connecting)
	flink.awaitPasses()
	if books, log := s.books(), bridge.Log(); books != "small:2" || strings.Contains(log, "WARN") {
		t.Errorf("the books are %q, and the log is:\n%s", books, log)
	}
}

func TestTaskManagersStartedByHandCount(t *testing.T) {
	s, flink := setUp(t, time.Hour)
	flink.show("rescaling", "by-hand")
	s.bridge(flink.url, often)
	s.expect("4 of 6 slots are lacking", "large:4")
}

func TestJobGetsWhatTheMaximumAllows(t *testing.T) {
	for _, mode := range []string{"none", "tasks"} {
		t.Run(mode, func(t *testing.T) {
			s, flink := setUp(t, time.Hour, "mode: "+mode, "maximum: {flink_slots: 4}")
			flink.show("rescaling")
			s.bridge(flink.url, often).AwaitLog(t, "waiting=2 reason=at_max")
			programtest.Await(t, "slots held", 4, func() (held int) {
				for _, w := range s.workers() {
					held += len(w.Jobs)
				}
				return held
			})
		})
	}
}

func TestJobOfFixedParallelism(t *testing.T) {
	s, flink := setUp(t, time.Hour)
	flink.show("fixed-parallelism")
	s.bridge(flink.url, often)
	s.expect("it needs 4 slots", "large:4")
	flink.awaitPasses()
	if n := flink.timesAsked("/jobs/" + load(t, "fixed-parallelism").jobID(t, "third") + "/resource-requirements"); n != 1 {
		t.Errorf("Flink was asked %d times for the bounds that the job does not have", n)
	}
}

func TestBatchJobGetsSlotsForItsScheduledTasks(t *testing.T) {
	s, flink := setUp(t, time.Hour)
	flink.show("batch")
	s.bridge(flink.url, often)
	s.expect("only its source is scheduled", "small:1")
}

func TestTaskManagerThatFlinkHasLostIsReplaced(t *testing.T) {
	s, flink := setUp(t, time.Hour)
	flink.show("submitted")
	s.bridge(flink.url, often, "--missing-timeout=200ms").AwaitLog(t, `replacing worker \\"small-\d+`)
	programtest.Await(t, "workers that have been started", true, func() bool { return len(s.pidFiles()) > 1 })
}

func TestCatalogueWithoutTheResource(t *testing.T) {
	s, flink := setUp(t, time.Hour)
	flink.show("submitted")
	s.bridge(flink.url, often, "--name=other").AwaitLog(t, "a type of the catalogue must offer other_slots")
}

func TestPlanOfARunningJob(t *testing.T) {
	t.Parallel()
	first, later := load(t, "two-jobs").on(t, "a", "b", "c"), load(t, "two-jobs-later")
	job := "/jobs/" + first.jobID(t, "first")
	start := func() string {
		flink := newPlayer(t)
		flink.recording = first
		flink.after = recording{job: later[job]}
		return flink.url
	}

	result := planAsJSON(t, start()+job, "--measure=10ms")
	// Work takes 5 ms for each of 100 records a second, in 6 tasks.
	if source, work := result.Vertices[0], result.Vertices[1]; work.Weight < 80 || work.Weight > 130 || source.Weight > 40 {
		t.Errorf("got the weights %+v, want about 83 for Work and little for the source", result.Vertices)
	}
	// Each task must be where Flink's answer for its vertex has it.
	want, got := map[string]string{}, map[string]string{}
	for _, v := range result.Vertices {
		var vertex struct {
			Subtasks []struct {
				Subtask int
				Worker  string `json:"taskmanager-id"`
			}
		}
		check(t, json.Unmarshal([]byte(first[job+"/vertices/"+v.ID].body), &vertex))
		for _, task := range vertex.Subtasks {
			want[fmt.Sprint(v.ID, "#", task.Subtask)] = task.Worker
		}
	}
	for w, tasks := range result.Flink.TasksOfWorker {
		for _, task := range tasks {
			got[task] = result.Workers[w]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) != 8 {
		t.Errorf("%d tasks (-want +got):\n%s", len(got), diff)
	}
	if used := slices.Compact(slices.Sorted(maps.Values(got))); !slices.Equal(used, []string{"a", "b"}) {
		t.Errorf("the tasks are on %v, want a and b", used)
	}

	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{job + "/plan", "--mode=tasks"}, `(?s)mode +flink +tasks\n.*\nc +2 +other jobs +other jobs\n`},
		{[]string{job, "--format=svg"}, `>flink</text>`},
		{[]string{job, "--workers=3x2"}, `mode +none`},
		{[]string{"/jobs/" + strings.Repeat("0", 32)}, `status 404: Not found`},
		{[]string{"/jobs/overview"}, `names no job`},
	} {
		out, log, _ := plan(append([]string{start() + c.args[0], "--measure=0"}, c.args[1:]...)...)
		if !regexp.MustCompile(c.want).MatchString(out + log) {
			t.Errorf("%v: want %s in:\n%s%s", c.args, c.want, out, log)
		}
	}
}
