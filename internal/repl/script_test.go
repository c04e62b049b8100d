package repl

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/internal/text"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		"":                             nil,
		" \t ":                         nil,
		"# all of it":                  nil,
		"\tm  allocate\ta.yaml ":       {"m", "allocate", "a.yaml"},
		"cancel 1 # it's done":         {"cancel", "1"},
		"p /a k=#1":                    {"p", "/a", "k=#1"},
		`p /a k="v"`:                   {"p", "/a", `k="v"`},
		`cat "my  job.yaml" 'a # b'`:   {"cat", "my  job.yaml", "a # b"},
		`cat 'Bob's job' ""`:           {"cat", "Bob's job", ""},
		"cat “a b” ‘c d’":              {"cat", "a b", "c d"},
		`cat my\ job.yaml C:\jobs\a`:   {"cat", "my job.yaml", `C:\jobs\a`},
		"\uFEFFcancel\u00A01":          {"cancel", "1"},
		"cat voilà.yaml Åsa… \xe9\xa0": {"cat", "voilà.yaml", "Åsa…", "\xe9\xa0"},
	} {
		var s splitter
		if err := s.split(line); err != nil {
			t.Errorf("%q: %v", line, err)
		}
		if diff := cmp.Diff(want, s.words, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q (-want +got):\n%s", line, diff)
		}
	}
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	enterScratch(t)
	writeFile(t, "tâche à faire.yaml", readText(t, "core.yaml"))
	const script = "# Two jobs\nmatch allocate tâche à faire.yaml\n\nm allocate \"tâche à faire.yaml\"\ncancel 1\nnonsense\nlist\n"
	want := runScript(script)
	if !strings.HasSuffix(want.Stdout, "INFO: 2, ALLOCATED, 0, tâche à faire.yaml, *\n") || !strings.HasPrefix(want.Stderr, "ERROR: line 6: ") {
		t.Fatalf("the clean script gave %+v", want)
	}
	forms := graphtest.Saved(script)
	forms["blank lines"] = script + "\n\n" // those at the start would move the error's line
	forms["CR"] = strings.ReplaceAll(script, "\n", "\r")
	forms["padded"] = strings.ReplaceAll(script, "\n", " \t\n  ")
	forms["comments"] = strings.ReplaceAll(script, "\n", "  # why not\n")
	for name, form := range forms {
		if diff := cmp.Diff(want, runScript(form)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLinesHaveAnyLength(t *testing.T) {
	value := strings.Repeat("x", 3<<20)
	got := runScript("set-property /tiny0 k=" + value + "\nget-property /tiny0")
	if got != (result{Stdout: "k=" + value + "\n"}) {
		t.Errorf("got %d bytes, stderr %q and status %d", len(got.Stdout), got.Stderr, got.Status)
	}
}

func TestBrokenInputRunsNoHalfLine(t *testing.T) {
	var stdout, stderr strings.Builder
	input := io.MultiReader(strings.NewReader("e /tiny0\ne /tiny0/rack0"), iotest.ErrReader(errors.New("gone")))
	got := result{Status: Main(nil, input, &stdout, &stderr), Stdout: stdout.String(), Stderr: stderr.String()}
	want := result{"/tiny0 is up\n", "ERROR: can't read the commands after line 1: gone\n", 1}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func linesOf(r io.Reader) ([]string, error) {
	var lines []string
	for s := newScript(r, func() error { return nil }); ; {
		line, err := s.next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, line)
	}
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

// FuzzScript holds the line reader to a plain one, however the input arrives, and checks that the
// words of each line lie in it in order.
func FuzzScript(f *testing.F) {
	for _, seed := range []string{"m allocate a.yaml\r\n\r\nquit", "\xff\xfel\x00\r\x00\n\x00", "\uFEFFcat 'a b' \"c\r“d” e\\ f # g\n\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		decoded, undecodable := text.Decode([]byte(input))
		want := lineEnd.Split(string(decoded), -1)
		if last := len(want) - 1; want[last] == "" {
			want = want[:last]
		}
		for _, r := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input)), iotest.DataErrReader(strings.NewReader(input))} {
			got, err := linesOf(r)
			if (err == io.EOF) != (undecodable == nil) {
				t.Fatalf("reading ended with %v, and decoding with %v", err, undecodable)
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" && undecodable == nil {
				t.Fatalf("(-want +got):\n%s", diff)
			}
		}
		for _, line := range want {
			var s splitter
			s.split(line)
			end := 0
			for i, at := range s.spans {
				if typed := line[at.from:at.to]; at.from < end || !strings.Contains(typed, s.words[i]) && !strings.Contains(typed, `\ `) {
					t.Fatalf("word %q of %q is said to be at %v", s.words[i], line, at)
				}
				end = at.to
			}
		}
	})
}

// FuzzCommands checks that no script breaks the session, and that cancelling the listed jobs frees
// all that it took.
func FuzzCommands(f *testing.F) {
	for _, seed := range []string{
		"m allocate core.yaml\nM allocate_orelse_reserve node.yaml node.yaml node.yaml\nc 1 stats\nl\ns\ni 2",
		"u allocate rv1exec two_cores.json 7 0 60\npc 7 rv1exec rank0.json stats\nx node.yaml\nf sched-now=free or (names=core[0-1])",
		"m allocate node.yaml\nj third_node.json\nrm 0 false\nrm /cluster0/host1 true\nt /cluster0 down\ne /cluster0\np /cluster0 a=b\ng /cluster0\nh m\na 'core.yaml'",
		"\xff\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if strings.Contains(resourcePath.ReplaceAllString(script, ""), "/") {
			t.Skip("it might read a file outside the test's folder")
		}
		t.Chdir("testdata/files")
		s := startSession(t, io.Discard, "-L", "pair.json", "-F", "rv1")
		for line := range strings.Lines(script) {
			s.complete(line, len([]rune(line))/2)
			s.execute(line)
		}
		for job := range s.jobs.all() {
			s.traverser.Cancel(job.id)
		}
		held, err := s.traverser.Find("sched-now=allocated or sched-future=reserved")
		if err != nil {
			t.Fatal(err)
		}
		for p := range held.Picks() {
			t.Fatalf("%s is held by no listed job", s.graph().Name(p.Vertex))
		}
	})
}

var resourcePath = regexp.MustCompile(`/cluster0(/\w+)*`)
