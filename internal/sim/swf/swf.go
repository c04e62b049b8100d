// Package swf reads and writes job traces in the Standard Workload Format. It reads them plain or gzipped.
package swf

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// Trace is what a replay needs of a file.
type Trace struct {
	Jobs    []Job // by submit time, and at one time in the file's order
	Skipped Skipped

	// Processor is the type of vertex that counts as one, if the header has the note that Log.Write makes.
	Processor string

	maxProcs, maxNodes string            // as in the header
	owners, queues     map[string]string // the header's names, by number
}

// Job is one line. Times are in seconds, and all but Submit are above 0.
type Job struct {
	Submit     int64
	Run        int64 // at most Asked: the job is killed then
	Asked      int64
	Processors int64
	// These are the header's name for the number, or else the number, or "" if that is unknown.
	Owner, Queue string
}

// Skipped counts the lines that give too little to replay, each under the first cause that applies.
type Skipped struct {
	NoRunTime    int `json:"no_run_time"`
	NoProcessors int `json:"no_processors"`
	NoSubmitTime int `json:"no_submit_time"`
}

// Limits bounds what is read. A zero field takes its default.
type Limits struct {
	Lines int // default: 20 million
}

const (
	// DefaultLines is the default of Limits.Lines.
	DefaultLines = 20_000_000

	maxLineBytes = 64 << 10
	maxBytes     = 256 // a line on average, so that a small gzip cannot take hours to read
)

// NamesOwners reports whether the header says who the users are.
func (t *Trace) NamesOwners() bool { return len(t.owners) > 0 }

// Processors returns the machine's size according to the header.
func (t *Trace) Processors() (int, error) {
	for _, field := range []struct{ name, value string }{{"MaxProcs", t.maxProcs}, {"MaxNodes", t.maxNodes}} {
		// The sizes of partitions may follow in brackets.
		size, _, _ := strings.Cut(field.value, "(")
		n, err := strconv.Atoi(cmp.Or(strings.TrimSpace(size), "-1"))
		if err != nil || n < -1 {
			return 0, fmt.Errorf("the header's %s is %q, which is not a count", field.name, text.Excerpt(field.value))
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, errors.New("the header gives neither MaxProcs nor MaxNodes")
}

// File reads the trace in a file. Its errors name the file.
func File(path string, limits Limits) (*Trace, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the trace %q: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer f.Close()
	t, err := Read(f, limits)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return t, nil
}

// Read reads a trace that has at least one job line. It tells gzip by the content.
func Read(r io.Reader, limits Limits) (*Trace, error) {
	plain, err := unzip(r)
	if err != nil {
		return nil, lineError(1, err)
	}
	maxLines := cmp.Or(limits.Lines, DefaultLines)
	lines := bufio.NewScanner(text.NewReader(plain))
	lines.Buffer(nil, maxLineBytes+len("\r\n"))
	lines.Split(splitLines)

	t := &Trace{}
	n, size := 1, int64(0)
	for ; lines.Scan(); n++ {
		size += int64(len(lines.Bytes()))
		if n > maxLines || (size-maxLineBytes)/maxBytes > int64(maxLines) {
			return nil, fmt.Errorf("line %d: the trace passes the limit of %d lines, of %d bytes on average", n, maxLines, maxBytes)
		}
		if err := t.addLine(lines.Text()); err != nil {
			// A failed read cuts the last line short, and is then the real cause.
			if lines.Err() != nil && !lines.Scan() {
				err = lines.Err()
			}
			return nil, lineError(n, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, lineError(n, err)
	}
	if len(t.Jobs) == 0 && t.Skipped == (Skipped{}) {
		return nil, fmt.Errorf("there are no jobs; a trace has a line of %d numbers for each", columns)
	}
	for i := range t.Jobs {
		j := &t.Jobs[i]
		j.Owner, j.Queue = cmp.Or(t.owners[j.Owner], j.Owner), cmp.Or(t.queues[j.Queue], j.Queue)
	}
	slices.SortStableFunc(t.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return t, nil
}

func unzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(2)
	if err != nil && err != io.EOF {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// splitLines ends a line at LF, CRLF or CR. Left inside a comment, a lone CR would hide all that follows.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 || data[end] == '\n' || end == len(data)-1 || data[end+1] == '\n' {
		return bufio.ScanLines(data, atEOF)
	}
	return end + 1, data[:end], nil
}

func lineError(n int, err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: it is longer than the limit of %d bytes", n, maxLineBytes)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the file is cut short; copy or download it again", n)
	}
	return fmt.Errorf("line %d: %w", n, err)
}
