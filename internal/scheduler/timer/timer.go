// Package timer keeps what is to be done at later times, for a state machine that has no clock.
package timer

import (
	"container/heap"
	"time"
)

// Timer is something to do at a time. The zero value is not set.
type Timer struct {
	at    int64 // Unix milliseconds
	order int64 // timers of one instant fire in the order in which they were set
	slot  int   // one more than its place in the heap
	fire  func()
}

// IsSet reports whether the timer is still to fire.
func (t *Timer) IsSet() bool { return t.slot > 0 }

// At returns the time that the timer was last set for, in Unix milliseconds.
func (t *Timer) At() int64 { return t.at }

// Set is the timers of one state machine.
type Set struct {
	heap timerHeap
	set  int64
}

// Start sets a timer, or moves it.
func (ts *Set) Start(t *Timer, at time.Time, fire func()) {
	ts.Stop(t)
	ts.set++
	t.at, t.order, t.fire = at.Add(time.Millisecond-1).UnixMilli(), ts.set, fire // never early
	heap.Push(&ts.heap, t)
}

// Stop does nothing to a timer that is not set.
func (ts *Set) Stop(t *Timer) {
	if t.IsSet() {
		heap.Remove(&ts.heap, t.slot-1)
	}
}

// Next returns the time of the first timer, if there is one.
func (ts *Set) Next() (time.Time, bool) {
	if len(ts.heap) == 0 {
		return time.Time{}, false
	}
	return time.UnixMilli(ts.heap[0].at), true
}

// FireNext takes the first timer out, and does what it was set for.
func (ts *Set) FireNext() { heap.Pop(&ts.heap).(*Timer).fire() }

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i+1, j+1
}

func (h *timerHeap) Push(t any) {
	*h = append(*h, t.(*Timer))
	t.(*Timer).slot = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.slot = nil, (*h)[:last], 0
	return t
}
