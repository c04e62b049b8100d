// Package jsonscan walks one JSON document as a stream, in bounded memory.
//
// It reads files as people save them: in UTF-8 or UTF-16, with comments, and with numbers in
// quotes or written like 4.0. Every error names its line.
package jsonscan

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/text"
)

const maxDepth = 64

// Decoder is a position in a document. Each method that returns an error reads the next value.
type Decoder struct {
	json     *jsontext.Decoder
	source   source
	unquoted []byte
}

// Decode calls read for the document in r, and checks that nothing follows it.
func Decode(r io.Reader, read func(*Decoder) error) error {
	d := &Decoder{source: source{r: bufio.NewReaderSize(text.NewReader(r), 64<<10)}}
	// Fields finds the duplicates that matter, faster and without remembering the other keys.
	d.json = jsontext.NewDecoder(&d.source, jsontext.AllowDuplicateNames(true))
	d.source.consumed = d.json.InputOffset
	if d.Kind() == jsontext.KindInvalid {
		_, err := d.json.ReadToken()
		if err == io.EOF {
			return d.Errorf("the file is empty")
		}
		return d.broken(err)
	}
	if err := read(d); err != nil {
		return err
	}
	switch _, err := d.json.ReadToken(); err {
	case io.EOF:
		return nil
	case nil:
		return d.Errorf("a second JSON document starts here; keep one document in a file")
	default:
		return About("after the end of the document", d.broken(err))
	}
}

// Kind returns the kind of the next value. If that is broken, reading it gives the error.
func (d *Decoder) Kind() jsontext.Kind { return d.json.PeekKind() }

// NextLine returns the line on which the next value starts.
func (d *Decoder) NextLine() int {
	d.Kind()
	return d.lineOf(bytes.TrimLeft(d.json.UnreadBuffer(), " \t\r\n,:"))
}

// lineOf returns the line on which a tail of the buffer starts.
func (d *Decoder) lineOf(tail []byte) int {
	return 1 + d.source.newlines - bytes.Count(tail, []byte{'\n'})
}

func (d *Decoder) advance() error {
	if _, err := d.json.ReadToken(); err != nil {
		return d.broken(err)
	}
	return nil
}

// unexpected reports that the next value is not of the kind wanted.
func (d *Decoder) unexpected(want string) error {
	token, err := d.json.ReadToken()
	if err != nil {
		return d.broken(err)
	}
	var found string
	switch token.Kind() {
	case '{':
		found = "an object"
	case '[':
		found = "a list"
	case '"':
		found = Quote(token.String())
	default:
		found = text.Excerpt(token.String())
	}
	return d.Errorf("found %s; expected %s", found, want)
}

func (d *Decoder) open(kind jsontext.Kind, want string) error {
	if d.Kind() != kind {
		return d.unexpected(want)
	}
	if err := d.advance(); err != nil {
		return err
	}
	if d.json.StackDepth() > maxDepth {
		return About("the document", d.Errorf("nesting is over the limit of %d levels", maxDepth))
	}
	return nil
}

// Items reads a list. It calls read for each item, which must read it.
func (d *Decoder) Items(read func() error) error {
	if err := d.open('[', "a list"); err != nil {
		return err
	}
	for d.Kind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	return d.advance()
}

// Members reads an object whose keys are data. It calls read for each member, which must look
// for duplicates and read the value. The key lasts until the next call of the decoder.
func (d *Decoder) Members(read func(key []byte) error) error {
	if err := d.open('{', "an object"); err != nil {
		return err
	}
	for d.Kind() == '"' {
		key, err := d.scalar()
		if err == nil {
			err = read(key)
		}
		if err != nil {
			return err
		}
	}
	return d.advance()
}

// Keys tells which of its known keys an object had.
type Keys struct {
	known         []string
	written, null uint32
}

// Has reports whether the key was written with a value other than null.
func (k Keys) Has(name string) bool { return (k.written&^k.null)>>slices.Index(k.known, name)&1 != 0 }

// Written reports whether the key was written at all.
func (k Keys) Written(name string) bool { return k.written>>slices.Index(k.known, name)&1 != 0 }

// Fields reads an object with up to 32 known keys. It calls read for each that is not null, which
// must read the value. Other keys are skipped, unless one stands for a known key in the wrong case.
func (d *Decoder) Fields(known []string, read func(name string) error) (Keys, error) {
	keys := Keys{known: known}
	var miscased map[int]error
	err := d.Members(func(key []byte) error {
		i := slices.IndexFunc(known, func(name string) bool { return name == string(key) })
		if i < 0 {
			if i = slices.IndexFunc(known, func(name string) bool { return equalFold(name, key) }); i >= 0 {
				if miscased == nil {
					miscased = map[int]error{}
				}
				miscased[i] = d.Errorf("the key %s must be written %q", Quote(key), known[i])
			}
			return d.Skip()
		}
		if keys.written>>i&1 != 0 {
			return d.Duplicate(known[i])
		}
		keys.written |= 1 << i
		if d.Kind() == 'n' {
			keys.null |= 1 << i
			return d.advance()
		}
		if err := read(known[i]); err != nil {
			return inField(known[i], err)
		}
		return nil
	})
	for i := 0; err == nil && miscased != nil && i < len(known); i++ {
		if keys.written>>i&1 == 0 {
			err = miscased[i]
		}
	}
	return keys, err
}

func equalFold(name string, key []byte) bool {
	return len(name) == len(key) && strings.EqualFold(name, string(key))
}

// Duplicate returns the error for a key that has just been read for the second time.
func (d *Decoder) Duplicate(key string) error {
	return d.Errorf("the key %s is given twice; keep one", Quote(key))
}

// Skip passes over a value of any kind.
func (d *Decoder) Skip() error {
	switch d.Kind() {
	case '{':
		return d.Members(func([]byte) error { return d.Skip() })
	case '[':
		return d.Items(d.Skip)
	}
	return d.advance()
}
