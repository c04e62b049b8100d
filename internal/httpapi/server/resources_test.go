package server

import (
	"net/url"
	"testing"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

func (s *site) nodesWhere(expression string) string {
	s.t.Helper()
	return fetch[api.Resources](s, 200, "GET /v1/resources?brief=true&where="+url.QueryEscape(expression), "").Summary.Nodes
}

func TestFindResources(t *testing.T) {
	s := newSite(t)
	all := fetch[api.Resources](s, 200, "GET /v1/resources", "")
	same(t, "the summary", api.Summary{Nodes: "node[0-1]", Totals: map[string]int64{"cluster": 1, "rack": 1, "node": 2, "socket": 4, "core": 8, "gpu": 4, "memory": 64}}, all.Summary)
	holds(t, "rlite", string(all.Resources), `"core": "0-3"`)
	same(t, "nothing", "{}", string(fetch[api.Resources](s, 200, "GET /v1/resources?where=status%3Ddown", "").Resources))
}

func TestChangeResources(t *testing.T) {
	s := newSite(t)
	for _, target := range []string{`"hosts": "node1"`, `"ranks": "1"`, `"paths": ["/cluster0/rack0/node1"]`} {
		s.must(204, "PATCH /v1/resources", `{`+target+`, "status": "down", "properties": {"repair": ""}}`)
		same(t, "down, and with the property", []string{"node1", "node1"}, []string{s.nodesWhere("status=down"), s.nodesWhere("property=repair")})
		s.refused(api.CodeBusy, "POST /v1/match", cores(5, 10))
		s.must(204, "PATCH /v1/resources", `{`+target+`, "status": "up", "properties": {"repair": null}}`)
		same(t, "afterwards", "", s.nodesWhere("status=down or property=repair"))
	}
	s.refused(api.CodeNotFound, "PATCH /v1/resources", `{"hosts": "node[1-2]", "status": "down"}`)
}

func TestGrowAndShrink(t *testing.T) {
	s := newSite(t)
	larger := newSite(t, func(_ *Options, b *service.Options) { b.Graph = cluster(t, 5, 2) })
	s.refused(api.CodeUnsatisfiable, "POST /v1/match", cores(20, 10))
	s.must(204, "POST /v1/resources", string(fetch[api.Resources](larger, 200, "GET /v1/resources?format=jgf", "").Resources))
	s.must(201, "POST /v1/match", cores(20, 10))
	s.must(204, "DELETE /v1/resources", `{"hosts": "node0"}`)
	s.must(204, "DELETE /v1/resources?path=/cluster0/rack0/node1&path=/cluster0/rack0/node2&ranks=4", "")
	same(t, "what is left of the job", "node3", fetch[api.Job](s, 200, "GET /v1/jobs/1?brief=true", "").Summary.Nodes)
}
