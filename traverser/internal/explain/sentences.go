package explain

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// Speaker words the shortages of one jobspec.
type Speaker struct {
	Layout *layout.Layout
	Spec   *jobspec.Jobspec
	Idle   bool // they are those of the idle machine
	AtNow  bool
}

// Together words a type of which several requests need more than there is.
func (d Speaker) Together(typ graph.Type, needed, offered int64) string {
	need := d.amountOf(needed, &d.Layout.Types[typ], d.Layout.Graph.Types()[typ])
	return fmt.Sprintf(": they need %s, and the most on offer is %d", need, offered)
}

// ResourceText words a shortfall of vertices.
func (d Speaker) ResourceText(s Shortage, w *plan.Want) string {
	here, scope, of := s.Here, s.Scope, s.Of
	name := plan.ResourceAt(d.Spec, w.At).Type
	need := d.amountOf(s.Needed, w.Info, name)
	if len(w.Info.Sizes) == 0 {
		return fmt.Sprintf("the job needs %s, and the machine has none", need)
	}
	if w.With != nil && !w.Info.Inner {
		return fmt.Sprintf("the job asks for something inside each %s, but %s have nothing inside", text.Printable(name), plural(name))
	}
	if scope == layout.Top || scope == layout.Root && of.Slot {
		who := "the job"
		if of.Slot {
			who = "each slot"
		}
		return fmt.Sprintf("%s needs %s; %s%s", who, need, d.only(s.Offered), here.passedOver(name))
	}
	host := text.Printable(d.Layout.Graph.Types()[d.Layout.Cells[scope].Type])
	sentence := fmt.Sprintf("each %s needs %s", host, need)
	if of.Slot {
		sentence = fmt.Sprintf("each slot needs %s from one %s", need, host)
	}
	among := ""
	if of.Others {
		among = "among the others, "
	} else if of.Narrowed {
		among = "of those that have the rest, "
	}
	noOne := "no " + host
	if of.Others {
		noOne = "no other " + host
	} else if of.Narrowed {
		noOne += " that has the rest"
	}
	switch {
	case here.Absence == Deeper:
		return fmt.Sprintf("%s; %s has any directly below it, and every level in between must be named", sentence, noOne)
	case here.Absence == Nowhere:
		return fmt.Sprintf("%s; %s has any", sentence, noOne)
	case d.Idle && w.With == nil && here.Count[Excluded] == 0:
		return fmt.Sprintf("%s; %sthe largest has %d", sentence, among, s.Offered)
	case s.Offered == 0 && here.Count[Down]+here.Count[DownInside]+here.Count[Excluded]+here.Count[TooSmall] == 0:
		return fmt.Sprintf("%s; %s has any free", sentence, noOne)
	}
	return fmt.Sprintf("%s; %sthe most on offer is %d, in %s%s", sentence, among, s.Offered, text.Printable(s.Where), here.passedOver(name))
}

// SlotText words a shortfall of slots. With absent, nothing could host one.
func (d Speaker) SlotText(s Shortage, pattern *plan.Pattern, absent bool) string {
	here, scope, of := s.Here, s.Scope, s.Of
	if absent {
		var names []string
		for _, part := range pattern.Parts.Resources {
			name := plan.ResourceAt(d.Spec, part.At).Type
			if len(part.Info.Sizes) == 0 {
				return fmt.Sprintf("each slot needs %s, and the machine has none", d.amountOf(part.Min, part.Info, name))
			}
			names = append(names, plural(name))
		}
		where := "in the machine"
		if scope != layout.Top {
			where = "at or just below any " + text.Printable(d.Layout.Graph.Types()[d.Layout.Cells[scope].Type])
		}
		return fmt.Sprintf("each slot needs %s from one parent, and there is no such parent %s", listOf(names), where)
	}
	need, hosts := counted(s.Needed, "slot"), here.passedOver(d.Layout.Graph.Types()[here.Type])
	if scope == layout.Top {
		return fmt.Sprintf("the job needs %s; %s%s", need, d.only(s.Offered), hosts)
	}
	among := ""
	if of.Others {
		among = "among the others, "
	}
	return fmt.Sprintf("each %s needs %s; %sthe most on offer is %d, in %s%s",
		text.Printable(d.Layout.Graph.Types()[d.Layout.Cells[scope].Type]), need, among, s.Offered, text.Printable(s.Where), hosts)
}

func (d Speaker) only(offered int64) string {
	when := "now"
	if !d.AtNow {
		when = "at that time"
	}
	switch {
	case offered == 0 && d.Idle:
		return "the machine can give none"
	case offered == 0:
		return "none can be had " + when
	case d.Idle:
		return fmt.Sprintf("the machine can give only %d", offered)
	}
	return fmt.Sprintf("only %d can be had %s", offered, when)
}

// passedOver returns, for example, " (2 nodes are down and 5 are busy)", or "".
func (t Tally) passedOver(typ string) string {
	noun := typ
	if uncountable[typ] {
		noun += " pool"
	}
	var parts []string
	for i, n := range []int64{t.Count[Down], t.Count[DownInside], t.Count[Busy], t.Count[Excluded], t.Count[TooSmall]} {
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
func (d Speaker) amountOf(n int64, info *layout.TypeInfo, name string) string {
	if len(info.Units) == 1 && info.Units[0] != "" {
		return fmt.Sprintf("%d %s of %s", n, text.Printable(info.Units[0]), text.Printable(name))
	}
	if uncountable[name] || info.Largest() > 1 {
		return counted(n, "unit") + " of " + text.Printable(name)
	}
	return counted(n, name)
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + text.Printable(noun)
	}
	return fmt.Sprintf("%d %s", n, plural(noun))
}

func plural(noun string) string {
	switch {
	case uncountable[noun] || strings.HasSuffix(noun, "s"):
		return text.Printable(noun)
	case strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "x"):
		return text.Printable(noun + "es")
	}
	return text.Printable(noun + "s")
}

func listOf(items []string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}

func AlternativeName(pattern *plan.Pattern) string {
	if pattern.Label == "" {
		return fmt.Sprintf("alternative %d", pattern.Alternative+1)
	}
	return fmt.Sprintf("alternative %d (%q)", pattern.Alternative+1, pattern.Label)
}
