package allocjson

import (
	"sync"

	"github.com/slotwise/slotwise/traverser"
)

// slotList is the slots of an allocation that is being written. For a job that holds a whole machine
// they take tens of megabytes, so all who write it at the same time share one list.
type slotList struct {
	once    sync.Once
	slots   []traverser.Slot
	readers int // guarded by the lock of slotLists
}

var slotLists = struct {
	sync.Mutex
	of map[*traverser.Allocation]*slotList
}{of: map[*traverser.Allocation]*slotList{}}

// borrowSlots returns a's slots, which must not be changed. Each call needs a returnSlots.
func borrowSlots(a *traverser.Allocation) []traverser.Slot {
	slotLists.Lock()
	list := slotLists.of[a]
	if list == nil {
		list = new(slotList)
		slotLists.of[a] = list
	}
	list.readers++
	slotLists.Unlock()
	list.once.Do(func() { list.slots = a.Slots() })
	return list.slots
}

func returnSlots(a *traverser.Allocation) {
	slotLists.Lock()
	defer slotLists.Unlock()
	list := slotLists.of[a]
	list.readers--
	if list.readers == 0 {
		delete(slotLists.of, a)
	}
}
