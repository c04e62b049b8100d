package jsonscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// maxToken bounds the decoder's buffer, which holds one token and the space before it.
	maxToken = 4 << 20
	// maxChunk bounds the unread bytes, in which newlines are counted to find the current line.
	maxChunk = 4 << 10
)

// source feeds the decoder. It turns comments into spaces, counts lines and bounds tokens.
type source struct {
	r        io.Reader
	consumed func() int64 // how many bytes the decoder has finished with
	offset   int64
	newlines int
	state    lexState
	err      error
}

type lexState uint8

const (
	between lexState = iota
	inString
	afterBackslash
	afterSlash
	inLineComment
	inBlockComment
	afterStar
)

var (
	errLongToken   = fmt.Errorf("a string, number or run of white space is over the limit of %d MiB", maxToken>>20)
	errStraySlash  = errors.New(`a "/" is outside quotes and starts no comment`)
	errOpenComment = errors.New(`the file ends inside a comment; close it with "*/"`)
)

func (s *source) Read(p []byte) (int, error) {
	if s.err == nil && s.offset-s.consumed() > maxToken {
		s.err = errLongToken
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p[:min(len(p), maxChunk)])
	if good := s.blankComments(p[:n]); good < n {
		n, err = good, errStraySlash
	}
	if err == io.EOF {
		switch s.state {
		case afterSlash:
			err = errStraySlash
		case inBlockComment, afterStar:
			err = errOpenComment
		}
	}
	s.offset += int64(n)
	s.newlines += bytes.Count(p[:n], []byte{'\n'})
	s.err = err
	return n, err
}

// blankComments overwrites the comments in p, but for their newlines.
// It returns len(p), or the offset at which a slash proves to start no comment.
func (s *source) blankComments(p []byte) int {
	for i := 0; i < len(p); i++ {
		if s.state <= inString {
			if i += s.skipPlain(p[i:]); i == len(p) {
				break
			}
		}
		c := p[i]
		switch s.state {
		case inString:
			if c == '\\' {
				s.state = afterBackslash
			}
			continue
		case afterBackslash:
			s.state = inString
			continue
		case between:
			if c != '/' {
				continue
			}
			s.state = afterSlash
		case afterSlash:
			switch c {
			case '/':
				s.state = inLineComment
			case '*':
				s.state = inBlockComment
			default:
				return i
			}
		case inLineComment:
			if c == '\n' || c == '\r' {
				s.state = between
			}
		case inBlockComment, afterStar:
			switch {
			case c == '*':
				s.state = afterStar
			case c == '/' && s.state == afterStar:
				s.state = between
			default:
				s.state = inBlockComment
			}
		}
		if c != '\n' {
			p[i] = ' '
		}
	}
	return len(p)
}

// skipPlain returns the offset of the first slash or backslash in p, or len(p).
// Before that, only quotes change the state, so they are counted in bulk.
func (s *source) skipPlain(p []byte) int {
	// A window keeps the search for one of the two short where only the other is common.
	const window = 256
	for done := 0; ; {
		part := p[done:min(done+window, len(p))]
		plain := part
		if i := bytes.IndexByte(plain, '/'); i >= 0 {
			plain = plain[:i]
		}
		if i := bytes.IndexByte(plain, '\\'); i >= 0 {
			plain = plain[:i]
		}
		s.state ^= lexState(bytes.Count(plain, []byte{'"'}) % 2)
		if done += len(plain); len(plain) < len(part) || done == len(p) {
			return done
		}
	}
}
