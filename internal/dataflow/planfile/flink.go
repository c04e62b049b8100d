package planfile

import (
	"cmp"
	"errors"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

// The keys that a placement depends on. Flink's other keys are ignored.
var (
	nodeKeys = []string{"id", "parallelism", "slot_sharing_group", "pact", "inputs", "predecessors"}
	edgeKeys = []string{"id", "num", "ship_strategy"}
)

var errIteration = errors.New("iterations are not supported; give a plan without them")

func (f *File) readFlink(root *document.Node) (nodes []node, err error) {
	if plan := root.Get("plan"); plan != nil && root.Get("nodes") == nil {
		if plan.Get("nodes") == nil {
			return nil, plan.Blame(errors.New(`has no "nodes"; save the plan again once the job has started`))
		}
		nodes, err = f.readFlink(plan)
		if err != nil {
			return nil, plan.Blame(err)
		}
		return nodes, nil
	}
	f.Name = label(root.Get("name"))
	list := root.Get("nodes")
	stream := false
	for i := range list.Len() {
		stream = stream || list.Child(i).Get("pact") != nil
	}
	nodes, err = readNodes(list, func(item *document.Node) (node, error) { return readFlinkNode(item, stream) })
	if err != nil {
		return nil, list.Blame(err)
	}
	return nodes, nil
}

// readFlinkNode reads an operator of a stream plan, or a vertex of a job plan.
func readFlinkNode(item *document.Node, stream bool) (n node, err error) {
	if item.Get("step_function") != nil || label(item.Get("pact")) == "IterativeDataStream" {
		return n, errIteration
	}
	var edges []flinkEdge
	err = item.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "id":
			n.ID, err = readFlinkID(m, stream)
		case "parallelism":
			n.Parallelism, err = readParallelism(m)
		case "slot_sharing_group":
			n.SharingGroup, err = readName(m)
		case "inputs", "predecessors":
			err = m.Items(func(i int, item *document.Node) error {
				edge, err := readFlinkEdge(item, i, stream)
				edges = append(edges, edge)
				return err
			})
		default:
			err = checkForeignKey(m, nodeKeys)
		}
		return err
	})
	slices.SortStableFunc(edges, func(a, b flinkEdge) int { return cmp.Compare(a.position, b.position) })
	for _, edge := range edges {
		input := dataflow.Input{ID: edge.producer, Pattern: dataflow.AllToAll}
		if edge.strategy == "FORWARD" || edge.strategy == "RESCALE" {
			input.Pattern = dataflow.Pointwise
		}
		n.Inputs = append(n.Inputs, input)
	}
	if stream {
		n.chainable = len(edges) == 1 && edges[0].strategy == "FORWARD"
		n.aliases = []string{label(item.Get("type")), label(item.Get("contents"))}
		n.Name = cmp.Or(n.aliases...)
	} else {
		operators := describedOperators(label(item.Get("description")))
		n.Name = cmp.Or(strings.Join(operators, chainArrow), label(item.Get("operator")))
		n.aliases = append(operators, n.Name)
	}
	return n, err
}

type flinkEdge struct {
	producer, strategy string
	position           int64
}

func readFlinkEdge(item *document.Node, index int, stream bool) (flinkEdge, error) {
	edge := flinkEdge{position: int64(index)}
	err := item.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "id":
			edge.producer, err = readFlinkID(m, stream)
		case "num":
			edge.position, err = m.Int()
		case "ship_strategy":
			edge.strategy, err = readName(m)
			edge.strategy = strings.ToUpper(edge.strategy)
		default:
			err = checkForeignKey(m, edgeKeys)
		}
		return err
	})
	if err == nil && edge.producer == "" {
		err = errNoProducer
	}
	return edge, err
}

// readFlinkID gives one spelling to the integers of a stream plan. A job plan's hex digits stay as they are.
func readFlinkID(n *document.Node, stream bool) (string, error) {
	if id, err := n.Int(); stream && err == nil {
		return strconv.FormatInt(id, 10), nil
	}
	return readName(n)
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
	s, _ := readName(n)
	return s
}

const chainArrow = " -> "

var (
	operatorBreak = regexp.MustCompile(`<br ?/?>|\n| -&gt; | -> `)
	treeBranch    = regexp.MustCompile(`^[\s:]*[+:]- `)
)

// describedOperators returns the operators of a job vertex, which Flink draws as a tree in HTML.
func describedOperators(description string) (operators []string) {
	for _, line := range operatorBreak.Split(description, -1) {
		line = strings.TrimSpace(treeBranch.ReplaceAllString(html.UnescapeString(line), ""))
		if line != "" {
			operators = append(operators, line)
		}
	}
	return operators
}
