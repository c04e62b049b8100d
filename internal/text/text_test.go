package text_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/text"
)

func encode(s string, order binary.AppendByteOrder) (b []byte) {
	for _, unit := range utf16.Encode([]rune(s)) {
		b = order.AppendUint16(b, unit)
	}
	return b
}

// savedForms returns s in every encoding that is accepted.
func savedForms(s string) map[string][]byte {
	const mark = "\ufeff"
	return map[string][]byte{
		"UTF-8":              []byte(s),
		"UTF-8 with mark":    []byte(mark + s),
		"UTF-16LE with mark": encode(mark+s, binary.LittleEndian),
		"UTF-16BE with mark": encode(mark+s, binary.BigEndian),
	}
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for _, want := range []string{"", "\n", "é", "ï»", "match allocate größe.yaml 🚀\r\n", strings.Repeat("a🚀", 20_000)} {
		for name, saved := range savedForms(want) {
			if got, err := text.Decode(saved); err != nil || string(got) != want {
				t.Errorf("%s: Decode gave %.40q, %v; want %.40q", name, got, err, want)
			}
			for _, source := range []io.Reader{
				bytes.NewReader(saved),
				iotest.OneByteReader(bytes.NewReader(saved)),
				iotest.DataErrReader(bytes.NewReader(saved)),
			} {
				if err := iotest.TestReader(text.NewReader(source), []byte(want)); err != nil {
					t.Errorf("%s from %T: %.200v", name, source, err)
				}
			}
		}
	}
}

func TestDecodeDoesNotCopyPlainText(t *testing.T) {
	in := []byte("caf\xe9 in Latin-1")
	out, err := text.Decode(in)
	if err != nil || len(out) != len(in) || &out[0] != &in[0] {
		t.Errorf("got %q, %v; want the same bytes back", out, err)
	}
}

func TestBrokenTextIsRefused(t *testing.T) {
	for in, want := range map[string]string{
		"a\x00b\x00":                    "UTF-16 without a byte-order mark",
		"\x00a\x00b":                    "save it as UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\x00\x00\xfe\xff":              "UTF-32",
		"a\x00\x00\x00":                 "UTF-32",
	} {
		_, errWhole := text.Decode([]byte(in))
		_, errStream := io.ReadAll(text.NewReader(strings.NewReader(in)))
		for _, err := range []error{errWhole, errStream} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want an error with %q", in, err, want)
			}
		}
	}
}

func TestBrokenCharactersAreNotDropped(t *testing.T) {
	for in, want := range map[string]string{
		"\xff\xfea\x00b":        "a\uFFFD",
		"\xff\xfe\x3d\xd8":      "\uFFFD",
		"\xff\xfe\x3d\xd8a\x00": "\uFFFDa",
	} {
		if got, err := text.Decode([]byte(in)); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestSecretsAreNeverConverted(t *testing.T) {
	if got, err := text.Verbatim([]byte("\ufeffs\xe9cret\r\n")); err != nil || string(got) != "s\xe9cret" {
		t.Errorf("got %q, %v; want the bytes between the mark and the newline", got, err)
	}
	if got, err := text.Verbatim(encode("\ufeffsecret", binary.LittleEndian)); err == nil || !strings.Contains(err.Error(), "save it as") {
		t.Errorf("UTF-16 gave %q, %v; want advice on saving the file", got, err)
	}
}

// terminal has one line to give, and fails the test if asked for more.
type terminal struct {
	t     *testing.T
	typed []byte
}

func (r *terminal) Read(p []byte) (int, error) {
	if len(r.typed) == 0 {
		r.t.Error("the reader waited for more input before it handed on the line")
		return 0, io.EOF
	}
	n := copy(p, r.typed)
	r.typed = r.typed[n:]
	return n, nil
}

func TestReaderNeverWaitsBeyondALine(t *testing.T) {
	for _, line := range []string{"\n", "q\n", "é\n"} {
		for name, saved := range savedForms(line) {
			got := make([]byte, len(line))
			if _, err := io.ReadFull(text.NewReader(&terminal{t, saved}), got); err != nil || string(got) != line {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, line)
			}
		}
	}
}

func TestReaderPassesOnErrors(t *testing.T) {
	failure := errors.New("disk failed")
	got, err := io.ReadAll(text.NewReader(io.MultiReader(strings.NewReader("a"), iotest.ErrReader(failure))))
	if string(got) != "a" || !errors.Is(err, failure) {
		t.Errorf("got %q, %v; want \"a\" and the source's error", got, err)
	}
}

func TestNearest(t *testing.T) {
	choices := []string{"cat", "cancel", "match", "count", "core", "cores", "exclusive", "q"}
	want := map[string]string{
		"CORE": "core", "cores": "cores", "cuont": "count", "mtch": "match", "cancell": "cancel", "cor": "core",
		"exlcusve": "exclusive", "cöunt": "count", "Q": "q",
		"": "", "x": "", "gpu": "", "crate": "", "inclusion": "",
	}
	got := map[string]string{}
	for word := range want {
		nearest, ok := text.Nearest(word, choices)
		got[word] = nearest
		if ok != (nearest != "") {
			t.Errorf("%q: got %q, %v", word, nearest, ok)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	short := strings.Repeat("é", 60)
	if diff := cmp.Diff([]string{short, short + "..."}, []string{text.Excerpt(short), text.Excerpt(short + "é")}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func FuzzReaderAgreesWithDecode(f *testing.F) {
	for _, saved := range savedForms("a🚀\n") {
		f.Add(saved)
	}
	f.Add([]byte("\xef\xbb"))
	f.Fuzz(func(t *testing.T, data []byte) {
		want, wantErr := text.Decode(data)
		got, err := io.ReadAll(text.NewReader(iotest.OneByteReader(bytes.NewReader(data))))
		if err != wantErr || err == nil && !bytes.Equal(got, want) {
			t.Errorf("the reader gave %q, %v; Decode gave %q, %v", got, err, want, wantErr)
		}
	})
}

func ExampleDecode() {
	out, _ := text.Decode([]byte{0xFF, 0xFE, 'h', 0, 'i', 0})
	fmt.Println(string(out))
	// Output: hi
}
