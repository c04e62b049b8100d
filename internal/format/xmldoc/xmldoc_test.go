package xmldoc_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/slotwise/slotwise/internal/format/xmldoc"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

const sample = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<a>\n  <b> café € </b>\n</a>\n"

func TestParseTakesFilesAsSaved(t *testing.T) {
	sources := graphtest.Saved(sample)
	for name, r := range map[string]*strings.Replacer{
		"XML 1.1":                    strings.NewReplacer("1.0", "1.1"),
		"Windows-1252":               strings.NewReplacer("UTF-8", "windows-1252", "é", "\xe9", "€", "\x80"),
		"Latin-1":                    strings.NewReplacer("UTF-8", "ISO-8859-1", "é", "\xe9", "€", "&#x20AC;"),
		"converted to UTF-8":         strings.NewReplacer("<?xml", "\ufeff<?xml", "UTF-8", "ISO-8859-1"),
		"Python's Latin-1":           strings.NewReplacer("UTF-8", "latin-1", "é", "\xe9", "€", "&#x20AC;"),
		"Python's UTF-8 with a mark": strings.NewReplacer("<?xml", "\ufeff<?xml", "UTF-8", "utf-8-sig"),
		"Latin-9":                    strings.NewReplacer("UTF-8", "ISO-8859-15", "é", "\xe9", "€", "\xa4"),
		"UTF-16 in name only":        strings.NewReplacer("UTF-8", "utf-16"),
		"comments":                   strings.NewReplacer("</a>", "</a><!-- end -->", "caf", "c<!-- -->af"),
		"document type":              strings.NewReplacer("<a>", `<!DOCTYPE a SYSTEM "a.dtd"><a>`),
		"prefixes":                   strings.NewReplacer("<a>", `<x:a xmlns:x="x">`, "</a>", "</x:a>"),
	} {
		sources[name] = r.Replace(sample)
	}
	for name, source := range sources {
		doc, err := xmldoc.Parse(iotest.OneByteReader(strings.NewReader(source)), "a")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := xmldoc.Text(doc.Root.SelectElement("b")); got != "café €" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"":                         "not XML",
		"<\x00a\x00/\x00>\x00":     "save it as UTF-8",
		"text":                     "not XML",
		"\n<b/>":                   "line 2: the document starts with <b>; expected <a>",
		"<a>\n<b>\n</a>":           "line 3: found </a>, but the <b> of line 2 is not closed",
		"<a>\n<b>\n":               "line 3: the input ends, but the <b> of line 2 is not closed",
		"<a/>\n</a>":               "line 2: </a> has no start tag",
		"<a/>\n<a/>":               "line 2: <a> starts a second document",
		"<a>\n<b x='1' y='' x=''>": `line 2: <b> has the attribute "x" twice`,
		"<a>\n\n<b x=1/></a>":      "line 3: malformed XML",
		"<a>\ncaf\xe9</a>":         "line 2: malformed XML: invalid UTF-8",
		"<?xml version='1.0' encoding='EBCDIC'?><a/>":                    "save the file as UTF-8",
		"<!DOCTYPE a [<!ENTITY x 'y'><!ENTITY z '&x;&x;'>]>\n<a>&z;</a>": "line 2: malformed XML: invalid character entity &z;",
		strings.Repeat("<a>", 100_000) + strings.Repeat("</a>", 100_000): "limit of 1024 levels",
	} {
		_, err := xmldoc.Parse(strings.NewReader(source), "a")
		graphtest.WantError(t, err, want)
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestParseLimitsItsInput(t *testing.T) {
	comment := endless("<!--" + strings.Repeat(" ", 2000) + "-->")
	_, err := xmldoc.Parse(io.MultiReader(strings.NewReader("<a>"), comment), "a")
	graphtest.WantError(t, err, "limit of 64 MiB")
	_, err = xmldoc.Parse(strings.NewReader("<a>"+strings.Repeat("<b/>", 250_000)+"</a>"), "a")
	graphtest.WantError(t, err, "limit of 250000 elements")
}

func TestParseReturnsReadErrors(t *testing.T) {
	broken := errors.New("broken")
	for _, before := range []string{"", sample} {
		_, err := xmldoc.Parse(io.MultiReader(strings.NewReader(before), iotest.ErrReader(broken)), "a")
		if !errors.Is(err, broken) {
			t.Errorf("after %q: got %v, want the reader's error", before, err)
		}
	}
}

func TestAtNamesTheLine(t *testing.T) {
	doc, err := xmldoc.Parse(strings.NewReader("<a>\n<b><c/>\n<c/></b><!--\n-->\n<b\n>\n<d/></b></a>"), "a")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{".": "line 1: x", "b[1]/c[2]": "line 3: x", "b[2]": "line 5: x", "b[2]/d": "line 7: x"} {
		graphtest.WantError(t, doc.At(doc.Root.FindElement(path), errors.New("x")), want)
	}
}

func TestInteger(t *testing.T) {
	for value, want := range map[string]int64{
		"4": 4, "+4": 4, "-1": -1, "010": 10, "4.0": 4, "4.": 4, `"4"`: 4, "1e+06": 1e6, "2.5e1": 25, "9007199254740993.0": 1<<53 + 1,
	} {
		if got, err := xmldoc.Integer("n", value); got != want || err != nil {
			t.Errorf("%q: got %d, %v, want %d", value, got, err, want)
		}
	}
	for _, value := range []string{"", "1.5", "1,024", "4 GB", "0x10", "0x1p4", "1_0", "NaN", "Inf", "1e30", "9223372036854775808"} {
		if got, err := xmldoc.Integer("n", value); err == nil {
			t.Errorf("%q: got %d, want an error", value, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range graphtest.Saved(sample) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		doc, err := xmldoc.Parse(strings.NewReader(source), "a")
		if err != nil {
			return
		}
		for _, e := range doc.Root.FindElements(".//*") {
			graphtest.WantError(t, doc.At(e, io.EOF), "line ")
		}
	})
}
