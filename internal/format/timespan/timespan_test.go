package timespan_test

import (
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/jobspec"
)

func TestAgreesWithJobspecs(t *testing.T) {
	for _, text := range []string{"0", "30s", "90m", "1.5h", "1d", "+2d", "0.5d", "1d12h", "1d 12h", " 1 d ", "1d1h1m1s1000ms", "365d", "5", "1e3", "1_000s", "30m1h", "2000000us"} {
		spec, err := jobspec.Parse("", []byte("resources: [{type: core, count: 1}]\nattributes: {system: {duration: '"+text+"'}}"))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := timespan.Parse(text); err != nil || got != time.Duration(spec.Duration)*time.Second {
			t.Errorf("Parse(%q) = %v, %v; want %d s", text, got, err, spec.Duration)
		}
	}
}

func TestKeepsFractionsOfASecond(t *testing.T) {
	if got, err := timespan.Parse("1d20ms"); err != nil || got != 24*time.Hour+20*time.Millisecond {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, text := range []string{"", "d", ".d", "1d5", "1h1d", "1d1d", "-1h", "-1d", "1d-1h", "1 5m", "1w", "106752d", "106751d24h", "9999999999d"} {
		if got, err := timespan.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, got)
		}
	}
}

func TestReadsWhatPackageTimeWrites(t *testing.T) {
	for _, want := range []time.Duration{0, 1, 1500, 1_500_000, 90*time.Minute + 1, timespan.Forever - 2} {
		if got, err := timespan.Parse(want.String()); err != nil || got != want {
			t.Errorf("Parse(%q) = %v, %v", want, got, err)
		}
	}
}

func TestWithUnit(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "5m": 5 * time.Minute, "inf": timespan.Forever} {
		if got, err := timespan.ParseWithUnit(text); err != nil || got != want {
			t.Errorf("ParseWithUnit(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"5", " +1.5", "5x"} {
		if got, err := timespan.ParseWithUnit(text); err == nil {
			t.Errorf("ParseWithUnit(%q) = %v, want an error", text, got)
		}
	}
}
