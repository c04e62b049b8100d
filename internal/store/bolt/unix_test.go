//go:build unix

package bolt

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

const childFolder = "SLOTWISE_TEST_STORE"

// child runs the current test again in another process, with childFolder set.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childFolder+"="+dir)
	return cmd
}

func TestFullDisk(t *testing.T) {
	dir := os.Getenv(childFolder)
	if dir == "" {
		if output, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	var room syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &room))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 5000, Max: room.Max}))
	if _, err := Open(dir); err == nil {
		t.Fatal("made a store in 5000 bytes")
	}
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &room))

	s, want := open(t, dir), storetest.Contents{}
	// The first limit stops the file from growing, and the second stops writes within it.
	for _, limit := range []syscall.Rlimit{{Cur: 1 << 20, Max: room.Max}, {Cur: 300 << 10, Max: room.Max}} {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		for round, failures := 0, 0; failures < 5; round++ {
			changes := append(storetest.Puts(fmt.Sprint(limit.Cur, "/", round, "/"), 64, strings.Repeat("x", 200)),
				storetest.Put("large", strings.Repeat("y", 5000+round)))
			if s.Commit(changes) == nil {
				want.Apply(changes...)
			} else {
				failures++
			}
			want.Check(t, s)
		}
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &room))
		for round := range 3 {
			want.Commit(t, s, storetest.Puts("after/", 2000, strconv.Itoa(round))...)
			want.Check(t, s)
		}
	}
	must(t, s.Close())
	want.Check(t, open(t, dir))
}

func TestSecondProcessAndKill(t *testing.T) {
	const keys = 300
	if dir := os.Getenv(childFolder); dir != "" {
		s := open(t, dir)
		for round := 0; ; round++ {
			must(t, s.Commit(storetest.Puts("job/", keys, strconv.Itoa(round))))
			fmt.Println(round)
		}
	}
	dir := t.TempDir()
	cmd := child(t, dir)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	lines := bufio.NewScanner(output)
	lines.Scan()
	if _, err := Open(dir); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v, want %v", err, ErrInUse)
	}
	must(t, cmd.Process.Kill())
	acknowledged := 0
	for lines.Scan() {
		acknowledged, err = strconv.Atoi(lines.Text())
		must(t, err)
	}
	if cmd.Wait() == nil {
		t.Fatal("the writer ended by itself")
	}

	s, want := open(t, dir), storetest.Contents{}
	round := storetest.Read(t, s)["job/0000000000000000"]
	if round != strconv.Itoa(acknowledged) && round != strconv.Itoa(acknowledged+1) {
		t.Errorf("the store has round %q, but round %d was acknowledged", round, acknowledged)
	}
	want.Apply(storetest.Puts("job/", keys, round)...)
	want.Check(t, s)
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state", "slotwise")
	open(t, dir)
	for _, path := range []string{filepath.Dir(dir), dir, filepath.Join(dir, fileName)} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestFileCutShortWhileOpen(t *testing.T) {
	commit := func(s store.Store) error { return s.Commit(sample()) }
	load := func(s store.Store) error { return s.Load(func(string, []byte) error { return nil }) }
	for _, pages := range []int{0, 2} {
		for _, calls := range [][]func(store.Store) error{{commit, commit, load}, {load, load, commit}} {
			dir := t.TempDir()
			s := open(t, dir)
			must(t, commit(s))
			must(t, os.Truncate(filepath.Join(dir, fileName), int64(pages*os.Getpagesize())))
			for _, call := range calls {
				if err := call(s); !errors.Is(err, store.ErrDamaged) {
					t.Errorf("got %v, want %v", err, store.ErrDamaged)
				}
			}
		}
	}
}
