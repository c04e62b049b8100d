package durability

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	s := start(t, "--data", dir)
	s.must(t, http.StatusCreated, match(machineCores, ""), nil)
	held := s.jobs(t)

	var roomy unix.Rlimit
	info, err := os.Stat(storeFile(dir))
	check(t, err)
	check(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &roomy))
	check(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(info.Size()), Max: roomy.Max}, nil))

	large := func(n int) request {
		r := submit(fmt.Sprint("r", n), 1)
		r.body += fmt.Sprintf("%20000s", "")
		return r
	}
	accepted, status := 0, 0
	for ; accepted < 1000; accepted++ {
		if status = s.send(large(accepted), nil); status != http.StatusAccepted {
			break
		}
	}
	if status != http.StatusServiceUnavailable {
		t.Fatalf("after %d requests: got status %d, want 503", accepted, status)
	}
	wantState := func(waiting int) {
		t.Helper()
		var list api.RequestList
		eventually(t, "a read", func() bool { return s.send(request{method: "GET", path: "/v1/requests"}, &list) == http.StatusOK })
		if diff := cmp.Diff(held, s.jobs(t)); diff != "" || list.Total != waiting {
			t.Fatalf("%d requests wait, want %d; jobs (-want +got):\n%s", list.Total, waiting, diff)
		}
	}
	wantState(accepted)

	check(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &roomy, nil))
	s.must(t, http.StatusAccepted, large(accepted), nil)
	s.kill()
	s = start(t, "--data", dir)
	wantState(accepted + 1)
}
