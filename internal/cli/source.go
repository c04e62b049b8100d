package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/jobspec"
)

// Shorthand is a simple job, given by flags. Nil is a flag that was not given.
type Shorthand struct {
	Nodes, Cores, GPUs *int64
	Time               *string
}

// Source is where a jobspec comes from: a file, "-" for the input, or else the shorthand.
type Source struct {
	File string
	Shorthand
}

// jobspec returns whole nodes if only they are counted, and otherwise a share of each node.
func (h Shorthand) jobspec() ([]byte, error) {
	nodes := int64(1)
	if h.Nodes != nil {
		nodes = *h.Nodes
	}
	switch {
	case nodes < 1:
		return nil, Invalidf("--nodes is %d; use 1 or more", nodes)
	case h.Cores != nil && *h.Cores < 1:
		return nil, Invalidf("--cores is %d; use 1 or more", *h.Cores)
	case h.GPUs != nil && *h.GPUs < 0:
		return nil, Invalidf("--gpus is %d; use 0 or more", *h.GPUs)
	}
	var parts string
	if h.Cores != nil {
		parts = fmt.Sprintf("          - {type: core, count: %d}\n", *h.Cores)
	} else if h.Nodes == nil || h.GPUs != nil && *h.GPUs > 0 {
		parts = "          - {type: core, count: 1}\n"
	}
	if h.GPUs != nil && *h.GPUs > 0 {
		parts += fmt.Sprintf("          - {type: gpu, count: %d}\n", *h.GPUs)
	}
	text := fmt.Sprintf("resources:\n  - {type: node, count: %d, exclusive: true}\n", nodes)
	if parts != "" {
		text = fmt.Sprintf("resources:\n  - type: node\n    count: %d\n    with:\n      - type: slot\n        count: 1\n        label: task\n        with:\n%s", nodes, parts)
	}
	if h.Time == nil {
		return []byte(text), nil
	}
	// Slurm reads a bare number as minutes, and a jobspec as seconds.
	if number, err := strconv.ParseFloat(strings.TrimSpace(*h.Time), 64); err == nil && number > 0 && strings.ContainsAny(*h.Time, "0123456789") {
		return nil, Invalidf("--time %q has no unit; write %[2]vs, %[2]vm or %[2]vh", *h.Time, number)
	}
	duration := fmt.Sprintf("attributes: {system: {duration: %+q}}\n", *h.Time)
	if _, err := jobspec.Parse("", []byte("resources: [{type: core, count: 1}]\n"+duration)); err != nil {
		return nil, Invalidf("--time is %q; use the units s, m, h or d, as in 90m or 1h30m", *h.Time)
	}
	return []byte(text + duration), nil
}

func (s *Session) readJobspec(ctx context.Context, source Source) ([]byte, error) {
	switch short := source.Shorthand != (Shorthand{}); {
	case short && source.File != "":
		return nil, Invalidf("give a file or the flags -N, -c, -g and -t, not both")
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
