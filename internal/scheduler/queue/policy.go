package queue

import "fmt"

// Policy says which requests of a line may pass which. A new policy is a new value here, and a name
// for it in PolicyNamed. A new order of the requests is a new Config.RankOf.
type Policy struct {
	// Reservations is how many requests at the front get one. Nothing can then delay them.
	Reservations int
	// Backfill lets the others start whenever they fit.
	Backfill bool
}

// PolicyNamed returns a policy. Conservative has depth reservations, and hybrid has some.
func PolicyNamed(name string, depth, some int) (Policy, error) {
	switch name {
	case "fcfs":
		return Policy{Reservations: 1}, nil
	case "easy":
		return Policy{Reservations: 1, Backfill: true}, nil
	case "hybrid":
		return Policy{Reservations: min(some, depth), Backfill: true}, nil
	case "conservative":
		return Policy{Reservations: depth, Backfill: true}, nil
	}
	return Policy{}, fmt.Errorf("there is no queue policy %q; use fcfs, easy, hybrid or conservative", name)
}

// patience is how many requests with no start time the policy looks past, for one that it can reserve for.
func (p Policy) patience() int {
	if !p.Backfill {
		return 1
	}
	return max(p.Reservations, 16)
}
