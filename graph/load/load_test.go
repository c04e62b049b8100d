package load_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func ExampleRead() {
	g, err := load.Read(data.Tiny(), load.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Len(), "vertices under", g.Name(g.Subsystem(graph.Containment).Root()))
	// Output: 100 vertices under tiny0
}

const (
	jgfGraph  = `"graph": {"nodes": [{"id": "0", "metadata": {"type": "zone", "paths": {"containment": "/zone0"}}}], "edges": []}`
	execution = `"execution": {"R_lite": [{"rank": "0", "children": {"core": "0"}}], "nodelist": ["café1"]}`
	plainXML  = `<graphml><key id="type" for="node"/><graph><node id="0"><data key="type">café</data></node></graph></graphml>`
	hwlocXML  = `<?xml version="1.0" encoding="UTF-8"?>
<topology><object type="Machine"><info name="HostName" value="café2"/></object></topology>
`
)

// samples gives the formats that read each input as recognition does, and the path of its last vertex.
var samples = []struct{ source, formats, last string }{
	{graphtest.TinyRecipe(), "grug graphml", "/tiny0/rack0/node1/socket1/memory7"},
	{plainXML, "grug graphml", "/café0"},
	{hwlocXML, "hwloc", "/cluster0/café2/numanode0"},
	{"{" + jgfGraph + "}", "jgf jgf_shorthand", "/zone0"},
	{"// saved by hand\n" + `{"notes": {"execution": ["graph"]}, ` + jgfGraph + "}", "jgf", "/zone0"},
	{`{"version": 1, ` + execution + "}", "rv1exec rv1exec_force", "/cluster0/café1/core0"},
	{`{"scheduling": {"queue": {"graph": 1}}, ` + execution + `, "version": 1}`, "rv1exec", "/cluster0/café1/core0"},
	{`{"version": 1, ` + execution + `, "scheduling": {` + jgfGraph + "}}", "jgf", "/zone0"},
	{`{"scheduling": {` + jgfGraph + `}, "version": 1, ` + execution + "}", "jgf", "/zone0"},
}

func read(t *testing.T, source, format string) *graph.Graph {
	t.Helper()
	g, err := load.Read(iotest.HalfReader(strings.NewReader(source)), load.Options{Format: format})
	if err != nil {
		t.Fatalf("format %q, input %.60q: %v", format, source, err)
	}
	return g
}

func lastPath(g *graph.Graph) string {
	return g.Subsystem(graph.Containment).Path(graph.Vertex(g.Len() - 1))
}

func TestFormatsAreRecognisedHoweverSaved(t *testing.T) {
	for _, s := range samples {
		g := read(t, s.source, "")
		if got := lastPath(g); got != s.last {
			t.Errorf("got %s, want %s", got, s.last)
		}
		for way, saved := range graphtest.Saved(s.source) {
			for _, format := range append(strings.Fields(s.formats), "") {
				if diff := cmp.Diff(graphtest.Describe(g), graphtest.Describe(read(t, saved, format))); diff != "" {
					t.Errorf("%s, format %q (-want +got):\n%s", way, format, diff)
				}
			}
		}
	}
}

func TestANamedFormatWins(t *testing.T) {
	both := `{"version": 1, "scheduling": {` + jgfGraph + "}, " + execution + "}"
	if got := lastPath(read(t, both, "rv1exec")); got != "/cluster0/café1/core0" {
		t.Errorf("rv1exec gave %s", got)
	}
	if got := lastPath(read(t, "", "hwloc")); got != "/cluster0" {
		t.Errorf("empty hwloc input gave %s", got)
	}
}

