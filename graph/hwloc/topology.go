package hwloc

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/beevik/etree"

	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// memoryGroup is hwloc's number for the groups that stand in for version 1's NUMA nodes.
const memoryGroup = 1001

// topology reads the objects of one machine into the shape of version 2.
type topology struct {
	doc                       *xmldoc.Document
	version                   int
	allowedCPUs, allowedNodes bitmap
	hasNUMA                   bool
	gpus                      []listing
}

// readMachines returns the machines of a document. Only version 1 can have several.
func readMachines(doc *xmldoc.Document) ([]*object, error) {
	major, _, _ := strings.Cut(doc.Root.SelectAttrValue("version", "1"), ".")
	version, ok := map[string]int{"1": 1, "2": 2, "3": 3}[major]
	if !ok {
		return nil, doc.At(doc.Root, fmt.Errorf("hwloc XML version %.20q is not 1, 2 or 3; export it with --export-xml-flags v2", major))
	}
	var machines []*object
	for _, e := range machineElements(doc.Root) {
		t := &topology{doc: doc, version: version}
		m, err := t.readMachine(e)
		if err != nil {
			return nil, err
		}
		machines = append(machines, m)
	}
	if len(machines) == 0 {
		return nil, doc.At(doc.Root, errors.New(`<topology> holds no <object type="Machine">`))
	}
	machines[0].name = cmp.Or(machines[0].name, info(doc.Root, "HostName")) // where version 3 has it
	return machines, nil
}

// machineElements looks through the objects that join separate machines, and so have no cpuset.
func machineElements(parent *etree.Element) []*etree.Element {
	var found []*etree.Element
	for e := range parent.SelectElementsSeq("object") {
		a := attributes{element: e}
		if typ := a.objectType(); (typ == "system" || typ == "group") && a.text("cpuset") == "" {
			found = append(found, machineElements(e)...)
		} else {
			found = append(found, e)
		}
	}
	return found
}

func (t *topology) readMachine(e *etree.Element) (*object, error) {
	a := &attributes{element: e}
	t.allowedCPUs, t.allowedNodes = a.bitmap("allowed_cpuset", everything), a.bitmap("allowed_nodeset", everything)
	m := &object{
		class: class{kind: machine},
		name:  info(e, "HostName"),
		cpus:  a.bitmap("complete_cpuset", a.bitmap("cpuset", everything)),
	}
	switch typ := a.objectType(); {
	case typ == "numanode" && t.version == 1:
		t.place(t.readObject(a), m)
	case typ != "machine" && typ != "system":
		a.note(errors.New("the outermost object must be a Machine"))
	}
	if a.err != nil {
		return nil, t.at(a)
	}
	if err := t.readChildren(e, m); err != nil {
		return nil, err
	}
	keepOneLibraryPerCard(t.gpus)
	if !t.hasNUMA {
		addDefaultNUMA(m)
	}
	return m, nil
}

func (t *topology) at(a *attributes) error {
	return t.doc.At(a.element, fmt.Errorf("object %.40q: %w", a.text("type"), a.err))
}

func (t *topology) readChildren(e *etree.Element, parent *object) error {
	for child := range e.SelectElementsSeq("object") {
		a := &attributes{element: child}
		o := t.readObject(a)
		if a.err != nil {
			return t.at(a)
		}
		switch {
		case o.kind != gpu:
		case parent.kind == gpu: // a tile, which Level Zero lists inside its card
			o.kind = otherDevice
		default:
			t.gpus = append(t.gpus, newListing(o, child))
		}
		if err := t.readChildren(child, t.place(o, parent)); err != nil {
			return err
		}
	}
	return nil
}

// place puts o under parent, and returns the object that takes o's children.
func (t *topology) place(o, parent *object) *object {
	switch o.kind {
	case ignored:
		return parent
	case pciDevice:
		parent.usable = true
		return parent
	case numaNode:
		t.hasNUMA = true
		if t.version == 1 && !o.cpus.equal(parent.cpus) && !besideDRAM(o, parent) {
			standIn := &object{class: class{kind: group, groupKind: memoryGroup}, cpus: o.cpus, firstCPU: o.firstCPU}
			parent.adopt(standIn)
			parent = standIn
		}
		parent.adopt(o)
		return parent
	}
	parent.adopt(o)
	return o
}

