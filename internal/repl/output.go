package repl

import (
	"cmp"
	"fmt"
	"io"
	"os"
)

// bar frames the answer to a command.
const bar = "INFO: =============================\n"

// stream is where a piece of output goes.
type stream uint8

const (
	toStdout stream = iota
	toStderr
	toResults // the -t file, or stdout if there is none
)

// output buffers all the streams in one place, so that their text leaves in the order of its writing.
type output struct {
	stdout, stderr io.Writer
	file           *os.File // the -t file, or nil

	stream  stream // where pending goes
	pending []byte
	err     error // the first failure to write
}

const (
	flushAt = 32 << 10
	// A buffer that one very large answer has grown past this is not kept.
	largestKept = 4 << 20
)

func newOutput(stdout, stderr io.Writer) *output { return &output{stdout: stdout, stderr: stderr} }

// begin returns the buffer that text for a stream is appended to. The text is added only when the buffer is passed to end.
func (o *output) begin(to stream) []byte {
	if to == toResults && o.file == nil {
		to = toStdout
	}
	if to != o.stream {
		o.flush()
		o.stream = to
	}
	return o.pending
}

func (o *output) end(buffer []byte) {
	o.pending = buffer
	if len(buffer) >= flushAt {
		o.flush()
	}
}

func (o *output) printf(to stream, format string, args ...any) {
	o.end(fmt.Appendf(o.begin(to), format, args...))
}

// flush returns the first failure so far, which also stays in o.err.
func (o *output) flush() error {
	if len(o.pending) == 0 {
		return o.err
	}
	switch o.stream {
	case toStdout:
		o.write(o.stdout)
	case toResults:
		o.write(o.file)
	case toStderr:
		o.stderr.Write(o.pending) // a lost message loses no result, and there is nowhere to report it
	}
	o.pending = o.pending[:0]
	if cap(o.pending) > largestKept {
		o.pending = nil
	}
	return o.err
}

func (o *output) write(w io.Writer) {
	if o.err == nil {
		_, err := w.Write(o.pending)
		o.fail(err)
	}
}

func (o *output) fail(err error) {
	if err != nil {
		o.err = cmp.Or(o.err, fmt.Errorf("can't write the output: %w", err))
	}
}

func (o *output) close() error {
	o.flush()
	if o.file != nil {
		o.fail(o.file.Close())
	}
	return o.err
}
