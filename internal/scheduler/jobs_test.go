package scheduler

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/traverser"
)

func ranks(tb testing.TB, text string) idset.Set {
	tb.Helper()
	set, err := idset.Parse(text)
	if err != nil {
		tb.Fatal(err)
	}
	return set
}

func TestAReservationWaitsForAnOverdueJob(t *testing.T) {
	r := newRig(t, 1, Config{})
	spec := r.ask(cores(1, 100)).Spec()
	r.do(Match{Spec: spec})
	r.same(fmt.Sprint(epoch+100), fmt.Sprint(r.do(Match{Op: traverser.AllocateOrElseReserve, Spec: spec}).Job.Start))
	r.wait(150 * time.Second)
	r.restart()
	r.same("overdue reserved", fmt.Sprint(r.View().Job(1).Status, " ", r.View().Job(2).Status))
	r.do(EndJob{ID: 1})
	r.restart()
	r.same("allocated", string(r.View().Job(2).Status))
}

func TestReservingAndMovingAnEnd(t *testing.T) {
	r := newRig(t, 1, Config{})
	spec := r.ask(cores(1, 100)).Spec()
	r.do(Match{Spec: spec})
	r.fails(Match{Spec: spec, At: epoch + 50}, Busy)
	r.fails(Match{Spec: spec, At: 50}, Invalid)
	r.do(Match{Spec: spec, At: epoch + 500})
	r.fails(ChangeJob{ID: 1, End: epoch + 501}, Busy)
	r.fails(ChangeJob{ID: 1, End: epoch + 400, Release: ranks(t, "7")}, Invalid)
	r.same(fmt.Sprint(epoch+100), fmt.Sprint(r.View().Job(1).End))
	r.do(ChangeJob{ID: 1, End: epoch + 500})
	r.do(EndJob{ID: 1})
	if at, _ := r.Next(); at.Unix() != epoch+500 {
		t.Fatalf("the next tick is at %v", at)
	}
	r.wait(500 * time.Second)
	r.same("job_started", string(r.log[len(r.log)-1].Kind))
}

func TestIdempotencyKeys(t *testing.T) {
	r := newRig(t, 3, Config{})
	c := Match{Spec: r.ask(cores(1, 100)).Spec(), Key: "k", Digest: "d"}
	r.do(c)
	r.restart()
	again := r.do(c)
	r.same("1 true", fmt.Sprint(again.Job.ID, again.Repeated))
	r.fails(Match{Spec: c.Spec, Key: "k", Digest: "other"}, KeyReused)
	r.same("2", fmt.Sprint(r.do(Match{Actor: Actor{Name: "other"}, Spec: c.Spec, Key: "k", Digest: "d"}).Job.ID))
	r.do(EndJob{ID: 1})
	r.restart()
	r.fails(c, KeyReused)
	r.wait(5 * time.Minute)
	r.same("3", fmt.Sprint(r.do(c).Job.ID))
}

func newNode(id int) []byte {
	return fmt.Appendf(nil, `{"graph": {"nodes": [
		{"id": "0", "metadata": {"type": "cluster", "paths": {"containment": "/cluster0"}}},
		{"id": "%[1]d0", "metadata": {"type": "node", "id": %[1]d, "rank": %[1]d, "paths": {"containment": "/cluster0/node%[1]d"}}},
		{"id": "%[1]d1", "metadata": {"type": "core", "id": 0, "paths": {"containment": "/cluster0/node%[1]d/core0"}}}],
		"edges": [{"source": "0", "target": "%[1]d0"}, {"source": "%[1]d0", "target": "%[1]d1"}]}}`, id)
}

func TestTheMachineChangesUnderItsJobs(t *testing.T) {
	r := newRig(t, 3, Config{})
	r.submit("one", needing(1, "core", 100, `"constraints": {"ranks": ["0"]}`))
	r.submit("two", cores(2, 100))
	r.submit("three", cores(3, 100))
	r.submit("fast", needing(1, "core", 100, `"constraints": {"properties": ["fast"]}`), in(Batch))
	r.fails(Shrink{Targets{Ranks: ranks(t, "0,9")}}, NotFound)
	r.fails(Grow{[]byte("{")}, Invalid)
	r.do(Shrink{Targets{Ranks: ranks(t, "0-1")}})
	r.expect("one=lost two=granted three=failed fast=pending")
	r.do(Grow{newNode(100)})
	yes := ""
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "100")}, Properties: map[string]*string{"fast": &yes}})
	r.expect("fast=granted")
	before := r.dump()
	r.restart()
	r.same(before, r.dump())
	r.same(Digest(cluster(t, 3)), r.Origin())
}

func TestTheStoreStaysBounded(t *testing.T) {
	r := newRig(t, 2, Config{})
	for i := range 100 {
		r.submit(fmt.Sprint(i), cores(1, 10))
		r.do(EndJob{ID: r.do(Match{Spec: r.ask(cores(1, 10)).Spec(), Key: fmt.Sprint(i)}).Job.ID})
		r.cancel(fmt.Sprint(i))
	}
	r.wait(5 * time.Minute)
	var keys []string
	if err := r.store.Load(func(key string, _ []byte) error { keys = append(keys, key); return nil }); err != nil {
		t.Fatal(err)
	}
	r.same("[counters graph origin]", fmt.Sprint(keys))
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	for _, damage := range []store.Change{
		{Key: "job/0000000000000001"},
		{Key: "job/0000000000000001", Value: []byte(`{"placement": "AgI="}`)},
		{Key: "request/a", Value: []byte("{")},
		{Key: "vertex/999", Value: []byte("{}")},
		{Key: "counters"},
		{Key: "strange", Value: []byte("{}")},
	} {
		r := newRig(t, 1, Config{})
		r.submit("a", cores(1, 10))
		if err := r.store.Commit([]store.Change{damage}); err != nil {
			t.Fatal(err)
		}
		if _, err := Restore(r.store.Load, r.config, r.clock); !errors.Is(err, store.ErrDamaged) {
			t.Errorf("with %s as %q, got %v", damage.Key, damage.Value, err)
		}
	}
}
