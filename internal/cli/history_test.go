package cli

import (
	"strings"
	"testing"
	"time"
)

func (u user) history(o History) result {
	return u.run(func(s *Session) error { return s.History(u.ctx, o) })
}

func TestHistoryAndUsage(t *testing.T) {
	u := newUser(t)
	for i := range int64(2) {
		u.submit(Submit{Source: nodes(1)}).exits(0)
		u.run(func(s *Session) error { return s.client.EndJob(u.ctx, i+1) }).exits(0)
	}
	u.setDown(true, "", "node1").exits(0)
	u.setDown(false, "", "node1").exits(0)

	all := u.history(History{}).exits(0, "\n1    released", "\n2    released", "core=36", "\nDRAINED", "\nnode1")
	if last := u.history(History{Last: 1}).exits(0, "\n2    released"); strings.Contains(last.out, "\n1 ") {
		t.Errorf("the last job of\n%s\nis\n%s", all.out, last.out)
	}
	u.inJSON().history(History{HistoryFilter: HistoryFilter{Owner: "eve"}}).exits(0, `"jobs": []`, `"drains": []`)
	u.history(History{SWF: true}).exits(0, "; MaxJobs: 2\n", "; MaxProcs: 72\n", " 36 -1 -1 36 3600 -1 1 ")
	u.history(History{HistoryFilter: HistoryFilter{Since: "yesterday"}}).exits(exitInvalid, "--since", "7d")
	u.history(History{HistoryFilter: HistoryFilter{Since: "1d", Until: "2d"}}).exits(exitInvalid, "before --since")

	usage := func(by string) result {
		return u.run(func(s *Session) error { return s.Usage(u.ctx, Usage{By: by, Periods: 3}) })
	}
	usage("queue").exits(0, "QUEUE  JOBS  MEAN_WAIT", "CORE_HOURS", "OF_CORES", "(all)     2")
	usage("colour").exits(exitInvalid, "owner, queue, period")
}

func TestPastTimes(t *testing.T) {
	now := time.Date(2030, 1, 8, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{"7d": now.AddDate(0, 0, -7), "-90m": now.Add(-90 * time.Minute),
		"2030-01-08": now.Add(-12 * time.Hour), "1800000000": time.Unix(1_800_000_000, 0)} {
		if got, err := parsePastTime("--since", text, now); err != nil || got != want.Unix() {
			t.Errorf("%q is %d (%v), want %d", text, got, err, want.Unix())
		}
	}
}
