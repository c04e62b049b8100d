package load

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/fluxconf"
	"github.com/slotwise/slotwise/internal/format/slurmconf"
	"github.com/slotwise/slotwise/internal/text"
)

const (
	siteHead = 1 << 20 // how much is searched for the marks of a site's file
	// These bound a site's file together with those that it names. Flux's may name a large graph.
	maxSiteBytes = 64 << 20
	maxFluxBytes = 1 << 30
)

func recogniseSite(r io.Reader) ([]format, error) {
	head, err := io.ReadAll(io.LimitReader(text.NewReader(r), siteHead))
	switch {
	case err != nil:
		return nil, err
	case fluxconf.Recognises(string(head)):
		return []format{formatFlux}, nil
	case slurmconf.Recognises(string(head)):
		return []format{formatSlurm}, nil
	}
	return nil, errors.New("the format is not recognised: a machine is GraphML, hwloc XML, or a JSON object in JGF or Rv1; " +
		"or a slurm.conf, the output of `scontrol show nodes`, or Flux's TOML")
}

// siteFiles reads a site's file, and those that it names, within one limit.
type siteFiles struct {
	dir         string // empty if none may be opened
	used, limit int64
}

func (s *siteFiles) read(r io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(text.NewReader(r), s.limit-s.used+1))
	s.used += int64(len(content))
	if s.used > s.limit {
		return "", fmt.Errorf("the text is over the limit of %d MiB", s.limit>>20)
	}
	return string(content), err
}

func (s *siteFiles) open(name string) (string, error) {
	if s.dir == "" {
		return "", errors.New("only a machine that is read from a file can name another; `slotwise apply` reads it so")
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.dir, name)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", errors.New(err.Error()) // File would take a PathError to be about its own file
	}
	defer file.Close()
	content, err := s.read(file)
	if err != nil {
		return "", errors.New(err.Error())
	}
	return content, nil
}

func (f format) readSite(r io.Reader, dir string, opts Options) (*graph.Graph, error) {
	files := &siteFiles{dir: dir, limit: maxSiteBytes}
	content, err := files.read(r)
	if err != nil {
		return nil, err
	}
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	if f == formatSlurm {
		return slurmconf.Read(content, slurmconf.Options{Limits: opts.Limits, Open: files.open, Warn: opts.Warn})
	}
	files.limit = maxFluxBytes
	return fluxconf.Read(content, fluxconf.Options{Limits: opts.Limits, Open: files.open, Warn: opts.Warn})
}
