package repl

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

func coresJob(count int) string {
	return fmt.Sprintf("resources: [{type: slot, count: 1, with: [{type: core, count: %d}]}]\n", count)
}

func wantCores(t *testing.T, c *jobspecCache, path string, want int64) {
	t.Helper()
	spec, _, err := c.read(path)
	if err != nil {
		t.Fatal(err)
	}
	if got := spec.Resources[0].With[0].Count.Min(); got != want || spec.File != path {
		t.Fatalf("got %d cores from %q, want %d from %q", got, spec.File, want, path)
	}
}

func TestJobspecIsReadAfresh(t *testing.T) {
	t.Chdir(t.TempDir())
	c := jobspecCache{limits: jobspec.DefaultLimits()}
	writeFile(t, "job", coresJob(1))
	first, err := os.Stat("job")
	if err != nil {
		t.Fatal(err)
	}
	for _, cores := range []int{1, 2, 1} {
		writeFile(t, "job", coresJob(cores))
		if err := os.Chtimes("job", first.ModTime(), first.ModTime()); err != nil {
			t.Fatal(err)
		}
		wantCores(t, &c, "job", int64(cores))
	}
	writeFile(t, "copy", coresJob(2))
	wantCores(t, &c, "copy", 2)
	if len(c.byContent) != 2 {
		t.Errorf("two contents were parsed %d times", len(c.byContent))
	}
}

func TestJobspecAroundTheBufferSize(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, size := range []int{4095, 4096, 4097, 100_000} {
		c := jobspecCache{limits: jobspec.DefaultLimits()}
		job := coresJob(3)
		writeFile(t, "job", "#"+strings.Repeat(" ", size-len(job)-2)+"\n"+job)
		wantCores(t, &c, "job", 3)
		wantCores(t, &c, "job", 3)
	}
}

func TestJobspecFromAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	path := "/dev/fd/" + strconv.Itoa(int(r.Fd()))
	if _, err := os.Stat(path); err != nil {
		t.Skip("this system has no /dev/fd")
	}
	go func() {
		defer w.Close()
		for _, c := range []byte(coresJob(12)) {
			w.Write([]byte{c})
		}
	}()
	wantCores(t, &jobspecCache{limits: jobspec.DefaultLimits()}, path, 12)
}

func TestJobspecCacheIsBounded(t *testing.T) {
	t.Chdir(t.TempDir())
	c := jobspecCache{limits: jobspec.DefaultLimits()}
	const size = 200_000
	for i := 1; i <= 2*maxCachedBytes/size; i++ {
		writeFile(t, "job", coresJob(i)+"#"+strings.Repeat(" ", size))
		wantCores(t, &c, "job", int64(i))
		wantCores(t, &c, "job", int64(i))
		if len(c.byContent) == 0 || len(c.byContent)*size > maxCachedBytes {
			t.Fatalf("the cache holds %d jobspecs of %d bytes", len(c.byContent), size)
		}
	}
}

func TestJobspecThatComesOnceIsNotKept(t *testing.T) {
	t.Chdir(t.TempDir())
	c := jobspecCache{limits: jobspec.DefaultLimits()}
	for i := 1; i <= maxRecent+1; i++ {
		writeFile(t, "job", coresJob(i))
		wantCores(t, &c, "job", int64(i))
	}
	if len(c.byContent) > 0 || len(c.recent) > maxRecent {
		t.Errorf("the cache holds %d jobspecs and %d hashes", len(c.byContent), len(c.recent))
	}
}

const (
	benchedJob   = "jobs/cores.yaml"
	benchedMatch = "match without_allocating " + benchedJob
)

func TestCommandAllocatesNoMoreThanItsMatch(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("opening a file allocates here")
	}
	enterScratch(t)
	s := startSession(t, io.Discard, "-P", "low", "-F", "rlite")
	spec, _, err := s.jobspecs.read(benchedJob)
	if err != nil {
		t.Fatal(err)
	}
	match := testing.AllocsPerRun(200, func() { s.traverser.Run(traverser.WithoutAllocating, 1, spec) })
	if command := testing.AllocsPerRun(200, func() { s.execute(benchedMatch) }); command > match {
		t.Errorf("the command allocates %v times, and its match %v", command, match)
	}
}
