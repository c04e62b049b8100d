package fluxtest

import (
	"fmt"
	"path"
	"strings"

	"github.com/slotwise/slotwise/internal/format/hostlist"
)

// FourNodes is the R of n0 to n3, with 4 cores each. The last two have 2 GPUs and the property gpu, and the others cpu.
const FourNodes = `{"version": 1, "execution": {
	"R_lite": [{"rank": "0-1", "children": {"core": "0-3"}}, {"rank": "2-3", "children": {"core": "0-3", "gpu": "0-1"}}],
	"nodelist": ["n[0-3]"], "properties": {"cpu": "0-1", "gpu": "2-3"}, "starttime": 0.0, "expiration": 0.0}}`

// StorageGraph is the JGF of n0 and n1, each with two sockets of 2 cores and an ssd of size 100.
var StorageGraph = func() string {
	var vertices []string
	for rank := range 2 {
		for _, inside := range []string{"", "/socket0", "/socket0/core0", "/socket0/core1", "/socket1", "/socket1/core2", "/socket1/core3", "/ssd0"} {
			vertices = append(vertices, fmt.Sprintf("n%d%s %[1]d", rank, inside))
		}
	}
	return Graph(vertices...)
}()

// WithStorage is an R that has StorageGraph.
var WithStorage = `{"version": 1, "execution": {"R_lite": [{"rank": "0-1", "children": {"core": "0-3"}}], "nodelist": ["n[0-1]"]}, "scheduling": ` + StorageGraph + `}`

// Graph returns the JGF of a cluster with some vertices, each a path below it and a rank, as in
// "n0/core1 0". Parents come first. A name such as n0 is a node's, and an ssd has the size 100.
func Graph(vertices ...string) string {
	nodes := []string{`{"id": "0", "metadata": {"type": "cluster", "id": 0, "paths": {"containment": "/cluster0"}}}`}
	var edges []string
	numbers := map[string]int{".": 0}
	for i, vertex := range vertices {
		where, rank, _ := strings.Cut(vertex, " ")
		numbers[where] = i + 1
		basename, id := hostlist.Split(path.Base(where))
		typ, size := basename, 1
		switch basename {
		case "n":
			typ = "node"
		case "ssd":
			size = 100
		}
		nodes = append(nodes, fmt.Sprintf(`{"id": "%d", "metadata": {"type": %q, "basename": %q, "id": %d, "rank": %s, "size": %d, "paths": {"containment": "/cluster0/%s"}}}`,
			i+1, typ, basename, id, rank, size, where))
		edges = append(edges, fmt.Sprintf(`{"source": "%d", "target": "%d"}`, numbers[path.Dir(where)], i+1))
	}
	return fmt.Sprintf(`{"graph": {"nodes": [%s], "edges": [%s]}}`, strings.Join(nodes, ", "), strings.Join(edges, ", "))
}
