package jobspec_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/jobspec"
)

const cleanYAML = `version: 1
resources:
  - type: node
    count: 2
    exclusive: true
    with:
      - type: slot
        count: 4
        label: größe
        with:
          - type: memory
            count: 4
            unit: GB
            exclusive: false
tasks:
  - command: [solver]
    slot: größe
    count: {per_slot: 1}
attributes:
  system:
    duration: 5400
    queue: batch
    alternatives: cheapest
    prices: {gpu: 2.5}
    constraints: {properties: [ssd]}
`

const cleanJSON = `{"version": 1,
"resources": [
	{"type": "node",
	"count": 2,
	"exclusive": true,
	"with": [
		{"type": "slot",
		"count": 4,
		"label": "gr\u00f6ße",
		"with": [
			{"type": "memory", "count": 4, "unit": "GB", "exclusive": false}]}]}],
"tasks": [{"command": ["solver"], "slot": "größe", "count": {"per_slot": 1}}],
"attributes": {"system": {"duration": 5400, "queue": "batch", "alternatives": "cheapest",
	"prices": {"gpu": 2.5}, "constraints": {"properties": ["ssd"]}}}}
`

var byText = cmp.Options{
	cmp.Transformer("count", jobspec.Count.String),
	cmp.Transformer("constraint", (*jobspec.Constraint).String),
}

func parse(t testing.TB, source string) *jobspec.Jobspec {
	t.Helper()
	spec, err := jobspec.Parse("job.yaml", []byte(source))
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, source)
	}
	return spec
}

// withCount and withSystem return a jobspec around the text under test, which lands on line 3.
func withCount(count string) string { return "resources:\n  - type: core\n    count: " + count }
func withSystem(members string) string {
	return "resources: [{type: core, count: 1}]\nattributes:\n  system: {" + members + "}"
}

func TestParse(t *testing.T) {
	want := &jobspec.Jobspec{
		File: "job.yaml", Duration: 5400, Queue: "batch", Alternatives: "cheapest", Prices: map[string]float64{"gpu": 2.5},
		Constraint: parse(t, withSystem("constraints: {properties: [ssd]}")).Constraint,
		Resources: []jobspec.Resource{{
			Type: "node", Count: jobspec.Exactly(2), Exclusivity: jobspec.Exclusive, Line: 3,
			With: []jobspec.Resource{{
				Type: jobspec.Slot, Count: jobspec.Exactly(4), Label: "größe", Line: 7,
				With: []jobspec.Resource{{Type: "memory", Count: jobspec.Exactly(4), Unit: "GB", Exclusivity: jobspec.Shared, Line: 11}},
			}},
		}},
	}
	for _, source := range []string{cleanYAML, cleanJSON} {
		if diff := cmp.Diff(want, parse(t, source), byText); diff != "" {
			t.Errorf("%s (-want +got):\n%s", source, diff)
		}
	}
}

