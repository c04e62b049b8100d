package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var testLimits = Limits{Bytes: 1 << 20, Depth: 20}

// outline writes a tree on one line.
func outline(n *Node) string {
	var parts []string
	for i := range n.Len() {
		part := outline(n.Child(i))
		if n.Kind == Mapping {
			part = n.Child(i).Key + "=" + part
		}
		parts = append(parts, part)
	}
	switch n.Kind {
	case Null:
		return "~"
	case List:
		return "[" + strings.Join(parts, " ") + "]"
	case Mapping:
		return "{" + strings.Join(parts, " ") + "}"
	}
	return n.text
}

var accepted = []struct{ name, in, want string }{
	{"empty", "# nothing\n", "~"},
	{"block", "a: 1\nb:\n  - x\n  - \"y\"\nc:", "{a=1 b=[x y] c=~}"},
	{"flow", "{a: 1, b: [x, 'y // z']}", "{a=1 b=[x y // z]}"},
	{"flow with a URL", "{a: http://host/*, b: 1} # it's fine", "{a=http://host/* b=1}"},
	{"markers", "%YAML 1.2\n---\na: 1\n...\n", "{a=1}"},
	{"empty documents around", "---\n---\na: 1\n---\n# end\n", "{a=1}"},
	{"tabs that indent nothing", "a:\n\t\n\t# note\n  b:\t1\n", "{a={b=1}}"},
	{"CRLF, mark and DOS end", "\ufeffa: 1\r\nb: 2\r\n\x1a", "{a=1 b=2}"},
	{"UTF-16", "\xff\xfea\x00:\x00 \x00\xe9\x00", "{a=é}"},
	{"Latin-1 in a comment", "a: 1 # caf\xe9", "{a=1}"},
	{"alias", "a: &x [1]\nb: *x", "{a=[1] b=[1]}"},
	{"merge order", "a: &a {k: 1, l: 1}\nb: &b {l: 2, m: 2}\nc: {<<: [*a, *b], k: 3}", "{a={k=1 l=1} b={l=2 m=2} c={k=3 l=1 m=2}}"},
	{"merge of a merge", "- &a {k: 1}\n- &b {<<: *a, l: 2}\n- {<<: *b}", "[{k=1} {l=2 k=1} {l=2 k=1}]"},
	{"quoted merge key", `"<<": 1`, "{<<=1}"},
	{"standard tags", "a: !!str 1\nb: 2001-02-03", "{a=1 b=2001-02-03}"},
	{"JSON", "{\n\t\"a\": [1.50, true, null, {}]\n}", "{a=[1.50 true ~ {}]}"},
	{"JSON escapes", `{"\u0061": "\/\ud83d\ude80"}`, "{a=/🚀}"},
	{"JSON comments", "// top\n{\"a\":/* one */\"\\\" // kept\", /* two */ \"b\": 2} // end", `{a=" // kept b=2}`},
	{"JSON with a trailing comma and a comment", `{"a": [1,], /* c */ "b": 2,}`, "{a=[1] b=2}"},
}

