package rv1doc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
)

// HasProperties reports whether the document has the key "properties", even an empty one.
func (doc *Document) HasProperties() bool { return doc.keys.Has("properties") }

// maxProperties bounds the sum over all nodes, which a short document can make very large.
const maxProperties = 10_000_000

// PropertiesByPosition returns the properties of the n-th smallest rank. It passes over ranks that
// the document does not have, since a part of a resource set may keep the properties of the whole.
func (doc *Document) PropertiesByPosition() (map[int64][]graph.Property, error) {
	type span struct {
		key      string
		from, to int64
	}
	var spans []span
	var total int64
	for _, p := range doc.Properties {
		for _, run := range p.IDs.Ranges() {
			s := span{p.Name, doc.RanksBelow(run.First), doc.RanksBelow(run.Last)}
			if doc.Ranks.Has(run.Last) {
				s.to++
			}
			total += s.to - s.from
			if total > maxProperties {
				return nil, fmt.Errorf("the nodes are over the limit of %d properties in all", maxProperties)
			}
			spans = append(spans, s)
		}
	}
	// The builder takes sorted keys fastest.
	slices.SortFunc(spans, func(a, b span) int { return strings.Compare(a.key, b.key) })
	properties := map[int64][]graph.Property{}
	for _, s := range spans {
		for position := s.from; position < s.to; position++ {
			properties[position] = append(properties[position], graph.Property{Key: s.key})
		}
	}
	return properties, nil
}
