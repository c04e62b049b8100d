package query

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// JobID reads a job id in a form of RFC 19: decimal, hexadecimal, dotted hexadecimal or F58.
func JobID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		id, err = strconv.ParseInt(digits, 16, 64)
	} else if strings.Count(text, ".") == 3 && len(text) == 19 {
		id, err = strconv.ParseInt(strings.ReplaceAll(text, ".", ""), 16, 64)
	} else if digits := strings.TrimPrefix(strings.TrimPrefix(text, "ƒ"), "f"); digits != text && digits != "" {
		id, err = base58(digits), nil
	}
	if err != nil || id < 0 {
		return 0, fmt.Errorf("%q is not a job id; use a whole number", text)
	}
	return id, nil
}

// base58 returns -1 for what is not a number.
func base58(digits string) (n int64) {
	const alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	for _, r := range digits {
		digit := int64(strings.IndexRune(alphabet, r))
		if digit < 0 || n > (math.MaxInt64-digit)/58 {
			return -1
		}
		n = n*58 + digit
	}
	return n
}
