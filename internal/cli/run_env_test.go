package cli

import (
	"strings"
	"testing"

	"github.com/slotwise/slotwise/internal/httpapi/client"
)

func TestRunWarnsOnANodeOutsideItsJob(t *testing.T) {
	u := newUser(t)
	u.submit(Submit{Source: nodes(1)}).exits(0, "node1")
	for host, want := range map[string]string{
		"node0": "the command runs here on node0, where job 1 holds nothing; the job has node1",
		"node1": "",
		"login": "",
	} {
		var log strings.Builder
		u.log = &log
		u.run(func(s *Session) error {
			job, err := s.client.Job(u.ctx, 1, client.View{Brief: true})
			if err == nil {
				_, err = s.commandFor(u.ctx, Run{Node: host}, job)
			}
			return err
		}).exits(0)
		if got := log.String(); strings.Contains(got, "holds nothing") != (want != "") || !strings.Contains(got, want) {
			t.Errorf("on %s the log is %q, want %q", host, got, want)
		}
	}
}
