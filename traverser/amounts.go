package traverser

import "math/bits"

// unlimited is more than any amount or time, and two of them still add up without overflow.
const unlimited = 1 << 61

// plus adds two numbers of at most unlimited either way, and stays within that.
func plus(a, b int64) int64 { return min(max(a+b, -unlimited), unlimited) }

// times multiplies by n, which is not negative, and stays within unlimited.
func times(a, n int64) int64 {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(n))
	product := int64(min(low, unlimited))
	if high != 0 {
		product = unlimited
	}
	if a < 0 {
		return -product
	}
	return product
}

// divideUp returns how many b it takes to reach a.
func divideUp(a, b int64) int64 {
	if b == 1 {
		return a
	}
	return (a + b - 1) / b
}
