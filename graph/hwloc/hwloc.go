// Package hwloc reads the XML that hwloc's lstopo writes, in versions 1, 2 and 3.
package hwloc

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
	"github.com/slotwise/slotwise/internal/text"
)

// allowlistNames are the basenames of the objects that become vertices.
var allowlistNames = []string{
	"node", "group", "numanode", "socket", "L1cache", "L2cache", "L3cache", "core", "pu", "gpu", "storage",
}

// numberedGPU matches the device names whose last number is the one that programs know the GPU by.
var numberedGPU = regexp.MustCompile(`^(cuda|nvml|rsmi|opencl)`)

// Read returns the machine that a topology describes, as a node under the root cluster0.
// Empty input gives the root alone.
//
// With an allowlist, only the objects that it names are kept: node, group, numanode, socket,
// L1cache, L2cache, L3cache, core, pu, gpu and storage. A misspelling of these is an error,
// and other names select nothing.
func Read(r io.Reader, allowlist []string, limits graph.Limits) (*graph.Graph, error) {
	for _, name := range allowlist {
		if nearest, ok := text.Nearest(name, allowlistNames); ok && nearest != name {
			return nil, fmt.Errorf("%q in the allowlist is no kind of hwloc object; did you mean %q?", name, nearest)
		}
	}
	b := graph.NewBuilder(limits)
	root := b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1})
	b.SetRoot(graph.Containment, root)

	in := bufio.NewReader(r)
	if _, err := in.Peek(1); err == io.EOF {
		return b.Build()
	} else if err != nil {
		return nil, err
	}
	doc, err := xmldoc.Parse(in, "topology")
	if err != nil {
		return nil, err
	}
	machines, err := readMachines(doc)
	if err != nil {
		return nil, err
	}
	for rank, m := range machines {
		if err := normalise(m); err != nil {
			return nil, err
		}
		m.index = int64(rank)
		w := walker{b: b, allowlist: allowlist}
		w.walk(m, root)
	}
	return b.Build()
}

// walker turns a normalised topology into vertices.
type walker struct {
	b                  *graph.Builder
	allowlist          []string
	numaNodes, devices int64 // how many have been passed, kept or not
}

func (w *walker) walk(o *object, parent graph.Vertex) {
	switch o.kind {
	case numaNode:
		o.index = w.numaNodes
		w.numaNodes++
	case gpu, disk, otherDevice:
		o.index = w.devices
		w.devices++
	}
	if spec, name := o.vertex(); name != "" && (len(w.allowlist) == 0 || slices.Contains(w.allowlist, name)) {
		spec.UniqID = int64(w.b.Len())
		v := w.b.Add(spec)
		w.b.AddEdge(graph.Containment, parent, v)
		parent = v
	}
	for _, child := range slices.Concat(o.children, o.memory, o.devices) {
		w.walk(child, parent)
	}
}

// vertex returns the vertex for o and its name in an allowlist, which is "" if it gets no vertex.
func (o *object) vertex() (graph.Spec, string) {
	spec := graph.Spec{Type: string(o.kind), Basename: string(o.kind), ID: o.index, Rank: -1, Size: 1}
	switch o.kind {
	case machine:
		spec.Name, spec.Rank = cmp.Or(o.name, fmt.Sprintf("node%d", o.index)), o.index
		spec.Basename, spec.ID = hostlist.Split(spec.Name)
		return spec, spec.Type
	case cache:
		spec.Type, spec.Basename, spec.Size = "cache", fmt.Sprintf("L%dcache", o.depth), o.size/1024
	case gpu:
		if _, id := hostlist.Split(o.name); id >= 0 && numberedGPU.MatchString(o.name) {
			spec.ID = id
		}
	case disk:
		spec.Size = o.size / 1_000_000
		spec.Properties = []graph.Property{{Key: "LinuxDeviceID", Value: cmp.Or(o.deviceID, "-1")}}
	}
	if !slices.Contains(allowlistNames, spec.Basename) {
		return spec, ""
	}
	return spec, spec.Basename
}
