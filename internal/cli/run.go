package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/cli/launch"
	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Run is the flags of `slotwise run`.
type Run struct {
	Source
	Command  []string
	ID       string
	Priority int
	Timeout  *time.Duration // nil for none
	Lease    time.Duration
	Grace    time.Duration // between SIGTERM and SIGKILL
	Node     string        // this host's name in the machine, if that is not its host name
}

// Run waits for a job, runs a command while it holds that, and releases it.
func (s *Session) Run(ctx context.Context, o Run) error {
	if o.Lease < time.Second || o.Lease == timespan.Forever {
		return Invalidf("--lease is out of range; use a time of at least 1s")
	} else if o.File == "-" {
		return Invalidf("the standard input is the command's; give --jobspec a file")
	}
	// A mistyped command is found out now, and not after the wait.
	if _, err := exec.LookPath(o.Command[0]); err != nil {
		return cannotStart(err)
	}
	if o.Source == (Source{}) {
		o.Cores = new("1")
	}
	spec, err := s.readJobspec(ctx, o.Source)
	if err != nil {
		return err
	}
	// The service would take the same id for a repeat, and two commands would share one job.
	if o.ID != "" {
		if _, err := s.client.Request(ctx, o.ID, 0, client.View{Brief: true}); err == nil {
			return Invalidf("there is a request %q already, or was a few minutes ago; give another --id", o.ID)
		}
	}
	submission := Submit{ID: o.ID, Priority: o.Priority, Timeout: cmp.Or(o.Timeout, new(time.Duration(timespan.Forever)))}.submission(spec)
	submission.Lease = o.Lease
	r, err := s.client.Submit(ctx, submission, client.View{Brief: true})
	if ctx.Err() != nil {
		return s.withdraw(ctx, submission.ID)
	} else if err != nil {
		return o.blame(err)
	}
	s.bePatient(365 * 24 * time.Hour) // a place in the queue is worth any wait for the service
	// From here on a signal is the command's business, and must not end the lease.
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &lease{client: s.client, id: r.ID, length: o.Lease, stale: make(chan struct{}, 1), news: make(chan *api.Request, 1)}
	var keepers sync.WaitGroup
	defer keepers.Wait()
	defer stop()
	keepers.Go(func() { l.keep(holding) })

	r, err = s.follow(ctx, r, o.Source)
	if ctx.Err() != nil {
		return s.withdraw(ctx, l.id)
	} else if err != nil {
		return err
	} else if err := endOf(r); err != nil {
		return err
	}
	s.warn(o.Source, warningsOf(r))
	keepers.Go(func() { l.watch(holding, r.Job.ID) })
	cause, err := s.execute(ctx, o, r.Job, l.news)
	if err := s.cancelPatiently(ctx, l.id, cause); err != nil {
		s.notef("warning: job %d stays until its lease runs out: %v", r.Job.ID, err)
	}
	return err
}

// The statuses that a shell gives.
const (
	exitNotRunnable = 126
	exitNoCommand   = 127
)

func cannotStart(err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return failf(exitNoCommand, "%v", err)
	}
	return failf(exitNotRunnable, "%v", err)
}

// execute runs the command to its end, and returns the cause to release its job with.
func (s *Session) execute(ctx context.Context, o Run, job *api.Job, news <-chan *api.Request) (cause string, err error) {
	command, err := s.commandFor(ctx, o, job)
	signals := make(chan os.Signal, len(launch.Signals))
	for _, passed := range launch.Signals {
		if !signal.Ignored(passed) { // as under nohup, which the command inherits
			signal.Notify(signals, passed)
		}
	}
	defer signal.Stop(signals)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return "the command was not started", err
	}
	p, err := launch.Start(command)
	if errors.Is(err, launch.ErrNotBound) {
		s.warnUnbound(err)
		command.CPUs = nil
		p, err = launch.Start(command)
	}
	if err != nil {
		return "the command could not be started", cannotStart(err)
	}
	stopped := s.supervise(p, job, o.Grace, signals, news)
	cause = cmp.Or(stopped, fmt.Sprint("the command exited with status ", p.Status()))
	if p.Status() == 0 {
		return cause, nil
	}
	return cause, &failure{status: p.Status()}
}

// supervise returns once nothing of the command is left. If it had to stop the command, it says why.
func (s *Session) supervise(p *launch.Process, job *api.Job, grace time.Duration, signals <-chan os.Signal, news <-chan *api.Request) (stopped string) {
	var killAt time.Time // zero until the command has been asked to end
	stop := func(why string, within time.Duration) {
		if killAt.IsZero() {
			stopped, killAt = why, time.Now().Add(within)
			s.notef("stopping the command: %s", why)
			p.Terminate()
		}
	}
	for {
		var timeUp, graceOver <-chan time.Time
		if !killAt.IsZero() {
			graceOver = time.After(time.Until(killAt))
		} else if job.End != nil {
			timeUp = time.After(time.Until(time.Unix(*job.End, 0)))
		}
		select {
		case passed := <-signals:
			p.Forward(passed)
		case <-timeUp:
			stop(fmt.Sprintf("job %d has reached its end", job.ID), grace)
		case r := <-news:
			switch {
			case endOf(r) != nil:
				stop(describeEnd(r), grace)
			case r.Job != nil && r.Job.PreemptAt != 0:
				stop(fmt.Sprintf("job %d is preempted", job.ID), time.Until(time.Unix(r.Job.PreemptAt, 0)))
			case r.Job != nil:
				job = r.Job // its end may have moved
			}
		case <-graceOver:
			p.Kill()
			<-p.Done()
			return stopped
		case <-p.Done():
			if killAt.IsZero() {
				killAt = time.Now().Add(grace)
				p.Terminate()
			}
			clearAway(p, killAt)
			return stopped
		}
	}
}

// clearAway gives what a command has left behind until a deadline to end.
func clearAway(p *launch.Process, deadline time.Time) {
	for p.Lingers() {
		if time.Now().After(deadline) {
			p.Kill()
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// lease keeps a request alive, and tells how it stands.
type lease struct {
	client *client.Client
	id     string
	length time.Duration
	stale  chan struct{}     // the request has changed since it was last read
	news   chan *api.Request // holds the latest reading, if nobody has taken it
}

// keep renews the lease until ctx ends. It outlasts any absence of the service, as the command should.
func (l *lease) keep(ctx context.Context) {
	period := l.length / 4
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-l.stale:
		}
		r, err := l.client.Renew(ctx, l.id, period)
		if client.Code(err) == api.CodeNotFound {
			r = &api.Request{ID: l.id, State: api.StateLost, Cause: "the service no longer knows it"}
		} else if err != nil {
			continue
		}
		select {
		case <-l.news:
		default:
		}
		l.news <- r
	}
}

// watch has the request read at once whenever something happens to its job. Should it fail, each renewal still tells.
func (l *lease) watch(ctx context.Context, job int64) {
	_ = l.client.JobEvents(ctx, job, func(api.Event) {
		select {
		case l.stale <- struct{}{}:
		default:
		}
	})
}
