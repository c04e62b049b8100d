// Package load reads a machine from a file in any of the supported formats.
package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/graphml"
	"github.com/slotwise/slotwise/graph/grug"
	"github.com/slotwise/slotwise/graph/hwloc"
	"github.com/slotwise/slotwise/graph/jgf"
	"github.com/slotwise/slotwise/graph/rv1"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// Options says how to read a machine. The zero value recognises the format and keeps everything.
type Options struct {
	Format    string   // one of Formats, or "" to recognise it from the content
	Allowlist []string // the hwloc objects to keep; other formats ignore it
	Limits    graph.Limits
	// Warn, if set, is told of each setting in a site's file that would affect jobs and has no effect here.
	Warn func(string)
}

// format is a reader, under the first of its names.
type format string

const (
	formatGRUG    format = "grug"
	formatGraphML format = "graphml"
	formatHwloc   format = "hwloc"
	formatJGF     format = "jgf"
	formatRv1     format = "rv1exec"
	formatSlurm   format = "slurm"
	formatFlux    format = "flux"
)

var formatNamed = map[string]format{
	"grug": formatGRUG, "graphml": formatGraphML, "hwloc": formatHwloc,
	"jgf": formatJGF, "jgf_shorthand": formatJGF, "rv1exec": formatRv1, "rv1exec_force": formatRv1,
	"slurm": formatSlurm, "flux": formatFlux,
}

// Formats returns the names that Options.Format takes.
func Formats() []string {
	return []string{"grug", "graphml", "hwloc", "jgf", "jgf_shorthand", "rv1exec", "rv1exec_force", "slurm", "flux"}
}

// File reads the machine in a file. Its errors name the file.
func File(path string, opts Options) (*graph.Graph, error) {
	g, err := readFile(path, opts)
	if pathError := (*fs.PathError)(nil); errors.As(err, &pathError) {
		err = pathError.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return g, nil
}

func readFile(path string, opts Options) (*graph.Graph, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, filepath.Dir(path), opts)
}

// Read reads a machine. At least one of its subsystems has a root.
// The formats grug and graphml each read both recipes and plain GraphML.
// It opens no file, so it refuses a site's file that names another; File follows those.
func Read(r io.Reader, opts Options) (*graph.Graph, error) { return read(r, "", opts) }

// read looks in dir for the files that the input names, unless dir is empty.
func read(r io.Reader, dir string, opts Options) (*graph.Graph, error) {
	chosen, named := formatNamed[opts.Format]
	if !named && opts.Format != "" {
		return nil, fmt.Errorf("unknown format %q; %s", opts.Format, xmldoc.Choices(opts.Format, Formats()))
	}
	head := &recorder{r: r}
	fitting, err := recognise(head)
	switch {
	case head.err != nil:
		return nil, head.err
	case !named && err != nil:
		return nil, err
	case !named, err == nil && isGraphML(chosen) && isGraphML(fitting[0]):
		chosen = fitting[0]
	}
	g, readErr := chosen.read(io.MultiReader(bytes.NewReader(head.seen), r), dir, opts)
	switch {
	case readErr != nil && err == nil && !slices.Contains(fitting, chosen):
		return nil, fmt.Errorf("this looks like %s, not %s; name that format, or none", fitting[0], opts.Format)
	case readErr != nil:
		return nil, readErr
	case !slices.ContainsFunc(g.Subsystems(), func(s *graph.Subsystem) bool { return s.Root() != graph.None }):
		return nil, errors.New("the graph has no root; it needs a top vertex in at least one subsystem")
	}
	return g, nil
}

func isGraphML(f format) bool { return f == formatGRUG || f == formatGraphML }

func (f format) read(r io.Reader, dir string, opts Options) (*graph.Graph, error) {
	switch f {
	case formatSlurm, formatFlux:
		return f.readSite(r, dir, opts)
	case formatGRUG:
		return grug.Read(r, opts.Limits)
	case formatGraphML:
		return graphml.Read(r, opts.Limits)
	case formatHwloc:
		return hwloc.Read(r, opts.Allowlist, opts.Limits)
	case formatJGF:
		return jgf.Read(r, opts.Limits)
	}
	return rv1.Read(r, opts.Limits)
}
