package planfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/plandoc"
	"github.com/slotwise/slotwise/internal/flink/flinkplan"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

// Overlay is what Flink's plans lack: the weights, groups and profiles of their nodes.
type Overlay struct{ entries []entry }

type entry struct {
	key      string // the id of a node, or else the name of one or more
	line     int
	settings dataflow.Vertex // zero where it says nothing
}

// ParseOverlay reads a mapping, in JSON or YAML, from the ids or names of nodes to their settings.
func ParseOverlay(data []byte) (*Overlay, error) {
	root, err := plandoc.Parse(data)
	if err != nil {
		return nil, err
	}
	if root.Kind != document.Mapping {
		return nil, fmt.Errorf("the overlay %w", root.Mismatch("a mapping from the ids or names of nodes to their settings"))
	}
	o := &Overlay{}
	err = root.Members(func(m *document.Node) error {
		e := entry{key: strings.Clone(strings.TrimSpace(m.Key)), line: m.Line}
		err := m.Members(func(setting *document.Node) error {
			err := readSetting(setting, &e.settings, settingKeys)
			if err == nil && setting.Key == "parallelism" && e.settings.Parallelism < 1 {
				return setting.Mismatch("1 or more")
			}
			return err
		})
		o.entries = append(o.entries, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

// apply gives the nodes their settings. What is said of an id outranks what is said of a name.
func (o *Overlay) apply(nodes []plandoc.Node) error {
	byID, byName := map[string][]int{}, map[string][]int{}
	for i, n := range nodes {
		byID[n.ID] = []int{i}
		for _, alias := range n.Aliases {
			if alias != "" {
				byName[alias] = append(byName[alias], i)
			}
		}
	}
	byChain := flinkplan.ChainsByName(nodes)
	ofID, ofName := make([]dataflow.Vertex, len(nodes)), make([]dataflow.Vertex, len(nodes))
	for _, e := range o.entries {
		matches, said := byID[e.key], ofID
		if matches == nil {
			matches = byName[e.key]
			said = ofName
		}
		// A chain weighs the sum of its operators, so only the first gets its weight.
		var chained []int
		if matches == nil {
			for _, operators := range byChain[e.key] {
				matches = append(matches, operators[0])
				chained = append(chained, operators[1:]...)
			}
		}
		if matches == nil {
			return e.unmatched(slices.Concat(slices.Sorted(maps.Keys(byName)), slices.Sorted(maps.Keys(byChain)), slices.Sorted(maps.Keys(byID))))
		}
		for n, i := range slices.Concat(matches, chained) {
			if n == len(matches) {
				e.settings.Weight = 0
			}
			conflict := override(&said[i], e.settings)
			if conflict != "" {
				return fmt.Errorf("line %d of the overlay: %s gives %v another %s than an earlier entry does; keep one of them",
					e.line, quote(e.key), nodes[i].Vertex, conflict)
			}
		}
	}
	for i := range nodes {
		override(&nodes[i].Vertex, ofName[i])
		override(&nodes[i].Vertex, ofID[i])
	}
	return nil
}

func (e entry) unmatched(keys []string) error {
	advice := "correct it, or remove it"
	if meant, ok := text.Nearest(text.Excerpt(e.key), keys); ok {
		advice = "did you mean " + quote(meant) + "?"
	}
	return fmt.Errorf("line %d of the overlay: no node has the id or name %s; %s", e.line, quote(e.key), advice)
}

// override gives v the settings that are not zero. It returns the key of one that had another value, or "".
func override(v *dataflow.Vertex, settings dataflow.Vertex) string {
	replaced := cmp.Or(
		set("parallelism", &v.Parallelism, settings.Parallelism),
		set("weight", &v.Weight, settings.Weight),
		set("sharing_group", &v.SharingGroup, settings.SharingGroup),
		set("colocation_group", &v.ColocationGroup, settings.ColocationGroup),
	)
	if settings.Profile != nil {
		if v.Profile != nil && !maps.Equal(v.Profile, settings.Profile) {
			replaced = "profile"
		}
		v.Profile = settings.Profile
	}
	return replaced
}

func set[T comparable](key string, field *T, value T) (replaced string) {
	var zero T
	if *field != zero && value != zero && *field != value {
		replaced = key
	}
	*field = cmp.Or(value, *field)
	return replaced
}
