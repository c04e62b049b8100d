//go:build unix

package child

import (
	"bufio"
	"io"
	"os"
	"testing"
	"time"
)

func TestStopKillsWhatOutlivesTheLeader(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p, err := Start(Command{Args: []string{"sh", "-c", `(trap '' TERM; echo ready; exec sleep 30) & wait`}, Stdout: w})
	w.Close()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	p.Stop(50 * time.Millisecond)
	// The pipe ends when the last process that holds it does.
	if err := r.SetReadDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(r); err != nil {
		t.Errorf("the grandchild is still there: %v", err)
	}
}
