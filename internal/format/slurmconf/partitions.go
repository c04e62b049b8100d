package slurmconf

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/format/queuedoc"
)

// partitionProperty is what a partition's nodes have. A feature may have the partition's own name.
func partitionProperty(name string) string { return "partition." + name }

// resolve reads the records that name nodes, and returns the partitions.
func (c *cluster) resolve() (queues []queuedoc.Queue, err error) {
	sets := map[string][]*node{}
	for _, r := range c.later {
		switch r.kind {
		case "nodeset":
			sets[r.name()], err = c.readNodeSet(r)
		case "downnodes":
			var nodes []*node
			nodes, err = c.named(r.fields["downnodes"], nil)
			for _, n := range nodes {
				n.down = true
			}
		}
		if err != nil {
			return nil, err
		}
	}
	seen, lastDefault := map[string]bool{}, -1
	for _, r := range c.later {
		if r.kind != "partitionname" {
			continue
		}
		if seen[r.name()] {
			c.ignored.note(r.fields[r.kind], "is defined again, and only the first counts")
			continue
		}
		seen[r.name()] = true
		q, err := c.readPartition(r, sets)
		if err != nil {
			return nil, err
		}
		if isYes(r.fields["default"].value) {
			lastDefault = len(queues)
		}
		queues = append(queues, q)
	}
	if lastDefault >= 0 {
		queues[lastDefault].Default = true
	}
	if len(queues) == 0 && slices.ContainsFunc(c.nodes, func(n *node) bool { return len(n.partitions) > 0 }) {
		c.options.Warn("partitions are only properties, such as partition.NAME; for queues, add the output of `scontrol show partitions`")
	}
	return queues, nil
}

func isYes(value string) bool {
	return slices.Contains([]string{"yes", "true", "up", "1"}, strings.ToLower(value))
}

func (c *cluster) readNodeSet(r *record) ([]*node, error) {
	nodes, err := c.named(r.fields["nodes"], nil)
	feature := r.fields["features"]
	if feature.value == "" {
		return nodes, err
	}
	c.expanded += int64(len(c.nodes))
	if strings.ContainsAny(feature.value, "&|,[(") || c.expanded > maxExpanded {
		return nil, feature.refuse("a single feature, in fewer sets")
	}
	for _, n := range c.nodes {
		if n.has(feature.value) {
			nodes = append(nodes, n)
		}
	}
	return nodes, err
}

var partitionPattern = regexp.MustCompile(`^\w[\w.:+@-]{0,127}$`)

func (c *cluster) readPartition(r *record, sets map[string][]*node) (q queuedoc.Queue, err error) {
	q.Name = r.name()
	if !partitionPattern.MatchString(q.Name) {
		return q, r.fields[r.kind].refuse("a name of at most 128 letters, digits, dots and dashes")
	}
	if members := r.fields["nodes"]; !strings.EqualFold(members.value, "ALL") {
		nodes, err := c.named(members, sets)
		if err != nil {
			return q, err
		}
		for _, n := range nodes {
			n.partitions = append(n.partitions, q.Name)
		}
		q.Requires = []string{partitionProperty(q.Name)}
	}
	q.MaxTime, err = seconds(r.fields["maxtime"])
	if err != nil {
		return q, err
	}
	q.DefaultTime, err = seconds(r.fields["defaulttime"])
	if q.MaxTime > 0 {
		q.DefaultTime = min(q.DefaultTime, q.MaxTime)
	}
	n := &numbers{record: r}
	if !isUnlimited(r.fields["maxnodes"].value) {
		q.Max = map[string]int64{"node": n.get("maxnodes", 1<<32)}
	}
	if r.fields["prioritytier"].value != "" {
		q.Priority = int(n.get("prioritytier", 1<<16)) - 1 // Slurm's default is 1
	}
	c.ignored.notePartition(r)
	return q, cmp.Or(err, n.err)
}

func isUnlimited(value string) bool {
	return slices.Contains([]string{"", "infinite", "unlimited", "none", "-1"}, strings.ToLower(value))
}

var timePattern = regexp.MustCompile(`^(?:(\d{1,5})-)?(\d{1,6})(?::(\d{1,6}))?(?::(\d{1,6}))?$`)

// seconds reads a time limit, which Slurm rounds up to a minute. It returns 0 for none.
func seconds(f field) (int64, error) {
	if isUnlimited(f.value) {
		return 0, nil
	}
	match := timePattern.FindStringSubmatch(f.value)
	if match == nil {
		return 0, f.refuse("minutes, hours:minutes:seconds, days-hours:minutes:seconds or UNLIMITED")
	}
	units := []int64{86400, 3600, 60, 1}
	if match[1] == "" && match[4] == "" {
		units = []int64{0, 60, 1, 0}
	}
	var total int64
	for i, digits := range match[1:] {
		n, _ := strconv.ParseInt(digits, 10, 64) // one that is left out is 0
		total += n * units[i]
	}
	return (total + 59) / 60 * 60, nil
}
