package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode"

	"github.com/slotwise/slotwise/internal/format/jsonscan"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
	"github.com/slotwise/slotwise/internal/text"
)

// maxHead bounds how much of the input is held while its format is still unknown.
const maxHead = 64 << 20

// recorder keeps what is read through it, so that it can be read again.
type recorder struct {
	r    io.Reader
	seen []byte
	err  error // of r
}

func (rec *recorder) Read(p []byte) (int, error) {
	if len(rec.seen) >= maxHead {
		return 0, fmt.Errorf("the format is not clear within the limit of %d MiB; name it", maxHead>>20)
	}
	n, err := rec.r.Read(p)
	rec.seen = append(rec.seen, p[:n]...)
	if err != nil && err != io.EOF {
		rec.err = err
	}
	return n, err
}

// fromStart returns the whole input, and goes on recording.
func (rec *recorder) fromStart() io.Reader { return io.MultiReader(bytes.NewReader(rec.seen), rec) }

// recognise returns the formats that fit the input, best first. It reads no further than it must.
func recognise(head *recorder) ([]format, error) {
	first, err := firstCharacter(head)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head.seen, []byte("\x1f\x8b")) {
		return nil, errors.New("the input is compressed with gzip; unpack it first")
	}
	if first == '<' {
		return recogniseXML(head.fromStart())
	}
	fitting, err := recogniseJSON(head.fromStart())
	if err != nil && first != '{' && first != '/' && first != '`' {
		return recogniseSite(head.fromStart())
	}
	return fitting, err
}

// firstCharacter returns the first that is not a space.
func firstCharacter(r io.Reader) (rune, error) {
	in := bufio.NewReader(text.NewReader(r))
	for {
		c, _, err := in.ReadRune()
		if err == io.EOF {
			return 0, errors.New("the input is empty")
		}
		if err != nil || !unicode.IsSpace(c) {
			return c, err
		}
	}
}

func recogniseXML(r io.Reader) ([]format, error) {
	s, err := xmldoc.NewScanner(r)
	if err != nil {
		return nil, err
	}
	root, err := s.Next()
	switch {
	case err != nil:
		return nil, err
	case root.Tag == "topology":
		return []format{formatHwloc}, nil
	case root.Tag != "graphml":
		return nil, fmt.Errorf("line %d: the XML starts with <%s>; a machine starts with <graphml> or <topology>", s.Line(), root.Tag)
	}
	var keys xmldoc.Keys
	for declared := false; !keys.Recipe(); {
		e, err := s.Next()
		if err != nil {
			return nil, err
		}
		if e == nil || e.Tag == "graph" && declared {
			return []format{formatGraphML}, nil
		}
		if err := s.Fill(e); err != nil {
			return nil, err
		}
		if e.Tag == "key" {
			declared = true
			_ = keys.Declare(e) // the reader reports a faulty key
		}
	}
	return []format{formatGRUG}, nil
}

// recogniseJSON prefers the graph inside an Rv1 document, which says more than the rest of it.
func recogniseJSON(r io.Reader) ([]format, error) {
	var fitting []format
	stop := errors.New("recognised")
	found := func(formats ...format) error {
		fitting = formats
		return stop
	}
	err := jsonscan.Decode(r, func(d *jsonscan.Decoder) error {
		return d.Members(func(key []byte) error {
			switch string(key) {
			case "graph", "graphs":
				return found(formatJGF)
			case "execution":
				fitting = []format{formatRv1}
			case "scheduling":
				if d.Kind() == '{' {
					return d.Members(func(key []byte) error {
						if string(key) == "graph" {
							return found(formatJGF, formatRv1)
						}
						return d.Skip()
					})
				}
			}
			return d.Skip()
		})
	})
	switch {
	case fitting != nil:
		return fitting, nil
	case err != nil:
		return nil, err
	}
	return nil, errors.New(`the JSON is not a machine: it has neither the "graph" of JGF nor the "execution" of Rv1`)
}
