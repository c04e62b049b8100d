// Package slurmconf reads a machine and its queues from a slurm.conf, or from what scontrol prints.
package slurmconf

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
)

// Options says how to read. Both functions are required.
type Options struct {
	Limits graph.Limits
	Open   func(name string) (string, error) // returns the text of a file that is included
	Warn   func(string)
}

var telltale = regexp.MustCompile(`(?im)(^|\r)\s*((NodeName|PartitionName|ClusterName|SlurmctldHost)\s*=|include\s+\S+\s*$)`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Recognises reports whether a text is meant for Read.
func Recognises(content string) bool { return telltale.MatchString(content) }

// cluster is what has been read so far.
type cluster struct {
	options  Options
	printed  bool // by scontrol
	includes int
	expanded int64 // host names

	name     string
	licences field
	defaults map[string]map[string]field // by the kind of record
	nodes    []*node
	byName   map[string]*node
	later    []*record // they name nodes, which may be defined after them
	ignored  ignored
}

// Read returns the machine that a text describes, with its partitions as package queuedoc keeps them.
func Read(content string, options Options) (*graph.Graph, error) {
	content = lineEnds.Replace(content)
	c := &cluster{options: options, printed: printedPattern.MatchString(content), byName: map[string]*node{},
		defaults: map[string]map[string]field{"nodename": {}, "partitionname": {}}}
	var err error
	if c.printed {
		err = c.readPrinted(content)
	} else {
		err = c.readConf(content, "", 0)
	}
	if err != nil {
		return nil, err
	}
	if len(c.nodes) == 0 {
		return nil, errors.New("no NodeName line defines a node; for nodes that register by themselves, use the output of `scontrol show nodes`")
	}
	queues, err := c.resolve()
	if err != nil {
		return nil, err
	}
	g, err := c.build()
	if err != nil {
		return nil, err
	}
	c.ignored.report(options.Warn)
	return g, queuedoc.Write(g, queues)
}

// reads reports whether a line with this first key says what the machine is.
func (c *cluster) reads(kind string) bool {
	return slices.Contains([]string{"nodename", "partitionname", "nodeset", "downnodes", "licenses"}, kind)
}

func (c *cluster) add(r *record) error {
	if defaults, has := c.defaults[r.kind]; has {
		if strings.EqualFold(r.name(), "DEFAULT") {
			maps.Copy(defaults, r.fields)
			return nil
		}
		own := r.fields
		r.fields = maps.Clone(defaults)
		maps.Copy(r.fields, own)
	}
	switch r.kind {
	case "nodename":
		return c.addNodes(r)
	case "partitionname", "nodeset", "downnodes":
		c.later = append(c.later, r)
	default:
		c.name = cmp.Or(strings.ToLower(r.fields["clustername"].value), c.name)
		c.licences = cmp.Or(r.fields["licenses"], c.licences)
		c.ignored.noteSettings(r)
	}
	return nil
}

func (c *cluster) build() (*graph.Graph, error) {
	licences, err := c.readLicences()
	if err != nil {
		return nil, err
	}
	b := builder{graph.NewBuilder(c.options.Limits)}
	vertices := int64(1)
	for _, n := range c.nodes {
		vertices += n.vertices()
	}
	if err := b.Grow(vertices, vertices); err != nil {
		return nil, err
	}
	root := b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Name: c.name, Rank: -1, Size: 1})
	b.SetRoot(graph.Containment, root)
	for rank, n := range c.nodes {
		b.addNode(root, n, int64(rank))
	}
	b.addResources(root, -1, licences)
	return b.Build()
}
