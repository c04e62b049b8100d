//go:build unix

package durability

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph/load"
	ended "github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/store/bolt"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// A fixture stands for the stores that users have. Never write one again: add one for each new format.
var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the present store format, if there is none")

func fixture(format int) string { return fmt.Sprintf("testdata/format%d.db.gz", format) }

var (
	fixtureTime = time.Unix(1_800_000_000, 0)
	ann         = scheduler.Actor{Name: "ann"}
	fairShare   = scheduler.Sharing{FairShare: &scheduler.FairShare{Period: time.Second}}
)

type fixtureService struct {
	*service.Service
	t     *testing.T
	store store.Store
	clock *service.FakeClock
}

func openFixture(t *testing.T, dir string, sharing scheduler.Sharing) fixtureService {
	g, err := load.Read(data.Tiny(), load.Options{})
	check(t, err)
	f := fixtureService{t: t, clock: service.NewFakeClock(fixtureTime)}
	f.store, err = bolt.Open(dir)
	check(t, err)
	t.Cleanup(func() { f.store.Close() })
	f.Service, err = service.Open(service.Options{Graph: g, GraphGiven: true, Store: f.store, Clock: f.clock,
		History: ended.Retention{Bytes: 4000}, // so that a few entries make a segment
		Config:  scheduler.Config{Matching: traverser.Options{Rules: traverser.Full}, Workers: scheduler.WorkerConfig{Quiet: -1}, Sharing: sharing}})
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f fixtureService) do(c scheduler.Command) scheduler.Outcome {
	f.t.Helper()
	out, err := f.Do(context.Background(), c)
	check(f.t, err)
	return out
}

func (f fixtureService) match(cores int, at int64, key string) scheduler.Outcome {
	spec, err := jobspec.Limits{}.Parse("", []byte(strings.TrimSuffix(coresSpec(cores), "}")+`, "attributes": {"system": {"duration": 600}}}`))
	check(f.t, err)
	return f.do(scheduler.Match{Actor: ann, Op: traverser.Allocate, Spec: spec, At: at, Key: key, Digest: key})
}

func (f fixtureService) submit(id, body string) scheduler.Outcome {
	ask, err := scheduler.ParseAsk([]byte(body), jobspec.Limits{})
	check(f.t, err)
	return f.do(scheduler.Submit{Actor: ann, ID: id, Ask: ask, Timeout: time.Hour, Priority: 3})
}

