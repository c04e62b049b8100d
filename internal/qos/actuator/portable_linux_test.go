package actuator

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/qos"
)

const (
	spin = "while :; do :; done"
	idle = "read line"
)

// start runs a script in a process group of its own until the test ends.
func start(t testing.TB, script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
	return cmd
}

// eventually waits for the kernel, however slow the machine. Its limit only keeps a failure from hanging.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

func stopped(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "State:\tT")
}

// manual is a portable actuator whose clock and ticks belong to the test.
type manual struct {
	*portable
	clock time.Time
}

func newManual(t *testing.T, measures bool) *manual {
	m := &manual{clock: time.Unix(1, 0)}
	m.portable = &portable{measures: measures, now: func() time.Time { return m.clock }, stop: func() {}}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func (m *manual) advance(d time.Duration) {
	m.clock = m.clock.Add(d)
	m.tick()
}

// throttled returns a busy child that has been stopped for going over its cap.
func (m *manual) throttled(t *testing.T) *exec.Cmd {
	child := start(t, spin)
	must(t, m.Attach("g", child.Process.Pid))
	must(t, m.Apply("g", qos.Limits{Weight: 1, Cap: 0.25}))
	eventually(t, "the child is stopped", func() bool { m.tick(); return stopped(child.Process.Pid) })
	return child
}

func TestPortableContinuesWhatItStopped(t *testing.T) {
	for name, release := range map[string]func(*manual) error{
		"time passes":     func(m *manual) error { m.advance(time.Hour); return nil },
		"cap lifted":      func(m *manual) error { return m.Apply("g", unlimited) },
		"group removed":   func(m *manual) error { return m.Remove("g") },
		"actuator closed": func(m *manual) error { return m.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			m := newManual(t, true)
			pid := m.throttled(t).Process.Pid
			must(t, release(m))
			eventually(t, "the child runs again", func() bool { return !stopped(pid) })
		})
	}
}

func TestPortablePausesForWhatWasUsedOverTheCap(t *testing.T) {
	m := newManual(t, true)
	m.throttled(t)
	usage, err := m.Sample("g")
	must(t, err)
	if usage.CPU <= 0 || usage.Memory <= 0 {
		t.Fatalf("a busy child has used %+v", usage)
	}
	pause := m.groups["g"].bucket.Delay(m.clock)
	if pause <= 0 || pause > 4*usage.CPU {
		t.Fatalf("the pause is %v for %v at a quarter of a core", pause, usage.CPU)
	}
	j := m.groups["g"].jobs[0]
	m.advance(pause - time.Millisecond)
	if !j.stopped {
		t.Error("the child was continued before its debt was paid")
	}
	m.advance(2 * time.Millisecond)
	if j.stopped {
		t.Error("the child stays stopped after its debt was paid")
	}
}

func TestPortableCoversTheWholeProcessGroup(t *testing.T) {
	m := newManual(t, true)
	pid := start(t, "("+spin+") & wait").Process.Pid
	must(t, m.Apply("g", qos.Limits{Weight: 1, Cap: 1e-6}))
	must(t, m.Attach("g", pid))
	eventually(t, "the child and its own child are stopped", func() bool {
		m.advance(censusInterval)
		members := census()[pid]
		return len(members) == 2 && stopped(members[0]) && stopped(members[1])
	})
}

func TestPortableTurnsWeightsIntoNiceValues(t *testing.T) {
	for privileged, after := range map[bool][3]int{true: {0, 6, 19}, false: {3, 9, 19}} {
		m := newManual(t, true)
		nice := map[int]int{}
		m.setNice = func(group, to int) error {
			if to < nice[group] && !privileged {
				return syscall.EACCES
			}
			nice[group] = to
			return nil
		}
		var pids [3]int
		expect := func(want [3]int) {
			t.Helper()
			if got := [3]int{nice[pids[0]], nice[pids[1]], nice[pids[2]]}; got != want {
				t.Errorf("privileged %v: the nice values are %v, want %v", privileged, got, want)
			}
		}
		for i, weight := range slices.Backward([]float64{4, 0.5, 0.01}) {
			pids[i] = start(t, idle).Process.Pid
			must(t, m.Apply(fmt.Sprint(i), qos.Limits{Weight: weight}))
			must(t, m.Attach(fmt.Sprint(i), pids[i]))
		}
		expect([3]int{0, 9, 19})
		must(t, m.Apply("1", qos.Limits{Weight: 1}))
		expect(after)
	}
}

