package qos

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/format/document"
)

func read(source string) (Config, error) {
	root, err := document.Parse([]byte(source), document.Limits{Bytes: 1 << 16, Depth: 8})
	if err != nil {
		return Config{}, err
	}
	return ReadConfig(&root)
}

const defaultsSpelledOut = `period: 1s
horizon: 5
interference: 0.4
headroom: 0%
feedback: true
classes:
  - {name: gold, deadline: 100ms, target: 2%, work: 20ms}
  - {name: silver, deadline: 200 ms, target: 0.05}
  - {name: bronze, deadline: 1s, target: "20 %", work: 0.02s}
`

func TestReadConfig(t *testing.T) {
	custom := Config{
		Classes: []Class{{"api", time.Second, 0.007, 3, 7, 100 * time.Millisecond, 0.5}},
		Period:  2 * time.Second, Horizon: 3, Headroom: 0.25,
	}
	for source, want := range map[string]Config{
		"{}":               DefaultConfig(),
		defaultsSpelledOut: DefaultConfig(),
		`{"period": "2s", "horizon": 3, "interference": 0, "headroom": "25%", "feedback": false, "classes": [
			{"name": "api", "deadline": "1s", "target": "0.7%", "weight": 3, "penalty": 7, "min_cores": 0.5}]}`: custom,
	} {
		got, err := read(source)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", source, err, diff)
		}
	}
}

func TestReadConfigSaysWhereAndWhat(t *testing.T) {
	const class = "classes:\n- name: a\n  deadline: 1s\n"
	for source, want := range map[string]string{
		"[]":                  "line 1: is a list",
		"perod: 1s":           `line 1: perod: unknown key; did you mean "period"?`,
		"\nperiod: 1":         `line 2: period: is "1"; give a time with its unit`,
		"period: 1 5s":        `line 1: period: is "1 5s"`,
		"\nperiod: 1ms":       "line 2: period: is 1ms; give a value from 10ms to 1h0m0s",
		"horizon: 0":          "line 1: horizon: is 0",
		"interference: .nan":  "line 1: interference: is",
		"headroom: 25":        "line 1: headroom: is 25",
		"classes: []":         "line 1: classes: is empty",
		class:                 "line 2: classes[0]: has no target",
		class + "  target: 2": "line 4: classes[0].target: is 2; give a share above 0 and below 1",
		class + "  target: 1%\n  min_cores: 5e-324":           "line 5: classes[0].min_cores: is 5e-324; give a value from 0.01",
		class + "  target: nan%":                              `line 4: classes[0].target: is "nan%"`,
		class + "  target: 1%\n  weight: -1":                  "line 5: classes[0].weight: is -1",
		class + "  target: 1%\n" + class[9:] + "  target: 1%": `line 5: classes[1].name: is "a", as in an earlier class`,
		`classes: [{name: "a\nb", deadline: 1s, target: 1%}]`: `line 1: classes[0].name: is "a\nb"`,
	} {
		if _, err := read(source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %s", source, err, want)
		}
	}
}

func FuzzReadConfig(f *testing.F) {
	f.Add(defaultsSpelledOut)
	f.Fuzz(func(t *testing.T, source string) {
		if config, err := read(source); err == nil {
			if _, err := New(config, Node{Cores: 1}); err != nil {
				t.Errorf("what was read is refused: %v", err)
			}
		}
	})
}
