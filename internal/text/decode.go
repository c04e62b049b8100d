// Package text reads text in the encodings that editors save, and finds the word that a typo meant.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotText = errors.New("the input is UTF-16 without a byte-order mark, UTF-32 or not text at all; save it as UTF-8")

// checkedBytes is how far into a text a zero byte is refused. Wider encodings have one there.
const checkedBytes = 2

// Decode returns b without a byte-order mark, converted to UTF-8 if the mark is that of UTF-16.
// Other bytes are not validated. A text that starts in ASCII is not copied.
func Decode(b []byte) ([]byte, error) {
	if len(b) > 0 && b[0] >= utf8.RuneSelf {
		var err error
		b, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), b)
		if err != nil {
			return nil, err
		}
	}
	if bytes.IndexByte(b[:min(len(b), checkedBytes)], 0) >= 0 {
		return nil, errNotText
	}
	return b, nil
}

// NewReader is Decode for a stream. It never waits for more than a line, so it can wrap a terminal or a pipe.
func NewReader(r io.Reader) io.Reader {
	return &reader{raw: bufio.NewReader(r), unchecked: checkedBytes}
}

type reader struct {
	raw       *bufio.Reader
	decoded   io.Reader // nil until the first byte has arrived
	unchecked int
}

func (r *reader) Read(p []byte) (int, error) {
	if r.decoded == nil {
		first, err := r.raw.Peek(1)
		if err != nil {
			return 0, err
		}
		r.decoded = r.raw
		// The library waits for three bytes, which a short line does not have. No mark starts in ASCII.
		if first[0] >= utf8.RuneSelf {
			r.decoded = transform.NewReader(r.raw, unicode.BOMOverride(transform.Nop))
		}
	}
	n, err := r.decoded.Read(p)
	head := p[:min(n, r.unchecked)]
	if bytes.IndexByte(head, 0) >= 0 {
		return 0, errNotText
	}
	r.unchecked -= len(head)
	return n, err
}

// Verbatim returns the content of a token or PEM file, which is never converted, without the space
// or the byte-order mark that an editor puts around it.
func Verbatim(b []byte) ([]byte, error) {
	if bytes.IndexByte(b, 0) >= 0 {
		return nil, errors.New("the file is UTF-16 or not text at all; save it as plain ASCII")
	}
	return bytes.TrimSpace(bytes.TrimPrefix(b, []byte("\uFEFF"))), nil
}
