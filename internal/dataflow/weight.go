package dataflow

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Weight is the cost of a task, or of several, in millionths. Whole numbers keep sums exact, so
// that equal loads compare as equal. In text and JSON it is a decimal number of Units.
type Weight int64

// Unit is the weight 1, which a task has unless it is given another.
const Unit Weight = 1_000_000

// MaxWeight bounds the weight of all the tasks of a job together.
const MaxWeight = 1_000_000_000_000 * Unit

// WeightOf rounds a number to a Weight, which must come out above 0 and at most MaxWeight.
func WeightOf(number float64) (Weight, error) {
	if !(number >= 0.5/float64(Unit) && number <= float64(MaxWeight/Unit)) {
		return 0, fmt.Errorf("the weight is %v; give a number from %v to %v", number, Weight(1), MaxWeight)
	}
	whole, fraction := math.Modf(number)
	return Weight(whole)*Unit + Weight(math.Round(fraction*float64(Unit))), nil
}

func (w Weight) String() string {
	sign, size := "", uint64(w)
	if w < 0 {
		sign, size = "-", -size
	}
	digits := fmt.Sprintf("%s%d.%06d", sign, size/uint64(Unit), size%uint64(Unit))
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
}

// MarshalJSON writes w as a number of Units.
func (w Weight) MarshalJSON() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalJSON reads what MarshalJSON writes.
func (w *Weight) UnmarshalJSON(data []byte) error {
	number, err := strconv.ParseFloat(string(data), 64)
	switch {
	case err != nil:
		return fmt.Errorf("a weight must be a number: %w", err)
	case number == 0:
		*w = 0
	default:
		*w, err = WeightOf(number)
	}
	return err
}
