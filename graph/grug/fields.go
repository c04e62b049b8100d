package grug

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/beevik/etree"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// keyNames lists the keys of a recipe, by the tag of the element that takes them.
var keyNames = map[string][]string{
	"node": {"root", "type", "basename", "size", "unit", "subsystem"},
	"edge": {
		"e_subsystem", "gen_method", "multi_scale", "id_scope", "id_start", "id_stride",
		"as_tgt_subsystem", "as_tgt_uplvl", "as_src_uplvl", "relation", "rrelation",
	},
}

// editorKeys are added by graph editors and libraries, and mean nothing to a recipe.
var editorKeys = []string{"description", "id", "label", "url", "_nx_name", "_nx_multiedge_key"}

// checkNames refuses an unknown key, which is most often a misspelt one.
func checkNames(values xmldoc.Values, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) && !slices.Contains(editorKeys, name) {
			return fmt.Errorf("a recipe has no key %q; %s", name, xmldoc.Choices(name, known))
		}
	}
	return nil
}

// fields reads the values of one element, and keeps the first error.
type fields struct {
	values xmldoc.Values
	err    error
}

func readFields(keys *xmldoc.Keys, e *etree.Element) *fields {
	f := &fields{values: xmldoc.Values{}}
	for child := range e.ChildElementsSeq() {
		switch child.Tag {
		case "data":
			f.note(keys.Add(f.values, e.Tag, child))
		case "desc", "port":
		default:
			f.note(misplaced(child))
		}
	}
	f.note(checkNames(f.values, keyNames[e.Tag]))
	keys.Complete(f.values, e.Tag, keyNames[e.Tag])
	return f
}

func misplaced(e *etree.Element) error {
	return fmt.Errorf("a recipe cannot have <%s> inside <%s>", e.Tag, e.Parent().Tag)
}

func (f *fields) note(err error) { f.err = cmp.Or(f.err, err) }

func (f *fields) integer(name string, absent, least, most int64) int64 {
	value, ok := f.values[name]
	if !ok {
		return absent
	}
	n, err := xmldoc.Integer(name, value)
	f.note(err)
	if n < least || n > most {
		f.note(fmt.Errorf("%s is %d; use a number from %d to %d", name, n, least, most))
	}
	return n
}

func (f *fields) boolean(name string) bool {
	is, err := xmldoc.Boolean(name, cmp.Or(f.values[name], "0"))
	f.note(err)
	return is
}

func (f *fields) subsystem(name string) string {
	f.note(xmldoc.CheckSubsystem(name, f.values[name]))
	return cmp.Or(f.values[name], graph.Containment)
}
