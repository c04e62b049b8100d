package cli

import (
	"testing"

	"github.com/slotwise/slotwise/internal/scheduler"
)

func TestResourcesTellsNodesOfOneNameApart(t *testing.T) {
	u := newUser(t)
	u.server.Do(scheduler.Grow{JGF: []byte(`{"graph": {"nodes": [
		{"id": 0, "metadata": {"type": "cluster", "name": "tiny0", "paths": {"containment": "/tiny0"}}},
		{"id": 100, "metadata": {"type": "node", "name": "node1", "rank": 2, "paths": {"containment": "/tiny0/node1"}}}
		], "edges": [{"source": 0, "target": 100}]}}`)})
	u.submit(Submit{Source: Source{Shorthand: Shorthand{Cores: new("8")}}}).exits(0, "node1")
	u.resources("").exits(0, "idle       2      node[0-1]\n", "allocated  1      node1\n")
	u.setDown(true, "2").exits(0)
	u.resources("").exits(0, "idle       1      node0\n", "allocated  1      node1\n", "down       1      node1\n")
	u.setDown(true, "1").exits(0)
	u.resources("").exits(0, "draining  1      node1\n", "down      1      node1\n")
}

func TestResourcesTellsPartlyDownFromDown(t *testing.T) {
	u := newUser(t)
	u.setDown(true, "", "/tiny0/rack0/node0/socket0/gpu0", "node1").exits(0)
	u.resources("").exits(0, "partly-down  1      node0\n", "\ndown         1      node1\n")
	u.submit(Submit{Source: Source{Shorthand: Shorthand{Cores: new("8")}}}).exits(0, "node0")
	u.resources("").exits(0, "partly-down  1      node0\n")
	u.setDown(true, "", "/tiny0/rack0").exits(0)
	u.resources("").exits(0, "draining  1      node0\n", "down      1      node1\n")
}
