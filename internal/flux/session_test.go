package flux

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/fluxtest"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/policy"
)

func TestFirstSessionSaysWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*instance){
		"flux module remove sched-fluxion-feasibility; flux module remove sched-fluxion-qmanager; flux module remove sched-fluxion-resource": func(in *instance) {
			in.Modules = map[string][]string{"sched-fluxion-qmanager": {"sched"}, "sched-fluxion-resource": nil, "sched-fluxion-feasibility": {"feasibility"}, "kvs": nil}
		},
		"unload it: flux module remove sched-simple": func(in *instance) {
			in.Modules = map[string][]string{"sched-simple": {"sched", "feasibility"}}
		},
		"unload it: flux module remove sched-fluxion-resource": func(in *instance) { in.Modules = map[string][]string{"sched-fluxion-resource": nil} },
		"may be another slotwise":                              func(in *instance) { in.Modules = map[string][]string{"connector-local": {"sched"}} },
		"beside that of rank 0":                                func(in *instance) { in.Rank = "3" },
		"the instance's R: ":                                   func(in *instance) { in.R = `{"version": 1, "execution": {}}` },
		"over the limit of --flux-max-message-bytes": func(in *instance) {
			in.R = fluxtest.WithStorage
			in.options.MessageBytes = 1000
		},
		"give the local://PATH": func(in *instance) { in.options.URI = "ssh://host/run/flux/local" },
		"no such file":          func(in *instance) { in.options.URI += "x" },
		"as the instance's owner": func(in *instance) {
			in.Intercept = func(m *broker.Message) bool {
				if m.Topic == "service.add" {
					in.Reply(m, broker.EPERM, "")
				}
				return m.Topic == "service.add"
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			in := newInstance(t, fluxtest.FourNodes)
			in.Change(func() { spoil(in) })
			if err := Run(t.Context(), in.options); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestBrokerThatRefusesTheUser(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			conn.Write([]byte{byte(broker.EPERM)})
			conn.Close()
		}
	}()
	if err := Run(t.Context(), Options{URI: "local://" + path, Offline: func(error) {}}); !errors.Is(err, broker.EPERM) {
		t.Errorf("got %v", err)
	}
}

func TestEveryLossStartsANewSession(t *testing.T) {
	for cause, lose := range map[string]func(*instance){
		"broker":                        func(in *instance) { in.HangUp() },
		"resource.acquire: unloading":   func(in *instance) { in.Change(func() { in.Update(broker.ENOSYS, "unloading") }) },
		"resource.acquire: malformed":   func(in *instance) { in.update(`{"up": "x"}`) },
		"job manager has been unloaded": func(in *instance) { in.Change(func() { in.Send("sched.disconnect", broker.NoResponse, "{}") }) },
		"sched.free: malformed":         func(in *instance) { in.Change(func() { in.Send("sched.free", 0, "{") }) },
	} {
		t.Run(cause, func(t *testing.T) {
			in := newInstance(t, fluxtest.FourNodes).start()
			in.run(1, spec(nodes(3), on("n[0-2]")))
			in.run(2, spec(cores(3)))
			in.free(1, 1)
			in.submit(3, spec(nodes(2)))
			in.Call(broker.Owner, "sched.resource-status", "")
			lose(in)
			in.Session(2)
			in.wantLogged(cause)
			in.waits(3)
			in.free(2)
			in.runsOn(3, "n[1,3]")
		})
	}
}

func TestPatienceRunsOut(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.options.Patience = 30 * time.Millisecond
	result := make(chan error)
	go func() { result <- Run(t.Context(), in.options) }()
	in.Session(1)
	in.settled()
	in.Change(func() { in.Rank = "1" })
	in.HangUp()
	if err := <-result; err == nil || !strings.Contains(err.Error(), "giving up") {
		t.Errorf("got %v", err)
	}
}

// placed returns an R as Fluxion writes it.
func placed(rank int, cores string, expiration int64) string {
	return fmt.Sprintf(`{"version": 1, "execution": {"R_lite": [{"rank": "%d", "children": {"core": %q}}], "nodelist": ["n%[1]d"],
		"starttime": 1700000000, "expiration": %[3]d}}`, rank, cores, expiration)
}

func TestJobsOfAnotherSchedulerAreTakenOver(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	end := time.Now().Unix() + 5000
	in.Up = "0-2"
	in.Change(func() {
		in.Place(1, placed(0, "0-3", end))
		in.Place(2, placed(1, "0-3", 1700000060)) // overdue
		in.Place(3, placed(2, "1,3", 9223372036)) // with no end
		in.Place(4, placed(3, "0", end))          // on a node that is down
		in.Place(5, placed(9, "0", end))          // on one that is excluded
		in.Place(6, placed(2, "3", end))          // booked twice
		in.Place(7, "")
		in.Place(8, `{"version": 1}`)
	})
	in.start()
	if held := in.run(10, spec(cores(2))).Execution.Held(); !slices.Equal(held, []string{"2/core0", "2/core2"}) {
		t.Errorf("a new job has %v", held)
	}
	in.submit(11, spec(nodes(1), on("n0")))
	in.estimateIs(11, float64(end))
	if job := in.settled().Request("f4").Jobs[0]; job.End != 0 || job.Start != 1700000000 || job.Owner != "54321" {
		t.Errorf("the job with no end is %+v", job)
	}
	in.Change(func() {
		if !slices.Equal(slices.Sorted(slices.Values(in.Raised)), []string{"6 scheduler-restart 0", "7 scheduler-restart 0", "8 scheduler-restart 0"}) {
			t.Errorf("exceptions were raised on %v", in.Raised)
		}
		for id := 1; id <= 8; id++ {
			in.Free(id)
		}
	})
	in.runsOn(11, "n0")
}

func TestWhatIsFreedDuringTheHandshakeIsNotLost(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(nodes(1), on("n0")))
	in.run(2, spec(nodes(3)))
	ready := in.hold("job-manager.sched-ready")
	in.HangUp()
	ready.await(1)
	in.free(1)
	in.free(2, 2)
	in.submit(3, spec(nodes(2)))
	ready.release()
	in.runsOn(3, "n[0,2]")
}

