package policy

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// compact uses the fewest racks, then the fewest nodes, then the lowest ids.
type compact struct{ byID }

// cluster is the candidates under one rack or node.
type cluster struct {
	amount  int64
	members []int      // of a node, best first
	nodes   []*cluster // of a rack, largest first
}

func (compact) Choose(view View, choice Choice) []int {
	racks := groupByRack(view, choice)
	var nodes []*cluster
	for _, rack := range fewestRacks(racks, choice.Need) {
		nodes = append(nodes, rack.nodes...)
	}
	slices.SortStableFunc(nodes, largestFirst)
	var order []int
	for _, node := range nodes {
		order = append(order, node.members...)
	}
	return order
}

// Settles holds once the choice lies in one rack, and in as few nodes as could ever do.
func (compact) Settles(view View, choice Choice, order []int, _ bool, fewestNodes int64) bool {
	racks, nodes := map[graph.Vertex]bool{}, map[graph.Vertex]bool{}
	for need := choice.Need; need > 0 && len(order) > 0; order = order[1:] {
		c := choice.Candidates[order[0]]
		racks[enclosing(view, c.Vertex, "rack")] = true
		nodes[enclosing(view, c.Vertex, "node")] = true
		need -= c.Amount
	}
	return len(racks) == 1 && int64(len(nodes)) <= fewestNodes
}

// enclosing returns the vertex of a type that is v or lies above it, or None.
func enclosing(view View, v graph.Vertex, typ string) graph.Vertex {
	if view.Graph().TypeName(v) == typ {
		return v
	}
	return view.Above(v, typ)
}

func largestFirst(a, b *cluster) int { return cmp.Compare(b.amount, a.amount) }

// groupByRack returns the racks, largest first. No amount counts for more than the need,
// so that among those that suffice the best score decides.
func groupByRack(view View, choice Choice) []*cluster {
	order := indexes(len(choice.Candidates))
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(choice.Candidates[b].Score, choice.Candidates[a].Score)
	})
	var racks []*cluster
	rackAt, nodeAt := map[graph.Vertex]*cluster{}, map[[2]graph.Vertex]*cluster{}
	for _, i := range order {
		c := choice.Candidates[i]
		at := [2]graph.Vertex{enclosing(view, c.Vertex, "rack"), enclosing(view, c.Vertex, "node")}
		rack, node := rackAt[at[0]], nodeAt[at]
		if rack == nil {
			rack = &cluster{}
			rackAt[at[0]], racks = rack, append(racks, rack)
		}
		if node == nil {
			node = &cluster{}
			nodeAt[at], rack.nodes = node, append(rack.nodes, node)
		}
		node.members = append(node.members, i)
		node.amount, rack.amount = min(node.amount+c.Amount, choice.Need), min(rack.amount+c.Amount, choice.Need)
	}
	for _, rack := range racks {
		slices.SortStableFunc(rack.nodes, largestFirst)
	}
	slices.SortStableFunc(racks, largestFirst)
	return racks
}

// maxCompactSteps bounds the search for the racks with the fewest nodes. Past it, the largest racks are used.
const maxCompactSteps = 1 << 24

// fewestRacks returns as few racks as cover the need, and of such sets one that needs the fewest nodes.
func fewestRacks(racks []*cluster, need int64) []*cluster {
	count, nodes := 0, 0
	for sum := int64(0); sum < need && count < len(racks); count++ {
		sum, nodes = sum+racks[count].amount, nodes+len(racks[count].nodes)
	}
	nodes = int(min(int64(nodes), need))
	allNodes := 0
	for _, rack := range racks {
		allNodes += len(rack.nodes)
	}
	if count == len(racks) || int64(allNodes)*int64(count)*int64(nodes) > maxCompactSteps {
		return racks[:count]
	}
	// best[r][n] is the most that n nodes in r racks offer.
	type pick struct {
		amount int64
		rack   *cluster
		before *pick
	}
	best := make([][]*pick, count+1)
	for r := range best {
		best[r] = make([]*pick, nodes+1)
	}
	best[0][0] = &pick{}
	for _, rack := range racks {
		for r := count; r > 0; r-- {
			for n, before := range best[r-1] {
				if before == nil {
					continue
				}
				sum := before.amount
				for k, node := range rack.nodes[:min(len(rack.nodes), nodes-n)] {
					sum = min(sum+node.amount, need)
					if old := best[r][n+k+1]; old == nil || old.amount < sum {
						best[r][n+k+1] = &pick{sum, rack, before}
					}
				}
			}
		}
	}
	for _, p := range best[count] {
		if p != nil && p.amount >= need {
			var chosen []*cluster
			for ; p.rack != nil; p = p.before {
				chosen = append(chosen, p.rack)
			}
			slices.Reverse(chosen)
			return chosen
		}
	}
	return racks[:count]
}
