package plan

import (
	"math/big"
	"strings"

	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// bytesIn returns the size of a unit from B to PiB. KB is 1,000 bytes and KiB is 1,024.
func bytesIn(unit string) (int64, bool) {
	if unit == "B" {
		return 1, true
	}
	prefix, ok := strings.CutSuffix(unit, "B")
	prefix, binary := strings.CutSuffix(prefix, "i")
	if !ok || len(prefix) != 1 {
		return 0, false
	}
	power := strings.Index("KMGTP", strings.ToUpper(prefix)) + 1
	size := int64(1)
	for range power {
		if binary {
			size *= 1024
		} else {
			size *= 1000
		}
	}
	return size, power > 0
}

// convert returns an amount in another unit, rounded up.
func convert(amount int64, from, to string) (int64, bool) {
	if from == to {
		return amount, true
	}
	fromSize, fromKnown := bytesIn(from)
	toSize, toKnown := bytesIn(to)
	if !fromKnown || !toKnown {
		return 0, false
	}
	n := big.NewInt(amount)
	n.Mul(n, big.NewInt(fromSize)).Add(n, big.NewInt(toSize-1)).Quo(n, big.NewInt(toSize))
	if !n.IsInt64() {
		return sat.Unlimited, true
	}
	return min(n.Int64(), sat.Unlimited), true
}
