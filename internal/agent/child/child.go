// Package child starts programs in process groups of their own, reaps them, and stops them.
package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Command is what to start. No shell reads it.
type Command struct {
	Args []string
	Env  []string // added to this program's own
	// Stdout and Stderr are files, not pipes to this program, so that the child can outlive it. nil discards.
	Stdout, Stderr *os.File
	// Bound has the child sent SIGTERM if this program dies. Only Linux can do that.
	Bound bool
}

// Process is a child that has been started.
type Process struct {
	process *os.Process
	done    chan struct{}
	err     error
}

// failure is the error of a process that did not succeed.
type failure struct {
	error
	state *os.ProcessState
}

func (f *failure) Unwrap() error { return f.error }

// ExitCode returns the status as a shell gives it.
func (f *failure) ExitCode() int {
	if status, ok := f.state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return f.state.ExitCode()
}

// Start starts a command. It is reaped whenever it ends.
func Start(c Command) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.SysProcAttr = attributes(c.Bound)
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	if c.Stderr != nil {
		cmd.Stderr = c.Stderr
	}
	p, started := &Process{done: make(chan struct{})}, make(chan error)
	go func() {
		// Linux binds a child to the thread that started it, which must therefore last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		p.process = cmd.Process
		started <- err
		if err != nil {
			return
		}
		if err := cmd.Wait(); err != nil {
			p.err = &failure{fmt.Errorf("%q ended with %w", c.Args[0], err), cmd.ProcessState}
		}
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the id of the process, which is also that of its group.
func (p *Process) PID() int { return p.process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to end, and returns nil if it succeeded.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Stop asks the process and its group to end, kills what is left after the grace, and waits.
// If it had ended before, nothing is sent, as its id may be another's by now.
func (p *Process) Stop(grace time.Duration) {
	if !p.Ended() {
		p.StopGroup(grace)
	}
}

// StopGroup is Stop for a process that may have ended this very moment, and have left others in its group.
func (p *Process) StopGroup(grace time.Duration) {
	terminate(p.process)
	// The id of a group is not given out again while the group has members.
	for deadline := time.Now().Add(grace); !p.Ended() || groupLives(p.process); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			kill(p.process)
			break
		}
	}
	<-p.done
}
