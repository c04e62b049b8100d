package graphml

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// fields reads the data of one element, and keeps the first error.
type fields struct {
	values xmldoc.Values
	err    error
}

// fields completes an element's values with the defaults of the given names.
func (d *decoder) fields(values xmldoc.Values, tag string, names []string) *fields {
	// igraph fills the gaps among strings with empty ones.
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	d.keys.Complete(values, tag, names)
	return &fields{values: values}
}

func (f *fields) note(err error) { f.err = cmp.Or(f.err, err) }

// word returns a text, which may be written as a JSON string to protect its spaces and control characters.
func (f *fields) word(name, absent string) string {
	value := f.values[name]
	if value == "" {
		return absent
	}
	if strings.HasPrefix(value, `"`) {
		var unquoted string
		if json.Unmarshal([]byte(value), &unquoted) == nil {
			return unquoted
		}
	}
	return value
}

func (f *fields) integer(name string, absent int64) int64 {
	if f.values[name] == "" {
		return absent
	}
	n, err := xmldoc.Integer(name, f.values[name])
	f.note(err)
	return n
}

func (f *fields) list(name string) []string { return decodeJSON[[]string](f, name, `["a", "b"]`) }

func (f *fields) object(name string) map[string]string {
	return decodeJSON[map[string]string](f, name, `{"key": "value"}, with each key once`)
}

func decodeJSON[T []string | map[string]string](f *fields, name, example string) T {
	if f.values[name] == "" {
		return nil
	}
	var decoded T
	if json.Unmarshal([]byte(f.values[name]), &decoded) != nil {
		f.note(fmt.Errorf("%s is %.40q; use JSON such as %s", name, f.values[name], example))
	}
	return decoded
}
