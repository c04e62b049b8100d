// Package planfile reads dataflow jobs: Flink's job plans and stream plans, and our own job graphs.
package planfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

// MaxBytes is the limit on the size of a plan, and of an overlay.
const MaxBytes = 8 << 20

var limits = document.Limits{Bytes: MaxBytes, Depth: 64}

// Options supplies what a plan leaves open.
type Options struct {
	Overlay            *Overlay
	NoChaining         bool // make every operator of a stream plan a vertex of its own
	DefaultParallelism int  // for nodes with none, or one below 1; if 0, those are an error
}

// File is what was read. It shares no memory with the input.
type File struct {
	Name string // of the job; may be empty
	Job  *dataflow.Job

	// Only our own form can have these.
	Mode    dataflow.Mode
	Sharing dataflow.Sharing
	Workers []dataflow.Worker
}

// node is a vertex or an operator as the file has it. Its Weight is 0 unless one was given.
type node struct {
	dataflow.Vertex
	aliases   []string // the names that an overlay may call it by
	chainable bool     // an operator whose only input is FORWARD
}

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
	var nodes []node
	if isFlinkPlan(&root) {
		nodes, err = file.readFlink(&root)
	} else {
		nodes, err = file.readOwn(&root)
	}
	if err != nil {
		return nil, err
	}
	if err := options.Overlay.apply(nodes); err != nil {
		return nil, err
	}
	vertices := make([]dataflow.Vertex, len(nodes))
	for i, n := range nodes {
		if n.Parallelism < 1 {
			n.Parallelism = options.DefaultParallelism
			if n.Parallelism == 0 {
				return nil, fmt.Errorf("%v: its parallelism is missing or below 1; set it, or give a default parallelism", n.Vertex)
			}
		}
		vertices[i] = n.Vertex
	}
	if !options.NoChaining && slices.ContainsFunc(nodes, func(n node) bool { return n.chainable }) {
		vertices, err = chain(vertices, nodes)
		if err != nil {
			return nil, err
		}
	}
	file.Job, err = dataflow.NewJob(vertices)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// readNodes reads a list of vertices or operators. An error names the one that it is in.
func readNodes(list *document.Node, read func(item *document.Node) (node, error)) ([]node, error) {
	switch {
	case list.Kind == document.List && list.Len() == 0:
		return nil, fmt.Errorf("is empty, so the job has no %s; give at least one", list.Key)
	case list.Kind == document.List && list.Len() > dataflow.MaxVertices:
		return nil, fmt.Errorf("there are %d, which is over the limit of %d", list.Len(), dataflow.MaxVertices)
	}
	var nodes []node
	err := list.Items(func(_ int, item *document.Node) error {
		n, err := read(item)
		if err == nil && n.ID == "" {
			return errors.New(`"id" is missing; add it`)
		}
		if id := item.Get("id"); err != nil && id != nil {
			n.ID, _ = id.Text()
			if n.ID != "" {
				return naming(dataflow.Vertex{ID: n.ID}, err)
			}
		}
		nodes = append(nodes, n)
		return err
	})
	return nodes, err
}

// naming adds a vertex to an error, after its line and field.
func naming(v dataflow.Vertex, err error) error {
	if located, ok := errors.AsType[*document.Error](err); ok {
		return &document.Error{Line: located.Line, Field: located.Field, Err: fmt.Errorf("%v: %w", v, located.Err)}
	}
	return fmt.Errorf("%v: %w", v, err)
}

// readName reads an id or the name of a group. Spaces around it would make an unseen difference.
func readName(n *document.Node) (string, error) {
	s, err := n.Text()
	return strings.Clone(strings.TrimSpace(s)), err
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
