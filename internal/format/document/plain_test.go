package document

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var plainDocuments = []string{
	`{"resources": [{"type": "slot", "count": 2, "with": []}], "system": {"duration": 3600.0, "x": -1, "y": 1e3, "z": {}}}`,
	"\n{\n  \"a\": [true, null,\n    \"é\\n\\\"\\u0061\"],\n  \"b\":\n0\n}\n",
	"---\n# a job\nversion: 1\nresources:\n  - type: node # one\n    with:\n    - type: 'slot'\n      count: \"2-4\"\n\n  - {type: core, count: [1, -2.5]}\nnothing:\nnull: ~\n",
	"- a b\n- --flag\n- PATH: /bin:/usr/bin:.\n  url: http://host/#top\n-   k:\n      l: NULL\n    m: # none\n- \"q\": {\"r\":1}",
}

func sameTree(a, b Node) bool {
	return a.Key == b.Key && a.Line == b.Line && a.Kind == b.Kind && a.member == b.member && a.text == b.text &&
		slices.EqualFunc(a.children, b.children, sameTree)
}

// takenAsPlain reports whether the shortcut reads data, which it must then do as the libraries do.
func takenAsPlain(t *testing.T, p *plainParser, data []byte) bool {
	t.Helper()
	limits := Limits{Bytes: 1 << 20, Depth: 6}
	data = normalize(data)
	got, ok := p.parse(data, limits)
	if !ok {
		return false
	}
	want, err := parseWithLibraries(data, limits)
	if err != nil {
		t.Fatalf("%q was taken, but the libraries say: %v", data, err)
	}
	if !sameTree(want, got) {
		t.Fatalf("%q (-libraries +plain):\n%s", data, cmp.Diff(want, got, cmp.AllowUnexported(Node{})))
	}
	return true
}

func TestPlainAgreesWithTheLibraries(t *testing.T) {
	pieces := append(strings.Split(" \n\t-:#,[]{}\"'\\&*!|>?%@`~.0é\u0085\x7f", ""),
		"", "- ", ": ", " #", "\n  ", "\n- ", "\n---\n", "\n... ", "<<", "null", "a: ", "[[[[[", "//", strings.Repeat("k", 1020))
	r := rand.New(rand.NewPCG(1, 2))
	var p plainParser
	for _, document := range plainDocuments {
		if !takenAsPlain(t, &p, []byte(document)) {
			t.Errorf("%q was left to the libraries", document)
		}
		taken := 0
		for range 5000 {
			edited := document
			for range 1 + r.IntN(3) {
				at := r.IntN(len(edited))
				edited = edited[:at] + pieces[r.IntN(len(pieces))] + edited[min(at+r.IntN(3), len(edited)):]
			}
			if takenAsPlain(t, &p, []byte(edited)) {
				taken++
			}
		}
		if taken < 200 {
			t.Errorf("only %d edits of %q were compared", taken, document)
		}
	}
}

func FuzzPlain(f *testing.F) {
	for _, document := range plainDocuments {
		f.Add([]byte(document))
	}
	for _, c := range accepted {
		f.Add([]byte(c.in))
	}
	for _, c := range refused {
		f.Add([]byte(c.in))
	}
	f.Fuzz(func(t *testing.T, data []byte) { takenAsPlain(t, new(plainParser), data) })
}
