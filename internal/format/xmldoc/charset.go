package xmldoc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/slotwise/slotwise/internal/text"
)

var version11 = regexp.MustCompile(`^\s*<\?xml\s+version\s*=\s*["']1\.1`)

// prepare removes what encoding/xml cannot take: a byte-order mark, UTF-16 and the label of XML 1.1.
func prepare(r io.Reader) io.Reader {
	in := bufio.NewReaderSize(text.NewReader(r), 32<<10)
	var head bytes.Buffer
	if _, err := io.CopyN(&head, in, 64); err != nil && err != io.EOF {
		return io.MultiReader(&head, failedReader{err})
	}
	if label := version11.Find(head.Bytes()); label != nil {
		label[len(label)-1] = '0'
	}
	return io.MultiReader(&head, in)
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

func charsetReader(charset string, r io.Reader) (io.Reader, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(charset)) {
	case "utf8", "utf8sig", "utf16", "utf16le", "utf16be", "unicode", "ascii", "usascii":
		return r, nil
	case "iso88591", "latin1", "windows1252", "cp1252":
		return &latinReader{in: bufio.NewReader(r)}, nil
	}
	return nil, errors.New("this encoding is not supported; save the file as UTF-8")
}

// windows1252 holds the characters that Windows puts at 0x80 to 0x9F, where Latin-1 has none.
var windows1252 = []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ")

// latinReader turns Latin-1 into UTF-8. What is UTF-8 already passes, because
// editors convert a file without changing its declaration.
type latinReader struct {
	in      *bufio.Reader
	pending bytes.Buffer
}

func (l *latinReader) Read(p []byte) (int, error) {
	for l.pending.Len() < len(p) {
		r, size, err := l.in.ReadRune()
		if err != nil {
			if l.pending.Len() > 0 && err == io.EOF {
				break
			}
			return 0, err
		}
		if r == utf8.RuneError && size == 1 {
			// Neither call can fail right after a ReadRune.
			_ = l.in.UnreadRune()
			b, _ := l.in.ReadByte()
			if r = rune(b); b < 0xA0 {
				r = windows1252[b-0x80]
			}
		}
		l.pending.WriteRune(r)
	}
	return l.pending.Read(p)
}
