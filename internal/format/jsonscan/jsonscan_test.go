package jsonscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
)

// scalars returns every key and scalar of a document, each after its line.
func scalars(r io.Reader) ([]string, error) {
	var found []string
	var walk func(d *Decoder) error
	walk = func(d *Decoder) error {
		switch d.Kind() {
		case '{':
			return d.Members(func(key []byte) error {
				found = append(found, string(key)+":")
				return walk(d)
			})
		case '[':
			return d.Items(func() error { return walk(d) })
		}
		line := d.NextLine()
		value, err := d.Scalar()
		found = append(found, fmt.Sprintf("%d %s", line, value))
		return err
	}
	err := Decode(r, walk)
	return found, err
}

func TestCommentsAndLines(t *testing.T) {
	const doc = "\ufeff// a \"quote\r\n{\"a//b\": \"/*c*/\", /* one \"\n** two **/ \"q\\\"\\\\\"\t:\n\n[1, //\n\"\\u00e9\\/\"]} // end"
	want := []string{"a//b:", "2 /*c*/", `q"\:`, "5 1", "6 é/"}
	// Padding moves every part of the document across the boundary between two reads.
	for pad := range 2 * firstWindow {
		got, err := scalars(strings.NewReader(strings.Replace(doc, "//", strings.Repeat(" ", pad)+"//", 1)))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("after %d spaces: error %v, (-want +got):\n%s", pad, err, diff)
		}
	}
}

// repeated has objects that start alike and then differ, in their keys, their spacing and their lines.
const repeated = `[{"size": 1,
"a longer key": 2}, {"size": 3,
"a longer key": 4}, {"size": /* */ 5,
"a longer key":
6}, {"size": {"size": 7}}, {"sizf": 8}, {}, {"size": 9}]`

func TestRepeatedKeysAndLines(t *testing.T) {
	want := []string{"size:", "1 1", "a longer key:", "2 2", "size:", "2 3", "a longer key:", "3 4", "size:", "3 5",
		"a longer key:", "5 6", "size:", "size:", "5 7", "sizf:", "5 8", "size:", "5 9"}
	got, err := scalars(strings.NewReader(repeated))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
}

func TestOneKeyAmongDifferentKnownKeys(t *testing.T) {
	known := []string{"a", "b"}
	lists := [][]string{known, known, known[:1], known[1:], {"b", "a"}}
	var got []string
	err := Decode(strings.NewReader(`[{"b": 0}, {"b": 1}, {"b": 2}, {"b": 3}, {"b": 4}]`), func(d *Decoder) error {
		return d.Items(func() error {
			_, err := d.Fields(lists[0], func(name string) error {
				value, err := d.Word()
				got = append(got, name+string(value))
				return err
			})
			lists = lists[1:]
			return err
		})
	})
	if diff := cmp.Diff([]string{"b0", "b1", "b3", "b4"}, got); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
}

// Every byte, at every place in a word of eight, must be read as the library reads it.
func TestStringsAgreeWithTheLibrary(t *testing.T) {
	for c := range 256 {
		for before := range 9 {
			doc := append(append([]byte(`"#]!#]!#]!`[:1+before]), byte(c)), `n"`...)
			want, wantErr := jsontext.AppendUnquote(nil, doc)
			got, err := scalars(bytes.NewReader(doc))
			if (err == nil) != (wantErr == nil) || err == nil && got[0] != "1 "+string(want) {
				t.Errorf("%q: got %q, %v; want %q, %v", doc, got, err, want, wantErr)
			}
		}
	}
}

