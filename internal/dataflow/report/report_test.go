package report

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/dataflow"
)

func newReport(t *testing.T, vertices []dataflow.Vertex, workers, slots int, modes ...dataflow.Mode) Report {
	t.Helper()
	job, err := dataflow.NewJob(vertices)
	if err != nil {
		t.Fatal(err)
	}
	r := Report{Job: job, Workers: slices.Repeat([]dataflow.Worker{{Slots: slots, Free: slots}}, workers)}
	for _, mode := range modes {
		p, err := job.Plan(r.Workers, dataflow.Options{Mode: mode})
		if err != nil {
			t.Fatal(err)
		}
		r.Placements = append(r.Placements, p)
	}
	return r
}

func render(t *testing.T, format string, r Report) string {
	t.Helper()
	write, err := ParseFormat(format)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// readSVG returns the text of a picture, and how many elements of each name it has.
func readSVG(t *testing.T, svg string) (text string, elements map[string]int) {
	t.Helper()
	elements = map[string]int{}
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text, elements
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			elements[token.Name.Local]++
		case xml.CharData:
			text += string(token)
		}
	}
}

func TestTextOfOneMode(t *testing.T) {
	const source, sink = "abcdef01000000000000000000000000", "abcdef02000000000000000000000000"
	r := newReport(t, []dataflow.Vertex{
		{ID: source, Name: "Source", Parallelism: 3, ColocationGroup: "注文"},
		{ID: sink, Name: "Sink", Parallelism: 1, Weight: 2_500_000, Inputs: []dataflow.Input{{ID: source}}},
	}, 4, 2, dataflow.ModeNone)
	const want = `4 tasks in 3 slots on 4 workers

vertex    tasks  weight  sharing group  co-location  name
abcdef01  3      1       default        注文         Source
abcdef02  1      2.5     default                     Sink

mode                     none
sharing                  local_input
heaviest worker          4.5
gap to the lightest      4.5
channels across workers  1
channels across slots    2

worker  slots  none
0       2      3 tasks, load 4.5
1       2      1 task, load 1
2-3     2      idle

worker  slot  load  tasks
0       0     3.5   abcdef01#0 abcdef02#0
0       1     1     abcdef01#1
1       2     1     abcdef01#2
`
	if diff := cmp.Diff(want, render(t, "text", r)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const odd = "<b a=\"&\">\x1b[2J\n\u009b\u202e\U000e0001"
	for _, modes := range [][]dataflow.Mode{{dataflow.ModeOptimal}, dataflow.Modes()} {
		r := newReport(t, []dataflow.Vertex{{ID: odd, Name: odd, SharingGroup: odd, ColocationGroup: odd, Parallelism: 1}}, 1, 1, modes...)
		r.Name = odd
		for _, format := range []string{"text", "json", "svg"} {
			if out := render(t, format, r); strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Errorf("%s has a control character: %q", format, out)
			}
		}
		text, elements := readSVG(t, render(t, "svg", r))
		if want := `<b a="&">\x1b[2J\n\u009b\u202e\U000e0001#0`; !strings.Contains(text, want) || elements["b"] > 0 {
			t.Errorf("the picture has %v and %q, want the text %q", elements, text, want)
		}
		var document struct{ Name string }
		if err := json.Unmarshal([]byte(render(t, "json", r)), &document); err != nil || document.Name != odd {
			t.Errorf("the JSON gives %q and %v, want %q", document.Name, err, odd)
		}
	}
}

func TestSVGHasABoxForEachTaskAndSlot(t *testing.T) {
	r := newReport(t, []dataflow.Vertex{{ID: "A", Parallelism: 6}, {ID: "B", Parallelism: 3}}, 3, 2, dataflow.Modes()...)
	const background, legend = 1, 2
	if _, elements := readSVG(t, render(t, "svg", r)); elements["rect"] != background+5*(9+6)+legend {
		t.Errorf("got %d boxes", elements["rect"])
	}
}

func TestLargeJobsSideBySideStayShort(t *testing.T) {
	r := newReport(t, []dataflow.Vertex{{ID: "A", Parallelism: 8000}, {ID: "B", Parallelism: 2000}}, 2000, 8, dataflow.Modes()...)
	svg, text := render(t, "svg", r), render(t, "text", r)
	if words, _ := readSVG(t, svg); len(svg) > 10_000 || !strings.Contains(words, "heaviest first") {
		t.Errorf("got a picture of %d bytes that says %q", len(svg), words)
	}
	if len(text) > 2000 || !strings.Contains(text, "1000-1999") {
		t.Errorf("got %.2000s", text)
	}
}