func TestWriteFixture(t *testing.T) {
	if !*writeFixture {
		t.Skip("only with -write-fixture")
	}
	dir := t.TempDir()
	f := openFixture(t, dir, fairShare)
	f.do(scheduler.Shrink{Targets: scheduler.Targets{Paths: []string{"/tiny0/rack0/node1/socket1"}}})
	f.do(scheduler.ChangeResources{Targets: scheduler.Targets{Paths: []string{"/tiny0/rack0/node1"}}, Down: new(true), Reason: "fan", Properties: map[string]*string{"fan": new("broken")}})
	f.match(4, 0, "live")
	f.do(scheduler.EndJob{Actor: ann, ID: f.match(1, 0, "spent").Job.ID})
	f.match(2, fixtureTime.Unix()+3600, "")
	f.submit("granted", coresSpec(3))
	f.submit("bulk", fmt.Sprintf(`{"bulk": [{"jobspec": %s}, {"jobspec": %s}]}`, coresSpec(1), coresSpec(2)))
	f.submit("waiting", coresSpec(40))
	f.submit("cancelled", coresSpec(40))
	f.do(scheduler.Cancel{Actor: ann, ID: "cancelled", Cause: "not needed"})
	f.do(scheduler.RegisterWorker{Actor: ann, ID: "w1", Total: slots.Profile{slots.CPUMilli: 4000}, DefaultSlots: 4, Place: map[string]string{"rack": "r1"}})
	f.submit("slot", `{"job": "count", "profile": {"cpu_milli": 500}}`)
	f.do(scheduler.StartDataflow{Actor: ann, ID: "flow", Digest: "flow", Slots: []scheduler.DataflowSlot{{Group: "g", Tasks: []string{"map#0"}, Load: 1}}})

	// From format 2 on.
	f.do(scheduler.ChangeJob{Actor: ann, ID: 1, End: fixtureTime.Unix() + 900})
	core := scheduler.Targets{Paths: []string{"/tiny0/rack0/node0/socket0/core0"}}
	f.do(scheduler.ChangeResources{Targets: core, Down: new(true), Reason: "test"})
	f.do(scheduler.ChangeResources{Targets: core, Down: new(false)})
	f.do(scheduler.ChangeResources{Targets: core, Down: new(true), Reason: "firmware", From: fixtureTime.Unix() + 7200, Until: fixtureTime.Unix() + 9000})
	for range 3 {
		job := f.match(1, 0, "").Job
		f.clock.Advance(time.Second)
		f.do(scheduler.EndJob{Actor: ann, ID: job.ID})
	}
	check(t, errors.Join(f.Close(), f.store.Close()))

	file, err := os.OpenFile(fixture(store.Format), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	check(t, err)
	packed := gzip.NewWriter(file)
	_, err = packed.Write(read(t, storeFile(dir)))
	check(t, errors.Join(err, packed.Close(), file.Close()))
}

func describe(s *scheduler.Scheduler) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, j := range s.View().Jobs(0, 100) {
		add("job %d of %s %q: %s from %+d, bounded %v", j.ID, j.Owner, j.Request, j.Status, j.Start-fixtureTime.Unix(), j.End != 0)
	}
	for _, id := range []string{"granted", "bulk", "waiting", "cancelled", "slot"} {
		if r := s.View().Request(id); r != nil {
			add("request %s: %s %q, priority %d, %d jobs", id, r.State, r.Cause, r.Priority, len(r.Jobs))
		}
	}
	for _, w := range s.View().Workers(0, 100) {
		add("worker %s at %v: %s, free %v of %v, jobs %v", w.ID, w.Place, w.State, w.Free, w.Total, w.Jobs)
	}
	for _, id := range s.View().DataflowIDs() {
		d := s.View().Dataflow(id)
		add("dataflow %s: %s, %v on %v", id, d.State, d.Slots[0].Tasks, d.Workers)
	}
	return lines
}

// unpack opens a copy of a fixture, which has just the given kinds of record.
func unpack(t *testing.T, format int, sharing scheduler.Sharing, wantKinds string) fixtureService {
	packed, err := gzip.NewReader(bytes.NewReader(read(t, fixture(format))))
	check(t, err)
	content, err := io.ReadAll(packed)
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(storeFile(dir), content, 0o600))
	f := openFixture(t, dir, sharing)

	var kinds []string
	check(t, f.store.Load(func(key string, _ []byte) error {
		kind, _, _ := strings.Cut(key, "/")
		kinds = append(kinds, kind)
		return nil
	}))
	if diff := cmp.Diff(strings.Fields(wantKinds), slices.Compact(kinds)); diff != "" {
		t.Errorf("kinds of record (-want +got):\n%s", diff)
	}
	return f
}

func TestFormat1OpensWhole(t *testing.T) {
	f := unpack(t, 1, scheduler.Sharing{}, "counters dataflow graph job key origin request vertex worker")
	f.checkFormat1State(9)
	if got := f.store.Format(); got != store.Format {
		t.Errorf("after a change, the format is %d", got)
	}
}

