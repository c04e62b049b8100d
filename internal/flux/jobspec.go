package flux

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/flux/site"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// shape is what a job asks for.
type shape struct {
	spec      *jobspec.Jobspec
	taskLabel string // of the slots that its tasks run in
}

// fluxJobspec is the parts of a jobspec that bear on scheduling. The rest is Flux's to judge, and may
// be large: a batch job has its script there.
type fluxJobspec struct {
	Resources jsontext.Value `json:"resources,omitzero"`
	Tasks     []struct {
		Slot string `json:"slot"`
	} `json:"tasks,omitzero"`
	Attributes struct {
		System struct {
			Duration     jsontext.Value `json:"duration,omitzero"`
			Constraints  jsontext.Value `json:"constraints,omitzero"`
			Queue        jsontext.Value `json:"queue,omitzero"`
			Alternatives jsontext.Value `json:"alternatives,omitzero"`
			Prices       jsontext.Value `json:"prices,omitzero"`
			Preemptible  jsontext.Value `json:"preemptible-after,omitzero"`
			Own          any            `json:"slotwise,omitzero"`
		} `json:"system"`
	} `json:"attributes"`
}

func (s *session) readJobspec(source jsontext.Value) (*shape, error) {
	var doc fluxJobspec
	if err := json.Unmarshal(source, &doc, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("the jobspec is malformed: %w", err)
	}
	sh, own := new(shape), doc.Attributes.System.Own
	if len(doc.Tasks) > 0 {
		sh.taskLabel = doc.Tasks[0].Slot
	}
	doc.Tasks, doc.Attributes.System.Own = nil, nil
	short, err := json.Marshal(&doc, jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, fmt.Errorf("the jobspec is malformed: %w", err)
	}
	// The user has written no file, so lines would mean nothing.
	sh.spec, err = s.Jobspec.Parse("", short)
	if invalid, ok := errors.AsType[*jobspec.Error](err); ok {
		invalid.Line = 0
	}
	if err != nil {
		return nil, err
	}
	forgetLines(sh.spec.Resources)

	size := s.site.Size
	if q := s.site.Queue(cmp.Or(sh.spec.Queue, s.site.DefaultQueue)); q != nil {
		size = q.Size
	}
	sh.spec.Queue = s.lineOf(sh.spec.Queue)
	if own != nil {
		err = sh.addAlternatives(own, size)
	}
	return sh, err
}

func forgetLines(resources []jobspec.Resource) {
	for i := range resources {
		resources[i].Line = 0
		forgetLines(resources[i].With)
	}
}

const alternativesUsage = "write it as -S slotwise.or='core=2,gpu=1|core=8,slot=3'"

// addAlternatives makes the slot of the tasks the first of several or_slots. The attribute slotwise.or gives the others.
func (sh *shape) addAlternatives(attribute any, size site.Size) error {
	keys, _ := attribute.(map[string]any)
	written, ok := keys["or"].(string)
	if !ok || len(keys) > 1 {
		return errors.New("the attribute slotwise has one key, which takes text; " + alternativesUsage)
	}
	siblings, at, copies := findSlot(&sh.spec.Resources, sh.taskLabel, 1)
	if siblings == nil {
		return errors.New("slotwise.or gives alternatives to the slot of the job's tasks, and the job has no such slot")
	}
	const most = 64
	if strings.Count(written, "|") >= most {
		return fmt.Errorf("slotwise.or is over the limit of %d alternatives", most)
	}
	(*siblings)[at].Type = jobspec.OrSlot
	for i, one := range strings.Split(written, "|") {
		alternative, err := readAlternative(one, (*siblings)[at])
		if err != nil {
			return fmt.Errorf("slotwise.or: %w; %s", err, alternativesUsage)
		}
		// Flux has held only the slot as written to the site's limits.
		for _, r := range alternative.With {
			total := copies * float64(alternative.Count.Max()) * float64(r.Count.Max())
			if limit, limited := size[r.Type]; limited && total > float64(limit) {
				return fmt.Errorf("slotwise.or: %q comes to %.0f of type %s, and the site's limit for a job is %d", text.Excerpt(one), total, r.Type, limit)
			}
		}
		*siblings = slices.Insert(*siblings, at+1+i, alternative)
	}
	return nil
}

