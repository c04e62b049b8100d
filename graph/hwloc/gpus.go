package hwloc

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// hwloc lists a GPU once for each library that sees it. Of one card's listings only one library's
// become vertices. They are several if the card is partitioned.

// listing is an OS device that stands for a GPU.
type listing struct {
	device  *object
	card    card
	library string // the device's name without its number; for OpenCL, with its platform
}

// card is a PCI device. In a topology saved without those, it is all of one vendor's GPUs in one place.
type card struct {
	parent *etree.Element
	vendor string
}

// vendorLibraries lists the vendors' own libraries, best first, each with the words that name its vendor.
var vendorLibraries = []struct {
	name    string
	vendors []string
}{
	{"cuda", []string{"nvidia"}},
	{"nvml", []string{"nvidia"}},
	{"rsmi", []string{"amd", "advanced micro"}},
	{"ze", []string{"intel"}},
}

var deviceNumber = regexp.MustCompile(`[0-9.]*$`)

func newListing(device *object, e *etree.Element) listing {
	l := listing{device: device, card: card{parent: e.Parent()}, library: deviceNumber.ReplaceAllString(device.name, "")}
	if parent := (attributes{element: e.Parent()}); parent.objectType() != "pcidev" {
		l.card.vendor = vendorOf(l.library, strings.ToLower(info(e, "GPUVendor")))
	}
	return l
}

// vendorOf gives one word for a vendor, however its name is written. An unknown one goes by its library.
func vendorOf(library, written string) string {
	for _, known := range vendorLibraries {
		if library == known.name || slices.ContainsFunc(known.vendors, func(v string) bool { return strings.Contains(written, v) }) {
			return known.vendors[0]
		}
	}
	return library
}

func preference(library string) int {
	for i, known := range vendorLibraries {
		if known.name == library {
			return i
		}
	}
	return len(vendorLibraries)
}

// keepOneLibraryPerCard turns the other listings into devices that get no vertex. It keeps the library
// that sees the most partitions of the card, and then the most GPUs in the machine, since ids
// from two libraries could clash.
func keepOneLibraryPerCard(listings []listing) {
	type view struct {
		card    card
		library string
	}
	onCard, inMachine := map[view]int{}, map[string]int{}
	for _, l := range listings {
		onCard[view{l.card, l.library}]++
		inMachine[l.library]++
	}
	kept := map[card]string{}
	for _, l := range listings {
		rival, contested := kept[l.card]
		if !contested || cmp.Or(
			cmp.Compare(onCard[view{l.card, l.library}], onCard[view{l.card, rival}]),
			cmp.Compare(inMachine[l.library], inMachine[rival]),
			cmp.Compare(preference(rival), preference(l.library)),
		) > 0 {
			kept[l.card] = l.library
		}
	}
	for _, l := range listings {
		if l.library != kept[l.card] {
			l.device.kind = otherDevice
		}
	}
}
