package repl

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// script reads lines of any length, which may end in LF, CRLF or CR.
type script struct {
	source io.Reader
	wait   func() error // called before each read, as that may block

	line int // the number of the last line returned
	// whole is the complete lines that are not yet returned. They share one string, so that a
	// command costs no allocation; whoever keeps a part of a line must clone it.
	whole   string
	partial []byte // what was read after them
	afterCR bool
	err     error
}

const readSize = 16 << 10

func newScript(r io.Reader, wait func() error) *script {
	// With a smaller buffer, the decoder would cut the first read short, and cause a needless flush.
	return &script{source: text.NewReader(bufio.NewReaderSize(r, readSize)), wait: wait}
}

// next returns the next line without its ending, or io.EOF.
func (s *script) next() (string, error) {
	for {
		if s.afterCR && s.whole != "" {
			s.whole, s.afterCR = strings.TrimPrefix(s.whole, "\n"), false
		}
		if s.whole != "" {
			break
		}
		if s.err != nil {
			return "", s.err
		}
		s.fill()
	}
	end := 0
	for s.whole[end] != '\n' && s.whole[end] != '\r' {
		end++
	}
	line := s.whole[:end]
	s.afterCR, s.whole = s.whole[end] == '\r', s.whole[end+1:]
	s.line++
	return line, nil
}

func (s *script) fill() {
	s.err = s.wait()
	if s.err != nil {
		return
	}
	old := len(s.partial)
	s.partial = slices.Grow(s.partial, readSize)
	var n int
	n, s.err = s.source.Read(s.partial[old : old+readSize])
	s.partial = s.partial[:old+n]
	if s.err == io.EOF && len(s.partial) > 0 && !bytes.ContainsAny(s.partial[len(s.partial)-1:], "\r\n") {
		s.partial = append(s.partial, '\n')
	}
	if last := bytes.LastIndexAny(s.partial[old:], "\r\n"); last >= 0 {
		s.whole = string(s.partial[:old+last+1])
		s.partial = s.partial[:copy(s.partial, s.partial[old+last+1:])]
	}
}
