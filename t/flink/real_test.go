//go:build unix

package flink

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/internal/testutil/programtest"
)

var (
	flinkLib = flag.String("flink", "", "test against the real Flink whose jars are in this `folder`")
	record   = flag.Bool("record", false, "save the real Flink's answers in testdata")
)

// realFlink is a session cluster, whose JobManager the test runs.
type realFlink struct {
	t          *testing.T
	dir, url   string
	java       []string // up to the name of the main class
	client     *rest.Client
	jobManager programtest.Program
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func newRealFlink(t *testing.T) *realFlink {
	f := &realFlink{t: t, dir: t.TempDir()}
	jars := filepath.Join(*flinkLib, "*")
	f.java = []string{"java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + f.dir,
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", jars}
	classes := t.TempDir()
	for _, args := range [][]string{
		{"javac", "-proc:none", "-cp", jars, "-d", classes, "testdata/Pipeline.java"},
		{"jar", "cfe", filepath.Join(f.dir, "job.jar"), "Pipeline", "-C", classes, "."},
	} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, out)
		}
	}
	config, err := os.ReadFile("testdata/config.yaml")
	check(t, err)
	port := freePort(t)
	config = fmt.Appendf(config, "rest.port: %d\njobmanager.rpc.port: %d\n", port, freePort(t))
	check(t, os.WriteFile(filepath.Join(f.dir, "config.yaml"), config, 0o600))
	f.url = fmt.Sprintf("http://127.0.0.1:%d", port)
	f.client, err = rest.New(f.url)
	check(t, err)
	return f
}

func (f *realFlink) startJobManager(scheduler string) {
	f.jobManager = programtest.Run(f.t, slices.Concat(f.java, []string{"org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint",
		"--configDir", f.dir, "-D", "jobmanager.scheduler=" + scheduler})...)
	programtest.Await(f.t, "the JobManager answers", true, func() bool {
		_, err := f.client.Jobs(f.t.Context())
		return err == nil || f.jobManager.Ended()
	})
}

// taskManager returns the shell command of one, whose slots are $1.
func (f *realFlink) taskManager() string {
	return fmt.Sprintf(`'%s' org.apache.flink.runtime.taskexecutor.TaskManagerRunner --configDir '%s' `+
		`-D taskmanager.resource-id=$SLOTWISE_WORKER_ID -D taskmanager.numberOfTaskSlots=$1`, strings.Join(f.java, "' '"), f.dir)
}

func (f *realFlink) send(method, path, contentType string, body []byte) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(f.t.Context(), method, f.url+path, bytes.NewReader(body))
	check(f.t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	check(f.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	check(f.t, err)
	return response.StatusCode, answer
}

func (f *realFlink) call(method, path string, body, answer any) {
	f.t.Helper()
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body)
	}
	status, text := f.send(method, path, "application/json", data)
	if status/100 != 2 || answer != nil && json.Unmarshal(text, answer) != nil {
		f.t.Fatalf("%s %s: %d %s", method, path, status, text)
	}
}

// submit starts testdata/Pipeline.java, and returns the job's id.
func (f *realFlink) submit(args ...string) string {
	jar, err := os.ReadFile(filepath.Join(f.dir, "job.jar"))
	check(f.t, err)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("jarfile", "job.jar")
	check(f.t, err)
	_, err = part.Write(jar)
	check(f.t, err)
	check(f.t, form.Close())
	var answer struct{ Filename, JobID string }
	_, text := f.send("POST", "/jars/upload", form.FormDataContentType(), body.Bytes())
	check(f.t, json.Unmarshal(text, &answer))
	f.call("POST", "/jars/"+path.Base(answer.Filename)+"/run", map[string]any{"programArgsList": args}, &answer)
	programtest.Await(f.t, "the job is initializing", false, func() bool { return f.job(answer.JobID).State == rest.Initializing })
	return answer.JobID
}

func (f *realFlink) job(id string) *rest.Job {
	job, err := f.client.Job(f.t.Context(), id)
	check(f.t, err)
	return job
}

func (f *realFlink) work(job string) rest.Vertex {
	vertices := f.job(job).Vertices
	return vertices[slices.IndexFunc(vertices, func(v rest.Vertex) bool { return v.Name == "Work" })]
}

// awaitRunning waits until so many tasks of the vertex Work run, none of them on the given TaskManagers.
func (f *realFlink) awaitRunning(job string, tasks int, without ...string) {
	f.t.Helper()
	programtest.Await(f.t, "running tasks", tasks, func() int {
		work := f.work(job)
		subtasks, _ := f.client.Subtasks(f.t.Context(), job, work.ID) // a job that is restarting has none
		if len(subtasks) != tasks || slices.ContainsFunc(subtasks, func(s rest.Subtask) bool { return slices.Contains(without, s.TaskManager) }) {
			return 0
		}
		return work.Tasks[rest.Running]
	})
}

func (f *realFlink) rescale(job string, parallelism int) {
	var requirements map[string]map[string]map[string]int
	f.call("GET", "/jobs/"+job+"/resource-requirements", nil, &requirements)
	requirements[f.work(job).ID]["parallelism"]["upperBound"] = parallelism
	f.call("PUT", "/jobs/"+job+"/resource-requirements", requirements, nil)
}

