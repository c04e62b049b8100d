package document

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Decoder fills Go values from a tree. A struct takes the keys of its json tags and no others,
// a null leaves a zero value, and a *Node takes whatever is there.
type Decoder struct {
	// Source is the text that was parsed. Only if that is strict JSON may a string hold U+FFFD,
	// which otherwise stands for bytes that were not UTF-8.
	Source []byte
	// NullAmounts lets a null in a mapping of numbers be read as 0.
	NullAmounts bool
}

// Decode reads n into what a pointer points to. Every error is an *Error.
func (d Decoder) Decode(n *Node, into any) error {
	strict := sync.OnceValue(func() bool { return jsontext.Value(d.Source).IsValid() })
	if err := (filler{d.NullAmounts, strict}).fill(n, reflect.ValueOf(into).Elem()); err != nil {
		return n.Blame(err)
	}
	return nil
}

type filler struct {
	nullAmounts bool
	strict      func() bool
}

func (f filler) fill(n *Node, v reflect.Value) error {
	if v.Type() == reflect.TypeFor[*Node]() {
		v.Set(reflect.ValueOf(n))
		return nil
	}
	if n.leftOut() {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return f.fill(n, v.Elem())
	case reflect.Struct:
		return f.fillStruct(n, v)
	case reflect.Map:
		return f.fillMap(n, v)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), n.Len(), n.Len()))
		return n.Items(func(i int, item *Node) error { return f.fill(item, v.Index(i)) })
	case reflect.String:
		s, err := n.Text()
		if err != nil && n.Kind == Scalar && f.strict() {
			s, err = n.text, nil
		}
		v.SetString(strings.Clone(s))
		return err
	case reflect.Bool:
		b, err := n.Bool()
		v.SetBool(b)
		return err
	case reflect.Float64:
		x, err := n.Float()
		v.SetFloat(x)
		return err
	case reflect.Int, reflect.Int64:
		i, err := n.Int()
		if v.OverflowInt(i) {
			return n.Mismatch("a smaller number")
		}
		v.SetInt(i)
		return err
	}
	return fmt.Errorf("cannot be read into a %s", v.Type())
}

func (f filler) fillStruct(n *Node, v reflect.Value) error {
	fields := fieldsOf(v.Type())
	return n.allMembers(func(m *Node) error {
		index, known := fields[m.Key]
		if !known {
			return m.UnknownKey(slices.Sorted(maps.Keys(fields)))
		}
		return f.fill(m, v.FieldByIndex(index))
	})
}

func (f filler) fillMap(n *Node, v reflect.Value) error {
	v.Set(reflect.MakeMapWithSize(v.Type(), n.Len()))
	return n.allMembers(func(m *Node) error {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if m.Kind == Null && value.CanInt() && !f.nullAmounts {
			return m.Mismatch("a whole number")
		}
		if err := f.fill(&Node{Kind: Scalar, text: m.Key}, key); err != nil {
			return err
		}
		err := f.fill(m, value)
		v.SetMapIndex(key, value)
		return err
	})
}

// allMembers is Members without the skipping of nulls.
func (n *Node) allMembers(visit func(member *Node) error) error {
	if n.Kind != Mapping {
		return n.Mismatch("a mapping of keys to values")
	}
	for i := range n.children {
		if err := visit(&n.children[i]); err != nil {
			return n.children[i].Blame(err)
		}
	}
	return nil
}

var structFields sync.Map // of the results of fieldsOf, by type

// fieldsOf returns the index of each tagged field of a struct, those of embedded structs included.
func fieldsOf(t reflect.Type) map[string][]int {
	if known, ok := structFields.Load(t); ok {
		return known.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = field.Index
		}
	}
	structFields.Store(t, fields)
	return fields
}

// Embedded returns the document that n holds: the text of a scalar, or else n itself, written so
// that Parse gives the same tree, with its lines counted from that of n.
func (n *Node) Embedded() []byte {
	if n.Kind == Scalar {
		return []byte(n.text)
	}
	line := n.Line
	return n.appendTo(nil, &line)
}

func (n *Node) appendTo(dst []byte, line *int) []byte {
	switch n.Kind {
	case Scalar:
		return appendQuoted(dst, n.text)
	case Tagged:
		return fmt.Appendf(dst, `!<%s> ""`, n.text)
	case Null:
		if n.leftOut() {
			return append(dst, "null"...)
		}
		return append(dst, "!!null "...)
	}
	brackets := "[]"
	if n.Kind == Mapping {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := range n.children {
		child := &n.children[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		for ; *line < child.Line; *line++ {
			dst = append(dst, '\n')
		}
		if child.member {
			dst = append(appendQuoted(dst, child.Key), ": "...)
		}
		dst = child.appendTo(dst, line)
	}
	return append(dst, brackets[1])
}

func appendQuoted(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // a tree holds only valid UTF-8
	return dst
}

// Canonical returns JSON with no spacing and its keys in order, and any other text as it is.
// Digests of the result are stored, so it must not change.
func Canonical(data []byte) []byte {
	plain := jsontext.Value(slices.Clone(data))
	if plain.Format(jsontext.ReorderRawObjects(true)) != nil {
		return data
	}
	return plain
}
