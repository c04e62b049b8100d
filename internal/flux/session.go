package flux

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/internal/flux/site"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// session is one connection to the broker, and the service that goes with it. One goroutine owns all of it.
type session struct {
	*Options
	ctx     context.Context
	log     *slog.Logger
	client  *broker.Client
	site    *site.Settings
	machine *inventory.Machine
	encoder *inventory.Encoder
	service *service.Service

	jobs       map[string]*job // by the name of their id
	jobManager string          // the sender of sched.alloc, once there has been one
	owners     map[uint32]string
	// unanswered is the requests whose senders wait, and which the end of the session must not leave hanging.
	unanswered map[*broker.Message]bool

	commands []scheduler.Command
	outcomes []outcomeHandler // for each of commands; may be nil
	updates  []resourceUpdate // that came before there was a service
	commits  commits
	notes    notes
	status   status
}

type outcomeHandler func(scheduler.Outcome, error)

// runSession returns why the session ended, and whether it had started to schedule.
func runSession(ctx context.Context, o *Options, first bool) (started bool, err error) {
	client, err := broker.Dial(ctx, o.URI, o.MessageBytes)
	if err != nil {
		o.Offline(err)
		return false, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, client.Interrupt)
	s := &session{Options: o, ctx: ctx, log: o.Service.Logger, client: client,
		jobs: map[string]*job{}, owners: map[uint32]string{}, unanswered: map[*broker.Message]bool{}}
	if !first {
		// A broker that is still starting would fail for good if its own scheduler found the place taken.
		err = client.Do(ctx, "state-machine.wait", nil, nil)
	}
	if err == nil {
		err = s.start()
	}
	started = err == nil
	if started {
		s.log.Info("scheduling Flux", "uri", o.URI, "running_jobs", len(s.jobs))
		o.Online(s.service)
		err = s.serve()
	}
	o.Offline(err)
	stop()
	s.close()
	return started, err
}

