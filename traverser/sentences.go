package traverser

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// resourceText words a shortfall of vertices.
func (d *diagnosis) resourceText(s Shortfall, here tally, scope layout.ID, w *want, of subject) string {
	name := resourceAt(d.spec, w.at).Type
	need := d.amountOf(s.Needed, w.typ, name)
	if len(d.t.typeInfo(w.typ).Sizes) == 0 {
		return fmt.Sprintf("the job needs %s, and the machine has none", need)
	}
	if w.with != nil && !d.t.typeInfo(w.typ).Inner {
		return fmt.Sprintf("the job asks for something inside each %s, but %s have nothing inside", printable(name), plural(name))
	}
	if scope == layout.Top || scope == layout.Root && of.slot {
		who := "the job"
		if of.slot {
			who = "each slot"
		}
		return fmt.Sprintf("%s needs %s; %s%s", who, need, d.only(s.Offered), here.passedOver(name))
	}
	host := printable(d.layout.Graph.Types()[d.cells[scope].Type])
	text := fmt.Sprintf("each %s needs %s", host, need)
	if of.slot {
		text = fmt.Sprintf("each slot needs %s from one %s", need, host)
	}
	among := ""
	if of.others {
		among = "among the others, "
	} else if of.narrowed {
		among = "of those that have the rest, "
	}
	noOne := "no " + host
	if of.others {
		noOne = "no other " + host
	} else if of.narrowed {
		noOne += " that has the rest"
	}
	switch {
	case here.absence == deeper:
		return fmt.Sprintf("%s; %s has any directly below it, and every level in between must be named", text, noOne)
	case here.absence == nowhere:
		return fmt.Sprintf("%s; %s has any", text, noOne)
	case d.idle && w.with == nil && s.Excluded == 0:
		return fmt.Sprintf("%s; %sthe largest has %d", text, among, s.Offered)
	case s.Offered == 0 && s.Down+s.Excluded+s.TooSmall == 0:
		return fmt.Sprintf("%s; %s has any free", text, noOne)
	}
	return fmt.Sprintf("%s; %sthe most on offer is %d, in %s%s", text, among, s.Offered, printable(s.Where), here.passedOver(name))
}

// jointShortage names a type of which a whole list needs more than any of the scopes has, or returns "".
func (d *diagnosis) jointShortage(scopes []layout.ID, l *list) string {
	for _, need := range l.needs {
		_, most := best(scopes, func(c layout.ID) int64 {
			if d.idle || !d.atNow {
				return d.layout.Shape(c).Below[need.Column]
			}
			return d.t.freeBelow(c, need.Column)
		})
		if most < need.Amount {
			typ := graph.Type(slices.IndexFunc(d.layout.Types, func(t layout.TypeInfo) bool { return t.Column == need.Column }))
			return fmt.Sprintf(": they need %s, and the most on offer is %d", d.amountOf(need.Amount, typ, d.layout.Graph.Types()[typ]), most)
		}
	}
	return ""
}

// slotText words a shortfall of slots. With absent, nothing could host one.
func (d *diagnosis) slotText(s Shortfall, here tally, scope layout.ID, sh *shape, of subject, absent bool) string {
	if absent {
		var names []string
		for _, part := range sh.parts.resources {
			name := resourceAt(d.spec, part.at).Type
			if len(d.t.typeInfo(part.typ).Sizes) == 0 {
				return fmt.Sprintf("each slot needs %s, and the machine has none", d.amountOf(part.min, part.typ, name))
			}
			names = append(names, plural(name))
		}
		where := "in the machine"
		if scope != layout.Top {
			where = "at or just below any " + printable(d.layout.Graph.Types()[d.cells[scope].Type])
		}
		return fmt.Sprintf("each slot needs %s from one parent, and there is no such parent %s", listOf(names), where)
	}
	need, hosts := counted(s.Needed, "slot"), here.passedOver(d.layout.Graph.Types()[here.typ])
	if scope == layout.Top {
		return fmt.Sprintf("the job needs %s; %s%s", need, d.only(s.Offered), hosts)
	}
	among := ""
	if of.others {
		among = "among the others, "
	}
	return fmt.Sprintf("each %s needs %s; %sthe most on offer is %d, in %s%s",
		printable(d.layout.Graph.Types()[d.cells[scope].Type]), need, among, s.Offered, printable(s.Where), hosts)
}

func (d *diagnosis) only(offered int64) string {
	when := "now"
	if !d.atNow {
		when = "at that time"
	}
	switch {
	case offered == 0 && d.idle:
		return "the machine can give none"
	case offered == 0:
		return "none can be had " + when
	case d.idle:
		return fmt.Sprintf("the machine can give only %d", offered)
	}
	return fmt.Sprintf("only %d can be had %s", offered, when)
}

// passedOver returns, for example, " (2 nodes are down and 5 are busy)", or "".
func (t tally) passedOver(typ string) string {
	noun := typ
	if uncountable[typ] {
		noun += " pool"
	}
	var parts []string
	for i, n := range []int64{t.count[down], t.count[downInside], t.count[busy], t.count[excluded], t.count[tooSmall]} {
		if n == 0 {
			continue
		}
		who, verb := strconv.FormatInt(n, 10), "are"
		if parts == nil {
			who = counted(n, noun)
		}
		if n == 1 {
			verb = "is"
		}
		parts = append(parts, who+" "+verb+" "+[]string{"down", "partly down", "busy", "outside the constraint", "too small"}[i])
	}
	if parts == nil {
		return ""
	}
	return " (" + listOf(parts) + ")"
}

var uncountable = map[string]bool{"memory": true, "storage": true, "power": true, "bandwidth": true, "cache": true}

// amountOf returns, for example, "20 cores" or "64 GB of memory".
func (d *diagnosis) amountOf(n int64, typ graph.Type, name string) string {
	info := d.t.typeInfo(typ)
	if len(info.Units) == 1 && info.Units[0] != "" {
		return fmt.Sprintf("%d %s of %s", n, printable(info.Units[0]), printable(name))
	}
	if uncountable[name] || info.Largest() > 1 {
		return counted(n, "unit") + " of " + printable(name)
	}
	return counted(n, name)
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + printable(noun)
	}
	return fmt.Sprintf("%d %s", n, plural(noun))
}

func plural(noun string) string {
	switch {
	case uncountable[noun] || strings.HasSuffix(noun, "s"):
		return printable(noun)
	case strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "x"):
		return printable(noun + "es")
	}
	return printable(noun + "s")
}

func listOf(items []string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}

func alternativeName(sh *shape) string {
	if sh.label == "" {
		return fmt.Sprintf("alternative %d", sh.alternative+1)
	}
	return fmt.Sprintf("alternative %d (%q)", sh.alternative+1, sh.label)
}

// printable quotes text that could break a line or drive a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

// inWords returns a length of time such as "2h 5m".
func inWords(seconds int64) string {
	var parts []string
	for i, size := range []int64{86400, 3600, 60, 1} {
		if seconds >= size {
			parts, seconds = append(parts, strconv.FormatInt(seconds/size, 10)+"dhms"[i:i+1]), seconds%size
		}
	}
	return strings.Join(parts, " ")
}
