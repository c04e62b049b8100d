// Package jsonscan walks one JSON document as a stream, in bounded memory.
//
// It reads files as people save them: in UTF-8 or marked UTF-16, with comments, and with numbers in
// quotes or written like 4.0. Every error names its line.
package jsonscan

import (
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/text"
)

const maxDepth = 64

// Decoder is a position in a document, at the start of a value.
// Each method that returns an error reads that value.
type Decoder struct {
	window
	depth    int
	unquoted []byte
	lead     lead // the last one that was parsed
	leads    [maxDepth + 1]*leads
}

// Decode calls read for the document in r, and checks that nothing follows it.
func Decode(r io.Reader, read func(*Decoder) error) error {
	d := &Decoder{window: newWindow(text.NewReader(r))}
	d.skipSpace()
	switch {
	case d.pos == d.end && d.endedWell():
		return ErrorAt(1, "the file is empty")
	case d.Kind() == jsontext.KindInvalid:
		return d.broken("at start of value")
	}
	if err := read(d); err != nil {
		return err
	}
	d.skipSpace()
	if d.pos == d.end && d.endedWell() {
		return nil
	}
	if kind := d.Kind(); kind != '{' && kind != '[' {
		if _, err := d.scalar(); err != nil {
			return About("after the end of the document", err)
		}
	}
	return d.Errorf("a second JSON document starts here; keep one document in a file")
}

// endedWell reports whether the window holds the end of the file.
func (d *Decoder) endedWell() bool { return d.err == io.EOF }

// Kind returns the kind of the next value. If that is broken, reading it gives the error.
func (d *Decoder) Kind() jsontext.Kind { return kindOf[d.buf[d.pos]] }

// NextLine returns the line on which the next value starts.
func (d *Decoder) NextLine() int { return d.line }

// unexpected reports that the next value is not of the kind wanted.
func (d *Decoder) unexpected(want string) error {
	kind := d.Kind()
	switch kind {
	case '{':
		return d.Errorf("found an object; expected %s", want)
	case '[':
		return d.Errorf("found a list; expected %s", want)
	}
	found, err := d.scalar()
	switch {
	case err != nil:
		return err
	case kind == '"':
		return d.Errorf("found %s; expected %s", Quote(found), want)
	}
	return d.Errorf("found %s; expected %s", text.Excerpt(string(found)), want)
}

// open enters a list or an object, and reports whether it has anything to read.
func (d *Decoder) open(opener, closer byte, want string) (more bool, err error) {
	if d.buf[d.pos] != opener {
		return false, d.unexpected(want)
	}
	if d.depth == maxDepth {
		return false, About("the document", d.Errorf("nesting is over the limit of %d levels", maxDepth))
	}
	d.step()
	if d.buf[d.pos] == closer {
		d.pos++
		return false, nil
	}
	d.depth++
	return true, nil
}

// next passes the comma after a value, or else leaves the list or object.
func (d *Decoder) next(closer byte) (more bool, err error) {
	if mayBeSpace[d.buf[d.pos]] {
		d.skipSpace()
	}
	switch d.buf[d.pos] {
	case ',':
		line, offset := d.line, d.offset()
		d.step()
		if d.buf[d.pos] == closer {
			return false, invalid(line, offset, "invalid character ',' at start of value; remove this comma")
		}
		return true, nil
	case closer:
		d.pos++
		d.depth--
		return false, nil
	}
	return false, d.broken("after a value (expecting ',' or '" + string(closer) + "')")
}

// Items reads a list. It calls read for each item, which must read it.
func (d *Decoder) Items(read func() error) error {
	more, err := d.open('[', ']', "a list")
	for ; more; more, err = d.next(']') {
		if err := read(); err != nil {
			return err
		}
	}
	return err
}

// Skip passes over a value of any kind.
func (d *Decoder) Skip() error {
	switch d.Kind() {
	case '{':
		return d.Members(func([]byte) error { return d.Skip() })
	case '[':
		return d.Items(d.Skip)
	}
	_, err := d.scalar()
	return err
}
