// Package plandoc has what the readers of Flink's plans and of our own job graphs share.
package plandoc

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/format/document"
)

// MaxBytes is the limit on the size of a plan, and of an overlay.
const MaxBytes = 8 << 20

// Parse reads JSON or YAML within the limits of a plan.
func Parse(data []byte) (document.Node, error) {
	return document.Parse(data, document.Limits{Bytes: MaxBytes, Depth: 64})
}

// Node is a vertex or an operator as the file has it. Its Weight is 0 unless one was given.
type Node struct {
	dataflow.Vertex
	Aliases   []string // the names that an overlay may call it by
	Chainable bool     // an operator whose only input is FORWARD
}

// ErrNoProducer is the error for an input without an id.
var ErrNoProducer = errors.New(`"id" is missing; add it, with the id of the producer`)

// ReadNodes reads a list of vertices or operators. An error names the one that it is in.
func ReadNodes(list *document.Node, read func(item *document.Node) (Node, error)) ([]Node, error) {
	switch {
	case list.Kind == document.List && list.Len() == 0:
		return nil, fmt.Errorf("is empty, so the job has no %s; give at least one", list.Key)
	case list.Kind == document.List && list.Len() > dataflow.MaxVertices:
		return nil, fmt.Errorf("there are %d, which is over the limit of %d", list.Len(), dataflow.MaxVertices)
	}
	var nodes []Node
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

// ReadName reads an id or the name of a group. Spaces around it would make an unseen difference.
func ReadName(n *document.Node) (string, error) {
	s, err := n.Text()
	return strings.Clone(strings.TrimSpace(s)), err
}

// ReadParallelism reads a number of tasks. Flink writes one below 1 where it is left open.
func ReadParallelism(n *document.Node) (int, error) {
	parallelism, err := n.Int()
	if err == nil && parallelism > dataflow.MaxTasks {
		return 0, fmt.Errorf("is %d, which is over the limit of %d tasks", parallelism, dataflow.MaxTasks)
	}
	return int(max(parallelism, -1)), err
}
