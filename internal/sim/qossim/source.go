package qossim

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
)

// stream returns the random numbers of one use within a seed. ChaCha8 keeps neighbouring keys unrelated.
func stream(seed uint64, use int) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(use))
	return rand.New(rand.NewChaCha8(key))
}

type event struct{ arrival, work float64 }

// source is one instance's Poisson arrivals. Nothing that a policy does reaches it.
type source struct {
	random     *rand.Rand
	work       Work
	base, peak float64 // events a second
	shape      func(t float64) float64
	end        float64
}

// after returns the first event after t, by thinning arrivals at the peak rate. Past the end, it never arrives.
func (s *source) after(t float64) event {
	for {
		t += s.random.ExpFloat64() / s.peak
		if t >= s.end {
			return event{arrival: math.Inf(1)}
		}
		if s.peak == s.base || s.random.Float64()*s.peak < s.base+(s.peak-s.base)*s.shape(t) {
			return event{arrival: t, work: s.work.draw(s.random)}
		}
	}
}
