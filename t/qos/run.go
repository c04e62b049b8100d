//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

// arm is one way to protect gold.
type arm struct {
	name       string
	nice       bool    // bronze runs at nice 19
	cap        float64 // on bronze, by the portable actuator, with no weights
	controlled bool    // by a service and a worker with the portable actuator, on the default settings
	results    []result
}

// run is one arm on one seed's events.
type run struct {
	*bench
	gold, bronze *stream
	service      *client.Client // nil unless the arm is controlled
	cleanups     []func()
}

const workerID = "experiment"

func (b *bench) run(ctx context.Context, a *arm, seed uint64) (result, error) {
	b.awaitQuiet(ctx)
	r := &run{bench: b, gold: &stream{load: gold}, bronze: &stream{load: bronze}}
	defer func() {
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
	}()
	for i, s := range r.streams() {
		s.events = s.load.events(rand.New(rand.NewPCG(seed, uint64(1+i))), b.speed[s.Name])
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return result{}, err
		}
		defer listener.Close()
		s.listener = listener
	}
	start := r.startDirectly
	if a.controlled {
		start = r.startUnderWorker
	}
	if err := start(ctx, a); err != nil {
		return result{}, err
	}
	for _, s := range r.streams() {
		if err := s.accept(); err != nil {
			return result{}, fmt.Errorf("%s did not start: %w", s.Name, err)
		}
	}
	return r.measure(ctx)
}

func (r *run) streams() []*stream { return []*stream{r.gold, r.bronze} }

func (r *run) command(s *stream) []string {
	return []string{"taskset", "-c", strconv.Itoa(r.sharedCore), r.self, "-serve", s.Name, "-driver", s.listener.Addr().String()}
}

func (r *run) start(log *os.File, args ...string) (*child.Process, error) {
	p, err := child.Start(child.Command{Args: args, Stderr: log, Bound: true})
	if err == nil {
		r.cleanups = append(r.cleanups, func() { p.Stop(10 * time.Second) })
	}
	return p, err
}

func (r *run) startDirectly(_ context.Context, a *arm) error {
	if _, err := r.start(os.Stderr, r.command(r.gold)...); err != nil {
		return err
	}
	command := r.command(r.bronze)
	if a.nice {
		command = append([]string{"nice", "-n", "19"}, command...)
	}
	p, err := r.start(os.Stderr, command...)
	if err != nil || a.cap == 0 {
		return err
	}
	portable, err := actuator.Open(actuator.Options{Kind: actuator.Portable})
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, func() { _ = portable.Close() }) // the process is stopped next anyway
	return errors.Join(portable.Attach(bronze.Name, p.PID()), portable.Apply(bronze.Name, qos.Limits{Weight: 1, Cap: a.cap}))
}

func (r *run) startUnderWorker(ctx context.Context, _ *arm) error {
	dir, err := os.MkdirTemp("", "qos")
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, func() { os.RemoveAll(dir) })
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server, err := r.start(log, r.slotwise, "serve", "--memory", "--listen", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var url []string
	for listening := regexp.MustCompile(`listening on (\S+)\n`); url == nil; {
		text, _ := os.ReadFile(log.Name())
		if server.Ended() || !sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("the service did not start: %s", text)
		}
		url = listening.FindStringSubmatch(string(text))
	}
	r.service, err = client.New(client.Options{Server: url[1]})
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, r.service.Close)

	var workloads []map[string]any
	for _, s := range r.streams() {
		workloads = append(workloads, map[string]any{"class": s.Name, "command": r.command(s), "threads": 1})
	}
	text, err := json.Marshal(workloads)
	if err != nil {
		return err
	}
	file := filepath.Join(dir, "workloads.json")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return err
	}
	_, err = r.start(log, r.slotwise, "worker", "--server", url[1], "--id", workerID, "--total", "cpu_milli=1000", "--workloads", file, "--actuator", "portable")
	return err
}

// measure plays the events. It ends when gold has done all of its own, so that its slowest are counted.
func (r *run) measure(ctx context.Context) (result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	start := time.Now()
	goldDone := make(chan struct{})
	var caps []float64
	var all sync.WaitGroup
	for _, s := range r.streams() {
		context.AfterFunc(ctx, func() { s.conn.Close() })
		all.Go(func() { s.feed(ctx, start) })
		all.Go(func() {
			if err := s.collect(start); err != nil {
				cancel(fmt.Errorf("%s has ended: %w", s.Name, err))
			} else if s == r.gold {
				close(goldDone)
			}
		})
	}
	if r.service != nil {
		all.Go(func() { caps = r.report(ctx, cancel) })
	}

	sleep(ctx, time.Until(start.Add(burstStart)))
	before := r.clocks()
	sleep(ctx, time.Until(start.Add(arrivalsEnd)))
	after := r.clocks()
	select {
	case <-goldDone:
	case <-ctx.Done():
	}
	err := context.Cause(ctx)
	cancel(nil)
	all.Wait()
	return newResult(r.gold.events, r.bronze.events, before, after, caps), err
}

// report sends the workloads' events to the service once a period, and returns the caps that bronze had.
func (r *run) report(ctx context.Context, fail func(error)) (caps []float64) {
	for last := time.Now(); sleep(ctx, qos.DefaultConfig().Period); {
		seconds := time.Since(last).Seconds()
		last = time.Now()
		answer, err := r.service.ReportQoS(ctx, api.QoSReport{Worker: workerID, Workloads: []api.QoSMeasurement{r.gold.measurement(seconds), r.bronze.measurement(seconds)}})
		if err != nil {
			fail(err)
			break
		}
		caps = append(caps, answer.Workloads[0].Cap) // they are in order of name
	}
	return caps
}

// clocks holds running totals.
type clocks struct {
	wall                                 time.Time
	gold, bronze, sharedIdle, driverIdle time.Duration
}

func (r *run) clocks() clocks {
	return clocks{time.Now(), cpuTime(r.gold.pid), cpuTime(r.bronze.pid), idleTime(r.sharedCore), idleTime(r.driverCore)}
}
