package text

import (
	"strconv"
	"strings"
)

// Seconds returns a length of time such as "2h 5m".
func Seconds(seconds int64) string {
	var parts []string
	for i, size := range []int64{86400, 3600, 60, 1} {
		if seconds >= size {
			parts, seconds = append(parts, strconv.FormatInt(seconds/size, 10)+"dhms"[i:i+1]), seconds%size
		}
	}
	return strings.Join(parts, " ")
}
