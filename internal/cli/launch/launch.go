// Package launch runs a user's command in the foreground, on some cores of this host, and stops it
// with all that it has started.
package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/term"
)

// Command is what to start. No shell reads it.
type Command struct {
	Args           []string
	Env            []string // added to this program's own
	CPUs           []int    // from [CPUsOf]; nil binds it to none
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Process is a command that has been started.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	// A command that reads a terminal stays in this program's process group, so that the shell's job
	// control works. Any other leads a group of its own.
	onTerminal bool
	// family is the descendants that were asked to end. Without their parent they could not be found again.
	family []*os.Process
}

// ErrNotBound is the error of a Start whose CPUs the system refused. Nothing was started.
var ErrNotBound = errors.New("this process may not use those CPUs")

// Start starts a command. On Linux, it is killed if this program dies.
func Start(c Command) (*Process, error) {
	p := &Process{cmd: exec.Command(c.Args[0], c.Args[1:]...), done: make(chan struct{})}
	if file, ok := c.Stdin.(*os.File); ok {
		p.onTerminal = term.IsTerminal(int(file.Fd()))
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	p.cmd.Env = append(os.Environ(), c.Env...)
	p.cmd.SysProcAttr = attributes(!p.onTerminal)
	p.cmd.WaitDelay = time.Second // for a stream that is no file, and that a descendant keeps open
	started := make(chan error)
	go func() {
		// A child takes its CPUs from the thread that starts it, and is killed when that thread ends.
		// The thread is never unlocked, so that nothing else comes to run on those CPUs.
		runtime.LockOSThread()
		if err := bindThread(c.CPUs); err != nil {
			started <- fmt.Errorf("%w: %v", ErrNotBound, err)
			return
		}
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // Status tells how it ended
			close(p.done)
		}
	}()
	return p, <-started
}

// Done is closed once the command has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status returns the exit status of a command that has ended, as a shell gives it.
func (p *Process) Status() int {
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Forward passes on one of [Signals], unless the terminal has sent it to the command too.
func (p *Process) Forward(signal os.Signal) {
	switch {
	case p.onTerminal && (signal == syscall.SIGINT || signal == syscall.SIGQUIT):
	case signal == syscall.SIGINT || signal == syscall.SIGQUIT || signal == syscall.SIGTERM || signal == syscall.SIGHUP:
		p.signalAll(signal.(syscall.Signal))
	default:
		_ = p.cmd.Process.Signal(signal) // it means something to the command alone, and would end its helpers
	}
}

// Terminate asks the command and its descendants to end.
func (p *Process) Terminate() { p.signalAll(syscall.SIGTERM) }

// Kill ends the command and its descendants. After the command's own end, it ends those that are left.
func (p *Process) Kill() { p.signalAll(syscall.SIGKILL) }

// Lingers reports whether descendants are left of a command that has ended.
func (p *Process) Lingers() bool { return p.signalAll(0) }

// signalAll reaches each process once, and reports whether there was any. One that has ended is no failure.
func (p *Process) signalAll(signal syscall.Signal) (reached bool) {
	group := 0
	if !p.onTerminal {
		group = p.cmd.Process.Pid
	}
	select {
	case <-p.done: // its id may be another's by now
	default:
		p.adopt(descendants(p.cmd.Process.Pid))
	}
	if group != 0 {
		reached = signalGroup(group, signal)
	}
	for _, member := range append([]*os.Process{p.cmd.Process}, p.family...) {
		if !inGroup(member.Pid, group) && member.Signal(signal) == nil {
			reached = true
		}
	}
	return reached
}

func (p *Process) adopt(pids []int) {
	known := map[int]bool{}
	for _, member := range p.family {
		known[member.Pid] = true
	}
	for _, pid := range pids {
		if known[pid] {
			continue
		}
		if member, err := os.FindProcess(pid); err == nil {
			p.family = append(p.family, member)
		}
	}
}