func TestRequestsMeantForTheLastSchedulerAreDropped(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Intercept = func(m *broker.Message) bool {
		if m.Topic == "resource.acquire" {
			in.Send("sched.alloc", 0, `{"id": 1, "priority": 16, "userid": 1, "jobspec": %s}`, spec(nodes(4)))
		}
		return false
	}
	in.start().run(2, spec(nodes(4)))
}

func TestStorageSurvivesARestart(t *testing.T) {
	for _, format := range []string{"rv1_nosched", "rv1", "rv1_shorthand"} {
		t.Run(format, func(t *testing.T) {
			in := newInstance(t, fluxtest.WithStorage)
			in.Config = fmt.Sprintf(`{"sched-fluxion-qmanager": {"queue-policy": "easy"}, "sched-fluxion-resource": {"match-format": %q}}`, format)
			in.start()
			ssd := func(size int) string {
				return spec(slots(1, amount("core", 1), amount("ssd", size)), on("n0"), lasting(60))
			}
			in.run(1, ssd(60))
			in.HangUp()
			in.Session(2)
			in.submit(2, ssd(50))
			in.waits(2)
			in.run(3, spec(`{"type": "socket", "count": 2, "with": [`+cores(2)+`]}`, on("n1"), lasting(10)))
			in.free(1)
			in.runsOn(2, "n0")
		})
	}
}

func TestResourcesChange(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Up = "1"
	in.start()
	in.submit(1, spec(nodes(2)))
	in.waits(1)
	in.update(`{"up": "2-3,7", "down": "1"}`)
	in.runsOn(1, "n[2-3]")

	in.update(`{"up": "0-1", "property-add": {"fast": "1"}, "property-remove": {"cpu": "1"}}`)
	in.submit(2, spec(cores(1), `"constraints": {"properties": ["fast", "^cpu"]}`))
	in.runsOn(2, "n1")

	// A job that can no longer fit is denied. Running jobs are left to Flux, which frees even what is lost.
	in.submit(3, spec(nodes(3)))
	in.waits(3)
	in.update(`{"down": "1,3", "shrink": "1,3"}`)
	if note := in.reaches(3, fluxtest.Denied).Note; !strings.Contains(note, "3 nodes") {
		t.Errorf("denied with %q", note)
	}
	in.update(`{"down": "3", "shrink": "3"}`)
	in.submit(4, spec(nodes(2)))
	in.free(2, 1)
	in.free(2)
	in.waits(4)
	in.free(1, 2, 3)
	in.runsOn(4, "n[0,2]")
}

