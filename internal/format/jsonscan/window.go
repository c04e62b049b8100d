package jsonscan

import (
	"errors"
	"fmt"
	"io"
)

const (
	// maxToken bounds one token, and so the window, and also the space between two tokens.
	maxToken = 4 << 20
	// The window doubles from firstWindow to usualWindow, and beyond that only to hold a long token.
	firstWindow = 4 << 10
	usualWindow = 64 << 10
	// padding is the room after the input in the window, so that eight bytes can be loaded anywhere in it.
	padding = 8
)

var (
	errLongToken   = fmt.Errorf("a string, number or run of white space is over the limit of %d MiB", maxToken>>20)
	errOpenComment = errors.New(`the file ends inside a comment; close it with "*/"`)
)

// window is the part of the input that is in memory. buf[pos:end] is unread, and buf[end] is 0.
// No token holds that byte, so the loops that scan one need no other test for the end.
type window struct {
	r        io.Reader
	buf      []byte
	pos, end int
	dropped  int64 // how many bytes came before buf
	line     int   // of pos
	err      error // why nothing comes after end; io.EOF in a sound file
}

func newWindow(r io.Reader) window { return window{r: r, buf: make([]byte, padding), line: 1} }

func (w *window) offset() int64 { return w.dropped + int64(w.pos) }

// fill reads more input, and reports whether there was any. It overwrites what has been read.
func (w *window) fill() bool {
	unread := w.buf[w.pos:w.end]
	if w.err == nil && len(unread) >= maxToken {
		w.err = errLongToken
	}
	if w.err != nil {
		return false
	}
	if size := len(w.buf) - padding; len(unread) == size || w.end == size && size < usualWindow {
		w.buf = make([]byte, max(2*size, firstWindow)+padding)
	}
	w.dropped += int64(w.pos)
	w.pos, w.end = 0, copy(w.buf, unread)
	n := 0
	for n == 0 && w.err == nil {
		n, w.err = w.r.Read(w.buf[w.end : len(w.buf)-padding])
	}
	w.end += n
	w.buf[w.end] = 0
	return n > 0
}

// at returns the byte that is i after pos, or 0 if the input ends before it.
func (w *window) at(i int) byte {
	for w.pos+i >= w.end {
		if !w.fill() {
			return 0
		}
	}
	return w.buf[w.pos+i]
}

// stop ends the input here, for a reason.
func (w *window) stop(err error) {
	w.end, w.err = w.pos, err
	w.buf[w.end] = 0
}

// mayBeSpace marks the bytes at which skipSpace has work to do.
var mayBeSpace = [256]bool{0: true, ' ': true, '\t': true, '\r': true, '\n': true, '/': true}

// step passes a punctuation mark and the space after it.
func (w *window) step() {
	w.pos++
	if w.buf[w.pos] == ' ' {
		w.pos++
	}
	if mayBeSpace[w.buf[w.pos]] {
		w.skipSpace()
	}
}

// skipSpace passes white space and comments.
func (w *window) skipSpace() {
	for limit := w.offset() + maxToken; w.offset() <= limit; {
		switch w.buf[w.pos] {
		case '\n':
			w.line++
			w.pos++
		case ' ', '\t', '\r':
			w.pos++
		case '/':
			if !w.skipComment(limit) {
				return
			}
		default:
			if w.pos < w.end || !w.fill() {
				return
			}
		}
	}
	w.stop(errLongToken)
}

// skipComment reports whether the slash at pos starts a comment, and passes that, up to the offset limit.
func (w *window) skipComment(limit int64) bool {
	opener := w.at(1)
	if opener != '/' && opener != '*' {
		return false
	}
	for w.pos += 2; w.offset() <= limit; w.pos++ {
		switch c := w.at(0); {
		case w.pos == w.end:
			if opener == '*' && w.err == io.EOF {
				w.err = errOpenComment
			}
			return true
		case opener == '/' && (c == '\n' || c == '\r'):
			return true
		case opener == '*' && c == '*' && w.at(1) == '/':
			w.pos += 2
			return true
		case c == '\n':
			w.line++
		}
	}
	return true
}