// start is the handshake.
func (s *session) start() error {
	var rank struct {
		Value string `json:"value"`
	}
	if err := s.client.Do(s.ctx, "attr.get", map[string]string{"name": "rank"}, &rank); err != nil {
		return err
	}
	if rank.Value != "0" {
		return fmt.Errorf("this is the broker of rank %s; run slotwise beside that of rank 0, where the job manager looks for it", rank.Value)
	}
	steps := []func() error{
		func() error { return s.register("sched") },
		s.readSettings, s.acquire, s.open, s.takeUpJobs,
		// Until now, submissions have passed unchecked rather than waited for the machine.
		func() error { return s.register("feasibility") },
		s.announceReady,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// register takes the name of a service. A scheduler that has just died keeps it until the broker notices.
func (s *session) register(name string) error {
	for try := 1; ; try++ {
		err := s.client.Do(s.ctx, "service.add", map[string]string{"service": name}, nil)
		switch {
		case errors.Is(err, broker.EPERM):
			return fmt.Errorf("%w; run slotwise as the instance's owner", err)
		case !errors.Is(err, broker.EEXIST):
			return err
		case try == 20:
			return s.rival()
		}
		time.Sleep(s.Pace / 10)
	}
}

// rival returns the error that says how to get rid of another scheduler.
func (s *session) rival() error {
	var list struct {
		Modules []struct {
			Name     string   `json:"name"`
			Services []string `json:"services"`
		} `json:"mods"`
	}
	if err := s.client.Do(s.ctx, "module.list", nil, &list); err != nil {
		return fmt.Errorf("another scheduler is loaded, and %w", err)
	}
	// Fluxion's modules must go in this order.
	var commands []string
	for _, service := range []string{"feasibility", "sched", "sched-fluxion-resource"} {
		for _, m := range list.Modules {
			command := "flux module remove " + m.Name
			// The connector is listed with the services of the processes behind it, such as this one.
			provides := m.Name == service || m.Name != "connector-local" && slices.Contains(m.Services, service)
			if provides && !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
	}
	if commands == nil {
		return errors.New("another scheduler is connected, and it is no module; stop its process, which may be another slotwise")
	}
	return fmt.Errorf("another scheduler is loaded; running jobs go on if you unload it: %s", strings.Join(commands, "; "))
}

func (s *session) open() (err error) {
	options := s.Service
	options.Graph = s.machine.Graph
	options.Config = s.schedulerConfig()
	s.encoder, err = inventory.NewEncoder(s.site.Format)
	if err != nil {
		return err
	}
	s.service, err = service.Open(options)
	if err != nil {
		return err
	}
	s.applyFirstUpdates()
	return s.apply()
}

// announceReady asks for all jobs that wait. Under a limit, however high, the job manager cancels
// requests to make room for others, in numbers that grow with the square of the queue.
func (s *session) announceReady() error {
	return s.client.Do(s.ctx, "job-manager.sched-ready", map[string]string{"mode": "unlimited"}, nil)
}

// serve is the loop. Each turn takes in all that has arrived, and then applies, commits and writes it at once.
func (s *session) serve() error {
	ctx, stop := context.WithCancel(s.ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	decided := make(chan decisions)
	watcher.Go(func() { watchDecisions(ctx, s.service, decided) })
	ticker := time.NewTicker(s.Pace)
	defer ticker.Stop()

	s.findMissedFrees()
	err := s.client.Dispatch(s.client.Requests(), true, s.handle)
	for ticks := 0; err == nil; {
		if err := s.finishTurn(); err != nil {
			return err
		}
		select {
		case batch, open := <-s.client.Inbox():
			err = s.client.Dispatch(batch, open, s.handle)
		case d := <-decided:
			err = s.follow(d)
		case sharing := <-s.Reloaded:
			s.share(sharing)
		case <-ticker.C:
			ticks++
			if ticks%4 == 0 {
				s.retryCommits()
				s.checkSettings(nil)
			}
			err = s.annotate()
		case <-s.service.Done():
			err = s.service.Ready()
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (s *session) finishTurn() error {
	// Answers that are ready do not wait for the scheduler.
	if len(s.commands) > 0 {
		if err := s.client.Flush(); err != nil {
			return err
		}
	}
	if err := s.apply(); err != nil {
		return err
	}
	s.sendCommits()
	return s.client.Flush()
}

// methods is all that the two services offer.
var methods = map[string]struct {
	roles  broker.Roles // any of which may call it
	handle func(*session, *broker.Message) error
}{
	"sched.alloc":           {broker.Owner, (*session).alloc},
	"sched.cancel":          {broker.Owner, (*session).cancel},
	"sched.prioritize":      {broker.Owner, (*session).prioritize},
	"sched.expiration":      {broker.Owner, (*session).expiration},
	"sched.free":            {broker.Owner, (*session).free},
	"sched.disconnect":      {broker.Owner, (*session).disconnect},
	"sched.resource-status": {broker.Owner | broker.User, (*session).resourceStatus},
	"feasibility.check":     {broker.Owner | broker.User, (*session).feasibility},
}

// handle serves a request. The broker passes on anyone's, so the role is checked here.
func (s *session) handle(m *broker.Message) error {
	method, known := methods[m.Topic]
	switch {
	case !known:
		s.client.Refuse(m, broker.ENOSYS, "slotwise has no such method")
	case m.Roles&method.roles == 0:
		s.client.Refuse(m, broker.EPERM, "only the instance's owner may call this")
	default:
		return method.handle(s, m)
	}
	return nil
}

// decode reads a request's payload. If it cannot, it refuses the request and reports false.
func (s *session) decode(m *broker.Message, into any) bool {
	refusal, failed := errors.AsType[*broker.Error](m.Decode(into))
	if failed {
		s.client.Refuse(m, refusal.Errno, refusal.Text)
	}
	return !failed
}

func (s *session) respond(m *broker.Message, body any) {
	delete(s.unanswered, m)
	s.client.Respond(m, body)
}

func (s *session) refuse(m *broker.Message, errno broker.Errno, why string) {
	delete(s.unanswered, m)
	s.client.Refuse(m, errno, why)
}

// disconnect is sent for every client that leaves. A job manager that comes back needs a new handshake.
func (s *session) disconnect(m *broker.Message) error {
	if s.jobManager != "" && m.Sender() == s.jobManager {
		return errors.New("the job manager has been unloaded")
	}
	return nil
}

// do queues a command for the end of the turn. With no handler, a refusal is only logged.
func (s *session) do(c scheduler.Command, handler outcomeHandler) {
	s.commands = append(s.commands, c)
	s.outcomes = append(s.outcomes, handler)
}

// apply gives the scheduler the queued commands, and any that their outcomes lead to.
func (s *session) apply() error {
	const most = 1024 // that share one scheduling pass
	for len(s.commands) > 0 {
		n := min(len(s.commands), most)
		commands, handlers := s.commands[:n], s.outcomes[:n]
		s.commands, s.outcomes = s.commands[n:], s.outcomes[n:]
		outcomes, refusals, err := s.service.DoAll(s.ctx, commands...)
		if err != nil {
			return err
		}
		for i, handler := range handlers {
			if handler != nil {
				handler(outcomes[i], refusals[i])
			} else if refusals[i] != nil {
				s.log.Warn("the scheduler refused a change from Flux", "command", fmt.Sprintf("%T", commands[i]), "error", refusals[i])
			}
		}
	}
	return nil
}

// close hangs up. No one would answer the requests in hand after that, so they are told what a
// caller is told when there is no scheduler, which Flux knows how to go on from.
func (s *session) close() {
	for _, m := range s.client.Requests() {
		s.unanswered[m] = true
	}
	for m := range s.unanswered {
		if m.Tag != 0 {
			s.client.Refuse(m, broker.ENOSYS, "the scheduler is stopping")
		}
	}
	_ = s.client.Flush() // the broker may be what has gone
	s.client.Close()
	if s.service != nil {
		// Flux does not keep the owners' use, so it passes to the next session. After a fault, the last stands.
		_ = s.service.Read(context.Background(), func(state *scheduler.Scheduler) { s.Service.Config.Used = state.Uses() })
		_ = s.service.Close() // with no store, it has nothing to lose
	}
}
