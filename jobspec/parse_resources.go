package jobspec

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

var (
	requestKeys = []string{"type", "count", "unit", "exclusive", "with", "label", "id"}
	countKeys   = []string{"min", "max", "operator", "operand"}
	slotTypes   = []string{Slot, OrSlot, XorSlot}
	// Most requests name one of these, and then need no copy of the name and no check for a typo.
	usualTypes = []string{"core", Slot, "node", "gpu", "memory", "socket", OrSlot, XorSlot, "rack", "cluster"}
)

// resources reads "resources" or a "with" list, without the requests whose count is 0. An empty one is nil.
func (c *checker) resources(list *document.Node, level int) ([]Resource, error) {
	var requests []Resource
	if list.Kind == document.List && list.Len() > 0 {
		if level > c.limits.Levels {
			return nil, document.ErrTooDeep
		}
		c.requests += list.Len()
		if c.requests > c.limits.Requests {
			return nil, fmt.Errorf("the jobspec has more than the limit of %d requests; use counts in place of repeats", c.limits.Requests)
		}
		requests = make([]Resource, list.Len())
	}
	if err := list.Items(func(i int, item *document.Node) error { return c.request(item, &requests[i], level) }); err != nil {
		return nil, err
	}
	if err := checkOrSlotCounts(list, requests); err != nil {
		return nil, err
	}
	requests = slices.DeleteFunc(requests, func(r Resource) bool { return r.Count.Max() == 0 })
	if len(requests) == 0 {
		return nil, nil
	}
	return requests, nil
}

func (c *checker) request(n *document.Node, r *Resource, level int) error {
	r.Line = n.Line
	err := n.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "type":
			r.Type, err = readType(m)
		case "count":
			r.Count, err = readCount(m)
		case "unit":
			r.Unit, err = name(m)
		case "exclusive":
			r.Exclusivity, err = readExclusivity(m)
		case "with":
			r.With, err = c.resources(m, level+1)
		case "label":
			r.Label, err = name(m)
		case "id":
			c.noteWish(m)
			err = checkScalar(m)
		default:
			err = unknownKey(m, requestKeys)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case r.Type == "":
		return missing("type", "a resource type such as node or core")
	case r.Count.Max() == 0 && n.Get("count") == nil:
		return missing("count", "the number that the job needs")
	case r.Count.Max() == 0 && (r.Type == "node" || r.Type == "core" || slices.Contains(slotTypes, r.Type)):
		return n.Get("count").Blame(fmt.Errorf("a count of nodes, slots or cores must be at least 1; to ask for no %s, leave the request out", r.Type))
	case r.With == nil && slices.Contains(slotTypes, r.Type):
		return fmt.Errorf(`the %s is empty; list what it holds under "with", with a count above 0`, r.Type)
	case r.Type == Slot && c.hasTasks && n.Get("label") == nil:
		return missing("label", "the name by which tasks refer to this slot")
	}
	return nil
}

func readType(n *document.Node) (string, error) {
	s, err := n.Text()
	if err != nil {
		return "", err
	}
	if i := slices.Index(usualTypes, s); i >= 0 {
		return usualTypes[i], nil
	}
	if strings.TrimSpace(s) == "" {
		return "", n.Mismatch("a resource type such as node or core")
	}
	for _, slot := range slotTypes {
		if strings.EqualFold(letters(s), letters(slot)) {
			return "", fmt.Errorf("unknown type %q; did you mean %q?", text.Excerpt(s), slot)
		}
	}
	return strings.Clone(s), nil
}

// letters drops the spaces and punctuation that may join two words.
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPunct(r) {
			return -1
		}
		return r
	}, s)
}

func readExclusivity(n *document.Node) (Exclusivity, error) {
	exclusive, err := n.Bool()
	if exclusive {
		return Exclusive, err
	}
	return Shared, err
}

func readCount(n *document.Node) (Count, error) {
	switch n.Kind {
	case document.Mapping:
		return readRange(n)
	case document.List:
		return Count{}, n.Mismatch(`a number, or a range or a set in quotes, such as "2-4" or "2,3,8"`)
	}
	amount, err := n.Int()
	if err == nil && amount == 0 {
		return Exactly(0), nil
	}
	if err == nil {
		return Exactly(amount), checkAmount(amount)
	}
	if n.IsNumber() {
		return Count{}, err
	}
	s, err := n.Text()
	s = strings.TrimSpace(s)
	if err != nil || s == "" || strings.ContainsFunc(s, unicode.IsLetter) {
		return Count{}, n.Mismatch(`a whole number, a range such as "2-4" or a set such as "2,3,8"; a unit goes under "unit"`)
	}
	return parseCount(s)
}

func readRange(n *document.Node) (Count, error) {
	var first, last, operand int64 = 0, unbounded, 1
	operator := "+"
	err := n.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "min":
			first, err = m.Int()
			if err == nil {
				err = checkAmount(first)
			}
		case "max":
			last, err = m.Int()
		case "operator":
			operator, err = m.Text()
		case "operand":
			operand, err = m.Int()
		default:
			err = m.UnknownKey(countKeys)
		}
		return err
	})
	if err != nil {
		return Count{}, err
	}
	if first == 0 {
		return Count{}, missing("min", "the least that the job can use")
	}
	return newRange(first, last, operator, operand)
}

// checkOrSlotCounts refuses sibling or_slots whose counts differ when any is a range.
func checkOrSlotCounts(list *document.Node, requests []Resource) error {
	ranged := slices.IndexFunc(requests, func(r Resource) bool { return r.Type == OrSlot && r.Count.min != r.Count.max })
	if ranged < 0 {
		return nil
	}
	want := requests[ranged].Count.String()
	for i, r := range requests {
		if r.Type == OrSlot && r.Count.String() != want {
			err := fmt.Errorf("is %q, but the or_slot on line %d has the range %q; give sibling or_slots the same range, or each a single number",
				text.Excerpt(r.Count.String()), requests[ranged].Line, text.Excerpt(want))
			return list.BlameItem(i, list.Child(i).Get("count").Blame(err))
		}
	}
	return nil
}
