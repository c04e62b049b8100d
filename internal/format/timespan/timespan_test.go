package timespan

import (
	"testing"
	"time"

	"github.com/slotwise/slotwise/jobspec"
)

func TestAgreesWithJobspecs(t *testing.T) {
	for _, text := range []string{"0", "30s", "90m", "1.5h", "1d", "+2d", "0.5d", "1d12h", "1d 12h", " 1 d ", "1d1h1m1s1000ms", "365d"} {
		spec, err := jobspec.Parse("", []byte("resources: [{type: core, count: 1}]\nattributes: {system: {duration: '"+text+"'}}"))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Parse(text); err != nil || got != time.Duration(spec.Duration)*time.Second {
			t.Errorf("Parse(%q) = %v, %v; want %d s", text, got, err, spec.Duration)
		}
	}
}

func TestKeepsFractionsOfASecond(t *testing.T) {
	if got, err := Parse("1d20ms"); err != nil || got != 24*time.Hour+20*time.Millisecond {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, text := range []string{"", "5", "d", ".d", "1d5", "1h1d", "1d1d", "-1h", "-1d", "1d-1h", "1 5m", "1w", "106752d", "106751d24h", "9999999999d"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, got)
		}
	}
}
