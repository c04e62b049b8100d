package planning

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/slotwise/slotwise/jobspec"
)

// AppendKey appends all that decides where a job fits, its duration aside. Jobspecs with equal keys share a plan, and a class in the queue.
func AppendKey(key []byte, spec *jobspec.Jobspec) []byte {
	var constraint string
	if spec.Constraint != nil {
		constraint = spec.Constraint.String()
	}
	key = appendText(key, constraint)
	key = appendText(key, spec.Alternatives)
	key = appendResources(key, spec.Resources)
	if spec.Prices == nil {
		return append(key, 0)
	}
	key = binary.AppendUvarint(key, uint64(len(spec.Prices)+1))
	for _, name := range slices.Sorted(maps.Keys(spec.Prices)) {
		key = binary.AppendUvarint(appendText(key, name), math.Float64bits(spec.Prices[name]))
	}
	return key
}

func appendText(key []byte, s string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(s))), s...)
}

func appendResources(key []byte, list []jobspec.Resource) []byte {
	key = binary.AppendUvarint(key, uint64(len(list)))
	for i := range list {
		r := &list[i]
		key = appendText(appendText(appendText(append(key, byte(r.Exclusivity)), r.Type), r.Unit), r.Label)
		if r.Count.Min() == r.Count.Max() {
			key = binary.AppendVarint(append(key, 0), r.Count.Min())
		} else {
			key = appendText(key, r.Count.String())
		}
		key = appendResources(key, r.With)
	}
	return key
}
