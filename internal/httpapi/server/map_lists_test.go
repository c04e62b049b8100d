package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

func TestWhatIsHeldAndDownIsDraining(t *testing.T) {
	s := newSite(t, func(_ *Options, o *service.Options) { o.Graph = cluster(t, 4, 2) })
	s.must(http.StatusCreated, "POST /v1/match", "resources: [{type: slot, count: 1, label: a, with: [{type: core, count: 3}, {type: memory, count: 5}]}]\n"+
		"attributes: {system: {constraints: {hostlist: [node1]}}}")
	s.must(http.StatusNoContent, "PATCH /v1/resources", `{"hosts": "node1", "status": "down", "reason": "fan"}`)
	s.must(http.StatusNoContent, "PATCH /v1/resources", fmt.Sprintf(`{"hosts": "node2", "status": "down", "reason": "firmware", "until": %d}`, epoch+60))
	s.must(http.StatusNoContent, "PATCH /v1/resources", fmt.Sprintf(`{"hosts": "node3", "status": "down", "from": %d}`, epoch+60))
	whole := s.mapOf("")
	same(t, "the cores", api.Usage{Type: "core", Total: 16, Allocated: 3, Draining: 3, Down: 5}, usageOf(whole.Tile, "core"))
	same(t, "the memory", api.Usage{Type: "memory", Unit: "GB", Total: 128, Allocated: 5, Draining: 5, Down: 59}, usageOf(whole.Tile, "memory"))
	same(t, "the draining nodes", 1, whole.DrainingNodes)

	rack := whole.Tiles[0]
	for query, want := range map[string]string{
		"":        "[node1 true fan node2 false firmware] of 2",
		"limit=1": "[node1 true fan] of 2",
		fmt.Sprintf("vertex=%d&from=2&count=2", rack.Vertex): "[node2 false firmware] of 1",
		fmt.Sprint("vertex=", rack.Tiles[2].Tiles[0].Vertex): "[node2 false firmware] of 1",
		fmt.Sprint("vertex=", rack.Tiles[0].Vertex):          "[] of 0",
	} {
		list := fetch[api.VertexList](s, http.StatusOK, "GET /v1/map/down?"+query, "")
		var got []any
		for _, v := range list.Vertices {
			got = append(got, v.Name, v.Draining, v.Reason)
		}
		same(t, "the list for "+query, want, fmt.Sprint(got, " of ", list.Total))
	}
}

func TestSearchMap(t *testing.T) {
	s := flatSite(t, 120)
	s.must(http.StatusNoContent, "DELETE /v1/resources?hosts=node110", "")
	for name, want := range map[string]string{
		"NODE11":                "[/cluster0/node11 /cluster0/node111] of 10",
		"/cluster0/node3/core2": "[/cluster0/node3/core2] of 1",
		"core":                  "[] of 0",
		"node110":               "[] of 0",
	} {
		list := fetch[api.VertexList](s, http.StatusOK, "GET /v1/map/search?limit=2&name="+name, "")
		var got []string
		for _, v := range list.Vertices {
			got = append(got, v.Path)
		}
		same(t, "what is found by "+name, want, fmt.Sprint(got, " of ", list.Total))
	}
	s.refused(api.CodeInvalid, "GET /v1/map/search", "")
}
