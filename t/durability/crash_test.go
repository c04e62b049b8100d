//go:build unix

package durability

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

var rounds = flag.Int("rounds", 5, "how often TestKillUnderLoad kills the service")

// books is what the service has promised to all of its users. A job is on them from the answer
// that granted it until its release is sent.
type books struct {
	t            *testing.T
	acknowledged atomic.Int64 // changes

	mu     sync.Mutex
	cores  map[int64][]string // by job
	holder map[string]int64   // by core
	given  map[int64]string   // the name under which each job id, live or not, was asked for
}

func (b *books) grant(name string, job *api.Job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, ok := b.given[job.ID]; ok {
		b.t.Errorf("job id %d went to %s and to %s", job.ID, earlier, name)
	}
	b.given[job.ID], b.cores[job.ID] = name, coresOf(job)
	for _, core := range b.cores[job.ID] {
		if other, ok := b.holder[core]; ok {
			b.t.Errorf("%s went to job %d while job %d had it", core, job.ID, other)
		}
		b.holder[core] = job.ID
	}
}

func (b *books) giveUp(id int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, core := range b.cores[id] {
		delete(b.holder, core)
	}
	delete(b.cores, id)
}

// booking is a match or a queued request.
type booking struct {
	name   string
	cores  int
	queued bool
	job    int64 // once it is known
	ending bool
}

// user sends one change at a time, so that a kill leaves at most one in doubt.
type user struct {
	*books
	id, count int
	random    *rand.Rand
	live      []*booking
	doubtful  *booking
	ended     []*booking // since the last audit
}

// step makes one change, and reports whether the service answered.
func (u *user) step(s *server) bool {
	if len(u.live) > u.random.IntN(6) {
		i := u.random.IntN(len(u.live))
		u.doubtful, u.live[i].ending = u.live[i], true
		u.live = slices.Delete(u.live, i, i+1)
		u.giveUp(u.doubtful.job)
	} else {
		u.count++
		u.doubtful = &booking{name: fmt.Sprintf("user%d-%d", u.id, u.count), cores: 1 + u.random.IntN(8), queued: u.random.IntN(2) == 0}
	}
	return u.settle(s, false)
}

// settle sends the change that is in doubt, for the first time or again.
func (u *user) settle(s *server, again bool) bool {
	b := u.doubtful
	var status int
	var answer api.Request
	switch {
	case b.ending && b.queued:
		status = s.send(request{method: "DELETE", path: "/v1/requests/" + b.name}, nil)
	case b.ending:
		status = s.send(release(b.job), nil)
	case b.queued:
		status = s.send(submit(b.name, b.cores), &answer)
	default:
		status = s.send(match(b.cores, b.name), &answer.Job)
	}
	switch {
	case status == 0:
		return false
	case b.ending && (status == http.StatusNoContent || again && status == http.StatusNotFound):
		u.ended = append(u.ended, b)
		u.acknowledged.Add(1)
	case !b.ending && status/100 == 2:
		u.live = append(u.live, b)
		u.acknowledged.Add(1)
		u.learn(b, answer.Job)
	case b.ending || b.queued || status != http.StatusConflict:
		u.t.Errorf("%+v: got status %d", b, status)
	}
	u.doubtful = nil
	return true
}

func (u *user) learn(b *booking, job *api.Job) {
	if b.job != 0 || job == nil {
		return
	}
	b.job = job.ID
	if u.grant(b.name, job); len(coresOf(job)) != b.cores {
		u.t.Errorf("%+v got the cores %q", b, coresOf(job))
	}
}

// auditRequests checks that the user's requests stand as they were acknowledged, or further on.
func (u *user) auditRequests(s *server) (waiting int) {
	for _, b := range slices.Concat(u.live, u.ended) {
		if !b.queued {
			continue
		}
		var r api.Request
		s.must(u.t, http.StatusOK, request{method: "GET", path: "/v1/requests/" + b.name}, &r)
		if live := r.State == api.StatePending || r.State == api.StateGranted; live == b.ending || live && b.job != 0 && (r.Job == nil || r.Job.ID != b.job) {
			u.t.Errorf("%+v is %s, with job %+v", b, r.State, r.Job)
		}
		if u.learn(b, r.Job); r.State == api.StatePending {
			waiting++
		}
	}
	u.ended = nil
	return waiting
}

// audit settles all doubts, after which the service must hold exactly what is on the books.
func audit(s *server, b *books, users []*user) (waiting int) {
	for _, u := range users {
		if u.doubtful != nil && !u.settle(s, true) {
			b.t.Fatal("the restarted service does not answer")
		}
	}
	for _, u := range users {
		waiting += u.auditRequests(s)
	}
	jobs := s.jobs(b.t)
	for _, job := range jobs {
		if got, want := coresOf(&job), b.cores[job.ID]; !slices.Equal(got, want) {
			b.t.Errorf("job %d holds %q, want %q", job.ID, got, want)
		}
	}
	if len(jobs) != len(b.cores) {
		b.t.Errorf("there are %d jobs, want these %d: %v", len(jobs), len(b.cores), b.cores)
	}
	return waiting
}

func TestKillUnderLoad(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	b := &books{t: t, cores: map[int64][]string{}, holder: map[string]int64{}, given: map[int64]string{}}
	users := make([]*user, 16)
	for i := range users {
		users[i] = &user{books: b, id: i, random: rand.New(rand.NewPCG(2, uint64(i)))}
	}
	s, waiting := start(t, "--data", dir), 0
	for round := range *rounds {
		var load sync.WaitGroup
		for _, u := range users {
			load.Go(func() {
				for u.step(s) {
				}
			})
		}
		enough := b.acknowledged.Load() + 20 + random.Int64N(400)
		eventually(t, "changes", func() bool { return b.acknowledged.Load() >= enough })
		s.kill()
		load.Wait()
		s = start(t, "--data", dir)
		if waiting += audit(s, b, users); t.Failed() {
			t.Fatalf("in round %d", round+1)
		}
	}
	if waiting == 0 {
		t.Error("no request was waiting at any kill, so the load is too light")
	}
	t.Logf("%d kills, %d acknowledged changes, %d waiting requests carried over", *rounds, b.acknowledged.Load(), waiting)
}
