package hostlist_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/internal/format/hostlist"
)

func parse(t testing.TB, s string) hostlist.List {
	t.Helper()
	l, err := hostlist.Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func encode(names []string) string {
	var e hostlist.Encoder
	for _, name := range names {
		e.Add([]byte(name))
	}
	return string(e.Append(nil))
}

var accepted = map[string]string{
	"":                 "",
	"login,db":         "login db",
	"a, b c,,d":        "a b c d",
	"[1-2,5]":          "1 2 5",
	"n[0-1]-ib0":       "n0-ib0 n1-ib0",
	"n[2,2, 1]":        "n2 n2 n1",
	"n[08-10]":         "n08 n09 n10",
	"n[00-2]":          "n00 n01 n02",
	"n[9-10],m[007,8]": "n9 n10 m007 m8",
	"r1n1[0-1]2":       "r1n102 r1n112",
}

func TestParse(t *testing.T) {
	for in, names := range accepted {
		l, want := parse(t, in), strings.Fields(names)
		if diff := cmp.Diff(want, slices.Collect(l.All()), cmpopts.EquateEmpty()); diff != "" || l.Len() != int64(len(want)) {
			t.Errorf("%q has length %d (-want +got):\n%s", in, l.Len(), diff)
		}
	}
}

var refused = map[string]string{
	"n[0-3": "never closed", "n0]": "stray bracket", "r[0-1]n[0-1]": "stray bracket", "n[]": "not a number",
	"n[a]": "not a number", "n[1-]": "not a number", "n[3-1]": "write 1-3", "n\x1b": "invisible",
	"n[0-9999999999999999999]":                     "limit",
	strings.Repeat("n[0-999999999999999999],", 10): "limit",
}

func TestParseRefuses(t *testing.T) {
	for in, want := range refused {
		if _, err := hostlist.Parse(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", in, err, want)
		}
	}
}

func TestHugeListIsNotExpanded(t *testing.T) {
	l := parse(t, "n[0-99999999999]")
	if l.Len() != 100_000_000_000 || !l.Contains("n99999999999") || l.Contains("n100000000000") || l.Contains("n01") {
		t.Errorf("wrong length (%d) or members", l.Len())
	}
	if allocs := testing.AllocsPerRun(10, func() { l.Contains("n12345") }); allocs > 0 {
		t.Errorf("Contains allocated %v times", allocs)
	}
}

// Digits in prefixes and suffixes, and mixed padding, let one name be written in many ways.
func TestContainsAgreesWithAll(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	list := func() hostlist.List {
		var s strings.Builder
		for range 4 {
			first := random.IntN(110)
			fmt.Fprintf(&s, "%s[%0*d-%d]%s,n%d,", pick("", "n", "n0", "n1"), random.IntN(4), first, first+random.IntN(30), pick("", "", "0", "x"), first)
		}
		return parse(t, s.String())
	}
	for range 300 {
		l := list()
		names := slices.Collect(l.All())
		for _, name := range slices.AppendSeq(slices.Clone(names), list().All()) {
			if got := l.Contains(name); got != slices.Contains(names, name) {
				t.Fatalf("Contains(%q) is %v in %v", name, got, names)
			}
		}
	}
}

func TestEncoder(t *testing.T) {
	for names, want := range map[string]string{
		"":                  "",
		"n1":                "n1",
		"n0 n1 n2 n3 n7 n5": "n[0-3,7,5]",
		"n9 n10":            "n[9-10]",
		"n09 n10":           "n[09-10]",
		"n9 n010":           "n[9,010]",
		"n1 n1":             "n[1,1]",
		"n n n1 m2 n2":      "n,n,n1,m2,n2",
		"a1-ib a2-ib":       "a1-ib,a2-ib",
		"1 2":               "[1-2]",
		"n10000000000000000000 n10000000000000000001": "n10000000000000000000,n10000000000000000001",
	} {
		if got := encode(strings.Fields(names)); got != want {
			t.Errorf("%q: got %q, want %q", names, got, want)
		}
	}
}

func TestEncoderIsReusedWithoutAllocating(t *testing.T) {
	names := [][]byte{[]byte("a1"), []byte("a3"), []byte("b"), []byte("c01"), []byte("c02")}
	var e hostlist.Encoder
	var out []byte
	allocs := testing.AllocsPerRun(10, func() {
		e.Reset()
		for _, name := range names {
			e.Add(name)
			out = e.Append(out[:0])
		}
	})
	if want := "a[1,3],b,c[01-02]"; allocs > 0 || string(out) != want {
		t.Errorf("got %q with %v allocations, want %q with none", out, allocs, want)
	}
}

func TestSplit(t *testing.T) {
	for host, want := range map[string]string{
		"node12": "node 12", "n008": "n 8", "r1n0": "r1n 0", "login": "login -1", "42": "42 42", "": " -1",
		"n99999999999999999999": "n99999999999999999999 -1",
	} {
		basename, id := hostlist.Split(host)
		if got := fmt.Sprint(basename, " ", id); got != want {
			t.Errorf("%q: got %q, want %q", host, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, refused} {
		for in := range seeds {
			f.Add(in)
		}
	}
	f.Fuzz(func(t *testing.T, in string) {
		l, err := hostlist.Parse(in)
		if err != nil {
			return
		}
		var names []string
		for name := range l.All() {
			if !l.Contains(name) {
				t.Fatalf("%q is listed but not contained", name)
			}
			names = append(names, name)
			if len(names) == 200 {
				break
			}
		}
		if diff := cmp.Diff(names, slices.Collect(parse(t, encode(names)).All())); diff != "" {
			t.Errorf("encoding changed the names (-want +got):\n%s", diff)
		}
	})
}

func BenchmarkContains(b *testing.B) {
	var s strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&s, "rack%dn[0-15],", i)
	}
	l := parse(b, s.String())
	for b.Loop() {
		l.Contains("rack9999n15")
	}
}

func ExampleParse() {
	l, _ := hostlist.Parse("node[08-10],login")
	fmt.Println(slices.Collect(l.All()), l.Contains("node9"))
	// Output: [node08 node09 node10 login] false
}
