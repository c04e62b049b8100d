package cli

import (
	"strings"
	"testing"
)

func TestApply(t *testing.T) {
	u := newUser(t)
	var log strings.Builder
	u.log = &log
	apply := func(content string, o Apply) result {
		return u.run(func(s *Session) error { return s.Apply(t.Context(), writeFile(t, content), o) })
	}
	apply("NodeName=n[1-2] CPUs=2", Apply{}).exits(0, "add ", "remove ")
	u.submit(Submit{Source: nodes(1)}).exits(0, "n2")
	edited := "PreemptMode=CANCEL\nInclude " + writeFile(t, "NodeName=n[0-1] CPUs=2")
	apply(edited, Apply{DryRun: true}).prints(`
CHANGE  NODELIST  WHAT
remove  n2        core=2 node=1 socket=1
add     n0        core=2 node=1 socket=1
jobs that lose resources: 1
`)
	apply(edited, Apply{}).exits(exitBusy, "--force")
	if !strings.Contains(log.String(), "warning: line 1: PreemptMode=CANCEL has no effect") {
		t.Errorf("the warning is not in %q", &log)
	}
	apply("NodeName=n1 CPUs=many", Apply{Force: true}).exits(exitInvalid, "line 1")
	u.resources("").exits(0, "allocated  1      n2\n")
	apply(edited, Apply{Force: true}).exits(0, "remove ")
	apply(edited, Apply{}).exits(0, "no difference")
}
