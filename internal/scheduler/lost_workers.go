package scheduler

import (
	"slices"
	"time"
)

// LostWorker is a worker that fell silent, failed, or was removed while it had slots.
type LostWorker struct {
	*Worker // as it last was
	At      time.Time
	Cause   string
}

// maxLostWorkers bounds how many are remembered.
const maxLostWorkers = 256

// rememberLost lists a worker for Config.Remember. Views share the list, so it is never changed in place.
func (s *Scheduler) rememberLost(w *Worker, cause string) {
	kept := s.draft.lost[max(len(s.draft.lost)+1-maxLostWorkers, 0):]
	s.draft.lost = append(kept, &LostWorker{Worker: w, At: s.now, Cause: cause})
}

// LostWorkers returns the workers that were lost not long ago and have not come back, latest first.
// They are not stored.
func (v *View) LostWorkers() (list []*LostWorker) {
	for _, w := range slices.Backward(v.lost) {
		if v.now.Sub(w.At) < v.remember {
			list = append(list, w)
		}
	}
	return list
}

// forgetLost takes a worker that is back off the list.
func (s *Scheduler) forgetLost(id string) {
	if i := slices.IndexFunc(s.draft.lost, func(w *LostWorker) bool { return w.ID == id }); i >= 0 {
		s.draft.lost = slices.Concat(s.draft.lost[:i], s.draft.lost[i+1:])
	}
}