func asUTF16(s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestUTF16NeedsItsMark(t *testing.T) {
	if _, err := jobspec.Parse("job.yaml", []byte(asUTF16(cleanYAML))); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
		t.Errorf("got %v, want advice on saving the file", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	var forms []string
	for _, clean := range []string{cleanYAML, cleanJSON} {
		forms = append(forms, "\ufeff"+clean, asUTF16("\ufeff"+clean), strings.TrimSpace(clean),
			strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " # caf\xe9\n"), "---\n"+clean+"---\n")
	}
	for _, edit := range [][]string{
		{"count: 4", `count: "4"`},
		{"count: 4", "count: 4.0"},
		{"count: 4", "count: {min: 4, max: 4}"},
		{"count: 4", "count: &four 4", "count: &four 4\n            unit", "count: *four\n            unit"},
		{"count: 2", "<<: {count: 2, type: rack}"},
		{"count: 2", "count: 2\n    unit: null\n    id: '3'"},
		{"          - type: memory", "          - {count: 0, type: gpu, with: [{type: memory, count: 1}]}\n          - type: memory"},
		{"tasks:", "  - {type: license, count: '0'}\ntasks:"},
		{"true", "True", "false", "no"},
		{"true", "yes"},
		{"5400", "90m"},
		{"5400", "1h30m"},
		{"5400", "'5400.'"},
		{"version: 1\n", ""},
		{"{per_slot: 1}", "{per_resource: {type: core, count: 1}}\n    name: main\n    attributes: {a: {b: c}}"},
		{"  system:", "  user: !anything {a: [b]}\n  system:\n    cwd:\n    environment: {A: 1, B: ~}\n    shell: {options: {}}"},
	} {
		form := cleanYAML
		for i := 0; i < len(edit); i += 2 {
			form = strings.ReplaceAll(form, edit[i], edit[i+1])
		}
		if form == cleanYAML {
			t.Errorf("the edit %q changes nothing", edit)
		}
		forms = append(forms, form)
	}
	want := parse(t, cleanYAML)
	for _, form := range forms {
		want.Wishes = nil
		if strings.Contains(form, " id: ") {
			want.Wishes = []string{"id"}
		}
		if diff := cmp.Diff(want, parse(t, form), byText, cmpopts.IgnoreFields(jobspec.Resource{}, "Line")); diff != "" {
			t.Errorf("%q (-want +got):\n%s", form, diff)
		}
	}
}

const oneCore = "with: [{type: core, count: 1}]"

func orSlots(first, second string) string {
	return fmt.Sprintf("resources:\n- {type: or_slot, count: %s, %s}\n- {type: or_slot, count: %s, %[2]s}", first, oneCore, second)
}

func withTask(task string) string { return withCount("1") + "\ntasks: [" + task + "]" }

func TestAccepted(t *testing.T) {
	for source, requests := range map[string]int{
		"resources: [{type: slot, count: 1, " + oneCore + "}]":                1,
		"resources: [{type: xor_slot, count: 1, " + oneCore + "}]\ntasks: []": 1,
		"resources: [{type: qpu, count: 1, with: []}]\nattributes:":           1,
		orSlots("2", "8"):                    2,
		orSlots(`"2-4"`, "{min: 2, max: 4}"): 2,
		orSlots(`"2-9:2:*"`, `"2,4,8"`):      2,
		withSystem("slices: 1, job: {a: b}"): 1,
	} {
		if got := len(parse(t, source).Resources); got != requests {
			t.Errorf("%s: got %d requests, want %d", source, got, requests)
		}
	}
}

var refused = []struct{ source, where, cause string }{
	{"", "1", "empty"},
	{"- type: core", "1", "is a list"},
	{"version: 1", "1", `"resources" is missing`},
	{"resources: []", "1: resources", "at least one"},
	{"resource: []", "1: resource", `did you mean "resources"`},
	{"resources: {type: core}", "1: resources", "give a list"},
	{"version: 10000", "1: version", "1 to 9999"},
	{"resources:\n- count: 1", "2: resources[0]", `"type" is missing`},
	{"resources:\n- type: core", "2: resources[0]", `"count" is missing`},
	{"resources:\n- type: ''", "2: resources[0].type", "resource type"},
	{"resources:\n- type: Slot", "2: resources[0].type", `did you mean "slot"`},
	{"resources:\n- type: OR_SLOT", "2: resources[0].type", `did you mean "or_slot"`},
	{"resources:\n- type: or-slot", "2: resources[0].type", `did you mean "or_slot"`},
	{"resources:\n- type: XorSlot", "2: resources[0].type", `did you mean "xor_slot"`},
	{"resources:\n- type: caf\xe9", "2: resources[0].type", "UTF-8"},
	{"resources:\n- {type: slot, count: 1}", "2: resources[0]", "slot is empty"},
	{"resources:\n- {type: or_slot, count: 1, with: []}", "2: resources[0]", "or_slot is empty"},
	{"resources:\n- {type: xor_slot, count: 1, with: null}", "2: resources[0]", "xor_slot is empty"},
	{"resources:\n- {type: slot, count: 1, " + oneCore + "}\ntasks: []", "2: resources[0]", `"label" is missing`},
	{withCount("1\n    with:\n  - {type: gpu, count: 1}"), "4: resources[0].with", "no value"},
	{withCount("1\n    count: 2"), "4: resources[0].count", "duplicate key"},
	{withCount("1\n    exclusve: true"), "4: resources[0].exclusve", `did you mean "exclusive"`},
	{withCount("1\n    exclusive: maybe"), "4: resources[0].exclusive", "true or false"},
	{withCount("1\n\tunit: GB"), "4", "tab"},
	{withCount("1\nduration: 60"), "4: duration", "under attributes.system"},
	{withCount("1\n---\n" + withCount("2")), "4", "second document"},
	{withCount("0"), "3: resources[0].count", "at least 1"},
	{"resources:\n- {count: 0, type: node}", "2: resources[0].count", "at least 1"},
	{orSlots("2", "0"), "3: resources[1].count", "at least 1"},
	{"resources: [{type: gpu, count: 0}]", "1: resources", "count above 0"},
	{"resources:\n- {type: slot, count: 1, with: [{type: gpu, count: 0}]}", "2: resources[0]", "count above 0"},
	{withSystem("preemptible-after: -1"), "3: attributes.system.preemptible-after", "not negative"},
	{withCount("-1"), "3: resources[0].count", "at least 1"},
	{withCount("1.5"), "3: resources[0].count", "whole number"},
	{withCount("010"), "3: resources[0].count", "leading zero"},
	{withCount("1,024"), "3: resources[0].count", "leading zero"},
	{withCount("4GB"), "3: resources[0].count", `under "unit"`},
	{withCount("[2-4]"), "3: resources[0].count", "in quotes"},
	{withCount("4e18"), "3: resources[0].count", "limit"},
	{withCount("1e30"), "3: resources[0].count", "limit"},
	{withCount("'[]'"), "3: resources[0].count", "empty"},
	{withCount("0-4"), "3: resources[0].count", "at least 1"},
	{withCount("4-2"), "3: resources[0].count", "backwards"},
	{withCount("2:2"), "3: resources[0].count", "not a range"},
	{withCount("2-8:0"), "3: resources[0].count", "at least 1"},
	{withCount("2-8:1:*"), "3: resources[0].count", "at least 2"},
	{withCount("1-8:2:^"), "3: resources[0].count", "min of at least 2"},
	{withCount("2-8:2:/"), "3: resources[0].count", "operator"},
	{withCount("{max: 4}"), "3: resources[0].count", `"min" is missing`},
	{withCount("{min: 4, max: 2}"), "3: resources[0].count", "less than min"},
	{withCount("{min: 1, operator: '*'}"), "3: resources[0].count", "operand of at least 2"},
	{withCount("{min: 1, mx: 2}"), "3: resources[0].count.mx", `did you mean "max"`},
	{orSlots("2", `"2+"`), "2: resources[0].count", "same range"},
	{orSlots(`"2-4"`, `"2-5"`), "3: resources[1].count", "same range"},
	{withTask("{slot: a, count: {total: 1}}"), "4: tasks[0]", `"command" is missing`},
	{withTask("{command: [a], count: {total: 1}}"), "4: tasks[0]", `"slot" is missing`},
	{withTask("{command: [a], slot: a}"), "4: tasks[0]", `"count" is missing`},
	{withTask("{command: a}"), "4: tasks[0].command", "give a list"},
	{withTask("{comand: [a]}"), "4: tasks[0].comand", `did you mean "command"`},
	{withTask("{count: {total: 1, per_slot: 1}}"), "4: tasks[0].count", "exactly one"},
	{withTask("{duration: 60}"), "4: tasks[0].duration", "under attributes.system"},
	{withTask("{attributes: {system: {duration: 60}}}"), "4: tasks[0].attributes.system", "top level"},
	{withSystem("duration: -5"), "3: attributes.system.duration", "not negative"},
	{withSystem("duration: -.inf"), "3: attributes.system.duration", "not negative"},
	{withSystem("duration: .nan"), "3: attributes.system.duration", "seconds"},
	{withSystem("duration: 3,600"), "3: attributes.system.600", "without commas"},
	{withSystem("duration:60"), `3: attributes.system."duration:60"`, "with a space"},
	{withSystem("Duration: 60"), "3: attributes.system.Duration", `did you mean "duration"`},
	{withSystem("constraint: {}"), "3: attributes.system.constraint", `did you mean "constraints"`},
	{withSystem("environment: {A: [1]}"), "3: attributes.system.environment.A", "single value"},
	{withSystem("prices: {gpu: -1}"), "3: attributes.system.prices.gpu", "0 or more"},
	{withSystem("prices: {gpu: .inf}"), "3: attributes.system.prices.gpu", "finite"},
	{withSystem("prices: {gpu: null}"), "3: attributes.system.prices.gpu", "no value"},
	{withSystem("constraints: [ssd]"), "3: attributes.system.constraints", "mapping"},
	{withSystem("constraints: {and: [], or: []}"), "3: attributes.system.constraints", `under "and"`},
	{withSystem("constraints: {rank: [1]}"), "3: attributes.system.constraints.rank", `did you mean "ranks"`},
	{withSystem("constraints: {not: null}"), "3: attributes.system.constraints.not", "give a list"},
	{withSystem("constraints: {or: [{}, {properties: [a|b]}]}"), "3: attributes.system.constraints.or[1].properties[0]", `may not contain "|"`},
	{withSystem("constraints: {properties: [!ssd a]}"), "3: attributes.system.constraints.properties[0]", "YAML tag"},
	{withSystem("constraints: {properties: [^]}"), "3: attributes.system.constraints.properties[0]", "no name"},
	{withSystem("constraints: {hostlist: [a, 'n[1']}"), "3: attributes.system.constraints.hostlist[1]", "never closed"},
	{withSystem("constraints: {ranks: ['3,1']}"), "3: attributes.system.constraints.ranks[0]", "ascending"},
	{strings.Replace(cleanJSON, `4, "unit"`, `-4, "unit"`, 1), "11: resources[0].with[0].with[0].count", "at least 1"},
	{strings.Replace(cleanJSON, `2,`, `2`, 1), "5: resources[0]", "invalid JSON"},
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		_, err := jobspec.Parse("job.yaml", []byte(c.source))
		e, ok := errors.AsType[*jobspec.Error](err)
		if !ok || e.Error() != "job.yaml:"+c.where+": "+e.Message || !strings.Contains(e.Message, c.cause) {
			t.Errorf("%q:\n got %v\nwant job.yaml:%s: ...%s...", c.source, err, c.where, c.cause)
		}
	}
}

