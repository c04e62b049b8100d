package flux

import (
	"fmt"
	"slices"
)

// jobID is Flux's id of a job (RFC 19).
type jobID uint64

// String returns the id as `flux jobs` prints it in ASCII. That is also its request's id in the scheduler.
func (id jobID) String() string {
	const digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	text := append(make([]byte, 0, 12), digits[id%58])
	for rest := id / 58; rest > 0; rest /= 58 {
		text = append(text, digits[rest%58])
	}
	text = append(text, 'f')
	slices.Reverse(text)
	return string(text)
}

// keyOfR returns where in the KVS the job's R belongs (RFC 16).
func (id jobID) keyOfR() string {
	return fmt.Sprintf("job.%04x.%04x.%04x.%04x.R", uint16(id>>48), uint16(id>>32), uint16(id>>16), uint16(id))
}
