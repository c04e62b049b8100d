package traverser

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// speaker words the shortages of one jobspec.
type speaker struct {
	layout *layout.Layout
	spec   *jobspec.Jobspec
	idle   bool // they are those of the idle machine
	atNow  bool
}

// together words a type of which several requests need more than there is.
func (d speaker) together(typ graph.Type, needed, offered int64) string {
	need := d.amountOf(needed, &d.layout.Types[typ], d.layout.Graph.Types()[typ])
	return fmt.Sprintf(": they need %s, and the most on offer is %d", need, offered)
}

// resourceText words a shortfall of vertices.
func (d speaker) resourceText(s shortage, w *want) string {
	here, scope, of := s.here, s.scope, s.of
	name := resourceAt(d.spec, w.at).Type
	need := d.amountOf(s.needed, w.info, name)
	if len(w.info.Sizes) == 0 {
		return fmt.Sprintf("the job needs %s, and the machine has none", need)
	}
	if w.with != nil && !w.info.Inner {
		return fmt.Sprintf("the job asks for something inside each %s, but %s have nothing inside", text.Printable(name), plural(name))
	}
	if scope == layout.Top || scope == layout.Root && of.slot {
		who := "the job"
		if of.slot {
			who = "each slot"
		}
		return fmt.Sprintf("%s needs %s; %s%s", who, need, d.only(s.offered), here.passedOver(name))
	}
	host := text.Printable(d.layout.Graph.Types()[d.layout.Cells[scope].Type])
	sentence := fmt.Sprintf("each %s needs %s", host, need)
	if of.slot {
		sentence = fmt.Sprintf("each slot needs %s from one %s", need, host)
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
		return fmt.Sprintf("%s; %s has any directly below it, and every level in between must be named", sentence, noOne)
	case here.absence == nowhere:
		return fmt.Sprintf("%s; %s has any", sentence, noOne)
	case d.idle && w.with == nil && here.count[excluded] == 0:
		return fmt.Sprintf("%s; %sthe largest has %d", sentence, among, s.offered)
	case s.offered == 0 && here.count[down]+here.count[downInside]+here.count[excluded]+here.count[tooSmall] == 0:
		return fmt.Sprintf("%s; %s has any free", sentence, noOne)
	}
	return fmt.Sprintf("%s; %sthe most on offer is %d, in %s%s", sentence, among, s.offered, text.Printable(s.where), here.passedOver(name))
}

// slotText words a shortfall of slots. With absent, nothing could host one.
func (d speaker) slotText(s shortage, sh *shape, absent bool) string {
	here, scope, of := s.here, s.scope, s.of
	if absent {
		var names []string
		for _, part := range sh.parts.resources {
			name := resourceAt(d.spec, part.at).Type
			if len(part.info.Sizes) == 0 {
				return fmt.Sprintf("each slot needs %s, and the machine has none", d.amountOf(part.min, part.info, name))
			}
			names = append(names, plural(name))
		}
		where := "in the machine"
		if scope != layout.Top {
			where = "at or just below any " + text.Printable(d.layout.Graph.Types()[d.layout.Cells[scope].Type])
		}
		return fmt.Sprintf("each slot needs %s from one parent, and there is no such parent %s", listOf(names), where)
	}
	need, hosts := counted(s.needed, "slot"), here.passedOver(d.layout.Graph.Types()[here.typ])
	if scope == layout.Top {
		return fmt.Sprintf("the job needs %s; %s%s", need, d.only(s.offered), hosts)
	}
	among := ""
	if of.others {
		among = "among the others, "
	}
	return fmt.Sprintf("each %s needs %s; %sthe most on offer is %d, in %s%s",
		text.Printable(d.layout.Graph.Types()[d.layout.Cells[scope].Type]), need, among, s.offered, text.Printable(s.where), hosts)
}

func (d speaker) only(offered int64) string {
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
func (d speaker) amountOf(n int64, info *layout.TypeInfo, name string) string {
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

func alternativeName(sh *shape) string {
	if sh.label == "" {
		return fmt.Sprintf("alternative %d", sh.alternative+1)
	}
	return fmt.Sprintf("alternative %d (%q)", sh.alternative+1, sh.label)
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