func TestParse(t *testing.T) {
	for _, c := range accepted {
		root, err := Parse([]byte(c.in), testLimits)
		if got := outline(&root); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

var refused = []struct{ in, where, cause string }{
	{"a:\n  b: 1\n  b: 2", "line 3: a.b", `duplicate key "b", first given on line 2`},
	{"[{\"b\": 1,\r\"\\u0062\": 2}]", "line 2: [0].b", "duplicate key"},
	{"{a,b,c,d,e,f,g,h,i,j,k,l,m,\na}", "line 2: a", "duplicate key"},
	{"\"a\\n\": 1\n\"a\\n\": 2", `line 2: "a\n"`, "duplicate key"},
	{"a: 1\n---\nb: 2", "line 2", "second document"},
	{"{\"a\": 1}\n\n{\"a\": 2}", "line 3", "second document"},
	{"a:\n  b: 1\n  c:\n\td: 1\ne: 1", "line 4", "indented with a tab"},
	{"a:\n  b:\n    - 1\n    - 2\n   c: 1\nd: 1", "line 5", "indentation"},
	{"a:\u00a01\nb: 2", "line 1", "no-break space"},
	{"```yaml\na: 1\n```", "line 1", "code fence"},
	{"a: 1\nb: *\nc: 1", "line 2", "in quotes"},
	{"a: 1\nb: *base\nc: 1", "line 2", "unknown anchor"},
	{"a: 1\nb: \x07\nc: 1", "line 2", "control character"},
	{"a: 1\nb: &x [*x]", "line 2: b[0]", "cannot contain itself"},
	{"a: &x {<<: *x}", `line 1: a."<<"`, "cannot contain itself"},
	{"a: 1\n<<: 2", `line 2: "<<"`, "only mappings"},
	{"a: 1\n[b]: 2", "line 2", "a key is a list"},
	{"{\n\"a\": 1\n\"b\": 2\n}", "line 3", "invalid JSON"},
	{"{\n\"a\": [1\n\n", "line 2: a", "ends too early"},
	{"{\"a\": 1}\n}", "line 2", "follows the last bracket"},
	{"{a: 1,\n b: [}", "line 2", "invalid YAML"},
}

func TestParseRefuses(t *testing.T) {
	for _, c := range refused {
		_, err := Parse([]byte(c.in), testLimits)
		if err == nil || !strings.HasPrefix(err.Error(), c.where+": ") || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q: got %v; want %s: ...%s...", c.in, err, c.where, c.cause)
		}
	}
}

func nested(depth int, inner string) string {
	return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
}

func TestLimits(t *testing.T) {
	bomb := "- &a0 [x, x]\n"
	for i := range 15 {
		bomb += fmt.Sprintf("- &a%d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct {
		in   string
		want error
	}{
		"largest":             {strings.Repeat(" ", testLimits.Bytes), nil},
		"too large":           {strings.Repeat(" ", testLimits.Bytes+1), ErrTooLarge},
		"deepest JSON":        {nested(20, "1"), nil},
		"deepest YAML":        {"- " + nested(19, "a"), nil},
		"deepest alias":       {"- &a " + nested(10, "") + "\n- " + nested(9, "*a"), nil},
		"deep JSON":           {nested(21, "1"), ErrTooDeep},
		"deep YAML":           {"- " + nested(20, "a"), ErrTooDeep},
		"deep alias":          {"- &a " + nested(10, "") + "\n- " + nested(10, "*a"), ErrTooDeep},
		"very deep JSON":      {nested(100_000, ""), ErrTooDeep},
		"very deep flow":      {"a: " + nested(100_000, ""), ErrTooDeep},
		"very deep block":     {strings.Repeat("- ", 100_000), ErrTooDeep},
		"alias bomb":          {bomb, ErrTooAliased},
		"long text, repeated": {"- &a " + strings.Repeat("x", 100_000) + strings.Repeat("\n- *a", 11), ErrTooAliased},
	} {
		if _, err := Parse([]byte(c.in), testLimits); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestScalars(t *testing.T) {
	const bad = "refused"
	show := func(value any, err error) string {
		if err != nil {
			return bad
		}
		return fmt.Sprint(value)
	}
	for in, want := range map[string][3]string{ // as Int, Float and Bool
		"4":                     {"4", "4", bad},
		`" +4 "`:                {"4", "4", bad},
		"-4.0":                  {"-4", "-4", bad},
		"0.0":                   {"0", "0", bad},
		"1.5e3":                 {"1500", "1500", bad},
		"1_000":                 {"1000", "1000", bad},
		"0x10":                  {"16", "16", bad},
		"010":                   {bad, "10", bad},
		"0.5":                   {bad, "0.5", bad},
		"4.0000000000000000001": {bad, "4", bad},
		"1e-999":                {bad, "0", bad},
		"9007199254740993":      {"9007199254740993", "9.007199254740992e+15", bad},
		"9007199254740993.0":    {bad, "9.007199254740992e+15", bad},
		"1e19":                  {bad, "1e+19", bad},
		"1e999":                 {bad, bad, bad},
		"NaN":                   {bad, bad, bad},
		".inf":                  {bad, bad, bad},
		"True":                  {bad, bad, "true"},
		`"yes"`:                 {bad, bad, "true"},
		"OFF":                   {bad, bad, "false"},
		"!env 4":                {bad, bad, bad},
		"~":                     {bad, bad, bad},
	} {
		n, err := Parse([]byte(in), testLimits)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, [3]string{show(n.Int()), show(n.Float()), show(n.Bool())}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", in, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range accepted {
		f.Add([]byte(c.in))
	}
	for _, c := range refused {
		f.Add([]byte(c.in))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		root, err := Parse(data, testLimits)
		if !bytes.Equal(before, data) {
			t.Fatal("Parse changed its input")
		}
		if err != nil {
			if _, ok := err.(*Error); !ok || strings.Contains(err.Error(), "\n") {
				t.Fatalf("got the %T %q, want an *Error of one line", err, err)
			}
			if json.Valid(data) && errors.Is(err, errNotJSON) {
				t.Fatalf("valid JSON was refused: %v", err)
			}
			return
		}
		// Escapes and text outside ASCII are where the two languages part.
		if json.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return r == '\\' || r > '~' }) {
			if twin, err := parseYAML(normalize(data), testLimits); err == nil && outline(&twin) != outline(&root) {
				t.Fatalf("read as JSON: %s\nread as YAML: %s", outline(&root), outline(&twin))
			}
		}
	})
}

func ExampleParse() {
	root, _ := Parse([]byte("ports:\n  - 80\n  - http\n"), Limits{Bytes: 1024, Depth: 8})
	fmt.Println(root.Members(func(ports *Node) error {
		return ports.Items(func(_ int, port *Node) error {
			_, err := port.Int()
			return err
		})
	}))
	// Output: line 3: ports[1]: is "http"; give a whole number
}
