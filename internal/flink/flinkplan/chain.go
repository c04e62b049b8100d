package flinkplan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/plandoc"
)

// chain is operators that run as one vertex.
type chain struct {
	dataflow.Vertex
	operators []int // indexes into the nodes, in topological order
}

// findChains returns the chains in the order in which their first operators are listed.
func findChains(nodes []plandoc.Node) ([]*chain, error) {
	operators := make([]dataflow.Vertex, len(nodes))
	for i, n := range nodes {
		operators[i] = n.Vertex
	}
	order, err := dataflow.Order(operators)
	if err != nil {
		return nil, err
	}
	var chains []*chain
	chainOf := make(map[string]*chain, len(nodes))
	for _, i := range order {
		operator := operators[i]
		if nodes[i].Chainable && canJoin(chainOf[operator.Inputs[0].ID].Vertex, operator) {
			c := chainOf[operator.Inputs[0].ID]
			c.operators = append(c.operators, i)
			c.Weight = min(c.Weight+operator.Weight, dataflow.MaxWeight+1) // over the limit, but not overflowing
			c.ColocationGroup = cmp.Or(c.ColocationGroup, operator.ColocationGroup)
			c.SharingGroup = cmp.Or(c.SharingGroup, operator.SharingGroup)
			if c.Profile == nil {
				c.Profile = operator.Profile
			}
			chainOf[operator.ID] = c
			continue
		}
		c := &chain{Vertex: operator, operators: []int{i}}
		c.Inputs = slices.Clone(c.Inputs)
		for n, input := range c.Inputs {
			c.Inputs[n].ID = chainOf[input.ID].ID
		}
		chainOf[operator.ID] = c
		chains = append(chains, c)
	}
	slices.SortFunc(chains, func(a, b *chain) int { return a.operators[0] - b.operators[0] })
	return chains, nil
}

// Chain merges operators into their producers, as Flink does before it runs a job. A chain has
// the id and the place in the list of its first operator, and the sum of the weights given to its operators.
func Chain(nodes []plandoc.Node) ([]dataflow.Vertex, error) {
	chains, err := findChains(nodes)
	vertices := make([]dataflow.Vertex, len(chains))
	for i, c := range chains {
		var names []string
		for _, operator := range c.operators {
			if name := nodes[operator].Name; name != "" {
				names = append(names, name)
			}
		}
		vertices[i] = c.Vertex
		vertices[i].Name = strings.Join(names, chainArrow)
	}
	return vertices, err
}

// ChainsByName returns the operators of each chain, under the name that Flink's page shows for it.
// Nodes that form no valid graph have no chains.
func ChainsByName(nodes []plandoc.Node) map[string][][]int {
	chains, _ := findChains(nodes)
	byName := map[string][][]int{}
	for _, c := range chains {
		if len(c.operators) == 1 {
			continue
		}
		var operators tree
		position := map[string]int{}
		for _, i := range c.operators {
			parent := 0
			if nodes[i].Chainable {
				parent = position[nodes[i].Inputs[0].ID]
			}
			position[nodes[i].ID] = operators.add(nodes[i].Name, parent)
		}
		name := operators.name()
		byName[name] = append(byName[name], c.operators)
	}
	return byName
}

// canJoin also keeps apart what one vertex could not express: two co-location groups, or two profiles.
func canJoin(chain, operator dataflow.Vertex) bool {
	return chain.Parallelism == operator.Parallelism &&
		cmp.Or(chain.SharingGroup, dataflow.DefaultGroup) == cmp.Or(operator.SharingGroup, dataflow.DefaultGroup) &&
		(chain.ColocationGroup == "" || operator.ColocationGroup == "" || chain.ColocationGroup == operator.ColocationGroup) &&
		(chain.Profile == nil || operator.Profile == nil || maps.Equal(chain.Profile, operator.Profile))
}
