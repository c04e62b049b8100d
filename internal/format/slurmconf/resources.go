package slurmconf

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/graph"
)

// resource is an amount of a type that is no socket or core.
type resource struct {
	typ, unit string
	amount    int64
	pooled    bool // it is one vertex, and not one for each unit
}

// maxUnits is the most that gets a vertex for each unit, which lets the number change while jobs hold some.
const maxUnits = 1 << 16

func (r resource) vertices() int64 {
	if r.pooled || r.amount > maxUnits {
		return 1
	}
	return r.amount
}

func (b builder) addResources(parent graph.Vertex, rank int64, resources []resource) {
	for _, r := range resources {
		for id := range r.vertices() {
			b.addChild(parent, graph.Spec{Type: r.typ, ID: id, Rank: rank, Size: r.amount / r.vertices(), Unit: r.unit})
		}
	}
}

// takenTypes would make something else of a GRES or a licence with that name.
var takenTypes = []string{"cluster", "rack", "node", "socket", "core", "memory", "tmpdisk", "slot", "or_slot", "xor_slot"}

func (c *cluster) addResource(to []resource, r resource, f field) []resource {
	if slices.Contains(takenTypes, r.typ) {
		c.ignored.note(f, "has "+strconv.Quote(r.typ)+", which is left out: that type means something else here")
		return to
	}
	if i := slices.IndexFunc(to, func(old resource) bool { return old.typ == r.typ }); i >= 0 {
		to[i].amount += r.amount
		return to
	}
	if r.amount == 0 {
		return to
	}
	return append(to, r)
}

var (
	// scontrol adds the sockets, as in gpu:4(S:0,1).
	affinityPattern = regexp.MustCompile(`\([^)]*\)`)
	gresPattern     = regexp.MustCompile(`^([\w.-]+)(?::([\w.+-]+))??(:no_consume)?(?::(\d+)([kmgtpKMGTP]?))?$`)
	licencePattern  = regexp.MustCompile(`^([\w.@+-]+)(?:[:*=](\d{1,9}))?$`)
)

// maxKinds bounds the entries in a list of GRES or licences.
const maxKinds = 1000

// readGres reads entries of the form name[:type][:no_consume][:count].
func (c *cluster) readGres(h *hardware, f field) error {
	entries := list(affinityPattern.ReplaceAllString(f.value, ""))
	if len(entries) > maxKinds {
		return f.refuse("at most 1,000 entries")
	}
	models := map[string]string{}
	for _, entry := range entries {
		match := gresPattern.FindStringSubmatch(entry)
		if match == nil {
			return f.refuse("entries such as gpu:4 or gpu:a100:4")
		}
		name, model, unconsumed := strings.ToLower(match[1]), match[2], match[3] != ""
		amount, ok := scaled(match[4], match[5])
		if !ok {
			return f.refuse("counts below 2^53")
		}
		if model != "" && amount > 0 {
			h.properties = append(h.properties, graph.Property{Key: model})
		}
		if earlier, seen := models[name]; seen && earlier != model {
			c.ignored.note(f, "has several types of "+name+" on a node, and a job cannot choose among them")
		}
		models[name] = model
		if name == "mps" || name == "shard" {
			c.ignored.note(f, "has "+name+", which is counted apart from the GPUs that it shares")
		}
		if unconsumed {
			h.properties = append(h.properties, graph.Property{Key: name})
		} else {
			h.resources = c.addResource(h.resources, resource{typ: name, amount: amount, pooled: name != "gpu"}, f)
		}
	}
	return nil
}

// scaled returns a count, which is 1 if it is empty, times a power of 1,024.
func scaled(digits, suffix string) (int64, bool) {
	if digits == "" {
		return 1, true
	}
	shift := 0
	if suffix != "" {
		shift = 10 * (1 + strings.Index("KMGTP", strings.ToUpper(suffix)))
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	return n << shift, err == nil && n < 1<<(53-shift)
}

func (c *cluster) readLicences() (licences []resource, err error) {
	entries := list(strings.ReplaceAll(c.licences.value, ";", ","))
	if len(entries) > maxKinds {
		return nil, c.licences.refuse("at most 1,000 entries")
	}
	for _, entry := range entries {
		match := licencePattern.FindStringSubmatch(entry)
		if match == nil || match[1] == "gpu" {
			return nil, c.licences.refuse("entries such as solver:20, and none named gpu")
		}
		amount, _ := scaled(match[2], "") // nine digits fit
		licences = c.addResource(licences, resource{typ: match[1], amount: amount}, c.licences)
	}
	return licences, nil
}
