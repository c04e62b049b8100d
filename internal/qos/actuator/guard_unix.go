//go:build unix

package actuator

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// guard is a small shell that continues a process group if this program dies, even by SIGKILL, when no
// handler of ours could. It waits on a pipe that the kernel closes for us. No job is stopped without one.
type guard struct {
	pipe io.WriteCloser
	gone chan struct{}
}

// guardScript ignores the signals that end a whole session or service, so as to outlive us.
const guardScript = `trap '' HUP INT QUIT TERM; echo; read -r line || kill -s CONT -- "-$1"`

var errGuardGone = errors.New("the shell that would continue it after a crash has ended")

func startGuard(processGroup int) (_ *guard, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot start the shell that continues process %d after a crash: %w", processGroup, err)
		}
	}()
	cmd := exec.Command("/bin/sh", "-c", guardScript, "slotwise-guard", strconv.Itoa(processGroup))
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g := &guard{gone: make(chan struct{})}
	g.pipe, err = cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, g.pipe.Close())
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_, err = ready.Read(make([]byte, 1)) // the shell prints a line once its traps are set
	go func() {
		defer close(g.gone)
		_ = cmd.Wait() // however it ended, it guards nothing now
	}()
	if err != nil {
		g.dismiss()
		return nil, err
	}
	return g, nil
}

func (g *guard) alive() bool {
	select {
	case <-g.gone:
		return false
	default:
		return true
	}
}

// dismiss ends the guard without a signal to the process group, whose id may be someone else's by now.
func (g *guard) dismiss() {
	_, _ = io.WriteString(g.pipe, "\n") // fails only if it has ended already
	_ = g.pipe.Close()
}
