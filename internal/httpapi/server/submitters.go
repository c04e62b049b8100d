package server

import "sync"

// submitters follows the PUTs of each request that are being handled. A caller may repeat a PUT
// before its first connection is seen to be dead, so one call alone cannot tell that nobody is left.
type submitters struct {
	sync.Mutex
	byRequest map[ownedID]submissions
}

type ownedID struct{ owner, id string }

type submissions struct {
	calls int
	fate  fate // the highest among the calls that have ended
}

// fate is how a PUT ended. One call that was answered outweighs any that were deserted.
type fate int

const (
	putFailed   fate = iota
	putDeserted      // it blocked, and its caller left
	putAnswered
)

func (s *submitters) join(key ownedID) {
	s.Lock()
	defer s.Unlock()
	if s.byRequest == nil {
		s.byRequest = map[ownedID]submissions{}
	}
	all := s.byRequest[key]
	all.calls++
	s.byRequest[key] = all
}

// leave reports whether the request is abandoned: this was the last call, one was deserted, and none was answered.
func (s *submitters) leave(key ownedID, f fate) bool {
	s.Lock()
	defer s.Unlock()
	all := s.byRequest[key]
	all.calls, all.fate = all.calls-1, max(all.fate, f)
	if all.calls > 0 {
		s.byRequest[key] = all
		return false
	}
	delete(s.byRequest, key)
	return all.fate == putDeserted
}
