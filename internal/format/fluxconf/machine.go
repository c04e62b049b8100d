package fluxconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/text"
)

// entry is one [[resource.config]]. It adds to what earlier ones gave its hosts.
type entry struct {
	Hosts, Cores, GPUs string
	Properties         []string
}

// machine makes the instance's R as Flux would, and reads that.
func (c *config) machine(options Options) (*graph.Graph, error) {
	r := map[string]any{}
	var err error
	switch {
	case len(c.Resource.Config) > 0:
		r["execution"], err = c.execution()
	case c.Resource.Path != "":
		var members map[string]json.RawMessage
		err = readJSON(options, "resource.path", c.Resource.Path, &members)
		for key, value := range members {
			r[key] = value
		}
	default:
		err = errors.New("there is no [[resource.config]] and no resource.path, so the configuration names no machine; " +
			"if it is in several files, join them")
	}
	if err == nil && c.Resource.Scheduling != "" {
		var scheduling json.RawMessage
		err = readJSON(options, "resource.scheduling", c.Resource.Scheduling, &scheduling)
		r["scheduling"] = scheduling
	}
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	m, err := inventory.Read(encoded, options.Limits)
	if err != nil {
		return nil, fmt.Errorf("its resources: %w", err)
	}
	for _, warning := range m.Warnings {
		options.Warn(warning)
	}
	return without(m.Graph, c.Resource.Exclude)
}

func readJSON(options Options, key, name string, into any) error {
	content, err := options.Open(name)
	if err == nil {
		err = json.Unmarshal([]byte(content), into)
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", key, text.Excerpt(name), err)
	}
	return nil
}

// maxMentions bounds the hosts of all entries, each counted once for every range and property that it is given.
const maxMentions = 10_000_000

type host struct {
	name        string
	cores, gpus []idset.Range
}

// execution returns that key of R. Ranks follow bootstrap.hosts, and then the order in which hosts are first named.
func (c *config) execution() (map[string]any, error) {
	var hosts []host
	var mentions int64
	rankOf, properties := map[string]int64{}, map[string][]int64{}
	add := func(e entry) error {
		names, badHosts := hostlist.Parse(e.Hosts)
		cores, badCores := idset.Parse(e.Cores)
		gpus, badGPUs := idset.Parse(e.GPUs)
		if err := cmp.Or(badHosts, badCores, badGPUs); err != nil {
			return err
		}
		mentions += min(names.Len(), maxMentions) * int64(1+len(cores.Ranges())+len(gpus.Ranges())+len(e.Properties))
		if names.Len() == 0 || mentions >= maxMentions {
			return fmt.Errorf("it needs hosts, and all entries together fewer than %d hosts, ranges and properties", maxMentions)
		}
		for name := range names.All() {
			rank, known := rankOf[name]
			if !known {
				rank = int64(len(hosts))
				rankOf[name] = rank
				hosts = append(hosts, host{name: name})
			}
			h := &hosts[rank]
			h.cores, h.gpus = append(h.cores, cores.Ranges()...), append(h.gpus, gpus.Ranges()...)
			for _, property := range e.Properties {
				properties[property] = append(properties[property], rank)
			}
		}
		return nil
	}
	for i, h := range c.Bootstrap.Hosts {
		if err := add(entry{Hosts: h.Host}); err != nil {
			return nil, fmt.Errorf("bootstrap.hosts, entry %d: %w", i+1, err)
		}
	}
	brokers := len(hosts) // one of these may have no resources
	for i, e := range c.Resource.Config {
		if err := add(e); err != nil {
			return nil, fmt.Errorf("[[resource.config]], entry %d: %w", i+1, err)
		}
	}
	var lite []any
	var nodelist []string
	for rank, h := range hosts {
		children := map[string]string{}
		for typ, ranges := range map[string][]idset.Range{"core": h.cores, "gpu": h.gpus} {
			if len(ranges) > 0 {
				children[typ] = idset.OfRanges(ranges...).String()
			}
		}
		if len(children) > 0 {
			lite, nodelist = append(lite, map[string]any{"rank": strconv.Itoa(rank), "children": children}), append(nodelist, h.name)
		} else if rank >= brokers {
			return nil, fmt.Errorf("[[resource.config]] gives host %q no cores", text.Excerpt(h.name))
		}
	}
	if len(lite) == 0 {
		return nil, errors.New("[[resource.config]] gives no host any cores")
	}
	ranksWith := map[string]string{}
	for property, ranks := range properties {
		ranksWith[property] = idset.Of(ranks...).String()
	}
	return map[string]any{"R_lite": lite, "nodelist": nodelist, "properties": ranksWith}, nil
}

// without returns g without the hosts or ranks that a site excludes.
func without(g *graph.Graph, exclude string) (*graph.Graph, error) {
	if exclude == "" {
		return g, nil
	}
	var names hostlist.List
	ranks, err := idset.Parse(exclude)
	if err != nil {
		names, err = hostlist.Parse(exclude)
	}
	if err != nil {
		return nil, fmt.Errorf("resource.exclude: %w", err)
	}
	var doomed []graph.Vertex
	for v := range graph.Vertex(g.Len()) {
		if typ := g.TypeName(v); (typ == "node" || typ == "storage_node") && (ranks.Has(g.Rank(v)) || names.Contains(g.Name(v))) {
			doomed = append(doomed, v)
		}
	}
	edit, edges := g.Edit(), g.Subsystem(graph.Containment)
	for ; len(doomed) > 0; doomed = doomed[1:] {
		edit.Remove(doomed[0])
		for _, child := range edges.Children(doomed[0]) {
			if edges.Parents(child)[0] == doomed[0] {
				doomed = append(doomed, child)
			}
		}
	}
	return edit.Build()
}