func (f *realFlink) cancel(job string) {
	f.call("PATCH", "/jobs/"+job, nil, nil)
	programtest.Await(f.t, "the job's state", rest.Canceled, func() rest.State { return f.job(job).State })
}

func (f *realFlink) usedSlots() (used int) {
	taskManagers, err := f.client.TaskManagers(f.t.Context())
	check(f.t, err)
	for _, t := range taskManagers {
		used += t.Used()
	}
	return used
}

// save records what the bridge reads and, with details, also what `slotwise plan` does.
func (f *realFlink) save(name string, details bool) {
	f.t.Log(name)
	if !*record {
		return
	}
	paths := []string{"/jobs/overview", "/taskmanagers"}
	jobs, err := f.client.Jobs(f.t.Context())
	check(f.t, err)
	for _, job := range jobs {
		if job.State.Over() {
			continue
		}
		paths = append(paths, "/jobs/"+job.ID, "/jobs/"+job.ID+"/resource-requirements")
		for _, v := range f.job(job.ID).Vertices {
			if details {
				paths = append(paths, "/jobs/"+job.ID+"/vertices/"+v.ID)
			}
		}
	}
	taskManagers, err := f.client.TaskManagers(f.t.Context())
	check(f.t, err)
	for _, t := range taskManagers {
		if details {
			paths = append(paths, "/taskmanagers/"+t.ID)
		}
	}
	var lines bytes.Buffer
	for _, path := range paths {
		status, body := f.send("GET", path, "application/json", nil)
		fmt.Fprintf(&lines, "%s %d %s\n", path, status, body)
	}
	check(f.t, os.WriteFile(filepath.Join("testdata", name+".txt"), lines.Bytes(), 0o644))
}

func TestRealFlink(t *testing.T) {
	if *flinkLib == "" {
		t.Skip("run `make flink` for this")
	}
	f := newRealFlink(t)
	f.startJobManager("adaptive")
	s := newSite(t, 5*time.Second, "", []string{"--ready", f.url + "/taskmanagers/$SLOTWISE_WORKER_ID"}, f.taskManager())

	first := f.submit("first", "2")
	f.save("submitted", false)
	bridge := s.bridge(f.url)
	f.awaitRunning(first, 2)
	victim := s.expect("a job runs", "small:2")[0]

	f.rescale(first, 6)
	f.save("rescaling", false)
	f.awaitRunning(first, 6)
	s.expect("it has scaled out", "large:4 small:2")
	f.save("scaled", false)

	// It hangs before it dies, so that calls to it are sure to be left unanswered.
	check(t, syscall.Kill(s.pid(victim), syscall.SIGSTOP))
	time.Sleep(3 * time.Second)
	s.kill(victim)
	f.awaitRunning(first, 6, victim)
	s.expect("the killed TaskManager is replaced", "large:4 small:2")

	second := f.submit("second", "2")
	f.awaitRunning(second, 2)
	kept := s.expect("two jobs run", "large:4 small:2 small:2")[2]
	started := f.work(second).Start

	// A window under the default is too rough: over 2 s the weight of Work ranges from 45 to 119, over 5 s from 70 to 102.
	result := planAsJSON(t, f.url+"/#/job/running/"+first+"/overview")
	if source, work := result.Vertices[0], result.Vertices[1]; work.Weight < 50 || work.Weight > 500 || source.Weight >= work.Weight {
		t.Errorf("got the weights %+v; 100 records of 5 ms in 6 tasks make about 83 for Work", result.Vertices)
	}
	for w, tasks := range result.Flink.TasksOfWorker {
		if (len(tasks) == 0) != (result.Workers[w] == kept) {
			t.Errorf("%s runs %v of the first job", result.Workers[w], tasks)
		}
	}
	f.save("two-jobs", true)
	if *record {
		time.Sleep(5 * time.Second)
		f.save("two-jobs-later", false)
	}

	bridge.Kill(t)
	s.bridge(f.url)
	s.expectSteady("the bridge has restarted", "large:4 small:2 small:2")

	f.cancel(first)
	programtest.Await(t, "slots in use", 2, f.usedSlots)
	f.save("first-ended", false)
	if left := s.expect("only the idle ones have stopped", "small:2"); left[0] != kept {
		t.Errorf("%s is left, want %s", left[0], kept)
	}
	if work := f.work(second); work.Start != started || work.Tasks[rest.Running] != 2 {
		t.Errorf("the second job has restarted: %+v", work)
	}

	// Without high availability the job goes with its JobManager. The TaskManager stays.
	f.jobManager.Kill(t)
	s.expectSteady("the JobManager is away", "small:2")
	f.startJobManager("default")
	third := f.submit("third", "4")
	f.save("fixed-parallelism", false)
	f.awaitRunning(third, 4)
	f.cancel(third)
	s.expect("the job has ended", "")

	batch := f.submit("batch", "2", "batch")
	f.save("batch", false)
	programtest.Await(t, "the batch job's state", rest.Finished, func() rest.State { return f.job(batch).State })
	// The third job gets the TaskManager that was left and one more, or else a large one.
	if started := s.expectAllGone(); started != 6 {
		t.Errorf("%d TaskManagers were started, want 6", started)
	}
	programtest.Await(t, "Flink's TaskManagers", 0, func() int {
		taskManagers, err := f.client.TaskManagers(t.Context())
		check(t, err)
		return len(taskManagers)
	})
	f.save("all-ended", false)
}
