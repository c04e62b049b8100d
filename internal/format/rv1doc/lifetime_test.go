package rv1doc_test

import (
	"strings"
	"testing"

	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

func TestLifetime(t *testing.T) {
	const rest = `"R_lite": [], "nodelist": []}, "version": 1}`
	for source, want := range map[string]rv1doc.Lifetime{
		`{"execution": {"starttime": 1700000000.25, "expiration": 1.7000036e9, ` + rest: {Start: 1700000000, Expiration: 1700003600},
		`{"scheduling": {"graph": {}}, "execution": {"expiration": 60, ` + rest:         {Expiration: 60},
		`{"execution": {"starttime": 0.0, "expiration": null, ` + rest:                  {},
	} {
		doc, err := rv1doc.Decode(strings.NewReader(source))
		if err != nil {
			t.Fatal(err)
		}
		if got := rv1doc.ReadLifetime(strings.NewReader(source)); got != want || doc.Lifetime != want {
			t.Errorf("%s: got %v and %v, want %v", source, got, doc.Lifetime, want)
		}
	}
}

func TestLifetimeReadsLittleOfOtherMachines(t *testing.T) {
	for _, start := range []string{"<graphml>", `{"graph": {"nodes": [`} {
		r := strings.NewReader(start + strings.Repeat(" ", 1<<20))
		if got := rv1doc.ReadLifetime(r); got != (rv1doc.Lifetime{}) || r.Len() < 1<<19 {
			t.Errorf("%s: got %v with %d bytes unread", start, got, r.Len())
		}
	}
}
