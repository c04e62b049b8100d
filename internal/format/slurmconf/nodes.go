package slurmconf

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/text"
)

type node struct {
	*hardware
	name       string
	down       bool
	partitions []string
}

// hardware is what the nodes of one line have in common.
type hardware struct {
	sockets, coresPerSocket int64
	withheld                idset.Set // the cores that are kept for the system
	resources               []resource
	properties              []graph.Property
}

func (h *hardware) vertices() int64 {
	n := 1 + h.sockets*(1+h.coresPerSocket)
	for _, r := range h.resources {
		n += r.vertices()
	}
	return n
}

func (h *hardware) has(feature string) bool {
	return slices.Contains(h.properties, graph.Property{Key: feature})
}

const (
	maxNodes = 1 << 20
	maxCPUs  = 1<<16 - 1 // Slurm counts a node's in 16 bits
	// maxExpanded bounds the names of all hostlists together, which a short file can make very many.
	maxExpanded = 20_000_000
	maxHostName = 255
)

func (c *cluster) addNodes(r *record) error {
	names, err := c.expand(r.fields["nodename"])
	if err != nil {
		return err
	}
	if len(names) == 0 || len(c.nodes)+len(names) > maxNodes {
		return r.fields["nodename"].refuse(fmt.Sprintf("from 1 to %d names in all", maxNodes))
	}
	h, err := c.readHardware(r)
	if err != nil {
		return err
	}
	for _, name := range names {
		if c.byName[name] != nil {
			return r.errorf("node %q is defined twice", name)
		}
		n := &node{hardware: h, name: name, down: isDown(r.fields["state"].value), partitions: list(r.fields["partitions"].value)}
		c.nodes, c.byName[name] = append(c.nodes, n), n
	}
	c.ignored.noteNode(r, c.printed)
	return nil
}

// scontrol marks a node that does not respond with an asterisk, or in words.
var downPattern = regexp.MustCompile(`(?i)(^|\+)(DOWN|DRAIN|FAIL|FUTURE|MAINT|INVALID_REG|NOT_RESPONDING)|\*`)

func isDown(state string) bool { return downPattern.MatchString(state) }

func list(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

// expressionPattern finds the parts of a hostlist, and bracketPattern those of an expression.
var (
	expressionPattern = regexp.MustCompile(`(?:\[[^\]]*\]?|[^,\s\[])+`)
	bracketPattern    = regexp.MustCompile(`[^\]]*\]|[^\]]+`)
)

// expand returns the names in a hostlist. Unlike Flux's, Slurm's may have several ranges in a name.
func (c *cluster) expand(f field) (all []string, err error) {
	for _, expression := range expressionPattern.FindAllString(f.value, -1) {
		names := []string{""}
		for _, part := range bracketPattern.FindAllString(expression, -1) {
			endings, err := hostlist.Parse(part)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", f.where, f.key, err)
			}
			count := int64(len(names)) * min(endings.Len(), maxNodes+1)
			c.expanded += count
			if count > maxNodes || c.expanded > maxExpanded {
				return nil, f.refuse(fmt.Sprintf("at most %d names, and %d in the whole file", maxNodes, maxExpanded))
			}
			longer := make([]string, 0, count)
			for _, name := range names {
				for ending := range endings.All() {
					if len(name)+len(ending) > maxHostName || strings.ContainsAny(ending, "/{}$") {
						return nil, f.refuse("host names of at most 255 bytes, with no slash or placeholder")
					}
					longer = append(longer, name+ending)
				}
			}
			names = longer
		}
		all = append(all, names...)
	}
	return all, nil
}

// numbers reads the whole numbers of a record, and keeps the first error.
type numbers struct {
	*record
	err error
}

// get returns 0 for a key that is not given.
func (n *numbers) get(key string, most int64) int64 {
	f, given := n.fields[key]
	if !given {
		return 0
	}
	// Slurm takes a k after any number.
	digits, thousands := strings.CutSuffix(strings.ToLower(f.value), "k")
	value, err := strconv.ParseInt(digits, 10, 64)
	if thousands && value <= most {
		value *= 1024
	}
	if err != nil || value < 0 || value > most {
		n.err = cmp.Or(n.err, f.refuse(fmt.Sprintf("a whole number from 0 to %d", most)))
		return 0
	}
	return value
}