func TestEveryFormatKeepsToTheLimits(t *testing.T) {
	twoZones := strings.Replace("{"+jgfGraph+"}", "}}}]", `}}}, {"id": "1", "metadata": {"type": "x", "paths": {"containment": "/zone0/x1"}}}]`, 1)
	twoNodes := strings.Replace(plainXML, "</graph>", `<node id="1"><data key="type">x</data></node></graph>`, 1)
	sources := []string{graphtest.TinyRecipe(), twoNodes, hwlocXML, twoZones, twoZones, samples[5].source, samples[5].source,
		"NodeName=a", "[[resource.config]]\nhosts = 'a'\ncores = '0'"}
	for i, format := range load.Formats() {
		_, err := load.Read(strings.NewReader(sources[i]), load.Options{Format: format, Limits: graph.Limits{Vertices: 1}})
		graphtest.WantError(t, err, "limit of 1 vertices")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ source, format, want string }{
		{" \n", "", "the input is empty"},
		{"\x1f\x8b\x08\x00", "", "compressed with gzip"},
		{"{\x00}\x00", "", "save it as UTF-8"},
		{"```json\n{}\n```", "", "remove the Markdown code fence"},
		{`{"size": NaN}`, "", "JSON has no NaN"},
		{"resources: []", "", "the format is not recognised"},
		{`{"resources": []}`, "", "the JSON is not a machine"},
		{"\n\n{\"a\" 1}", "", "line 3"},
		{"\n<html/>", "", "line 2: the XML starts with <html>"},
		{"<graphml>\n<key></graphml>", "", "line 2: found </graphml>"},
		{"<graphml><graph/></graphml>", "", "no root"},
		{`{"a":` + strings.Repeat("[", 100_000), "", "over the limit"},
		{"<graphml>" + strings.Repeat("<a>", 100_000), "", "over the limit"},
		{hwlocXML, "grug", "looks like hwloc, not grug"},
		{graphtest.TinyRecipe(), "jgf", "looks like grug, not jgf"},
		{"{" + jgfGraph + "}", "rv1exec", "looks like jgf, not rv1exec"},
		{`{"version": 1, ` + execution + "}", "jgf", "looks like rv1exec, not jgf"},
		{hwlocXML, "hwlock", `unknown format "hwlock"; did you mean "hwloc"?`},
		{hwlocXML, "csv", "use one of grug, graphml, hwloc"},
	} {
		_, err := load.Read(strings.NewReader(c.source), load.Options{Format: c.format})
		graphtest.WantError(t, err, c.want)
	}
}

func TestRecognitionStopsAtTheGraph(t *testing.T) {
	for _, start := range []string{`{"graph": {"nodes": [7, `, `{"scheduling": {"graph": {"nodes": [7, `} {
		input := strings.NewReader(start + strings.Repeat("{}, ", 1<<20))
		if _, err := load.Read(input, load.Options{}); err == nil || input.Len() < 3<<20 {
			t.Errorf("%s: got %v with %d bytes unread, want an error about the first node", start, err, input.Len())
		}
	}
}

func TestFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "my café.xml")
	_, err := load.File(path, load.Options{})
	graphtest.WantError(t, err, strconv.Quote(path))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want a missing file", err)
	}
	_, err = load.File(dir, load.Options{})
	graphtest.WantError(t, err, "directory")

	if err := os.WriteFile(path, []byte(hwlocXML), 0o600); err != nil {
		t.Fatal(err)
	}
	if g, err := load.File(path, load.Options{Allowlist: []string{"node"}}); err != nil || lastPath(g) != "/cluster0/café2" {
		t.Errorf("got error %v, want the node alone", err)
	}
	_, err = load.File(path, load.Options{Format: "jgf"})
	graphtest.WantError(t, err, strconv.Quote(path)+": this looks like hwloc")
}

func TestMachinesInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/machines.md")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, block := range regexp.MustCompile("(?s)```(?:xml|json)\n(.*?)```").FindAllSubmatch(page, -1) {
		got = append(got, lastPath(read(t, string(block[1]), "")))
	}
	want := []string{"/lab0/host1/core3", "/lab0/host7/memory0", "/lab0/host7/core0", "/cluster0/host1/gpu0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFilesOfOtherProjects(t *testing.T) {
	const dir = "../../../shared/wild"
	table, err := os.ReadFile(filepath.Join(dir, "EXPECTED.tsv"))
	if err != nil {
		t.Skipf("other projects' files are not at hand: %v", err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		for _, format := range []string{"", fields[1]} {
			got, want := "refuse", fields[2]
			g, err := load.File(filepath.Join(dir, fields[0]), load.Options{Format: format})
			if err == nil {
				got = strconv.Itoa(graphtest.Count(g, "core"))
			}
			if got != want && (want != "any" || err != nil) {
				t.Errorf("%s, format %q: got %s (%v), want %s", fields[0], format, got, err, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples {
		f.Add(s.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		opts := load.Options{Limits: graph.Limits{Vertices: 500}}
		describe := func(r io.Reader) []string {
			if g, err := load.Read(r, opts); err == nil {
				return graphtest.Describe(g)
			}
			return nil
		}
		if diff := cmp.Diff(describe(strings.NewReader(source)), describe(iotest.OneByteReader(strings.NewReader(source)))); diff != "" {
			t.Errorf("(-at once +byte by byte):\n%s", diff)
		}
	})
}
