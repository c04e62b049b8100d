package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// litPaths returns the paths of the tiles that a shape has.
func litPaths(tile api.Tile, shape mapShape) map[string]bool {
	paths := map[string]bool{}
	for left := []api.Tile{tile}; len(left) > 0; left = append(left[1:], left[0].Tiles...) {
		for _, run := range shape.Vertices {
			if v := graph.Vertex(left[0].Vertex); run[0] <= v && v <= run[1] {
				paths[left[0].Path] = true
			}
		}
	}
	return paths
}

func TestChoiceAgreesWithTheJobsSlots(t *testing.T) {
	const jobspec = `resources:
  - {type: slot, count: 3, label: small, with: [{type: core, count: 1}]}
  - {type: slot, count: 1, label: large, with: [{type: core, count: 2}, {type: memory, count: 3}]}`
	s := newSite(t)
	tried := fetch[mapChoice](s, http.StatusOK, "POST /v1/map/choice", jobspec)
	same(t, "the cores that a dry run took", 0, int(usageOf(s.mapOf("").Tile, "core").Allocated))
	job := fetch[api.Job](s, http.StatusCreated, "POST /v1/match", jobspec)
	choice := fetch[mapChoice](s, http.StatusOK, "GET /v1/map/choice?job=1", "")
	same(t, "the dry run", choice, tried)

	want, got, counts := map[string]map[string]bool{"small": {}, "large": {}}, map[string]map[string]bool{}, map[string][2]int64{}
	for _, slot := range job.Slots {
		for _, v := range slot.Vertices {
			for path := v.Path; path != ""; path = path[:strings.LastIndex(path, "/")] {
				want[slot.Label][path] = true
			}
		}
	}
	for _, shape := range choice.Shapes {
		got[shape.Label] = litPaths(s.mapOf("").Tile, shape)
		for _, total := range shape.Totals {
			counts[shape.Label+" "+total.Type+total.Unit] = [2]int64{int64(shape.Slots), total.Amount}
		}
	}
	same(t, "what is lit", want, got)
	same(t, "the slots and amounts", map[string][2]int64{"small core": {3, 3}, "large core": {1, 2}, "large memoryGB": {1, 3}}, counts)
}

func TestChoiceOfALargeJobIsSmall(t *testing.T) {
	for jobspec, want := range map[string][]mapTotal{
		"resources: [{type: node, count: 3000, exclusive: true}]": {{Type: "core", Amount: 12_000}, {Type: "node", Amount: 3000}},
		cores(12_000, 60): {{Type: "core", Amount: 12_000}},
	} {
		s := flatSite(t, 4000)
		s.must(http.StatusCreated, "POST /v1/match?brief=true", jobspec)
		if size := len(s.must(http.StatusOK, "GET /v1/map/choice?job=1", "").body); size > 1000 {
			t.Errorf("the choice of %q has %d bytes, want at most 1000", jobspec, size)
		}
		same(t, "the totals", want, fetch[mapChoice](s, http.StatusOK, "GET /v1/map/choice?job=1", "").Shapes[0].Totals)
	}
}

func TestChoiceOfAWorkersSlotIsEmpty(t *testing.T) {
	s := newSite(t)
	s.addWorker("w", 5)
	s.must(http.StatusCreated, "PUT /v1/requests/a?mode=immediate", `{"profile": {"cpu_milli": 1}}`)
	same(t, "the shapes", 0, len(fetch[mapChoice](s, http.StatusOK, "GET /v1/map/choice?job=1", "").Shapes))
}

func TestChoiceRefusals(t *testing.T) {
	s := newSite(t)
	s.refused(api.CodeInvalid, "GET /v1/map/choice", "")
	s.refused(api.CodeInvalid, "GET /v1/map/choice?job=one", "")
	s.refused(api.CodeNotFound, "GET /v1/map/choice?job=1", "")
	s.refused(api.CodeInvalid, "POST /v1/map/choice", `{"profile": {"cpu_milli": 1}}`)
	holds(t, "the explanation", s.refused(api.CodeUnsatisfiable, "POST /v1/map/choice", cores(1000, 60)).Explanation, "jobspec:")
}

func TestMapListsBinnedVertices(t *testing.T) {
	s := flatSite(t, 10)
	var want []graph.Vertex
	for _, tile := range s.mapOf("from=3&count=5").Tiles {
		want = append(want, graph.Vertex(tile.Vertex))
	}
	same(t, "the vertices in bins", want, fetch[mapAnswer](s, http.StatusOK, "GET /v1/map?from=3&count=5&limit=2&binned=true", "").Binned)
}