func (c *cluster) readHardware(r *record) (*hardware, error) {
	const maxMiB = 1 << 40
	h, n := &hardware{}, &numbers{record: r}
	c.readCores(h, n)
	if memory := n.get("realmemory", maxMiB) - n.get("memspeclimit", maxMiB); memory > 0 {
		h.resources = append(h.resources, resource{typ: "memory", amount: memory, unit: "MiB", pooled: true})
	}
	if disk := n.get("tmpdisk", maxMiB); disk > 0 {
		h.resources = append(h.resources, resource{typ: "tmpdisk", amount: disk, unit: "MiB", pooled: true})
	}
	for _, feature := range list(r.fields["features"].value) {
		h.properties = append(h.properties, graph.Property{Key: feature})
	}
	if weight := n.get("weight", 1<<32); weight != 1 && r.fields["weight"].key != "" {
		h.properties = append(h.properties, graph.Property{Key: "weight", Value: strconv.FormatInt(weight, 10)})
	}
	return h, cmp.Or(n.err, c.readGres(h, r.fields["gres"]))
}

// readCores counts cores, not their threads.
func (c *cluster) readCores(h *hardware, n *numbers) {
	cpus, threads := n.get("cpus", maxCPUs), max(n.get("threadspercore", maxCPUs), 1)
	boards := max(n.get("boards", maxCPUs), 1)
	h.sockets = cmp.Or(boards*n.get("socketsperboard", maxCPUs), n.get("sockets", maxCPUs))
	h.coresPerSocket = n.get("corespersocket", maxCPUs)
	if h.sockets == 0 && h.coresPerSocket > 0 && cpus%(h.coresPerSocket*threads) == 0 {
		h.sockets = cpus / (h.coresPerSocket * threads)
	}
	h.sockets = cmp.Or(h.sockets, boards)
	h.coresPerSocket = cmp.Or(h.coresPerSocket, cpus/(h.sockets*threads), 1)
	cores := h.sockets * h.coresPerSocket
	if cores > maxCPUs {
		n.err = cmp.Or(n.err, n.errorf("a node has %d cores, over the limit of %d", cores, maxCPUs))
		return
	}
	if !slices.Contains([]int64{0, h.sockets, cores, cores * threads}, cpus) {
		c.ignored.note(n.fields["cpus"], "does not agree with the sockets, cores and threads, which count instead")
	}
	var withheld []int64
	if f := n.fields["cpuspeclist"]; f.value != "" {
		ids, err := idset.Parse(f.value)
		if last, _ := ids.Floor(1 << 62); err != nil || last >= cores*threads {
			n.err = cmp.Or(n.err, f.refuse("ids of the node's CPUs, such as 0-1,8"))
			return
		}
		for id := range ids.All() {
			withheld = append(withheld, id/threads)
		}
	} else {
		// Slurm takes the last core of each socket in turn, from the last socket.
		for i := range n.get("corespeccount", cores-1) {
			withheld = append(withheld, (h.sockets-i%h.sockets)*h.coresPerSocket-1-i/h.sockets)
		}
	}
	h.withheld = idset.Of(withheld...)
}

type builder struct{ *graph.Builder }

func (b builder) addChild(parent graph.Vertex, spec graph.Spec) graph.Vertex {
	spec.UniqID, spec.Basename, spec.Size = int64(b.Len()), cmp.Or(spec.Basename, spec.Type), cmp.Or(spec.Size, 1)
	v := b.Add(spec)
	b.AddEdge(graph.Containment, parent, v)
	return v
}

func (b builder) addNode(root graph.Vertex, n *node, rank int64) {
	properties := slices.Clone(n.properties)
	for _, name := range n.partitions {
		properties = append(properties, graph.Property{Key: partitionProperty(name)})
	}
	basename, id := hostlist.Split(n.name)
	v := b.addChild(root, graph.Spec{Type: "node", Basename: basename, Name: n.name, ID: id, Rank: rank, Down: n.down, Properties: properties})
	for i := range n.sockets {
		socket := b.addChild(v, graph.Spec{Type: "socket", ID: i, Rank: rank})
		for core := i * n.coresPerSocket; core < (i+1)*n.coresPerSocket; core++ {
			if !n.withheld.Has(core) {
				b.addChild(socket, graph.Spec{Type: "core", ID: core, Rank: rank})
			}
		}
	}
	b.addResources(v, rank, n.resources)
}

// named returns the nodes in a list of hosts and node sets.
func (c *cluster) named(f field, sets map[string][]*node) (nodes []*node, err error) {
	names, err := c.expand(f)
	for _, name := range names {
		set, isSet := sets[name]
		switch {
		case c.byName[name] != nil:
			set = []*node{c.byName[name]}
		case strings.EqualFold(name, "ALL"):
			set = c.nodes
		case !isSet:
			return nil, fmt.Errorf("%s: %s names %q, which no NodeName or NodeSet defines", f.where, f.key, text.Excerpt(name))
		}
		nodes = append(nodes, set...)
		c.expanded += int64(len(set) - 1)
		if c.expanded > maxExpanded {
			return nil, f.refuse(fmt.Sprintf("at most %d names in the whole file", maxExpanded))
		}
	}
	return nodes, err
}
