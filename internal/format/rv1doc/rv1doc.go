// Package rv1doc decodes the execution part of RFC 20 resource sets (Rv1).
//
// Idsets and hostlists stay compressed, so a document takes memory in proportion to its text.
package rv1doc

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
)

// Document is a resource set.
type Document struct {
	Entries    []Entry   // R_lite
	Ranks      idset.Set // those of all entries; no rank is in two
	Properties []NamedSet
	Lifetime   Lifetime

	line       int           // of "execution"
	keys       jsonscan.Keys // of "execution"
	before     []int64       // how many ranks precede each run of Ranks
	hosts      hostlist.List
	incomplete error // names a missing key, which is an error for Decode but not for DecodeRanks
}

// Entry gives each of its ranks the same children.
type Entry struct {
	Ranks    idset.Set
	Children []NamedSet // the ids of each type, in the order written
	Line     int
}

// NamedSet is a type with its ids, or a property with its ranks.
type NamedSet struct {
	Name string
	IDs  idset.Set
}

type decoder struct {
	*jsonscan.Decoder
	doc Document

	besideGraph bool
	unranked    bool // some entry's rank is no idset
}

// Decode reads a document that has a nodelist, and children in every entry.
func Decode(r io.Reader) (*Document, error) {
	doc, err := decode(r)
	if err := cmp.Or(err, doc.incomplete); err != nil {
		return nil, err
	}
	return doc, nil
}

// DecodeRanks reads only as much as a document needs to name some ranks.
func DecodeRanks(r io.Reader) (idset.Set, error) {
	doc, err := decode(r)
	if err != nil {
		return idset.Set{}, err
	}
	return doc.Ranks, nil
}

// DecodeBesideGraph reads the value of "execution" in a document that also has a graph. It returns nil
// if that does not give each host one rank, as in a match on a graph whose ranks are -1 or repeat.
func DecodeBesideGraph(scan *jsonscan.Decoder) (*Document, error) {
	d := decoder{Decoder: scan, besideGraph: true}
	if err := d.execution(); err != nil {
		return nil, err
	}
	doc := &d.doc
	if d.unranked || doc.uniteRanks() != nil || doc.Ranks.Len() == 0 || doc.HasNodelist() && doc.hosts.Len() != doc.Ranks.Len() {
		return nil, nil
	}
	return doc, nil
}

// HasNodelist reports whether the document names its hosts.
func (doc *Document) HasNodelist() bool { return doc.keys.Has("nodelist") }

const (
	maxHosts    = math.MaxInt32 // as many as there can be ranks
	maxHostName = 255           // as in DNS; a hostlist would repeat a longer name for every rank
)

// Hosts returns a function that gives the host of each of Ranks: the n-th smallest has the n-th host.
// It takes memory for every rank, so bound their number first.
func (doc *Document) Hosts() (func(rank int64) string, error) {
	switch hosts := doc.hosts.Len(); {
	case hosts > maxHosts:
		return nil, jsonscan.ErrorAt(doc.line, `"nodelist" is over the limit of %d hosts`, maxHosts)
	case hosts < doc.Ranks.Len():
		return nil, jsonscan.ErrorAt(doc.line, `"R_lite" has %d ranks, but "nodelist" names only %d; list a host for each rank`,
			doc.Ranks.Len(), hosts)
	}
	var names []string
	for name := range doc.hosts.All() {
		if int64(len(names)) == doc.Ranks.Len() {
			break
		}
		if len(name) > maxHostName {
			return nil, jsonscan.ErrorAt(doc.line, "the host name %s is over the limit of %d bytes", jsonscan.Quote(name), maxHostName)
		}
		names = append(names, name)
	}
	return func(rank int64) string { return names[doc.RanksBelow(rank)] }, nil
}

// RanksBelow returns how many of Ranks are less than rank, which is its position if it is one of them.
func (doc *Document) RanksBelow(rank int64) int64 {
	runs := doc.Ranks.Ranges()
	i, _ := slices.BinarySearchFunc(runs, rank, func(r idset.Range, rank int64) int { return cmp.Compare(r.Last, rank) })
	if i == len(runs) {
		return doc.Ranks.Len()
	}
	return doc.before[i] + max(rank-runs[i].First, 0)
}

// Vertices returns how many nodes and children the document lists, or MaxInt64 if that is less.
func (doc *Document) Vertices() int64 {
	var total int64
	for _, e := range doc.Entries {
		each, ranks := int64(1), e.Ranks.Len()
		for _, c := range e.Children {
			each += min(c.IDs.Len(), math.MaxInt64-each)
		}
		if ranks > (math.MaxInt64-total)/each {
			return math.MaxInt64
		}
		total += ranks * each
	}
	return total
}

var (
	documentKeys  = []string{"version", "execution"}
	executionKeys = append([]string{"R_lite", "nodelist", "properties"}, lifetimeKeys...)
	entryKeys     = []string{"rank", "children"}
)

