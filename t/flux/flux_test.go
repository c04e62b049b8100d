//go:build flux

package flux

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

const (
	loadFluxion   = "for m in resource qmanager feasibility; do flux module load sched-fluxion-$m; done"
	unloadFluxion = "for m in feasibility qmanager resource; do flux module remove sched-fluxion-$m; done"
)

func withStorage(format string) string {
	return fmt.Sprintf(`
[resource]
noverify = true
norestrict = true
scheduling = "$DIR/storage.json"
[[resource.config]]
hosts = "n[0-1]"
cores = "0-3"
[sched-fluxion-qmanager]
queue-policy = "easy"
[sched-fluxion-resource]
match-format = %q
`, format)
}

// ssd is the flags for a core on n0 and an amount of its ssd.
func ssd(size int) string {
	return fmt.Sprintf("--requires=host:n0 --resources-shape='node/slot/[socket/core;ssd=%d]'", size)
}

// dropIn returns the environment in which instances start slotwise themselves.
func dropIn(t *testing.T) []string {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "rc1.d"), 0o700))
	check(t, os.Symlink(inCheckout(t, "data/flux/slotwise.py"), filepath.Join(dir, "rc1.d", "slotwise.py")))
	return []string{"FLUX_SCHED_MODULE=", "FLUX_MODPROBE_PATH_APPEND=" + dir, "SLOTWISE=" + inCheckout(t, "bin/slotwise"), "PYTHONDONTWRITEBYTECODE=1"}
}

const nested = "-o cpu-affinity=off --conf=resource.noverify=true --conf=resource.norestrict=true"

func TestNestedInstancesGetSlotwiseToo(t *testing.T) {
	in := newInstance(t, 4, fourNodes, dropIn(t)...)
	in.write("inner", `#!/bin/sh -e
flux run -o cpu-affinity=off -n6 -c9 -S slotwise.or=core=1 true
flux jobs -ano {sched.alternatives}`)
	in.write("outer", `#!/bin/sh -e
flux run -o cpu-affinity=off -N3 flux getattr rank | sort | xargs
flux alloc -N2 `+nested+` sh inner`)
	job := in.sh("flux batch -N3 --requires=-host:n0 --output=out --error=err %s outer", nested)
	in.sh("flux job status %s || cat err >&2; flux job status %[1]s", job)
	in.want("0 1 2\n6 x core=1", "cat out")
	in.want("", "grep slotwise err || true") // its log is not the user's business
	in.want("sched-simple", "SLOTWISE=none flux alloc -N1 %s --conf=modules.alternatives.sched=sched-simple flux module list | grep -o sched-simple", nested)
}

func TestDropInFallsBackWhenSlotwiseFails(t *testing.T) {
	in := newInstance(t, 4, fourNodes, append(dropIn(t), "SLOTWISE_OPTIONS=--no-such-flag")...)
	in.sh("flux job wait-event -t 60 %s start", in.mock("-N4"))
}

func TestNestedInstanceHasItsShareOfTheGraph(t *testing.T) {
	in := newInstance(t, 2, withStorage("rv1"), dropIn(t)...)
	in.runs(in.mock("--requires=host:n1 -n1"))
	in.write("inner", `#!/bin/sh -e
try() { flux run -o cpu-affinity=off --resources-shape="$1" true 2>/dev/null && echo yes || echo no; }
try 'slot/[socket/core=2;ssd=40]'
try 'slot/[core;ssd=41]'
try 'slot=3/core'`)
	in.want("yes\nno\nno", "flux alloc -n1 %s --requires=host:n1 --resources-shape='node/slot/[socket/core=2;ssd=40]' sh inner", nested)
}

func TestNestedInstanceEndsWithItsJob(t *testing.T) {
	in := newInstance(t, 4, fourNodes, dropIn(t)...)
	job := in.sh("flux batch -N1 -t1h %s --wrap 'echo $FLUX_URI >uri; sleep 600'", nested)
	until(t, "the nested instance is up", func() bool { return in.sh("cat uri 2>/dev/null || true") != "" })
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(text, 64)
		check(t, err)
		return n
	}
	inside := func(command string) string { return in.sh("FLUX_URI=$(cat uri) %s", command) }
	endless := inside("flux submit -S exec.test.run_duration=9h -N1 true")
	waiting := inside("flux submit -N1 -t1m true")
	for _, hours := range []int{1, 2} {
		in.sh("flux update --wait %s duration=%dh", job, hours)
		until(t, "the ends agree", func() bool {
			end := number(in.field(job, "expiration"))
			return math.Abs(number(inside("flux jobs -no {expiration} "+endless))-end) < 1 &&
				math.Abs(number("0"+inside("flux jobs -no {sched.t_estimate} "+waiting))-end) < 2
		})
	}
}

