package repl

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestResultFileIsCompleteWhenInputIsAwaited(t *testing.T) {
	enterScratch(t)
	var seen string
	input := io.MultiReader(strings.NewReader("get-status /tiny0\n"), readerFunc(func([]byte) (int, error) {
		seen = readText(t, "out")
		return 0, io.EOF
	}))
	if status := Main([]string{"-t", "out"}, input, io.Discard, io.Discard); status != 0 || seen != "/tiny0 is up\n" {
		t.Errorf("the file held %q, and the status is %d", seen, status)
	}
}

func TestStreamsKeepTheirOrder(t *testing.T) {
	var both strings.Builder
	Main(nil, strings.NewReader("e /tiny0\ninfo 1\ne /tiny0/rack0\n"), &both, &both)
	want := "/tiny0 is up\nERROR: line 2: nonexistent job 1; \"list\" shows the jobs\n/tiny0/rack0 is up\n"
	if diff := cmp.Diff(want, both.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOutputIsBuffered(t *testing.T) {
	writes := 0
	count := writerFunc(func(p []byte) (int, error) { writes++; return len(p), nil })
	Main(nil, strings.NewReader(strings.Repeat("e /tiny0\n", 1000)), count, count)
	if writes != 1 {
		t.Errorf("1,000 answers took %d writes", writes)
	}
}

func TestFailedWriteEndsTheSession(t *testing.T) {
	endless := readerFunc(func(p []byte) (int, error) { return copy(p, "stat\n"), nil })
	full := writerFunc(func([]byte) (int, error) { return 0, errors.New("the disk is full") })
	for name, input := range map[string]io.Reader{"endless": endless, "at quit": strings.NewReader("stat\nquit\n")} {
		var stderr strings.Builder
		got := result{Status: Main(nil, input, full, &stderr), Stderr: stderr.String()}
		if want := (result{Stderr: "ERROR: can't write the output: the disk is full\n", Status: 1}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestFailedWriteOfResultFile(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	if got := runScript("e /tiny0", "-t", "/dev/full"); got.Status != 1 || !strings.Contains(got.Stderr, "can't write the output") {
		t.Errorf("got %+v", got)
	}
}
