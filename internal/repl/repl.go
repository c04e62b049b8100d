// Package repl is the resource-query program: its flags, its commands and the loop that reads them.
//
// What goes to stdout and to the -t file is Fluxion's text, byte for byte. The messages on stderr
// are our own, and say ERROR only of input that is invalid.
package repl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/format/machinelint"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
	"github.com/slotwise/slotwise/traverser"
	"github.com/slotwise/slotwise/writers"
)

// session is one run of the program.
type session struct {
	config    *config
	traverser *traverser.Traverser
	writer    *writers.Writer
	out       *output
	jobspecs  jobspecCache
	jobs      jobList
	nextID    int64

	began time.Time
	words splitter
	line  int // of the script that is being run; 0 on a terminal
	done  bool
}

// Main runs resource-query with the given arguments, and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	out := newOutput(stdout, stderr)
	err := run(args, stdin, out)
	err = cmp.Or(err, out.close())
	if err != nil {
		fmt.Fprintf(stderr, "ERROR: %v\n", err)
		return 1
	}
	return 0
}

func run(args []string, stdin io.Reader, out *output) error {
	c, err := parseFlags(args)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nSee the flags with: resource-query --help", err)
	case c.help:
		out.printf(toStderr, "%s", usage())
		return nil
	case c.version:
		out.printf(toStdout, "resource-query (slotwise) %s\n", version())
		return nil
	}
	s, err := newSession(c, out)
	if err != nil {
		return err
	}
	return s.loop(stdin)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newSession(c *config, out *output) (*session, error) {
	s := &session{config: c, out: out, jobspecs: jobspecCache{limits: c.jobspecLimits}, nextID: 1, began: time.Now()}
	for _, warning := range c.warnings {
		s.warn(warning)
	}
	var err error
	s.writer, err = writers.New(c.matchFormat)
	if err != nil {
		return nil, err
	}
	g, err := loadGraph(c)
	if err != nil {
		return nil, err
	}
	loadTime := time.Since(s.began)
	if err := checkSubsystems(g, c.subsystems); err != nil {
		return nil, err
	}
	for _, warning := range machinelint.Warnings(g) {
		s.warn(warning)
	}
	// The session's time 0 stands for the start of the resource set.
	if lifetime := rv1doc.LifetimeOfFile(c.loadFile); c.matcher.Rules == traverser.Full && lifetime.Expiration > lifetime.Start {
		c.matcher.Horizon = lifetime.Expiration - lifetime.Start
	}
	s.traverser, err = traverser.New(g, c.matcher)
	if err != nil {
		return nil, err
	}
	if c.graphOutput != "" {
		if err := export(g, c); err != nil {
			return nil, err
		}
	}
	if c.testOutput != "" {
		out.file, err = create(c.testOutput, c)
		if err != nil {
			return nil, err
		}
	}
	if c.elapse {
		s.printCensus(loadTime)
	}
	return s, nil
}

func loadGraph(c *config) (*graph.Graph, error) {
	if c.loadFile != "" {
		g, err := load.File(c.loadFile, c.load)
		if err != nil {
			return nil, fmt.Errorf("can't load %w", err)
		}
		return g, nil
	}
	g, err := load.Read(data.Tiny(), c.load)
	if err != nil {
		return nil, fmt.Errorf("can't load the built-in machine, which is used without -L: %w", err)
	}
	return g, nil
}

// loop runs commands until quit, the end of the input, or a failure to read or write.
func (s *session) loop(stdin io.Reader) error {
	if s.isInteractive(stdin) {
		return s.converse()
	}
	wait := s.out.flush
	if isTerminal(stdin) {
		wait = func() error {
			s.out.printf(toStderr, "%s", s.prompt())
			return s.out.flush()
		}
	}
	script := newScript(stdin, wait)
	for !s.done && s.out.err == nil {
		line, err := script.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			s.out.flush()
			return cmp.Or(s.out.err, fmt.Errorf("can't read the commands after line %d: %w", script.line, err))
		}
		s.line = script.line
		s.execute(line)
	}
	return nil
}

func (s *session) graph() *graph.Graph { return s.traverser.Graph() }

// complain reports invalid input.
func (s *session) complain(err error) {
	if s.line > 0 {
		s.out.printf(toStderr, "ERROR: line %d: %v\n", s.line, err)
	} else {
		s.out.printf(toStderr, "ERROR: %v\n", err)
	}
}

// warn reports input that is accepted, but may not do what its author meant.
func (s *session) warn(message string) { s.out.printf(toStderr, "WARNING: %s\n", message) }
