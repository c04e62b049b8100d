package idset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/format/idset"
)

var accepted = []struct {
	in, want string
	length   int64
}{
	{"", "", 0},
	{"[]", "", 0},
	{"0", "0", 1},
	{"0,1,3", "0-1,3", 3},
	{"[1-3,4-6,42]", "1-6,42", 7},
	{" 2, 3 - 4 ", "2-4", 3},
	{"5-5", "5", 1},
	{"0-9223372036854775806", "0-9223372036854775806", 1<<63 - 1},
}

func TestParse(t *testing.T) {
	for _, c := range accepted {
		s, err := idset.Parse(c.in)
		if err != nil || s.String() != c.want || s.Len() != c.length {
			t.Errorf("%q: got %q of length %d, %v; want %q of length %d", c.in, s, s.Len(), err, c.want, c.length)
		}
	}
}

var refused = map[string]string{
	"3,1": "ascending", "1,1": "ascending", "1-4,4": "ascending", "4-2": "write 2-4", "01": "leading zero",
	"1,": "not a whole number", "-1": "not a whole number", "+1": "not a whole number", "1-2-3": "not a whole number",
	"[1": "not a whole number", "1 2": "not a whole number", "0x1": "not a whole number",
	"0-9223372036854775807": "limit", "99999999999999999999": "limit",
}

func TestParseRefuses(t *testing.T) {
	for in, want := range refused {
		if _, err := idset.Parse(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", in, err, want)
		}
	}
}

func TestSetAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var ids []int64
		var ranges []idset.Range
		for range random.IntN(8) {
			r := idset.Range{First: random.Int64N(30)}
			r.Last = r.First + random.Int64N(5)
			ranges = append(ranges, r)
			for id := r.First; id <= r.Last; id++ {
				ids = append(ids, id)
			}
		}
		given := slices.Clone(ids)
		s := idset.Of(given...)
		want := slices.Compact(slices.Sorted(slices.Values(ids)))
		if diff := cmp.Diff(want, slices.Collect(s.All())) + cmp.Diff(ids, given) + cmp.Diff(s.String(), idset.OfRanges(ranges...).String()); diff != "" {
			t.Fatalf("%v:\n%s", ranges, diff)
		}
		floor := int64(-1)
		for id := int64(-1); id < 40; id++ {
			has := slices.Contains(want, id)
			if has {
				floor = id
			}
			if got, ok := s.Floor(id); s.Has(id) != has || ok != (floor >= 0) || ok && got != floor {
				t.Fatalf("%s at %d: Has is %v and Floor %d, %v", s, id, s.Has(id), got, ok)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range accepted {
		f.Add(c.in)
	}
	for in := range refused {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		s, err := idset.Parse(in)
		if err != nil {
			return
		}
		again, err := idset.Parse(s.String())
		if err != nil || s.Len() < 0 || !slices.Equal(s.Ranges(), again.Ranges()) {
			t.Errorf("%q of length %d came back as %q, %v", s, s.Len(), again, err)
		}
	})
}

func ExampleParse() {
	s, _ := idset.Parse("[0,1,2,7-9]")
	fmt.Println(s, s.Len(), s.Has(8))
	// Output: 0-2,7-9 6 true
}
