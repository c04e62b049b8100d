// Package planfile reads a dataflow job, which is one of Flink's plans or a job graph of our own,
// and applies an overlay to it.
package planfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/plandoc"
	"github.com/slotwise/slotwise/internal/flink/flinkplan"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

// MaxBytes is the limit on the size of a plan, and of an overlay.
const MaxBytes = plandoc.MaxBytes

// Options supplies what a plan leaves open.
type Options struct {
	Weights            map[string]dataflow.Weight // by the id of a node; the overlay outranks them
	Overlay            *Overlay
	NoChaining         bool // make every operator of a stream plan a vertex of its own
	DefaultParallelism int  // for nodes with none, or one below 1; if 0, those are an error
}

// File is what was read. It shares no memory with the input.
type File struct {
	Name     string // of the job; may be empty
	Job      *dataflow.Job
	Warnings []string

	// Only our own form can have these.
	Mode    dataflow.Mode
	Sharing dataflow.Sharing
	Workers []dataflow.Worker
}

var errNoPlan = errors.New(`found no plan; give a Flink plan in JSON, which has "nodes", or a job graph, which has "vertices"`)

// Parse reads a plan in any of the formats, which it tells by the content.
func Parse(data []byte, options Options) (*File, error) {
	if options.DefaultParallelism < 0 {
		return nil, fmt.Errorf("the default parallelism is %d; give 1 or more", options.DefaultParallelism)
	}
	root, err := findPlan(data)
	if err != nil {
		return nil, err
	}
	file := &File{}
	var nodes []plandoc.Node
	isFlink := flinkplan.Is(&root)
	if isFlink {
		file.Name, nodes, err = flinkplan.Read(&root)
	} else {
		nodes, err = file.readOwn(&root)
	}
	if err != nil {
		return nil, err
	}
	vertices, err := options.vertices(nodes)
	if err != nil {
		return nil, err
	}
	if isFlink && len(nodes) > 1 && !slices.ContainsFunc(vertices, func(v dataflow.Vertex) bool { return v.SharingGroup != "" }) {
		file.Warnings = append(file.Warnings, flinkplan.NoGroupsWarning)
	}
	file.Job, err = dataflow.NewJob(vertices)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// findPlan parses the file or, failing that, the Flink plan in it: Flink prints those amid other text.
func findPlan(data []byte) (document.Node, error) {
	root, err := plandoc.Parse(data)
	if errors.Is(err, document.ErrTooLarge) || err == nil && (flinkplan.Is(&root) || root.Get("vertices") != nil) {
		return root, err
	}
	decoded, decodeErr := text.Decode(data)
	if decodeErr != nil {
		return root, cmp.Or(err, errNoPlan)
	}
	embedded, findErr := flinkplan.Find(decoded)
	if !errors.Is(findErr, flinkplan.ErrNotFound) {
		return embedded, findErr
	}
	// A syntax error helps only if the file was meant as JSON or as a job graph.
	if err != nil && meantAsPlan.Match(decoded) {
		return root, err
	}
	return root, errNoPlan
}

var meantAsPlan = regexp.MustCompile(`vertices|\{\s*"`)

// vertices applies the options to the nodes of a file.
func (o Options) vertices(nodes []plandoc.Node) (vertices []dataflow.Vertex, err error) {
	for i := range nodes {
		nodes[i].Weight = cmp.Or(o.Weights[nodes[i].ID], nodes[i].Weight)
		if nodes[i].Parallelism < 1 {
			nodes[i].Parallelism = o.DefaultParallelism
		}
	}
	if o.Overlay != nil {
		if err := o.Overlay.apply(nodes); err != nil {
			return nil, err
		}
	}
	for _, n := range nodes {
		if n.Parallelism < 1 {
			return nil, fmt.Errorf("%v: its parallelism is missing or below 1; set it, or give a default parallelism", n.Vertex)
		}
		vertices = append(vertices, n.Vertex)
	}
	if o.NoChaining {
		return vertices, nil
	}
	return flinkplan.Chain(nodes)
}

// readChoice reads one of the names that parse knows.
func readChoice[T ~string](n *document.Node, parse func(string) (T, error)) (T, error) {
	name, err := n.Text()
	if err != nil {
		return "", err
	}
	return parse(name)
}

func quote(s string) string { return strconv.Quote(text.Excerpt(s)) }
