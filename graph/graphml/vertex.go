package graphml

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

var vertexKeys = []string{
	"type", "basename", "name", "id", "uniq_id", "rank", "size", "unit", "status", "properties", "root", "paths",
}

// serialID matches the node ids that tools count up, such as 7, n7 and n2::n7.
var serialID = regexp.MustCompile(`^(n?[0-9]+(::)?)+$`)

func (d *decoder) addVertex(here int32, values xmldoc.Values) error {
	s, f := &d.slots[here], d.fields(values, "node", vertexKeys)
	spec := d.readSpec(d.originalID(s.id, f), f)
	switch {
	case s.id == "":
		return errors.New("it needs an id attribute")
	case s.vertex != graph.None:
		return errors.New("an earlier node has the same id")
	case spec.Type == "" && !d.keys.Has("node", "type"):
		return errors.New(`it has no type: this GraphML declares no node key "type", so it is neither a recipe nor a list of resources`)
	case spec.Type == "":
		return errors.New(`it has no type; give it data for the key "type"`)
	}
	s.vertex = d.b.Add(spec)
	d.counts[spec.Type]++
	if spec.Type == "cluster" {
		d.clusters = append(d.clusters, here)
	}
	for _, subsystem := range readRoots(f) {
		d.b.SetRoot(subsystem, s.vertex)
		d.roots[subsystem] = here
	}
	for _, path := range sorted(f.object("paths")) {
		d.b.SetPath(path.Key, s.vertex, path.Value)
	}
	return cmp.Or(f.err, d.b.Err())
}

// originalID returns the id that a node had before igraph, which numbers its nodes, saved it.
// igraph keeps that id as data: under "_nx_name" if it came from networkx, else as a string under "id".
func (d *decoder) originalID(nodeID string, f *fields) string {
	if id := f.values["id"]; id != "" && d.keys.IsString("node", "id") {
		if _, err := xmldoc.Integer("id", id); err != nil {
			delete(f.values, "id")
			return id
		}
	}
	return cmp.Or(f.values["_nx_name"], nodeID)
}

func (d *decoder) readSpec(nodeID string, f *fields) graph.Spec {
	typ := f.word("type", "")
	spec := graph.Spec{
		Type:       typ,
		Basename:   f.word("basename", typ),
		Name:       f.word("name", ""),
		UniqID:     f.integer("uniq_id", int64(d.b.Len())),
		Size:       f.integer("size", 1),
		Unit:       f.word("unit", ""),
		Down:       readDown(f),
		Properties: sorted(f.object("properties")),
	}
	if f.values["name"] == "" && f.values["id"] == "" && !serialID.MatchString(nodeID) {
		spec.Name = nodeID[strings.LastIndexByte(nodeID, '/')+1:]
	}
	id, rank := d.counts[typ], int64(-1)
	if _, n := hostlist.Split(spec.Name); n >= 0 && (typ == "node" || spec.Name == spec.Basename+strconv.FormatInt(n, 10)) {
		id = n
	}
	if typ == "node" && !d.keys.Has("node", "rank") {
		rank = d.counts[typ]
	}
	spec.ID, spec.Rank = f.integer("id", id), f.integer("rank", rank)
	return spec
}

func readDown(f *fields) bool {
	status := f.word("status", "up")
	if lower := strings.ToLower(status); lower == "up" || lower == "down" {
		return lower == "down"
	}
	n, err := xmldoc.Integer("status", status)
	if err != nil || n != 0 && n != 1 {
		f.note(fmt.Errorf("status is %.40q; use up or down", status))
	}
	return n == 1
}

// readRoots returns the subsystems whose root the vertex is.
func readRoots(f *fields) []string {
	if strings.HasPrefix(f.values["root"], "[") {
		return f.list("root")
	}
	is, err := xmldoc.Boolean("root", cmp.Or(f.values["root"], "0"))
	f.note(err)
	if is {
		return []string{graph.Containment}
	}
	return nil
}

func sorted(object map[string]string) []graph.Property {
	if len(object) == 0 {
		return nil
	}
	var pairs []graph.Property
	for _, key := range slices.Sorted(maps.Keys(object)) {
		pairs = append(pairs, graph.Property{Key: key, Value: object[key]})
	}
	return pairs
}