func TestBrokerRestart(t *testing.T) {
	in := newInstance(t, 4, fourNodes, "FLUX_DISABLE_JOB_CLEANUP=1")
	s := in.schedule()
	running := in.runs(in.mock("-N3"))
	waiting := in.waits(in.mock("-N2"))
	in.stop()
	s.readiness(http.StatusServiceUnavailable)
	in.start()
	s.readiness(http.StatusOK)
	in.waits(waiting)
	in.want("RUN", "flux jobs -no {state} %s", running)
	in.end(running)
	in.end(in.runs(waiting))

	// A Flux that comes back with Fluxion must not fail to start because its place is taken.
	in.stop()
	in.env = append(in.env, "FLUX_SCHED_MODULE=")
	in.start()
	until(t, "slotwise says what to unload", func() bool {
		var problem api.Problem
		s.get("/readyz", &problem)
		return strings.Contains(problem.Detail, "flux module remove sched-fluxion-qmanager")
	})
	in.sh(unloadFluxion)
	s.readiness(http.StatusOK)
}

func TestModulesAreReloaded(t *testing.T) {
	in := newInstance(t, 4, fourNodes)
	in.schedule()
	running := in.runs(in.mock("-N3"))
	in.sh("flux module reload resource")
	waiting := in.waits(in.mock("-N2"))
	in.end(running)
	in.end(in.runs(waiting))
	in.sh("flux config get | flux python -c 'import json, sys; print(json.dumps({**json.load(sys.stdin), \"queues\": {\"new\": {}}}))' | flux config load")
	in.sh("flux queue start --all")
	in.runs(in.mock("-q new -N4"))
}

func TestSwapWithFluxionUnderRunningJobs(t *testing.T) {
	in := newInstance(t, 4, fourNodes)
	in.sh(loadFluxion + "; flux jobtap load alloc-check.so")
	whole := in.runs(in.mock("-N2 --requires=host:n[0-1]"))
	part := in.runs(in.mock("-n2 -c3 -g1 -t1h"))
	waiting := in.mock("-N2 -t1h")
	in.wantError("flux module remove sched-fluxion-feasibility; flux module remove sched-fluxion-qmanager; flux module remove sched-fluxion-resource",
		"%s serve --flux --listen 127.0.0.1:0", inCheckout(t, "bin/slotwise"))

	in.sh(unloadFluxion)
	s := in.schedule()
	in.waits(waiting)
	var list api.JobList
	s.get("/v1/jobs?brief=true", &list)
	me, err := user.Current()
	check(t, err)
	if len(list.Jobs) != 2 || list.Jobs[0].Request != whole || list.Jobs[0].Owner != me.Username || list.Jobs[0].End != nil || list.Jobs[1].Summary.Totals["core"] != 6 {
		t.Errorf("slotwise has %+v", list.Jobs)
	}
	small := in.runs(in.mock("-n2 -t1m"))
	in.end(whole)
	in.want("n[0-1]", "flux jobs -no {nodelist} %s", in.runs(waiting))

	s.kill()
	in.sh(loadFluxion)
	last := in.mock("-N4")
	for _, job := range []string{part, small, waiting} {
		in.want("RUN SCHED", "flux jobs -no {state} %s %s | xargs", job, last)
		in.end(job)
	}
	in.runs(last)
}

func TestStorageSurvivesRestartsAndTheSwap(t *testing.T) {
	for _, format := range []string{"rv1_nosched", "rv1", "rv1_shorthand"} {
		t.Run(format, func(t *testing.T) {
			in := newInstance(t, 2, withStorage(format))
			size := 60
			var first string
			if format == "rv1_nosched" {
				s := in.schedule()
				first = in.runs(in.mock(ssd(size)))
				s.kill()
			} else {
				in.sh(loadFluxion)
				first = in.runs(in.mock(ssd(size)))
				in.sh(unloadFluxion)
			}
			s := in.schedule()
			second := in.waits(in.mock(ssd(size)))
			if reason := in.field(second, "sched.reason_pending"); !strings.Contains(reason, "ssd") {
				t.Errorf("it waits because %q", reason)
			}
			in.end(first)
			in.runs(second)
			s.kill()
			in.schedule()
			in.runs(in.mock(ssd(100 - size)))
			in.waits(in.mock(ssd(1)))
		})
	}
}