func TestErrorLeavesOutWhatIsUnknown(t *testing.T) {
	for want, e := range map[string]jobspec.Error{
		"a b.yaml: bad":  {File: "a b.yaml", Message: "bad"},
		"line 2: x: bad": {Line: 2, Field: "x", Message: "bad"},
		`"a\nb":2: bad`:  {File: "a\nb", Line: 2, Message: "bad"},
	} {
		if got := e.Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	levels := func(n int) string {
		return "resources: " + strings.Repeat("[{type: a, count: {min: 1}, with: ", n) + "[]" + strings.Repeat("}]", n)
	}
	negations := func(n int) string {
		return withSystem("constraints: " + strings.Repeat("{not: [", n-1) + "{ranks: [1]}" + strings.Repeat("]}", n-1))
	}
	requests := func(n int) string { return "resources: [&r {type: core, count: 1}" + strings.Repeat(", *r", n-1) + "]" }
	bomb := "resources:\n- &r0 {type: core, count: 1}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("- &r%d {type: a, count: 1, with: [*r%d, *r%[2]d]}\n", i+1, i)
	}
	for i, c := range []struct {
		limits        jobspec.Limits
		source, names string
	}{
		{source: levels(64)},
		{source: levels(65), names: "limit of 64 levels"},
		{source: levels(20_000), names: "limit of 64 levels"},
		{source: negations(64)},
		{source: negations(65), names: "limit of 64 levels"},
		{source: requests(10_000)},
		{source: requests(10_001), names: "limit of 10000 requests"},
		{source: bomb, names: "10000 requests"},
		{source: withSystem("constraints: {or: [" + strings.Repeat("{},", 10_001) + "]}"), names: "limit of 10000 terms"},
		{source: cleanYAML + strings.Repeat(" ", 1<<20), names: "limit of 1048576 bytes"},
		{jobspec.Limits{Bytes: 100}, cleanYAML, "limit of 100 bytes"},
		{jobspec.Limits{Levels: 2}, cleanYAML, "limit of 2 levels"},
		{jobspec.Limits{Requests: 2}, cleanYAML, "limit of 2 requests"},
		{jobspec.Limits{Levels: 3, Requests: 3}, cleanYAML, ""},
		{jobspec.Limits{Levels: 1<<31 - 1}, levels(4000), ""},
	} {
		_, err := c.limits.Parse("job.yaml", []byte(c.source))
		if (err == nil) != (c.names == "") || err != nil && (!strings.Contains(err.Error(), c.names) || len(err.Error()) > 200) {
			t.Errorf("case %d: got %.300v, want a short error with %q, or none if that is empty", i, err, c.names)
		}
	}
}

