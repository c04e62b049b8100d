package hwloc

// kind is what an object is. Those that become vertices have their names in an allowlist.
type kind string

const (
	machine          kind = "node"
	group            kind = "group"
	socket           kind = "socket"
	die              kind = "die"
	cache            kind = "data cache"
	instructionCache kind = "instruction cache"
	core             kind = "core"
	pu               kind = "pu"
	numaNode         kind = "numanode"
	gpu              kind = "gpu"
	disk             kind = "storage"
	otherDevice      kind = "device"     // gets no vertex, but counts in the numbering of devices
	pciDevice        kind = "PCI device" // gets no vertex, but saves its parent from being pruned
	ignored          kind = ""           // its children go to its parent
)

// class is what the objects of one level have in common.
type class struct {
	kind      kind
	depth     int64 // of a cache, or of a group among those of its origin
	groupKind int64 // a group's origin
}

// object is a part of the topology.
type object struct {
	class
	index    int64  // its logical index: its position in its level
	name     string // of a host or a device
	subtype  string
	size     int64 // of a cache in bytes, of a disk in kB
	deviceID string
	pinned   bool // a group that must not be merged

	cpus     bitmap // offline and disallowed ones included
	firstCPU int
	usable   bool // whether it has an allowed processor or, for a NUMA node, is allowed

	children, memory, devices []*object
}

// adopt makes child the last of o's children of its sort.
func (o *object) adopt(child *object) {
	switch child.kind {
	case numaNode:
		o.memory = append(o.memory, child)
	case gpu, disk, otherDevice:
		o.devices = append(o.devices, child)
	default:
		o.children = append(o.children, child)
	}
}
