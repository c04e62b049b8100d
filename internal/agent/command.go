package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
)

var errCommandEnded = errors.New("its command has ended")

// runWithCommand runs the worker for as long as its command runs. If the command fails, that is the error.
func (a *agent) runWithCommand(ctx context.Context) error {
	process, err := child.Start(child.Command{Args: a.Command, Env: a.environment(), Stdout: a.Stdout, Stderr: a.Stderr, Bound: true})
	if err != nil {
		return fmt.Errorf("the command cannot be run: %w", err)
	}
	a.Logger.Info("started the command", "pid", process.PID())
	running, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		select {
		case <-process.Done():
			cancel(errCommandEnded)
		case <-running.Done():
		}
		process.StopGroup(processGrace)
	}()
	defer func() {
		cancel(nil)
		<-stopped
	}()

	notReady := a.awaitReady(running)
	if notReady == nil {
		err = a.run(running)
	} else {
		a.mustDeregister = a.Type != "" // or the service would wait for it until the start timeout
	}
	ended := errors.Is(context.Cause(running), errCommandEnded)
	if ended {
		a.cause = errCommandEnded.Error()
	}
	switch {
	case ctx.Err() != nil:
		return nil
	case ended && process.Wait() != nil:
		return fmt.Errorf("the command %w", process.Wait())
	case ended && notReady != nil:
		return errors.New("the command ended before the worker was ready; it must stay in the foreground")
	case notReady != nil:
		return fmt.Errorf("the worker was not ready within %s: %v", a.ReadyTimeout, notReady)
	}
	return err
}

// awaitReady repeats the readiness check until it passes, or else returns its last failure.
func (a *agent) awaitReady(ctx context.Context) (failure error) {
	const longestCheck = 10 * time.Second
	if a.Ready == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, a.ReadyTimeout)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		check, cancel := context.WithTimeout(ctx, longestCheck)
		err := a.Ready(check, a.environment())
		cancel()
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if failure == nil || ctx.Err() == nil {
			failure = err
		}
		if !sleep(ctx, pause) {
			return failure
		}
	}
}

// environment is what the agent adds to that of the processes that it starts.
func (a *agent) environment() []string {
	return []string{"SLOTWISE_SERVER=" + a.Server, "SLOTWISE_WORKER_ID=" + a.ID}
}
