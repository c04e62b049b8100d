package planfile

import (
	"cmp"
	"maps"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
)

// chain merges operators into their producers, as Flink does before it runs a job. A chain has
// the id and the place in the list of its first operator, and the sum of the weights given to its operators.
func chain(operators []dataflow.Vertex, nodes []node) ([]dataflow.Vertex, error) {
	order, err := dataflow.Order(operators)
	if err != nil {
		return nil, err
	}
	headOf := make(map[string]int, len(operators))
	names := make([][]string, len(operators))
	for _, i := range order {
		operator, head := operators[i], i
		if nodes[i].chainable && canJoin(operators[headOf[operator.Inputs[0].ID]], operator) {
			head = headOf[operator.Inputs[0].ID]
			v := &operators[head]
			v.Weight = min(v.Weight+operator.Weight, dataflow.MaxWeight+1) // over the limit, but not overflowing
			v.ColocationGroup = cmp.Or(v.ColocationGroup, operator.ColocationGroup)
			if v.Profile == nil {
				v.Profile = operator.Profile
			}
		}
		headOf[operator.ID] = head
		if operator.Name != "" {
			names[head] = append(names[head], operator.Name)
		}
	}
	var vertices []dataflow.Vertex
	for i, v := range operators {
		if headOf[v.ID] != i {
			continue
		}
		v.Name = strings.Join(names[i], chainArrow)
		for n, input := range v.Inputs {
			v.Inputs[n].ID = operators[headOf[input.ID]].ID
		}
		vertices = append(vertices, v)
	}
	return vertices, nil
}

// canJoin also keeps apart what one vertex could not express: two co-location groups, or two profiles.
func canJoin(chain, operator dataflow.Vertex) bool {
	return chain.Parallelism == operator.Parallelism &&
		cmp.Or(chain.SharingGroup, dataflow.DefaultGroup) == cmp.Or(operator.SharingGroup, dataflow.DefaultGroup) &&
		(chain.ColocationGroup == "" || operator.ColocationGroup == "" || chain.ColocationGroup == operator.ColocationGroup) &&
		(chain.Profile == nil || operator.Profile == nil || maps.Equal(chain.Profile, operator.Profile))
}
