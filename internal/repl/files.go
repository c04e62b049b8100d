package repl

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"unicode/utf8"
)

// openError is a file that could not be opened or read.
type openError struct {
	path string
	err  error
}

func (e *openError) Error() string {
	const longest = 4096 // as no path is longer
	message := fmt.Sprintf("can't open %q: %v", e.path[:min(len(e.path), longest)], cause(e.err))
	if !utf8.ValidString(e.path) {
		message += "; the name is not UTF-8, so save the script as UTF-8"
	}
	return message
}

// cause returns an error without the path that the os package puts in, unquoted.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// open opens a file that a command reads. It flushes first, since the file may be the -t file, or a
// pipe whose writer waits for an answer.
func (s *session) open(path string) (*os.File, error) {
	s.out.flush()
	file, err := os.Open(path)
	if err != nil {
		return nil, &openError{path, err}
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		file.Close()
		return nil, &openError{path, syscall.EISDIR}
	}
	return file, nil
}

// cat prints its INFO line even after an error: scripts wait for it.
func (s *session) cat(operands []string) error {
	if err := s.copyFile(operands[0]); err != nil {
		s.complain(err)
	}
	s.out.printf(toStdout, "INFO: Jobspec in %s\n", operands[0])
	return nil
}

func (s *session) copyFile(path string) error {
	file, err := s.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The file may be where stdout goes, and then it would grow as fast as it is read.
	var source io.Reader = file
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		source = io.LimitReader(file, info.Size())
	}
	lines := newScript(source, func() error { return s.out.err })
	for {
		line, err := lines.next()
		if errors.Is(err, io.EOF) || s.out.err != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("can't read %q: %w", path, cause(err))
		}
		s.out.end(append(append(s.out.begin(toStdout), line...), '\n'))
	}
}
