package jsonscan

import (
	"encoding/binary"
	"slices"
	"strings"
)

// lead is the text that leads to a member's value: the brace or comma, the key, the colon and the space
// among them. A large document repeats a few leads, and comparing one is much cheaper than parsing it.
type lead struct {
	// The text, in words of eight bytes. The last is part filled, and has the bits of lastMask.
	whole          []uint64
	last, lastMask uint64
	length         int
	newlines       int

	key []byte
	// Fields notes the key's index among its known keys, or -1.
	known []string
	index int
}

// leads holds those last seen at one depth, by the member's position. Later members share the last.
type leads [16]lead

const maxLeadBytes = 256

// leadsHere returns the leads for the object that comes next.
func (d *Decoder) leadsHere() *leads {
	if d.leads[d.depth] == nil {
		d.leads[d.depth] = new(leads)
	}
	return d.leads[d.depth]
}

// member moves to the value of an object's member, whose position is from 0.
// After the last member it leaves the object and returns nil.
func (d *Decoder) member(seen *leads, position int) (*lead, error) {
	l := &seen[min(position, len(seen)-1)]
	buf, pos := d.buf, d.pos
	if buf[pos] == '}' && position > 0 {
		d.pos++
		d.depth--
		return nil, nil
	}
	after := pos + l.length
	if l.length > 0 && after < d.end && l.starts(buf[pos:]) && !mayBeSpace[buf[after]] {
		d.pos = after
		d.line += l.newlines
		if position == 0 {
			d.depth++
		}
		return l, nil
	}
	return d.newLead(l, position == 0)
}

// newLead is member for a lead that is not the same as l. It remembers the new one in l.
func (d *Decoder) newLead(l *lead, first bool) (*lead, error) {
	start, line := d.offset(), d.line
	if more, err := d.parseLead(first); !more {
		return nil, err
	}
	if start >= d.dropped && d.offset()-start <= maxLeadBytes {
		l.set(d.buf[start-d.dropped:], int(d.offset()-start), d.lead.key, d.line-line)
	}
	return &d.lead, nil
}

// set takes the first length bytes of b, which like the argument of starts has the window's padding.
func (l *lead) set(b []byte, length int, key []byte, newlines int) {
	*l = lead{whole: l.whole[:0], length: length, newlines: newlines, key: append(l.key[:0], key...)}
	for range length / 8 {
		l.whole = append(l.whole, binary.LittleEndian.Uint64(b))
		b = b[8:]
	}
	l.lastMask = 1<<(length%8*8) - 1
	l.last = binary.LittleEndian.Uint64(b) & l.lastMask
}

func (l *lead) starts(b []byte) bool {
	for _, word := range l.whole {
		if binary.LittleEndian.Uint64(b) != word {
			return false
		}
		b = b[8:]
	}
	return binary.LittleEndian.Uint64(b)&l.lastMask == l.last
}

// parseLead sets d.lead, and reports whether the object had another member.
func (d *Decoder) parseLead(first bool) (more bool, err error) {
	if first {
		more, err = d.open('{', '}', "an object")
	} else {
		more, err = d.next('}')
	}
	if !more {
		return false, err
	}
	if d.buf[d.pos] != '"' {
		return false, d.broken("at start of a key")
	}
	key, err := d.quoted()
	if err != nil {
		return false, err
	}
	d.lead = lead{key: append(d.lead.key[:0], key...)}
	if d.buf[d.pos] != ':' {
		d.skipSpace()
	}
	if d.buf[d.pos] != ':' {
		return false, d.broken("after a key (expecting ':')")
	}
	d.step()
	return true, nil
}

// Members reads an object whose keys are data. It calls read for each member, which must look for
// duplicates and read the value. The key must not be changed, and lasts until the next call of the decoder.
func (d *Decoder) Members(read func(key []byte) error) error {
	for seen, position := d.leadsHere(), 0; ; position++ {
		l, err := d.member(seen, position)
		if l == nil {
			return err
		}
		if err := read(l.key); err != nil {
			return err
		}
	}
}

// Keys tells which of its known keys an object had.
type Keys struct {
	known         []string
	written, null uint32
}

// Has reports whether the key was written with a value other than null.
func (k Keys) Has(name string) bool { return (k.written&^k.null)>>indexOf(k.known, name)&1 != 0 }

// Written reports whether the key was written at all.
func (k Keys) Written(name string) bool { return k.written>>indexOf(k.known, name)&1 != 0 }

func indexOf(known []string, name string) int {
	for i, k := range known {
		if len(k) == len(name) && k[0] == name[0] && k == name {
			return i
		}
	}
	return -1
}

// Fields reads an object with 1 to 32 known keys. It calls read for each that is not null, which
// must read the value. Other keys are skipped, unless one stands for a known key in the wrong case.
func (d *Decoder) Fields(known []string, read func(name string) error) (Keys, error) {
	var written, null uint32
	var miscased map[int]error
	for seen, position := d.leadsHere(), 0; ; position++ {
		l, err := d.member(seen, position)
		if err != nil {
			return Keys{known, written, null}, err
		}
		if l == nil {
			break
		}
		if len(l.known) != len(known) || &l.known[0] != &known[0] {
			l.known, l.index = known, indexOf(known, string(l.key))
		}
		switch i := l.index; {
		case i < 0:
			miscased = d.noteMiscased(miscased, known, l.key)
			err = d.Skip()
		case written>>i&1 != 0:
			err = d.Duplicate(known[i])
		case d.buf[d.pos] == 'n':
			written, null = written|1<<i, null|1<<i
			err = d.Skip()
		default:
			written |= 1 << i
			err = read(known[i])
			if err != nil {
				err = inField(known[i], err)
			}
		}
		if err != nil {
			return Keys{known, written, null}, err
		}
	}
	for i := 0; miscased != nil && i < len(known); i++ {
		if miscased[i] != nil && written>>i&1 == 0 {
			return Keys{known, written, null}, miscased[i]
		}
	}
	return Keys{known, written, null}, nil
}

// noteMiscased adds an error under the index of the known key that differs from key only in case, if any.
func (d *Decoder) noteMiscased(miscased map[int]error, known []string, key []byte) map[int]error {
	i := slices.IndexFunc(known, func(name string) bool { return len(name) == len(key) && strings.EqualFold(name, string(key)) })
	if i < 0 {
		return miscased
	}
	if miscased == nil {
		miscased = map[int]error{}
	}
	miscased[i] = d.Errorf("the key %s must be written %q", Quote(key), known[i])
	return miscased
}

// Duplicate returns the error for a key that has just been read for the second time.
func (d *Decoder) Duplicate(key string) error {
	return d.Errorf("the key %s is given twice; keep one", Quote(key))
}
