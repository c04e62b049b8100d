// Package sat is saturating arithmetic, for amounts that a jobspec may make as large as it likes.
package sat

import "math/bits"

// Unlimited is more than any amount or time, and two of them still add up without overflow.
const Unlimited = 1 << 61

// Add adds two numbers of at most unlimited either way, and stays within that.
func Add(a, b int64) int64 { return min(max(a+b, -Unlimited), Unlimited) }

// Mul multiplies by n, which is not negative, and stays within unlimited.
func Mul(a, n int64) int64 {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(n))
	product := int64(min(low, Unlimited))
	if high != 0 {
		product = Unlimited
	}
	if a < 0 {
		return -product
	}
	return product
}

// DivUp returns how many b it takes to reach a.
func DivUp(a, b int64) int64 {
	if b == 1 {
		return a
	}
	return (a + b - 1) / b
}