func TestResourceStatus(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	status := func() map[string]int {
		var answer map[string]struct {
			Execution fluxtest.Execution `json:"execution"`
		}
		if err := in.Call(broker.User, "sched.resource-status", "").Decode(&answer); err != nil {
			t.Fatal(err)
		}
		counts := map[string]int{}
		for key, r := range answer {
			counts[key] = len(r.Execution.Held())
		}
		return counts
	}
	if diff := cmp.Diff(map[string]int{"all": 20, "allocated": 0, "down": 0}, status()); diff != "" {
		t.Errorf("idle (-want +got):\n%s", diff)
	}
	in.run(1, spec(cores(3), lasting(60)))
	in.submit(2, spec(nodes(4), lasting(60)))
	in.update(`{"down": "3"}`)
	if diff := cmp.Diff(map[string]int{"all": 20, "allocated": 3, "down": 6}, status()); diff != "" {
		t.Errorf("in use (-want +got):\n%s", diff)
	}
}

func TestInstanceExpiration(t *testing.T) {
	end := float64(time.Now().Unix() + 1000)
	in := newInstance(t, strings.Replace(fluxtest.FourNodes, `"expiration": 0.0`, fmt.Sprintf(`"expiration": %f`, end), 1)).start()
	for id, seconds := range []int{0, 5000} {
		if got := in.run(id, spec(nodes(1), lasting(seconds))).Execution.Expiration; got != end {
			t.Errorf("a job of %d s expires at %f, want %f", seconds, got, end)
		}
	}
	// Flux moves the end of the job with no duration along with its own.
	in.update(fmt.Sprintf(`{"expiration": %f}`, end+9000))
	in.submit(2, spec(nodes(4), lasting(60)))
	in.estimateIs(2, end+9000)
	in.free(0)
	in.estimateIs(2, end)
}

const queues = `"policy": {"jobspec": {"defaults": {"system": {"queue": "cpu"}}}},
	"queues": {"cpu": {"requires": ["cpu"]}, "gpu": {"requires": ["gpu"]}, "urgent": {"parent": "cpu"}}`

// queue returns the attributes of a job in a queue, with the constraint that Flux adds as it takes the job in.
func queue(name string) string {
	return fmt.Sprintf(`"queue": %q, "constraints": {"properties": [%q]}`, name, strings.Replace(name, "urgent", "cpu", 1))
}

func TestEachQueueHasItsOwnLineAndPolicy(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Config = `{` + queues + `, "sched-fluxion-qmanager": {"queue-policy-per-queue": "gpu:easy", "foo": 1}}`
	in.start().wantLogged("sched-fluxion-qmanager.foo has no effect")
	for i, name := range []string{"cpu", "gpu"} {
		in.run(10*i+1, spec(nodes(1), queue(name), lasting(3600)))
		in.submit(10*i+2, spec(nodes(2), queue(name), lasting(3600)))
	}
	in.submit(3, spec(cores(1), queue("urgent"), lasting(60))) // in the line of cpu, under fcfs
	in.run(13, spec(cores(1), queue("gpu"), lasting(60)))
	in.waits(2, 3, 12)
	in.free(1)
	in.runsOn(2, "n[0-1]")
}

func TestHybridProtectsAsManyAsItIsTold(t *testing.T) {
	for reservations, passes := range map[int]bool{1: true, 2: false} {
		t.Run(fmt.Sprint(reservations), func(t *testing.T) {
			in := newInstance(t, fluxtest.FourNodes)
			in.Config = fmt.Sprintf(`{"sched-fluxion-qmanager": {"queue-policy": "hybrid", "policy-params": {"reservation-depth": %d}}}`, reservations)
			in.start().run(1, spec(nodes(3), on("n[0-2]"), lasting(1000)))
			in.submit(2, spec(nodes(3), on("n[0-2]"), lasting(1000)))
			in.submit(3, spec(nodes(4), lasting(1000)))
			in.submit(4, spec(nodes(1), lasting(5000))) // it would delay only job 3
			if passes {
				in.runsOn(4, "n3")
			} else {
				in.waits(4)
			}
		})
	}
}

