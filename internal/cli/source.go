package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// Source is where a jobspec comes from: a file, "-" for the input, or else the shorthand.
type Source struct {
	File string
	Shorthand
}

func (s *Session) readJobspec(ctx context.Context, source Source) ([]byte, error) {
	switch short := source.Shorthand != (Shorthand{}); {
	case short && source.File != "":
		return nil, Invalidf("give a file or flags such as -N, -c, -t and -q, not both; in a file, the time, the queue and the constraints go under attributes.system")
	case short:
		return source.jobspec()
	case source.File == "":
		return nil, Invalidf("give a jobspec's file, - for the standard input, or flags such as -N2 -c8 -t1h")
	}
	content, err := Interruptibly(ctx, func() ([]byte, error) { return s.readFile(source.File) })
	if err == nil || err == ctx.Err() {
		return content, err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return nil, Invalidf("cannot read %q: %v", source.File, err)
}

// Interruptibly gives up on a read when ctx ends, as a terminal or a pipe may keep one waiting.
// The read itself ends with the process.
func Interruptibly[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var result T
	failed := make(chan error, 1)
	go func() {
		var err error
		result, err = read()
		failed <- err
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-failed:
		return result, err
	}
}

func (s *Session) readFile(name string) ([]byte, error) {
	const limit = 64 << 20 // the service has a limit of its own; this one is for a file with no end
	in := s.in
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	content, err := io.ReadAll(io.LimitReader(in, limit+1))
	if len(content) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return content, err
}

var jobspecPosition = regexp.MustCompile(`(?m)^jobspec(:\d+)?: `)

// named puts the file's name in a message of the service, which knows the file only as "jobspec".
// The shorthand has no lines to point at.
func (source Source) named(message string) string {
	return jobspecPosition.ReplaceAllStringFunc(message, func(position string) string {
		switch source.File {
		case "":
			return ""
		case "-":
			return position
		}
		return source.File + strings.TrimPrefix(position, "jobspec")
	})
}

// blame is [Source.named] for an error.
func (source Source) blame(err error) error {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		problem.Detail, problem.Explanation = source.named(problem.Detail), source.named(problem.Explanation)
	}
	return err
}
