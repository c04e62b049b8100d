package actuator

import (
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/testutil"
)

var must = testutil.Check

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func open(t testing.TB, o Options) Actuator {
	t.Helper()
	a, err := Open(o)
	must(t, err)
	t.Cleanup(func() { _ = a.Close() })
	return a
}

// testContract checks what every actuator promises.
func testContract(t *testing.T, a Actuator) {
	testSharing(t, a.Capabilities())
	for _, limits := range []qos.Limits{{}, {Weight: math.NaN()}, {Weight: 1, Cap: -1}, {Weight: 1, Cap: math.Inf(1)}, {Weight: 1, Memory: -1}} {
		wantError(t, a.Apply("g", limits), "cannot apply")
	}
	wantError(t, a.Apply("", unlimited), "needs a name")
	if _, err := a.Sample("g"); !errors.Is(err, ErrUnknownGroup) {
		t.Errorf("refused calls made a group: Sample gave %v", err)
	}
	must(t, a.Apply("g", unlimited))
	must(t, a.Remove("g"))
	if err := a.Remove("g"); !errors.Is(err, ErrUnknownGroup) {
		t.Errorf("a second Remove gave %v", err)
	}
	must(t, a.Close())
	must(t, a.Close())
	wantError(t, a.Apply("g", unlimited), "closed")
}

func testSharing(t *testing.T, can Capabilities) {
	t.Helper()
	if sharing := SharingOf(can.Name, can.Caveats); can.Weight == (sharing == qos.ByThread) {
		t.Errorf("the service reads %+v as sharing %d", can, sharing)
	}
}

func TestContract(t *testing.T) {
	t.Run("default", func(t *testing.T) { testContract(t, open(t, Options{})) })
	t.Run("dry run", func(t *testing.T) { testContract(t, open(t, Options{Kind: DryRun})) })
}

func TestIdsThatAreNoWorkloadAreRefused(t *testing.T) {
	a := open(t, Options{Kind: DryRun})
	for _, pid := range []int{-5, 0, 1, os.Getpid()} {
		wantError(t, a.Attach("g", pid), "cannot attach")
	}
}

func TestOpenRefusesBadOptions(t *testing.T) {
	for want, o := range map[string]Options{
		`unknown actuator "cgroups"`: {Kind: "cgroups"},
		"needs a parent":             {Kind: Cgroup, Root: t.TempDir()},
		"choose the cgroup actuator": {Root: t.TempDir(), Parents: []string{"/a"}},
	} {
		_, err := Open(o)
		wantError(t, err, want)
	}
}

func TestDryRunLogsChanges(t *testing.T) {
	var log strings.Builder
	a := open(t, Options{Kind: DryRun, Log: &log})
	must(t, a.Attach("a\nb", 1<<30))
	for range 2 {
		must(t, a.Apply("a\nb", qos.Limits{Weight: 0.5, Cap: 1.25, Memory: 4096}))
	}
	must(t, a.Apply("a\nb", unlimited))
	must(t, a.Close())
	want := `dry run: group "a\nb": attach process 1073741824
dry run: group "a\nb": weight 0.5, cap 1.25 cores, memory 4096 bytes
dry run: group "a\nb": weight 1, no cap, no memory limit
dry run: group "a\nb": lift all limits
`
	if diff := cmp.Diff(want, log.String()); diff != "" {
		t.Error(diff)
	}
}

func TestBucketHoldsBusyWorkToItsCap(t *testing.T) {
	const event = 7 * time.Millisecond
	for _, cores := range []float64{0.05, 0.25, 0.9} {
		var b Bucket
		start := time.Unix(1, 0)
		b.SetCap(start, cores)
		now, used := start, time.Duration(0)
		for range 1000 {
			now, used = now.Add(event), used+event
			b.Spend(now, event)
			now = now.Add(b.Delay(now))
		}
		if got := used.Seconds() / now.Sub(start).Seconds(); math.Abs(got/cores-1) > 0.001 {
			t.Errorf("used %v cores under a cap of %v", got, cores)
		}
	}
}

func TestBucketSavesLittleAndForgivesWhenLifted(t *testing.T) {
	var b Bucket
	now := time.Unix(1, 0)
	b.SetCap(now, 0.5)
	now = now.Add(time.Hour)
	b.Delay(now)
	b.Spend(now, time.Second)
	if got, want := b.Delay(now), 2*time.Second-bucketDepth; got != want {
		t.Errorf("after an idle hour and a second of work, the delay is %v, want %v", got, want)
	}
	b.SetCap(now, 0)
	b.Spend(now, time.Hour)
	if got := b.Delay(now); got != 0 {
		t.Errorf("the delay is %v without a cap", got)
	}
}