func TestInt(t *testing.T) {
	read := func(doc string) (n int64, err error) {
		err = Decode(strings.NewReader(doc), func(d *Decoder) error {
			n, err = d.Int()
			return err
		})
		return n, err
	}
	for doc, want := range map[string]int64{
		`4`: 4, `-1`: -1, `"4"`: 4, `" +4 "`: 4, `4.0`: 4, `"4.00"`: 4, `1e3`: 1000, `2.5E1`: 25, `"010"`: 10, `"010.00"`: 10,
		`9007199254740993.00`: 9007199254740993, `-9223372036854775808`: -1 << 63,
	} {
		if got, err := read(doc); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", doc, got, err, want)
		}
	}
	for _, doc := range []string{
		`1.5`, `1.0000000000000000001`, `"1,024"`, `""`, `"0x10"`, `"4 GB"`, `"1_000"`, `"1/1"`, `true`, `[4]`,
		`9223372036854775808`, `1e19`, `1e999999999`,
	} {
		if got, err := read(doc); err == nil || !strings.Contains(err.Error(), "expected a whole number") {
			t.Errorf("%s: got %d, %v; want a refusal", doc, got, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for doc, want := range map[string]string{
		" \n":                           "line 1: the file is empty",
		"{}\n\n{}":                      "line 3: a second JSON document starts here",
		"{}\nINFO":                      "line 2: after the end of the document: invalid JSON",
		"{\n\"x\": [1,\n":               "the file ends in the middle",
		"{\"size\": 1,\n\"x\": [1,]}":   "line 2: invalid JSON at byte 20: invalid character ',' at start of value; remove this comma",
		"{\n\n'size': 1}":               "line 3: invalid JSON at byte 4",
		"{\n\"x\": 1 / 2}":              `line 2: a "/" is outside quotes`,
		"{} /* x":                       "ends inside a comment",
		"{\"x\": \"\xe9\"}":             "invalid UTF-8",
		"{\"size\": 1,\n\"size\": 1}":   `line 2: the key "size" is given twice`,
		`{"size": null, "si\u007ae":1}`: `the key "size" is given twice`,
		"{\n\"Size\": 1\n}":             `line 2: the key "Size" must be written "size"`,
		"{\"size\":\n{\n}}":             "line 2: size: found an object; expected a whole number",
		"[]":                            "line 1: found a list; expected an object",
	} {
		if err := readSize(strings.NewReader(doc)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", doc, err, want)
		}
	}
	if err := readSize(strings.NewReader(`{"Size": "large", "size": 1}`)); err != nil {
		t.Errorf("a key in another case beside the known one: %v", err)
	}
	broken := errors.New("disk on fire")
	if err := readSize(io.MultiReader(strings.NewReader(`{"size": 1`), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v, want the reader's error", err)
	}
}

func readSize(r io.Reader) error {
	return Decode(r, func(d *Decoder) error {
		_, err := d.Fields([]string{"size"}, func(string) error {
			_, err := d.Int()
			return err
		})
		return err
	})
}

type endless byte

func (c endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(c)
	}
	return len(p), nil
}

func TestEndlessInputIsRefusedInLittleMemory(t *testing.T) {
	for _, test := range []struct {
		start string
		fill  endless
		want  string
	}{
		{`{"x": `, '[', "limit of 64 levels"},
		{`{"x": "`, 'a', "limit of 4 MiB"},
		{`{"`, '\\', "limit of 4 MiB"},
		{`{"size": `, '1', "limit of 4 MiB"},
		{`{`, '\n', "limit of 4 MiB"},
		{`/*`, '*', "limit of 4 MiB"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := readSize(io.MultiReader(strings.NewReader(test.start), test.fill))
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s%c...: got %v, want %q", test.start, test.fill, err, test.want)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 8*maxToken {
			t.Errorf("%s%c...: allocated %d bytes", test.start, test.fill, used)
		}
	}
}

// FuzzDecode holds the walker to the plain validator, wherever comments and encodings play no part.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"a": [1, "b\"/", null], "c": {}}`, `[1,]`, "/* c */ [true] // d", `"\ud800"`, `{"a"}`, `1 2`, repeated} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		found, err := scalars(bytes.NewReader(doc))
		// One byte at a time, no lead is ever remembered.
		slowly, slowErr := scalars(iotest.OneByteReader(bytes.NewReader(doc)))
		if diff := cmp.Diff(slowly, found); err == nil && diff != "" || (err == nil) != (slowErr == nil) {
			t.Errorf("errors %v and %v, (-byte by byte +at once):\n%s", slowErr, err, diff)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("the error names no line: %v", err)
		}
		valid := jsontext.Value(doc).IsValid(jsontext.AllowDuplicateNames(true))
		if valid && err != nil && !strings.Contains(err.Error(), "limit") {
			t.Errorf("valid JSON was refused: %v", err)
		}
		plain := !bytes.ContainsFunc(doc, func(c rune) bool { return c == '/' || c == 0 || c > '~' })
		if !valid && plain && err == nil {
			t.Error("invalid JSON was accepted")
		}
	})
}