func TestWhatUsersSee(t *testing.T) {
	in := newInstance(t, 4, fourNodes)
	in.schedule()
	in.want("6", "flux run -o cpu-affinity=off -n6 -c4 -S slotwise.or=core=2,gpu=1 echo x | wc -l")
	in.want("2 x core=4 + 4 x core=2,gpu=1", "flux jobs -ano {sched.alternatives}")
	in.wantError("needs 5 nodes", "flux run -N5 true")

	// A job that is changed, held or stopped is cancelled and asked for again.
	first := in.runs(in.mock("-N4"))
	job := in.waits(in.mock("-N4 -t1h"))
	in.sh("flux update --wait %s duration=2h; flux job urgency %[1]s hold; flux job urgency %[1]s 20; flux queue stop; flux queue start", job)
	in.waits(job)
	in.end(first)
	in.want("7200", "flux jobs -no {duration:.0f} %s", in.runs(job))

	const asGuest = `FLUX_HANDLE_ROLEMASK=0x2 flux python -c 'import flux; flux.Flux().rpc("%s", {"id": %s, "expiration": 0}).get()'`
	in.wantError("only the instance's owner", asGuest, "sched.expiration", in.sh("flux job id %s", job))
	in.sh(asGuest, "sched.resource-status", "0")
}

func TestPreemption(t *testing.T) {
	in := newInstance(t, 4, fourNodes)
	s := in.schedule()
	victim := in.runs(in.mock("-N4 -S preemptible-after=0"))
	s.kill()
	in.schedule("--preempt-grace=2s")
	in.runs(in.mock("-N1 --urgency=20"))
	in.want("4 0", `flux job eventlog %s | sed -n 's/.*type="preempt" severity=\([0-9]\).*/\1/p' | xargs`, victim)
}

// TestRandomJobsWithKills relies on Flux's alloc-check plugin, which fails any job that is given what another has.
func TestRandomJobsWithKills(t *testing.T) {
	in := newInstance(t, 4, fourNodes+"[job-manager.housekeeping]\nrelease-after = \"0\"\ncommand = [\"true\"]\n")
	in.sh("flux jobtap load alloc-check.so")
	s := in.schedule()
	const jobs = 1000
	random := rand.New(rand.NewPCG(1, 2))
	shapes := []string{"-n1", "-n1", "-n2", "-n3 -c2", "-n1 -g1", "-n2 -c2 -g1", "-N1", "-N2", "-n3 -c4 -Sslotwise.or=core=1,gpu=1"}
	for _, shape := range shapes {
		var lines strings.Builder
		for range jobs/len(shapes) + 1 {
			fmt.Fprintf(&lines, "%d %d %d\n", 1+random.IntN(80), 1+random.IntN(60), 10+random.IntN(10))
		}
		in.write("lines", lines.String())
		in.sh(`flux bulksubmit --quiet %s --define=ms='x.split()[0]' --define=minutes='x.split()[1]' --define=urgency='x.split()[2]' \
			-S exec.test.run_duration={.ms}ms -t {.minutes}m --urgency={.urgency} true <lines`, shape)
		s.kill()
		s = in.launch()
	}
	kills := len(shapes)
	for deadline := time.Now().Add(5 * patience); in.sh("flux jobs -n | head -1") != ""; kills++ {
		if time.Now().After(deadline) {
			t.Fatalf("jobs are stuck:\n%s", in.sh("flux jobs | head"))
		}
		time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
		s.kill()
		s = in.launch()
	}
	completed, err := strconv.Atoi(in.sh("flux jobs -a -c0 -f completed -no {id} | wc -l"))
	check(t, err)
	if completed < jobs {
		t.Errorf("only %d jobs have completed", completed)
	}
	in.want("", "flux jobs -c0 -f failed,canceled,timeout -no '{id} {exception.note}'")
	in.runs(in.mock("-N4")) // nothing has leaked
	t.Logf("%d jobs, %d kills", completed, kills)
}
