package strategy

import (
	"math"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

// wantError expects an error that holds the text, or none if that is empty.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("error is %v, want %q", err, text)
	}
}

func TestCheckRefusesBadDecisions(t *testing.T) {
	snap := slots.Snapshot{
		Workers: cpuWorkers(4, 4, 4, 4, 4), Maximum: cpu(30),
		Catalogue: []slots.WorkerType{{Name: "t", Total: cpu(4), Max: 1}, {Name: "u", Total: cpu(6)}},
	}
	snap.Workers[0].Releasable, snap.Workers[1].Blocked, snap.Workers[3].ClaimedBy = true, true, "d0"
	makePending(&snap.Workers[2])
	snap.Workers[4].Releasable = true
	hold(&snap.Workers[4], slots.HeldSlot{Job: "j", Profile: cpu(1), Rules: []slots.Rule{hard(different, node, "x")}})
	list := cpuDemands(3, 3, 3, 3, 3)
	list[1].NoNewWorkers, list[2].Locality.Labels = true, []string{"x"}
	inBulk(list[3:])
	at := func(id string, w int) slots.Placement { return slots.Placement{Demand: id, Worker: w, Profile: cpu(3)} }
	place := func(p ...slots.Placement) slots.Decision { return slots.Decision{Placements: p} }
	tentatively := func(p ...slots.Placement) slots.Decision { return slots.Decision{Pencilled: p} }
	for _, c := range []struct {
		decision slots.Decision
		want     string
	}{
		{slots.Decision{}, ""},
		{place(slots.Placement{Demand: "d0", Profile: slots.Profile{slots.CPUMilli: 3, "gpu": 0}}), ""},
		{place(at("nobody", 0)), "no such demand"},
		{place(at("d0", 0), at("d0", 3)), "twice"},
		{place(at("d0", -1)), "out of range"},
		{place(at("d0", 5)), "out of range"},
		{place(at("d0", 1)), `"w1" is blocked`},
		{place(at("d0", 2)), "not registered"},
		{place(at("d1", 3)), `claimed by demand "d0"`},
		{place(at("d0", 0), at("d1", 0)), `has "cpu_milli=4" free`},
		{place(at("d2", 4)), `breaks the rule hard different "node"`},
		{place(at("d4", 0)), `bulk "b" is placed in part`},
		{place(slots.Placement{Demand: "d0", Alternative: 1, Profile: cpu(3)}), "alternative 1"},
		{place(slots.Placement{Demand: "d0", Alternative: -1, Profile: cpu(3)}), "alternative -1"},
		{place(slots.Placement{Demand: "d0", Profile: cpu(2)}), "must be"},
		{place(slots.Placement{Demand: "d0", Profile: slots.Profile{slots.CPUMilli: 3, "gpu": -1}}), "must be"},
		{tentatively(at("d1", 2)), "does not wait"},
		{tentatively(at("d2", 2)), "breaks the rule"},
		{slots.Decision{Start: []string{"t"}, Pencilled: []slots.Placement{at("d3", 5), at("d4", 5)}}, "free"},
		{slots.Decision{Start: []string{"v"}}, "no such type"},
		{slots.Decision{Start: []string{"t", "t"}}, "allows 1"},
		{slots.Decision{Start: []string{"t", "u"}}, ""},
		{slots.Decision{Start: []string{"u", "u"}}, "above the maximum of 30"},
		{slots.Decision{Start: make([]string, maxStarts+1)}, "at most"},
		{slots.Decision{Release: []string{"w0", "w2"}}, ""},
		{slots.Decision{Release: []string{"w0", "w0"}}, "twice"},
		{slots.Decision{Release: []string{"w9"}}, "no such worker"},
		{slots.Decision{Release: []string{"w1"}}, "did not start it"},
		{slots.Decision{Release: []string{"w4"}}, "holds slots"},
		{slots.Decision{Release: []string{"w2"}, Pencilled: []slots.Placement{at("d0", 2)}}, "also puts a slot"},
		{slots.Decision{Unfulfillable: []string{"nobody"}}, "no such demand"},
		{slots.Decision{AtMax: []string{"d0"}, Placements: []slots.Placement{at("d0", 0)}}, "twice"},
	} {
		wantError(t, check(snap, list, c.decision), c.want)
	}
}

func TestValidateConfig(t *testing.T) {
	for want, spoil := range map[string]func(*slots.Snapshot){
		"":                      func(*slots.Snapshot) {},
		`mode is "SLOTS"`:       func(s *slots.Snapshot) { s.Mode = "SLOTS" },
		"name is missing":       func(s *slots.Snapshot) { s.Catalogue[0].Name = "" },
		"earlier type":          func(s *slots.Snapshot) { s.Catalogue = append(s.Catalogue, s.Catalogue[0]) },
		"no amount above 0":     func(s *slots.Snapshot) { s.Catalogue[0].Total = nil },
		"default_slots is -1":   func(s *slots.Snapshot) { s.Catalogue[0].DefaultSlots = -1 },
		"default_slots is 5":    func(s *slots.Snapshot) { s.Catalogue[0].DefaultSlots = 5 },
		"cost is NaN":           func(s *slots.Snapshot) { s.Catalogue[0].Cost = math.NaN() },
		"max is -1":             func(s *slots.Snapshot) { s.Catalogue[0].Max = -1 },
		"redundancy is -1":      func(s *slots.Snapshot) { s.Redundancy = -1 },
		"catalogue is empty":    func(s *slots.Snapshot) { s.Catalogue = nil },
		`"cpu_milli" is 0`:      func(s *slots.Snapshot) { s.Maximum = cpu(0) },
		"minimum: profile has":  func(s *slots.Snapshot) { s.Minimum = cpu(-1) },
		"above the maximum":     func(s *slots.Snapshot) { s.Minimum = cpu(9) },
		`"memory_mib" is 6`:     func(s *slots.Snapshot) { s.Minimum = slots.Profile{slots.HeapMiB: 3, slots.NetworkMiB: 3} },
		`has "gpu"`:             func(s *slots.Snapshot) { s.Minimum = slots.Profile{"gpu": 1} },
		"more than 100000 work": func(s *slots.Snapshot) { s.Minimum, s.Maximum = cpu(400_001), nil },
	} {
		snap := slots.Snapshot{
			Catalogue: oneType(cpu(4)), Redundancy: 1, Minimum: cpu(8), Maximum: slots.Profile{slots.CPUMilli: 8, slots.HeapMiB: 5},
		}
		spoil(&snap)
		wantError(t, ValidateConfig(snap), want)
	}
}