func decode(r io.Reader) (*Document, error) {
	var d decoder
	err := jsonscan.Decode(r, func(scan *jsonscan.Decoder) error {
		d.Decoder = scan
		line := d.NextLine()
		keys, err := d.Fields(documentKeys, func(name string) error {
			if name == "execution" {
				return d.execution()
			}
			version, err := d.Int()
			if err == nil && version != 1 {
				return d.Errorf("found %d; only version 1 can be read", version)
			}
			return err
		})
		return cmp.Or(err, need(keys, line, "execution", `{"R_lite": [...], "nodelist": [...]}`), need(keys, line, "version", "1"))
	})
	if err == nil {
		err = d.doc.uniteRanks()
	}
	return &d.doc, err
}

func need(keys jsonscan.Keys, line int, name, example string) error {
	if keys.Has(name) {
		return nil
	}
	return jsonscan.ErrorAt(line, "the key %q is missing; add it, as in %[1]q: %s", name, example)
}

func (d *decoder) execution() error {
	doc := &d.doc
	doc.line = d.NextLine()
	keys, err := d.Fields(executionKeys, func(name string) (err error) {
		switch name {
		case "R_lite":
			err = d.Items(func() error {
				position := len(doc.Entries)
				if err := d.entry(); err != nil {
					return jsonscan.About(fmt.Sprintf("R_lite[%d]", position), err)
				}
				return nil
			})
		case "nodelist":
			err = d.nodelist()
		case "properties":
			doc.Properties, err = d.namedSets()
		default:
			err = doc.Lifetime.read(d.Decoder, name)
		}
		return err
	})
	doc.keys = keys
	if d.besideGraph {
		return err
	}
	doc.incomplete = cmp.Or(doc.incomplete, need(keys, doc.line, "nodelist", `["node[0-3]"]`))
	return cmp.Or(err, need(keys, doc.line, "R_lite", `[{"rank": "0-3", "children": {"core": "0-7"}}]`))
}

func (d *decoder) entry() error {
	e := Entry{Line: d.NextLine()}
	keys, err := d.Fields(entryKeys, func(name string) (err error) {
		switch {
		case name == "children":
			e.Children, err = d.namedSets()
		case d.besideGraph:
			e.Ranks, err = d.ranksIfAny()
		case d.Kind() == '0':
			err = d.Errorf(`found a number; RFC 20 wants an idset in quotes, such as "0" or "0-3"`)
		default:
			e.Ranks, err = d.IDSet()
		}
		return err
	})
	d.doc.Entries = append(d.doc.Entries, e)
	d.doc.incomplete = cmp.Or(d.doc.incomplete, need(keys, e.Line, "children", `{"core": "0-7"}`))
	return cmp.Or(err, need(keys, e.Line, "rank", `"0-3"`))
}

func (d *decoder) ranksIfAny() (idset.Set, error) {
	written, err := d.Word()
	ranks, notIDSet := idset.Parse(string(written))
	d.unranked = d.unranked || notIDSet != nil
	return ranks, err
}

func (d *decoder) namedSets() ([]NamedSet, error) {
	var sets []NamedSet
	seen := map[string]bool{}
	err := d.Members(func(key []byte) error {
		name := string(key)
		switch {
		case name == "":
			return d.Errorf("a key is empty")
		case seen[name]:
			return d.Duplicate(name)
		}
		ids, err := d.IDSet()
		sets = append(sets, NamedSet{name, ids})
		seen[name] = true
		return err
	})
	return sets, err
}

// nodelist reads a list of hostlists, or a single one.
func (d *decoder) nodelist() (err error) {
	var lists []string
	read := func() error {
		written, err := d.Word()
		if err != nil {
			return err
		}
		// Parsing each by itself puts an error on its line.
		lists = append(lists, string(written))
		if _, err := hostlist.Parse(string(written)); err != nil {
			return d.Errorf("%w", err)
		}
		return nil
	}
	if d.Kind() == '"' {
		err = read()
	} else {
		err = d.Items(read)
	}
	if err != nil {
		return err
	}
	d.doc.hosts, err = hostlist.Concat(lists...)
	if err != nil {
		return d.Errorf("%w", err)
	}
	return nil
}

// uniteRanks sets Ranks, and refuses a rank that two entries have.
func (doc *Document) uniteRanks() error {
	type run struct {
		idset.Range
		entry int
	}
	var runs []run
	for i, e := range doc.Entries {
		for _, r := range e.Ranks.Ranges() {
			runs = append(runs, run{r, i})
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.First, b.First) })
	ranges := make([]idset.Range, len(runs))
	for i, r := range runs {
		if i > 0 && r.First <= runs[i-1].Last {
			first, second := min(r.entry, runs[i-1].entry), max(r.entry, runs[i-1].entry)
			return jsonscan.ErrorAt(doc.Entries[second].Line, "R_lite[%d]: rank %d is also in R_lite[%d]; list each rank once",
				second, r.First, first)
		}
		ranges[i] = r.Range
	}
	doc.Ranks = idset.OfRanges(ranges...)
	var count int64
	for _, r := range doc.Ranks.Ranges() {
		doc.before = append(doc.before, count)
		count += r.Last - r.First + 1
	}
	return nil
}
