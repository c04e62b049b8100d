package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

func TestHistory(t *testing.T) {
	const began = 1_800_000_000
	clock := service.NewFakeClock(time.Unix(began, 0))
	s := newSite(t, func(_ *Options, b *service.Options) { b.Clock = clock })
	same(t, "at first", api.History{Jobs: []api.PastJob{}, Drains: []api.PastDrain{}}, fetch[api.History](s, 200, "GET /v1/history", ""))

	s.must(201, "POST /v1/match", wholeNodes(2, 600))
	s.must(202, "PUT /v1/requests/next", cores(6, 600))
	clock.Advance(100 * time.Second)
	s.must(204, "DELETE /v1/jobs/1", "")
	s.must(204, "PATCH /v1/resources", `{"hosts": "node0", "status": "down"}`)
	clock.Advance(100 * time.Second)
	s.must(204, "PATCH /v1/resources", `{"hosts": "node0", "status": "up"}`)

	all := fetch[api.History](s, 200, "GET /v1/history", "")
	same(t, "drains", []api.PastDrain{{Hosts: "node0", Start: began + 100, Ended: began + 200}}, all.Drains)
	job := all.Jobs[0]
	same(t, "the job", fmt.Sprint(1, began, began, began+600, began+100, "released", "node[0-1]", 8),
		fmt.Sprint(job.ID, job.Submitted, job.Start, *job.End, job.Ended, job.State, job.Summary.Nodes, job.Summary.Totals["core"]))
	for query, want := range map[string][2]int{"node=node1": {1, 0}, "node=node[0,7]": {1, 1}, "owner=eve": {0, 0}, "queue=gpu": {0, 0},
		fmt.Sprint("since=", began+101): {0, 1}, fmt.Sprint("until=", began+99): {1, 0}, "limit=1": {1, 0}, "limit=1&order=newest": {0, 1},
		"after=" + fetch[api.History](s, 200, "GET /v1/history?limit=1", "").Next: {0, 1}} {
		got := fetch[api.History](s, 200, "GET /v1/history?"+query, "")
		same(t, query, want, [2]int{len(got.Jobs), len(got.Drains)})
	}

	// The second job still runs.
	usage := fetch[api.UsageReport](s, 200, "GET /v1/history/usage?periods=2", "")
	same(t, "the span and the cores", [3]int64{began, began + 200, 8}, [3]int64{usage.Since, usage.Until, usage.Capacity["core"]})
	same(t, "core-seconds", 8*100+6*100, usage.Total.Seconds["core"])
	for i, want := range [][2]float64{{1, 0}, {6.0 / 8, 100}} {
		same(t, "utilisation and wait", want, [2]float64{usage.Periods[i].Utilisation["core"], usage.Periods[i].MeanWait})
	}

	for _, query := range []string{"?since=yesterday", "?since=5&until=4", "?order=up", "?node=n[", "?after=x", "/usage?periods=0", "/usage?periods=1001"} {
		s.refused(api.CodeInvalid, "GET /v1/history"+query, "")
	}
}

func TestAJobCountsTheSameInUsageBeforeAndAfterItsEnd(t *testing.T) {
	clock := service.NewFakeClock(time.Unix(1_800_000_000, 0))
	s := newSite(t, func(_ *Options, b *service.Options) { b.Clock = clock })
	s.must(201, "POST /v1/match", `{"resources": [{"type": "slot", "count": 1, "with": [{"type": "node", "count": 1, "with": [{"type": "core", "count": 1}]}]}]}`)
	clock.Advance(100 * time.Second)
	running := fetch[api.UsageReport](s, 200, "GET /v1/history/usage", "")
	s.must(204, "DELETE /v1/jobs/1", "")
	ended := fetch[api.UsageReport](s, 200, "GET /v1/history/usage", "")
	same(t, "what has ended", [2]int64{0, 1}, [2]int64{running.Ended, ended.Ended})
	same(t, "its use", ended.Total.Seconds, running.Total.Seconds)
}
