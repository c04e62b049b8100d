package xmldoc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/text"
)

// Keys holds the <key> declarations of a GraphML document. The zero value has none.
type Keys struct {
	names    map[[2]string]string // by what a key is for, and its id
	defaults map[string]Values    // by what a key is for
	types    map[[2]string]string // each attr.type, by what a key is for, and its name
}

// Declare records a <key> element.
func (k *Keys) Declare(key *etree.Element) error {
	if k.names == nil {
		k.names, k.types = map[[2]string]string{}, map[[2]string]string{}
		k.defaults = map[string]Values{"graph": {}, "node": {}, "edge": {}}
	}
	id, name := Attr(key, "id"), strings.TrimSpace(Attr(key, "attr.name"))
	if name == "" && Attr(key, "yfiles.type") == "" {
		name = id
	}
	target := cmp.Or(Attr(key, "for"), "all")
	for _, tag := range []string{"graph", "node", "edge"} {
		if target != tag && target != "all" {
			continue
		}
		// networkx declares a key once for each type that its values have.
		if earlier, twice := k.names[[2]string{tag, id}]; twice && earlier != name {
			return fmt.Errorf("key %q is declared twice; keep one", id)
		}
		k.names[[2]string{tag, id}] = name
		k.types[[2]string{tag, name}] = cmp.Or(Attr(key, "attr.type"), "unstated")
		if value := key.SelectElement("default"); value != nil && name != "" && !Unset(Text(value)) {
			if earlier, ok := k.defaults[tag][name]; ok && earlier != Text(value) {
				return fmt.Errorf("%q has two defaults, %q and %q; keep one", name, earlier, Text(value))
			}
			k.defaults[tag][name] = Text(value)
		}
	}
	return nil
}

// Has reports whether elements with the given tag have a key of that name.
func (k *Keys) Has(tag, name string) bool { return k.types[[2]string{tag, name}] != "" }

// IsString reports whether the named key says that its values are strings.
func (k *Keys) IsString(tag, name string) bool { return k.types[[2]string{tag, name}] == "string" }

// Recipe reports whether the keys are those of a recipe, whose edges generate vertices.
func (k *Keys) Recipe() bool {
	return slices.ContainsFunc([]string{"gen_method", "multi_scale", "e_subsystem", "id_scope"},
		func(name string) bool { return k.Has("edge", name) })
}

// Defaults returns the default values for elements with the given tag. The caller must not change them.
func (k *Keys) Defaults(tag string) Values { return k.defaults[tag] }

// Values holds the data of a GraphML element, by the name of its key.
type Values map[string]string

// Add records a <data> element that belongs to an element with the given tag.
func (k *Keys) Add(values Values, tag string, data *etree.Element) error {
	id := Attr(data, "key")
	name, ok := k.names[[2]string{tag, id}]
	if !ok {
		return fmt.Errorf("key %q is not declared; add <key id=%q for=%q attr.name=%q/> before the <graph>", id, id, tag, id)
	}
	if _, twice := values[name]; twice {
		return fmt.Errorf("%q is given twice; keep one", name)
	}
	if value := Text(data); name != "" && !Unset(value) {
		values[name] = value
	}
	return nil
}

// Unset reports whether value is what igraph or networkx writes for a value that is missing.
func Unset(value string) bool { return value == "None" || value == "NaN" || value == "nan" }

// Complete adds the defaults of the given names to the values that lack them.
func (k *Keys) Complete(values Values, tag string, names []string) {
	for _, name := range names {
		if value, ok := k.defaults[tag][name]; ok {
			if _, given := values[name]; !given {
				values[name] = value
			}
		}
	}
}

// Describe names a GraphML element for a message.
func Describe(e *etree.Element) string {
	switch id := Attr(e, "id"); {
	case e.Tag == "edge":
		return fmt.Sprintf("edge %q -> %q", Attr(e, "source"), Attr(e, "target"))
	case id != "":
		return fmt.Sprintf("%s %q", e.Tag, id)
	}
	return "<" + e.Tag + ">"
}

// Choices advises on a word that is not one of the known ones.
func Choices(word string, known []string) string {
	if nearest, ok := text.Nearest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

// CheckSubsystem refuses containment in the wrong case, which would quietly make a subsystem of its own.
func CheckSubsystem(name, value string) error {
	if value != graph.Containment && strings.EqualFold(value, graph.Containment) {
		return fmt.Errorf("%s is %q; write %q", name, value, graph.Containment)
	}
	return nil
}

// Integer reads the named value as a whole number. Tools whose only numbers are floats write 4.0 or 1e+06.
func Integer(name, value string) (int64, error) {
	digits := value
	if n := len(value); n > 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		digits = value[1 : n-1]
	}
	if whole, fraction, _ := strings.Cut(digits, "."); strings.Trim(fraction, "0") == "" {
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return n, nil
		}
	}
	f, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || f != math.Trunc(f) || strings.ContainsAny(digits, "xX_"):
		return 0, fmt.Errorf("%s is %.40q; use a whole number", name, value)
	case math.Abs(f) > 1<<53:
		return 0, fmt.Errorf("%s is %.40q, which is too large", name, value)
	}
	return int64(f), nil
}

// Boolean reads the named value as true, false or a number, where all but 0 are true.
func Boolean(name, value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "yes":
		return true, nil
	case "false", "no":
		return false, nil
	}
	n, err := Integer(name, value)
	if err != nil {
		return false, fmt.Errorf("%s is %.40q; use 1 or 0", name, value)
	}
	return n != 0, nil
}