func TestPortableRenicesTheWholeProcessGroup(t *testing.T) {
	a := open(t, Options{Kind: Portable})
	niceOf := func(pid int) int {
		raw, err := syscall.Getpriority(syscall.PRIO_PROCESS, pid)
		must(t, err)
		return 20 - raw
	}
	pid := start(t, "sleep 1000 & wait").Process.Pid
	eventually(t, "the child has a child", func() bool { return len(census()[pid]) == 2 })
	must(t, a.Attach("light", pid))
	must(t, a.Apply("light", qos.Limits{Weight: 1}))
	must(t, a.Apply("heavy", qos.Limits{Weight: 2}))
	for _, member := range census()[pid] {
		if got, want := niceOf(member), min(niceOf(os.Getpid())+3, maxNice); got != want {
			t.Errorf("at half the weight, the nice value is %d, want %d", got, want)
		}
	}
}

func TestPortableWithoutMeasurementsKeepsADutyCycle(t *testing.T) {
	m := newManual(t, false)
	must(t, m.Attach("g", start(t, idle).Process.Pid))
	must(t, m.Apply("g", qos.Limits{Weight: 1, Cap: 0.25}))
	running := 0
	for range 400 {
		m.advance(enforcementPeriod)
		if !m.groups["g"].jobs[0].stopped {
			running++
		}
	}
	if running < 99 || running > 101 {
		t.Errorf("the child ran in %d of 400 periods, want a quarter", running)
	}
}

func TestPortableLetsGoOfAJobThatEnded(t *testing.T) {
	m := newManual(t, true)
	child := m.throttled(t)
	guard := m.groups["g"].jobs[0].guard
	must(t, child.Process.Kill())
	_ = child.Wait()
	m.tick()
	if usage, err := m.Sample("g"); err != nil || usage.CPU == 0 || len(m.groups["g"].jobs) > 0 {
		t.Errorf("Sample gave %+v, %v with %d jobs; want the CPU time kept and the job gone", usage, err, len(m.groups["g"].jobs))
	}
	eventually(t, "the guard has ended", func() bool { return !guard.alive() })
}

func TestPortableStopsNothingWithoutAGuard(t *testing.T) {
	m := newManual(t, true)
	pid := m.throttled(t).Process.Pid
	m.groups["g"].jobs[0].guard.dismiss()
	eventually(t, "the child runs again", func() bool { m.tick(); return !stopped(pid) })
	_, err := m.Sample("g")
	wantError(t, err, "no longer capped")
}

func TestPortableRefusesAProcessItCannotOwn(t *testing.T) {
	m := newManual(t, true)
	pid := start(t, "sleep 1000 & wait").Process.Pid
	eventually(t, "the child has a child", func() bool { return len(census()[pid]) == 2 })
	for _, member := range census()[pid] {
		if member != pid {
			wantError(t, m.Attach("g", member), "process group of its own")
		}
	}
	wantError(t, m.Attach("g", fakePID), "no such process")
	must(t, m.Attach("g", pid))
	must(t, m.Attach("g", pid))
	wantError(t, m.Attach("h", pid), `already in group "g"`)
}

// The worker is this test again, in a process of its own, with the real clock and a cap that is never paid off.
func TestChildRunsAgainAfterItsWorkerIsKilled(t *testing.T) {
	const variable = "SLOTWISE_TEST_THROTTLE"
	if pid, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		a := open(t, Options{Kind: Portable})
		must(t, a.Attach("g", pid))
		must(t, a.Apply("g", qos.Limits{Weight: 1, Cap: 1e-9}))
		_, _ = bufio.NewReader(os.Stdin).ReadByte()
		return
	}
	pid := start(t, spin).Process.Pid
	worker := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), variable+"="+strconv.Itoa(pid))
	input, err := worker.StdinPipe()
	must(t, err)
	defer input.Close()
	must(t, worker.Start())
	eventually(t, "the child is stopped", func() bool { return stopped(pid) })
	must(t, worker.Process.Kill())
	_ = worker.Wait()
	eventually(t, "the child runs again", func() bool { return !stopped(pid) })
}

func TestProcStatWithAnAwkwardName(t *testing.T) {
	got, ok := parseProcStat("9 (a) R 1 2 (b) S 1 77 9 0 -1 0 0 0 0 0 10 20 30 40 20 0 1 0 5 4096 3 0")
	if want := (procStat{77, Usage{time.Second, 3 * int64(os.Getpagesize())}}); !ok || got != want {
		t.Errorf("got %+v, %v; want %+v", got, ok, want)
	}
	if _, ok := parseProcStat("9 (a) S 1"); ok {
		t.Error("a short line was read")
	}
}

// BenchmarkPortableCap reports what a busy child really uses under a cap of a quarter of a core.
func BenchmarkPortableCap(b *testing.B) {
	a := open(b, Options{Kind: Portable})
	must(b, a.Attach("g", start(b, spin).Process.Pid))
	must(b, a.Apply("g", qos.Limits{Weight: 1, Cap: 0.25}))
	for b.Loop() {
		time.Sleep(4 * time.Second)
	}
	usage, err := a.Sample("g")
	must(b, err)
	b.ReportMetric(usage.CPU.Seconds()/b.Elapsed().Seconds(), "cores")
}
