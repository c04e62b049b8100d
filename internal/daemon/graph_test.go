package daemon

import (
	"strings"
	"testing"
)

func TestDoubtsAboutTheMachineAreLogged(t *testing.T) {
	c := settings(t, "--memory", "--graph", write(t, []byte(`{"version": 1, "execution": {"expiration": 1700000000,
		"R_lite": [{"rank": "0", "children": {"core": "0"}}, {"rank": "1", "children": {}}], "nodelist": ["cn[1,1]"]}}`)))
	var log strings.Builder
	_, err := (&node{config: c, log: c.Logger(&log)}).loadGraph()
	check(t, err)
	for _, want := range []string{"have no cores", "share a host name", "2023-11-14T22:13:20"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
}
