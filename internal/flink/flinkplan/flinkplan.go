// Package flinkplan reads the plans that Apache Flink writes: stream plans, whose nodes are
// operators, and job plans, whose nodes are vertices.
package flinkplan

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/plandoc"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

// The keys that a placement depends on. Flink's other keys are ignored.
var (
	nodeKeys = []string{"id", "parallelism", "slot_sharing_group", "pact", "inputs", "predecessors"}
	edgeKeys = []string{"id", "num", "ship_strategy"}
)

var (
	errIteration = errors.New("iterations are not supported; give a plan without them")
	errCompiled  = errors.New("this is the output of Flink SQL's COMPILE PLAN, which has no parallelism and no operators; " +
		"give that of EXPLAIN JSON_EXECUTION_PLAN, or /jobs/ID of the running job")
)

// NoGroupsWarning is for a plan of which no node has a slot sharing group.
const NoGroupsWarning = "this kind of Flink plan has no slot sharing groups, so all vertices are taken to be in one; " +
	"if the job has several, give /jobs/ID of the running job, or name them in an overlay"

// Is reports whether a document is meant as one of Flink's plans.
func Is(root *document.Node) bool {
	return root.Get("plan") != nil || root.Get("nodes") != nil
}

// Read returns the name and the nodes of a plan, which may be inside the answer to /jobs/ID or /jobs/ID/plan.
func Read(root *document.Node) (name string, nodes []plandoc.Node, err error) {
	if root.Get("nodes") != nil {
		return readPlan(root)
	}
	plan := root.Get("plan")
	if plan.Get("nodes") == nil {
		return "", nil, plan.Blame(errors.New(`has no "nodes"; save the plan again once the job has started`))
	}
	name, nodes, err = readPlan(plan)
	if err != nil {
		return "", nil, plan.Blame(err)
	}
	if vertices := root.Get("vertices"); vertices != nil {
		addVertexDetails(nodes, vertices)
	}
	return name, nodes, nil
}

func readPlan(plan *document.Node) (name string, nodes []plandoc.Node, err error) {
	if plan.Get("flinkVersion") != nil && plan.Get("edges") != nil {
		return "", nil, errCompiled
	}
	list := plan.Get("nodes")
	stream := false
	for i := range list.Len() {
		stream = stream || list.Child(i).Get("pact") != nil
	}
	nodes, err = plandoc.ReadNodes(list, func(item *document.Node) (plandoc.Node, error) { return readNode(item, stream) })
	if err != nil {
		return "", nil, list.Blame(err)
	}
	return label(plan.Get("name")), nodes, nil
}

// addVertexDetails adds what only the "vertices" of /jobs/ID have: names, and slot sharing groups.
func addVertexDetails(nodes []plandoc.Node, vertices *document.Node) {
	byID, groups := map[string]*document.Node{}, map[string]bool{}
	for i := range vertices.Len() {
		vertex := vertices.Child(i)
		byID[label(vertex.Get("id"))] = vertex
		groups[label(vertex.Get("slotSharingGroupId"))] = true
	}
	for i := range nodes {
		n, vertex := &nodes[i], byID[nodes[i].ID]
		if vertex == nil {
			continue
		}
		if name := label(vertex.Get("name")); name != "" {
			n.Name = name
			n.Aliases = slices.Concat(n.Aliases, strings.Split(name, chainArrow), []string{name})
		}
		// Flink gives a group a new random id at each run, so a job's only group keeps the default name.
		group := label(vertex.Get("slotSharingGroupId"))
		if group != "" && len(groups) == 1 {
			group = dataflow.DefaultGroup
		}
		n.SharingGroup = cmp.Or(n.SharingGroup, group)
	}
}

// readNode reads an operator of a stream plan, or a vertex of a job plan.
func readNode(item *document.Node, stream bool) (n plandoc.Node, err error) {
	if item.Get("step_function") != nil || label(item.Get("pact")) == "IterativeDataStream" {
		return n, errIteration
	}
	var edges []edge
	err = item.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "id":
			n.ID, err = readID(m, stream)
		case "parallelism":
			n.Parallelism, err = plandoc.ReadParallelism(m)
		case "slot_sharing_group":
			n.SharingGroup, err = plandoc.ReadName(m)
		case "inputs", "predecessors":
			err = m.Items(func(i int, item *document.Node) error {
				e, err := readEdge(item, i, stream)
				edges = append(edges, e)
				return err
			})
		default:
			err = checkForeignKey(m, nodeKeys)
		}
		return err
	})
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.position, b.position) })
	for _, e := range edges {
		input := dataflow.Input{ID: e.producer, Pattern: dataflow.AllToAll}
		if e.strategy == "FORWARD" || e.strategy == "RESCALE" {
			input.Pattern = dataflow.Pointwise
		}
		n.Inputs = append(n.Inputs, input)
	}
	if stream {
		n.Chainable = len(edges) == 1 && edges[0].strategy == "FORWARD"
		n.Aliases = []string{label(item.Get("type")), label(item.Get("contents"))}
		n.Name = cmp.Or(n.Aliases...)
	} else {
		descriptions, operators := parseDescription(label(item.Get("description")))
		n.Name = cmp.Or(strings.Join(descriptions, chainArrow), label(item.Get("operator")))
		n.Aliases = append(descriptions, n.Name, operators.name())
		n.Aliases = append(n.Aliases, operators.names...)
	}
	return n, err
}

type edge struct {
	producer, strategy string
	position           int64
}

func readEdge(item *document.Node, index int, stream bool) (edge, error) {
	e := edge{position: int64(index)}
	err := item.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "id":
			e.producer, err = readID(m, stream)
		case "num":
			e.position, err = m.Int()
		case "ship_strategy":
			e.strategy, err = plandoc.ReadName(m)
			e.strategy = strings.ToUpper(e.strategy)
		default:
			err = checkForeignKey(m, edgeKeys)
		}
		return err
	})
	if err == nil && e.producer == "" {
		err = plandoc.ErrNoProducer
	}
	return e, err
}

// readID gives one spelling to the integers of a stream plan. A job plan's hex digits stay as they are.
func readID(n *document.Node, stream bool) (string, error) {
	if id, err := n.Int(); stream && err == nil {
		return strconv.FormatInt(id, 10), nil
	}
	return plandoc.ReadName(n)
}

// checkForeignKey lets an unknown key pass, unless it is a known one in another case or with spaces.
func checkForeignKey(m *document.Node, known []string) error {
	if meant, ok := text.Within(0, strings.TrimSpace(m.Key), known); ok && meant != m.Key {
		return m.UnknownKey([]string{meant})
	}
	return nil
}

// label returns a value that is only shown to people, or "" if it is absent or is not text.
func label(n *document.Node) string {
	if n == nil {
		return ""
	}
	s, _ := plandoc.ReadName(n)
	return s
}
