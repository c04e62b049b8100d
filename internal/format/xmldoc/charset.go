package xmldoc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/slotwise/slotwise/internal/text"
)

// input is a document in the form that encoding/xml takes: with no byte-order mark, not in UTF-16,
// and not labelled as XML 1.1.
type input struct {
	io.Reader
	marked bool // it had a byte-order mark, which outranks the encoding that it declares
}

var version11 = regexp.MustCompile(`^\s*<\?xml\s+version\s*=\s*["']1\.1`)

func newInput(r io.Reader) (input, error) {
	raw := bufio.NewReaderSize(r, 32<<10)
	first, err := raw.Peek(1)
	if err != nil && err != io.EOF {
		return input{}, err
	}
	// Without a mark, XML starts with "<" or a space.
	marked := len(first) > 0 && first[0] >= utf8.RuneSelf
	decoded := text.NewReader(raw)
	var head bytes.Buffer
	if _, err := io.CopyN(&head, decoded, 64); err != nil && err != io.EOF {
		return input{}, err
	}
	if label := version11.Find(head.Bytes()); label != nil {
		label[len(label)-1] = '0'
	}
	return input{io.MultiReader(&head, decoded), marked}, nil
}

// convert turns the rest of the document from the encoding that it declares into UTF-8.
func (in input) convert(label string, rest io.Reader) (io.Reader, error) {
	_, name := charset.Lookup(label)
	if name == "" {
		// Python writes "latin-1" or "latin_1".
		_, name = charset.Lookup(strings.NewReplacer("-", "", "_", "").Replace(label))
	}
	switch {
	case in.marked, strings.HasPrefix(name, "utf-"): // in true UTF-16 the declaration could not have been read
		return rest, nil
	case name == "":
		return nil, errors.New("this encoding is not supported; save the file as UTF-8, and declare that")
	}
	return charset.NewReaderLabel(name, rest)
}
