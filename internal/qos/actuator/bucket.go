package actuator

import (
	"math"
	"time"
)

// Bucket holds work to a cap: it fills with so many CPU seconds a second, and work may go on while it is not in debt.
// A cooperative workload calls Spend after each event and sleeps for Delay. The zero value has no cap.
// It reads no clock, and is not safe for concurrent use.
type Bucket struct {
	cores   float64
	balance float64 // CPU seconds
	filled  time.Time
}

// bucketDepth is how long unused time is saved. It evens out the kernel's coarse count of CPU time.
const bucketDepth = 5 * enforcementPeriod

// SetCap changes the cap from now on. 0 lifts it, and forgives any debt.
func (b *Bucket) SetCap(now time.Time, cores float64) {
	b.fill(now)
	b.cores = cores
	if !(cores > 0) { // NaN too
		b.cores, b.balance = 0, 0
	}
}

// Spend takes CPU time that has been used out of the bucket.
func (b *Bucket) Spend(now time.Time, cpu time.Duration) {
	if b.cores > 0 {
		b.balance -= max(0, cpu.Seconds())
	}
	b.fill(now)
}

// Delay returns how long work must wait.
func (b *Bucket) Delay(now time.Time) time.Duration {
	b.fill(now)
	if b.balance >= 0 {
		return 0
	}
	return time.Duration(min(math.Round(-b.balance/b.cores*float64(time.Second)), 1<<62))
}

func (b *Bucket) fill(now time.Time) {
	if now.After(b.filled) {
		b.balance = min(b.balance+b.cores*now.Sub(b.filled).Seconds(), b.cores*bucketDepth.Seconds())
		b.filled = now
	}
}