// besideDRAM reports whether o is the fast memory of a Xeon Phi, which stays beside the ordinary memory.
func besideDRAM(o, parent *object) bool {
	return o.subtype == "MCDRAM" && o.cpus.equal(bitmap{}) && len(parent.memory) == 1 && parent.memory[0].subtype == ""
}

// addDefaultNUMA gives a machine with uniform memory the NUMA node that version 1 leaves out.
func addDefaultNUMA(root *object) {
	parent := root
	if len(root.children) == 1 && root.children[0].kind != pu {
		parent = root.children[0]
	}
	parent.adopt(&object{class: class{kind: numaNode}, usable: true})
}

func (t *topology) readObject(a *attributes) *object {
	o := &object{class: t.readClass(a), subtype: cmp.Or(a.text("subtype"), info(a.element, "Type"))}
	switch o.kind {
	case ignored, pciDevice:
		return o
	case otherDevice:
		t.readDevice(o, a)
		return o
	case cache:
		o.size = a.integer("cache_size")
	case group:
		o.pinned = a.integer("dont_merge") != 0
	}
	cpus := a.bitmap("cpuset", everything)
	o.cpus, o.usable = a.bitmap("complete_cpuset", cpus), cpus.meets(t.allowedCPUs)
	o.firstCPU = o.cpus.first()
	if o.kind == numaNode {
		o.firstCPU, o.usable = cpus.first(), a.bitmap("nodeset", everything).meets(t.allowedNodes)
	}
	return o
}

var (
	cacheType = regexp.MustCompile(`^l([1-5])([dui]?)cache$`)
	// The PCI classes of storage, networks, displays, CXL memory, processors, fabrics and accelerators.
	importantPCI = regexp.MustCompile(`^(01|02|03|0502|0b|0c04|0c06|12)`)
)

func (t *topology) readClass(a *attributes) class {
	typ := a.objectType()
	switch typ {
	case "package", "socket":
		return class{kind: socket}
	case "core", "pu", "die", "numanode":
		return class{kind: kind(typ)}
	case "group":
		if a.text("subtype") == "Die" {
			return class{kind: die}
		}
		return class{kind: group, groupKind: a.integer("kind"), depth: a.integer("subkind")}
	case "machine", "tile", "module":
		return class{kind: group}
	case "misc":
		if t.version == 1 && a.text("cpuset") != "" {
			return class{kind: group}
		}
		return class{kind: ignored}
	case "pcidev":
		if importantPCI.MatchString(a.text("pci_type")) {
			return class{kind: pciDevice}
		}
		return class{kind: ignored}
	case "bridge", "memcache":
		return class{kind: ignored}
	case "osdev":
		return class{kind: otherDevice}
	case "cache":
		const instructions = 2
		if a.integer("cache_type") == instructions {
			return class{kind: instructionCache, depth: a.integer("depth")}
		}
		return class{kind: cache, depth: a.integer("depth")}
	}
	parts := cacheType.FindStringSubmatch(typ)
	switch {
	case parts == nil:
		a.note(errors.New("hwloc has no such type of object"))
		return class{kind: ignored}
	case parts[2] == "i":
		return class{kind: instructionCache, depth: int64(parts[1][0] - '0')}
	}
	return class{kind: cache, depth: int64(parts[1][0] - '0')}
}

// readDevice tells what an OS device is. Its osdev_type is a number before version 3, and then a set of bits.
func (t *topology) readDevice(o *object, a *attributes) {
	typ := a.integer("osdev_type")
	block, graphics, dma, coprocessor := typ == 0, typ == 1, typ == 4, typ == 5
	if t.version == 3 {
		block, graphics, dma, coprocessor = typ&3 != 0, typ&4 != 0, typ&64 != 0, typ&8 != 0
	}
	o.name = a.text("name")
	switch {
	case dma:
		o.kind = ignored
	case coprocessor, graphics && numberedGPU.MatchString(o.name): // not a display, such as card0 or :0.0
		o.kind = gpu
	case block:
		size := strings.TrimSuffix(info(a.element, "Size"), "KiB")
		o.size = a.number("Size", size)
		if o.size > 0 {
			o.kind, o.deviceID = disk, info(a.element, "LinuxDeviceID")
		}
	}
}