// findSlot returns the list that has the slot with a label, its place there, and how often the list may be repeated.
func findSlot(list *[]jobspec.Resource, label string, copies float64) (*[]jobspec.Resource, int, float64) {
	for i := range *list {
		r := &(*list)[i]
		if r.Type == jobspec.Slot && r.Label == label {
			return list, i, copies
		}
		if siblings, at, inside := findSlot(&r.With, label, copies*float64(r.Count.Max())); siblings != nil {
			return siblings, at, inside
		}
	}
	return nil, 0, 0
}

var amountPattern = regexp.MustCompile(`^\s*([\w.-]+)\s*=\s*([1-9][0-9]{0,14})\s*([A-Za-z]*)\s*$`)

// readAlternative reads amounts such as "core=2,memory=8GB" as a sibling of a slot. "slot=3" is how
// many of it do the job, if not as many.
func readAlternative(written string, slot jobspec.Resource) (jobspec.Resource, error) {
	slot.With = nil
	seen := map[string]bool{}
	for entry := range strings.SplitSeq(written, ",") {
		parts := amountPattern.FindStringSubmatch(entry)
		if parts == nil {
			return slot, fmt.Errorf("%q is not a type and an amount from 1", text.Excerpt(entry))
		}
		typ, unit := parts[1], parts[3]
		amount, _ := strconv.ParseInt(parts[2], 10, 64) // the pattern bounds it
		switch {
		case seen[typ]:
			return slot, fmt.Errorf("%q has %s twice", text.Excerpt(written), text.Excerpt(typ))
		case typ == "node" || typ == jobspec.OrSlot || typ == jobspec.XorSlot || typ == jobspec.Slot && unit != "":
			return slot, fmt.Errorf("%q cannot be part of a slot", text.Excerpt(entry))
		case typ == jobspec.Slot:
			slot.Count = jobspec.Exactly(amount)
		default:
			slot.With = append(slot.With, jobspec.Resource{Type: typ, Count: jobspec.Exactly(amount), Unit: unit})
		}
		seen[typ] = true
	}
	if !seen["core"] {
		return slot, fmt.Errorf("%q has no core for its task", text.Excerpt(written))
	}
	return slot, nil
}

// slotEntry is one of a jobspec's entries for slots.
type slotEntry struct {
	resource *jobspec.Resource
	order    int
	forTasks bool
}

// slotEntries adds the entries for slots in a list, by the names that an allocation has for them.
func (sh *shape) slotEntries(entries map[string]slotEntry, list []jobspec.Resource, field string) {
	// An alternative to the slot of the tasks is for them too, whatever its label.
	alternativesForTasks := slices.ContainsFunc(list, func(r jobspec.Resource) bool { return isAlternative(&r) && r.Label == sh.taskLabel })
	for i := range list {
		r, field := &list[i], field+"["+strconv.Itoa(i)+"]"
		if r.Type == jobspec.Slot || isAlternative(r) {
			entries[field] = slotEntry{r, len(entries), r.Label == sh.taskLabel || isAlternative(r) && alternativesForTasks}
		}
		sh.slotEntries(entries, r.With, field+".with")
	}
}

func isAlternative(r *jobspec.Resource) bool {
	return r.Type == jobspec.OrSlot || r.Type == jobspec.XorSlot
}

// outcome returns how many slots an allocation has for tasks, and which alternatives it took, as in
// "2 x core=4 + 4 x core=2,gpu=1".
func (sh *shape) outcome(a *traverser.Allocation) (taskSlots int, alternatives string) {
	entries := map[string]slotEntry{}
	sh.slotEntries(entries, sh.spec.Resources, "resources")
	if len(entries) <= 1 {
		return a.SlotCount(), ""
	}
	counts := map[string]int{}
	for _, slot := range a.Slots() {
		counts[slot.Request]++
	}
	var taken []string
	for _, field := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return entries[a].order - entries[b].order }) {
		entry, known := entries[field]
		if entry.forTasks {
			taskSlots += counts[field]
		}
		if known && isAlternative(entry.resource) {
			taken = append(taken, fmt.Sprintf("%d x %s", counts[field], describe(entry.resource.With)))
		}
	}
	return cmp.Or(taskSlots, a.SlotCount()), strings.Join(taken, " + ")
}

func describe(resources []jobspec.Resource) string {
	amounts := make([]string, len(resources))
	for i, r := range resources {
		amounts[i] = r.Type + "=" + r.Count.String() + r.Unit
		if len(r.With) > 0 {
			amounts[i] += "(" + describe(r.With) + ")"
		}
	}
	return strings.Join(amounts, ",")
}