func TestFormat2OpensWhole(t *testing.T) {
	f := unpack(t, 2, fairShare, "amendment counters dataflow drain edit graph job key label origin past request use vertex worker")
	log, view, err := f.History(t.Context())
	check(t, err)
	entries, _, err := log.List(t.Context(), view.Now(), ended.Filter{}, ended.Page{Limit: 100})
	check(t, err)
	at := func(unix int64) int64 { return max(unix-fixtureTime.Unix(), 0) }
	got := []string{fmt.Sprint("job 1 ends at ", at(view.Job(1).End))}
	for _, d := range view.Drains() {
		got = append(got, fmt.Sprintf("%s%v is drained for %q, %d to %d", d.Hosts, d.Paths, d.Reason, at(d.From), at(d.Until)))
	}
	for _, e := range entries {
		if j := e.Job; j != nil {
			got = append(got, fmt.Sprintf("job %d of %s had %v of %s, %d to %d: %s", j.ID, j.Owner, j.Totals, j.Nodes, at(j.Start), at(e.Ended), j.State))
		} else {
			got = append(got, fmt.Sprintf("%v was drained for %q", e.Drain.Paths, e.Drain.Reason))
		}
	}
	want := []string{
		"job 1 ends at 900",
		`node1[] is drained for "fan", 0 to 0`,
		`[/tiny0/rack0/node0/socket0/core0] is drained for "firmware", 7200 to 9000`,
		"job 2 of ann had map[core:1 node:1] of node0, 0 to 0: released",
		`[/tiny0/rack0/node0/socket0/core0] was drained for "test"`,
		"job 9 of ann had map[core:1 node:1] of node0, 0 to 1: released",
		"job 10 of ann had map[core:1 node:1] of node0, 1 to 2: released",
		"job 11 of ann had map[core:1 node:1] of node0, 2 to 3: released",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the state (-want +got):\n%s", diff)
	}
	f.do(scheduler.EndWindow{ID: view.Drains()[1].ID})
	f.checkFormat1State(12)
}

// checkFormat1State checks what every fixture has, and that the service goes on from it.
func (f fixtureService) checkFormat1State(nextJob int64) {
	t := f.t
	want := []string{
		`job 1 of ann "": allocated from +0, bounded true`,
		`job 3 of ann "": reserved from +3600, bounded true`,
		`job 4 of ann "granted": allocated from +0, bounded false`,
		`job 5 of ann "bulk": allocated from +0, bounded false`,
		`job 6 of ann "bulk": allocated from +0, bounded false`,
		`job 7 of ann "slot": allocated from +0, bounded false`,
		`job 8 of ann "flow.0.1": allocated from +0, bounded false`,
		`request granted: granted "", priority 3, 1 jobs`,
		`request bulk: granted "", priority 3, 2 jobs`,
		`request waiting: pending "", priority 3, 0 jobs`,
		`request cancelled: cancelled "not needed", priority 3, 0 jobs`,
		`request slot: granted "", priority 3, 1 jobs`,
		`worker w1 at map[rack:r1]: registered, free cpu_milli=2500 of cpu_milli=4000, jobs [7 8]`,
		`dataflow flow: granted, [map#0] on [w1]`,
	}
	check(t, f.Read(t.Context(), func(s *scheduler.Scheduler) {
		if diff := cmp.Diff(want, describe(s)); diff != "" {
			t.Errorf("the state (-want +got):\n%s", diff)
		}
	}))

	if out := f.match(4, 0, "live"); !out.Repeated || out.Job.ID != 1 {
		t.Errorf("a used key gave %+v, want job 1 again", out)
	}
	// With the node up, 54 cores are left of 72, and the jobs hold 10 of them.
	f.do(scheduler.ChangeResources{Targets: scheduler.Targets{Paths: []string{"/tiny0/rack0/node1"}}, Down: new(false)})
	if r := f.submit("waiting", coresSpec(40)).Request; r.State != scheduler.Granted || r.Jobs[0].ID != nextJob {
		t.Errorf("once the node is up, got %+v; want job %d", r, nextJob)
	}
	f.match(4, 0, "")
	if r := f.submit("one more", coresSpec(1)).Request; r.State != scheduler.Pending {
		t.Errorf("on a full machine, got %+v", r)
	}
}

func TestAStandbyStopsAtANewerFormat(t *testing.T) {
	cluster := etcdtest.Start(t)
	first := leader(t, start(t, "--etcd", cluster.Endpoint))
	standby := start(t, "--etcd", cluster.Endpoint)
	standby.awaitLog(t, "standing by", 1)
	_, err := cluster.Client("", "").Put(t.Context(), "/slotwise/format", fmt.Sprint(store.Format+1))
	check(t, err)
	first.stop(t)
	standby.awaitLog(t, "use a newer slotwise", 1)
	<-standby.done
	if status := standby.cmd.ProcessState.ExitCode(); status != 1 {
		t.Errorf("the standby's exit status is %d, want 1", status)
	}
}