func TestDurations(t *testing.T) {
	const bad, longest = -1, 1 << 61
	for text, want := range map[string]int64{
		"0": 0, "0.0": 0, "0s": 0, "inf": 0, "infinity": 0, ".inf": 0,
		"60": 60, "+60": 60, "0600": 600, "3600.": 3600, "1e3": 1000, "1_000": 1000, "0.001": 1, "59.2": 60, ".5": 1,
		"1ms": 1, "2000ms": 2, "30s": 30, "90m": 5400, "1h": 3600, "1.1h": 3960, "1.5d": 129_600, "1e1m": 600,
		"1h30m": 5400, "1 h 30 m": 5400, "1d1h1m1s1ms": 90_062, "0.5s500ms": 1,
		"9223372036854775807": longest, "99999999999999999999": longest, "1e999": longest, "1e999ms": longest, "1e18d": longest,
		"": bad, "h": bad, "-1h": bad, "-0.5": bad, "1h-5m": bad, "nan": bad, "1H": bad, "1M": bad, "1w": bad, "1min": bad,
		"1h30": bad, "30m1h": 5400, "1h1h": 7200, "1500us": 1, "1h1d": bad, "1:30:00": bad, "1-12": bad, "3,600": bad, "1 000": bad, "0x10": bad, "1.2.0": bad,
	} {
		got := int64(bad)
		if spec, err := jobspec.Parse("", []byte(withSystem(fmt.Sprintf("duration: %q", text)))); err == nil {
			got = spec.Duration
		}
		if got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(cleanYAML))
	f.Add([]byte(cleanJSON))
	f.Add([]byte(withSystem(`duration: 1h30.5m, constraints: {not: [{hostlist: ["n[0-9]"]}, {ranks: ["1-3"]}]}`)))
	for _, c := range refused {
		f.Add([]byte(c.source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		spec, err := jobspec.Parse("job.yaml", data)
		if err != nil {
			if _, ok := err.(*jobspec.Error); !ok || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("got the %T %q, want an *Error of one plain line", err, err)
			}
			return
		}
		if len(spec.Resources) == 0 || spec.Duration < 0 {
			t.Fatalf("accepted %+v", spec)
		}
		for pending := spec.Resources; len(pending) > 0; pending = append(pending[1:], pending[0].With...) {
			if r := pending[0]; r.Type == "" || r.Line < 1 || r.Count.Min() < 1 || r.Count.Max() < r.Count.Min() {
				t.Fatalf("accepted %+v", r)
			}
		}
		text := spec.Constraint.String()
		again := parse(t, `{"resources": [{"type": "a", "count": 1}], "attributes": {"system": {"constraints": `+text+"}}}")
		if again.Constraint.String() != text {
			t.Fatalf("the constraint %s came back as %s", text, again.Constraint)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const small = `{"resources": [{"type": "slot", "count": 4, "label": "task", "with": [{"type": "core", "count": 2}]}],
		"attributes": {"system": {"duration": 3600}}}`
	for _, c := range []struct{ name, source string }{{"small JSON", small}, {"full JSON", cleanJSON}, {"full YAML", cleanYAML}} {
		b.Run(c.name, func(b *testing.B) {
			data := []byte(c.source)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := jobspec.Parse("job", data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