func TestOwnSettingsOverrideTheSites(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Config = `{"sched-fluxion-qmanager": {"queue-policy": "easy"}, "sched-fluxion-resource": {"match-policy": "lonodex"}}`
	in.options.Chosen = Chosen{MatchPolicy: true, QueuePolicy: true}
	in.options.Service.Config.Queue = scheduler.FCFS
	in.options.Service.Config.Matching.Policy, _ = policy.Named("hinode")
	if held := in.start().run(1, spec(cores(1), lasting(3600))).Execution.Held(); !slices.Equal(held, []string{"3/core3"}) {
		t.Errorf("it has %v", held)
	}
	in.submit(2, spec(nodes(4)))
	in.submit(3, spec(cores(1), lasting(10)))
	in.waits(3)
}

func TestReloadedConfigurationTakesEffect(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Config = `{"queues": {"cpu": {"requires": ["cpu"]}}}`
	in.start()
	// The job comes before any poll could have seen its queue.
	in.Change(func() {
		in.Config = `{` + queues + `}`
		in.Alloc(1, 16, spec(nodes(2), queue("gpu")))
	})
	in.runsOn(1, "n[2-3]")
	in.submit(2, spec(cores(1), queue("gone")))
	if note := in.reaches(2, fluxtest.Denied).Note; !strings.Contains(note, "gone") {
		t.Errorf("denied with %q", note)
	}
	in.Change(func() { in.Config = `{` + queues + `, "sched-fluxion-resource": {"match-policy": "lonodex"}}` })
	in.Session(3)
	if held := in.run(3, spec(cores(1))).Execution.Held(); len(held) != 4 {
		t.Errorf("under lonodex it has %v", held)
	}
}

func TestWaitingJobKeepsTheNodesThatItsQueueHad(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Config = `{` + queues + `}`
	in.start().run(1, spec(nodes(2), queue("cpu")))
	in.submit(2, spec(nodes(2), queue("cpu")))
	in.waits(2)
	in.Change(func() { in.Config = `{"queues": {"cpu": {"requires": ["gpu"]}}}` })
	in.Session(2)
	in.waits(2)
	in.free(1)
	in.runsOn(2, "n[0-1]")
}

func TestJobThatIsTakenUpKeepsItsQueue(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Config = `{` + queues + `}`
	in.start().run(1, spec(nodes(1), queue("gpu")))
	in.run(2, spec(nodes(1), queue("urgent")))
	queuesOfJobs := func() string {
		view := in.settled()
		var names []string
		for _, id := range []jobID{1, 2} {
			r := view.Request(id.String())
			names = append(names, r.Queue, r.Jobs[0].Queue)
		}
		return strings.Join(names, " ")
	}
	before := queuesOfJobs()
	in.HangUp()
	in.Session(2)
	if after := queuesOfJobs(); before != "gpu gpu cpu cpu" || after != before {
		t.Errorf("the queues were %q and are %q", before, after)
	}
}

// TestRandomHistory relies on the broker to notice what is booked twice, and ends by asking for all that there is.
func TestRandomHistory(t *testing.T) {
	for seed, queuePolicy := range []string{"fcfs", "easy", "hybrid", "conservative"} {
		t.Run(queuePolicy, func(t *testing.T) {
			in := newInstance(t, fluxtest.FourNodes)
			in.Config = strings.Replace(easy, "easy", queuePolicy, 1)
			in.start().settled()
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			const jobs = 300
			shapes := []string{cores(1), cores(5), nodes(1), nodes(3), slots(2, amount("core", 2), amount("gpu", 1))}
			for id := range jobs {
				in.submit(id, spec(shapes[random.IntN(len(shapes))], lasting(600*random.IntN(4))))
				in.Change(func() {
					for other := range id {
						switch state, dice := in.Job(other).State, random.IntN(40); {
						case state == fluxtest.Running && dice < 20:
							in.Free(other)
						case state == fluxtest.Running && dice < 30:
							rank := in.Job(other).Execution.Held()[0][0] - '0'
							in.Free(other, int64(rank))
						case state == fluxtest.Waiting && dice == 0:
							in.Cancel(other)
						}
					}
				})
				if random.IntN(25) == 0 {
					in.HangUp()
				}
				time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond) // so that messages cross in many ways
			}
			in.Until("all jobs are over", func() bool {
				waiting := false
				for id := range jobs {
					if in.Job(id).State == fluxtest.Running {
						in.Free(id)
					}
					waiting = waiting || in.Job(id).State == fluxtest.Waiting
				}
				return !waiting
			})
			in.run(jobs, spec(nodes(4)))
		})
	}
}
