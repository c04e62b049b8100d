package hwloc

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/beevik/etree"

	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// info returns the value of the named <info> of e, or "".
func info(e *etree.Element, name string) string {
	for child := range e.SelectElementsSeq("info") {
		if xmldoc.Attr(child, "name") == name {
			return strings.TrimSpace(xmldoc.Attr(child, "value"))
		}
	}
	return ""
}

// attributes reads the attributes of one element, and keeps the first error.
type attributes struct {
	element *etree.Element
	err     error
}

func (a *attributes) note(err error) { a.err = cmp.Or(a.err, err) }

func (a *attributes) text(name string) string { return strings.TrimSpace(xmldoc.Attr(a.element, name)) }

func (a *attributes) objectType() string { return strings.ToLower(a.text("type")) }

func (a *attributes) integer(name string) int64 { return a.number(name, a.text(name)) }

func (a *attributes) number(name, value string) int64 {
	n, err := xmldoc.Integer(name, cmp.Or(value, "0"))
	a.note(err)
	if n < 0 {
		a.note(fmt.Errorf("%s is %d; it cannot be negative", name, n))
	}
	return n
}

func (a *attributes) bitmap(name string, absent bitmap) bitmap {
	if a.text(name) == "" {
		return absent
	}
	b, err := parseBitmap(a.text(name))
	if err != nil {
		a.note(fmt.Errorf("%s: %w", name, err))
	}
	return b
}
