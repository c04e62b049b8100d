package allocjson

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var quoted = map[string]string{
	"":                     `""`,
	"/a/<b>&\x7f":          "\"/a/<b>&\x7f\"",
	`say "a\b"`:            `"say \"a\\b\""`,
	"\b\f\n\r\t":           `"\b\f\n\r\t"`,
	"\x00a\x1b\x1f":        `"\u0000a\u001B\u001F"`,
	"nœud \u2028 😀 \ufffd": "\"nœud \u2028 😀 \ufffd\"",
	"a\xffb":               "\"a\ufffdb\"",
	"cut \xe2\x82":         "\"cut \ufffd\ufffd\"",
	"\xc3\"":               "\"\ufffd\\\"\"",
	"\xed\xa0\x80":         "\"\ufffd\ufffd\ufffd\"",
}

func TestAppendString(t *testing.T) {
	for s, want := range quoted {
		got := []string{string(AppendString([]byte("x"), s)), string(AppendString([]byte("x"), []byte(s)))}
		if diff := cmp.Diff([]string{"x" + want, "x" + want}, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", s, diff)
		}
	}
}

func FuzzAppendString(f *testing.F) {
	for s := range quoted {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		out := AppendString(nil, s)
		var got string
		if err := json.Unmarshal(out, &got); err != nil || !utf8.Valid(out) {
			t.Fatalf("%q is not JSON in UTF-8: %v", out, err)
		}
		if want := string([]rune(s)); got != want {
			t.Errorf("%q reads back as %q, want %q", out, got, want)
		}
	})
}

func TestAppendOutput(t *testing.T) {
	for output, want := range map[string]string{
		"":                      `null`,
		"[{\"rank\": \"0\"}]\n": `[{"rank": "0"}]`,
		"{\"version\": 1}\n":    `{"version": 1}`,
		"      ---tiny0[1:x]\n": `"      ---tiny0[1:x]\n"`,
	} {
		if diff := cmp.Diff("x"+want, string(AppendOutput([]byte("x"), []byte(output)))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", output, diff)
		}
	}
}
