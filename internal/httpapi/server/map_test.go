package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// flatSite serves nodes of 4 cores that all hang from the cluster.
func flatSite(t testing.TB, nodes int64) *site {
	b := graph.NewBuilder(graph.Limits{})
	root := b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1})
	b.SetRoot(graph.Containment, root)
	for n := range nodes {
		node := b.Add(graph.Spec{Type: "node", Basename: "node", ID: n, Rank: n, Size: 1})
		b.AddEdge(graph.Containment, root, node)
		for c := range int64(4) {
			b.AddEdge(graph.Containment, node, b.Add(graph.Spec{Type: "core", Basename: "core", ID: c, Rank: n, Size: 1}))
		}
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return newSite(t, func(_ *Options, o *service.Options) { o.Graph = g })
}

func (s *site) mapOf(format string, args ...any) api.Map {
	s.t.Helper()
	return fetch[api.Map](s, http.StatusOK, "GET /v1/map?"+fmt.Sprintf(format, args...), "")
}

func usageOf(tile api.Tile, typ string) api.Usage {
	for _, u := range tile.Usage {
		if u.Type == typ {
			return u
		}
	}
	return api.Usage{}
}

// levelsOf counts the tiles at each depth below one.
func levelsOf(tile api.Tile) (counts []int) {
	for level := tile.Tiles; len(level) > 0; {
		var below []api.Tile
		for _, t := range level {
			below = append(below, t.Tiles...)
		}
		counts, level = append(counts, len(level)), below
	}
	return counts
}

func TestMapSumsEachState(t *testing.T) {
	s := newSite(t, func(_ *Options, o *service.Options) { o.Graph = cluster(t, 4, 2) })
	on := func(node string) string {
		return "resources: [{type: slot, count: 3, label: task, with: [{type: core, count: 1}]}]\n" +
			"attributes: {system: {duration: 60, constraints: {hostlist: [" + node + "]}}}"
	}
	s.must(http.StatusCreated, "POST /v1/match", on("node0"))
	s.must(http.StatusCreated, fmt.Sprintf("POST /v1/match?op=reserve_at&at=%d", epoch+600), on("node1"))
	s.must(http.StatusNoContent, "PATCH /v1/resources", `{"hosts": "node2", "status": "down", "properties": {"note": "<b>fan</b>"}}`)

	whole := s.mapOf("")
	same(t, "the machine's cores", api.Usage{Type: "core", Total: 16, Allocated: 3, Reserved: 3, Down: 4}, usageOf(whole.Tile, "core"))
	same(t, "its memory", api.Usage{Type: "memory", Unit: "GB", Total: 128, Down: 32}, usageOf(whole.Tile, "memory"))
	rack := whole.Tiles[0]
	var got []api.Usage
	for _, node := range rack.Tiles {
		got = append(got, usageOf(node, "core"))
	}
	same(t, "the nodes' cores", []api.Usage{{Type: "core", Total: 4, Allocated: 3}, {Type: "core", Total: 4, Reserved: 3},
		{Type: "core", Total: 4, Down: 4}, {Type: "core", Total: 4}}, got)

	node := s.mapOf("vertex=%d", rack.Tiles[2].Vertex)
	same(t, "a node, once opened", rack.Tiles[2], node.Tile)
	same(t, "its path", "/cluster0/rack0/node2", node.Path)
	same(t, "its ancestors", []api.Place{whole.Place, rack.Place}, node.Ancestors)
	same(t, "its properties", map[string]string{"note": "<b>fan</b>"}, node.Properties)
	core := s.mapOf("vertex=%d", node.Tiles[0].Tiles[0].Vertex)
	same(t, "a core of it", []api.Usage{{Type: "core", Total: 1, Down: 1}}, core.Usage)
}

func TestMapNestsWholeLevelsWithinItsLimit(t *testing.T) {
	s := newSite(t)
	for limit, want := range map[int][]int{2: {1}, 3: {1, 2}, 7: {1, 2, 4}, 22: {1, 2, 4}, 23: {1, 2, 4, 16}} {
		same(t, fmt.Sprint("the levels under a limit of ", limit), want, levelsOf(s.mapOf("limit=%d", limit).Tile))
	}
}

func TestMapBinsManyChildren(t *testing.T) {
	const nodes = 16_001
	s := flatSite(t, nodes)
	s.must(http.StatusCreated, "POST /v1/match", wholeNodes(100, 60))
	s.must(http.StatusNoContent, "PATCH /v1/resources", `{"hosts": "node[7995-8005]", "status": "down"}`)

	whole := s.mapOf("")
	same(t, "the levels", []int{251}, levelsOf(whole.Tile))
	sum, next := api.Usage{Type: "core"}, 0
	for _, tile := range whole.Tiles {
		u := usageOf(tile, "core")
		sum.Total, sum.Allocated, sum.Down = sum.Total+u.Total, sum.Allocated+u.Allocated, sum.Down+u.Down
		count := min(64, nodes-next)
		same(t, "the bin "+tile.Name, &api.Bin{From: next, Count: count, Last: fmt.Sprint("node", next+count-1)}, tile.Bin)
		next += count
	}
	same(t, "the bins' sum", api.Usage{Type: "core", Total: 4 * nodes, Allocated: 400, Down: 44}, sum)
	same(t, "the whole", sum, usageOf(whole.Tile, "core"))

	// A bin opens into smaller bins, whose positions still count from the first child.
	last := s.mapOf("from=15936&count=64&limit=32").Tiles[31]
	same(t, "an inner bin", &api.Bin{From: 15998, Count: 2, Last: "node15999"}, last.Bin)
	same(t, "the last child", "node16000", s.mapOf("from=16000&count=64").Tiles[0].Name)
	same(t, "the tiles past the end", 0, len(s.mapOf("from=20000").Tiles))
}

func TestMapRefusals(t *testing.T) {
	s := newSite(t)
	for _, query := range []string{"vertex=-1", "vertex=node0", "vertex=4294967296", "from=-1", "count=0", "limit=1", "limit=1001", "paths=maybe"} {
		s.refused(api.CodeInvalid, "GET /v1/map?"+query, "")
	}
	s.refused(api.CodeNotFound, "GET /v1/map?vertex=1000", "")

	nodes := s.mapOf("").Tiles[0].Tiles
	s.must(http.StatusNoContent, "DELETE /v1/resources?hosts=node0", "")
	s.refused(api.CodeNotFound, fmt.Sprint("GET /v1/map?vertex=", nodes[0].Vertex), "")
	same(t, "the node that is left", nodes[1], s.mapOf("vertex=%d", nodes[1].Vertex).Tile)
}

func BenchmarkMapOfManyChildren(b *testing.B) {
	s := flatSite(b, 16_000)
	s.must(http.StatusCreated, "POST /v1/match", cores(32_000, 60))
	for b.Loop() {
		s.must(http.StatusOK, "GET /v1/map", "")
	}
}
