package planfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/format/document"
)

// ParseWorkers reads the slots of idle workers, such as "2,2,4". "2000x8" is 2,000 workers of 8 slots.
func ParseWorkers(list string) (workers []dataflow.Worker, err error) {
	if strings.TrimSpace(list) == "" {
		return nil, errors.New("the list of workers is empty; give the slots of each, such as 2,2,4")
	}
	for term := range strings.SplitSeq(list, ",") {
		counted, size, repeated := strings.Cut(strings.ToLower(term), "x")
		if !repeated {
			counted, size = "1", term
		}
		count, countOK := plainNumber(counted)
		slots, slotsOK := plainNumber(size)
		if !countOK || !slotsOK {
			return nil, fmt.Errorf("%s is not a number of slots above 0; write 2,2,4 for three workers, or 2000x8 for 2000 workers of 8 slots", quote(term))
		}
		workers, err = addWorkers(workers, count, slots)
		if err != nil {
			return nil, err
		}
	}
	return workers, nil
}

// plainNumber reads a number above 0. A leading zero is refused, as it comes of writing 2,048.
func plainNumber(s string) (int64, bool) {
	s = strings.TrimSpace(s)
	n, err := strconv.ParseInt(s, 10, 64)
	return n, (err == nil || errors.Is(err, strconv.ErrRange)) && n > 0 && s[0] != '0'
}

func readWorkers(list *document.Node) (workers []dataflow.Worker, err error) {
	err = list.Items(func(_ int, item *document.Node) error {
		slots, err := item.Int()
		if err != nil || slots < 1 {
			return item.Mismatch("a number of slots above 0")
		}
		workers, err = addWorkers(workers, 1, slots)
		return err
	})
	return workers, err
}

func addWorkers(workers []dataflow.Worker, count, slots int64) ([]dataflow.Worker, error) {
	if count > int64(dataflow.MaxWorkers-len(workers)) {
		return nil, fmt.Errorf("there are more workers than the limit of %d", dataflow.MaxWorkers)
	}
	if slots > dataflow.MaxWorkerSlots {
		return nil, fmt.Errorf("a worker has more slots than the limit of %d", dataflow.MaxWorkerSlots)
	}
	return append(workers, slices.Repeat([]dataflow.Worker{{Slots: int(slots), Free: int(slots)}}, int(count))...), nil
}
