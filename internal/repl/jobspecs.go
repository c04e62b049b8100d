package repl

import (
	"bytes"
	"hash/maphash"
	"io"
	"os"
	"strings"

	"github.com/slotwise/slotwise/jobspec"
)

// jobspecCache reads a file afresh for every command, and keeps the parse of a content that it meets twice.
type jobspecCache struct {
	limits    jobspec.Limits
	buffer    []byte
	byContent map[string]*parsedJobspec
	bytes     int // roughly what byContent takes
	named     jobspec.Jobspec
	// recent has the hashes of contents met lately. Most real jobspecs come only once, and keeping
	// those would cost a copy each and push out the ones that repeat.
	recent map[uint64]bool
}

type parsedJobspec struct {
	spec *jobspec.Jobspec
	// quiet says that it has no warnings on the machine as it is.
	quiet bool
}

const (
	maxCachedBytes = 4 << 20
	maxRecent      = 2048
)

// read returns the jobspec in a file, which is valid until the next call. The error is an
// *openError or a *jobspec.Error.
func (c *jobspecCache) read(path string) (*jobspec.Jobspec, *parsedJobspec, error) {
	if c.buffer == nil {
		c.buffer = make([]byte, 4<<10)
	}
	var err error
	// One byte over the limit is enough for the parser to refuse the file.
	c.buffer, err = readFile(c.buffer, path, c.limits.Bytes+1)
	if err != nil {
		return nil, nil, &openError{path, err}
	}
	parsed := c.byContent[string(c.buffer)]
	if parsed == nil {
		spec, err := c.limits.Parse(path, c.buffer)
		if err != nil {
			return nil, nil, err
		}
		spec.File = ""
		parsed = &parsedJobspec{spec: spec}
		if c.metBefore(c.buffer) {
			c.add(string(c.buffer), parsed)
		}
	}
	c.named = *parsed.spec
	c.named.File = path
	return &c.named, parsed, nil
}

var contentSeed = maphash.MakeSeed()

// metBefore notes a content, and reports whether it was noted lately.
func (c *jobspecCache) metBefore(content []byte) bool {
	hash := maphash.Bytes(contentSeed, content)
	if c.recent[hash] {
		return true
	}
	if c.recent == nil {
		c.recent = map[uint64]bool{}
	} else if len(c.recent) == maxRecent {
		clear(c.recent)
	}
	c.recent[hash] = true
	return false
}

func (c *jobspecCache) add(content string, parsed *parsedJobspec) {
	// Aliases can make a short file a large tree, so its length alone would not bound the memory.
	size := 2*len(content) + 256*(1+countRequests(parsed.spec.Resources))
	if c.byContent == nil || c.bytes+size > maxCachedBytes {
		c.clear()
	}
	c.byContent[content] = parsed
	c.bytes += size
}

func (c *jobspecCache) clear() { c.byContent, c.bytes = map[string]*parsedJobspec{}, 0 }

func countRequests(list []jobspec.Resource) int {
	n := len(list)
	for i := range list {
		n += countRequests(list[i].With)
	}
	return n
}

func readAndClose(buffer []byte, file *os.File, limit int) ([]byte, error) {
	defer file.Close()
	content := bytes.NewBuffer(buffer[:0])
	_, err := content.ReadFrom(io.LimitReader(file, int64(limit)))
	return content.Bytes(), err
}

func (s *session) warnings(spec *jobspec.Jobspec) []string {
	// GPUs with no core matter only in the formats that Flux reads.
	if format := s.config.matchFormat; format != "rlite" && !strings.HasPrefix(format, "rv1") {
		return append(s.traverser.Warnings(spec), spec.Warnings("gpu")...)
	}
	return append(s.traverser.Warnings(spec), spec.Warnings()...)
}

// readJobspec is jobspecCache.read, and also prints the jobspec's warnings.
func (s *session) readJobspec(path string) (*jobspec.Jobspec, error) {
	spec, parsed, err := s.jobspecs.read(path)
	if err == nil && !parsed.quiet {
		warnings := s.warnings(spec)
		for _, warning := range warnings {
			s.warn(warning)
		}
		parsed.quiet = len(warnings) == 0
	}
	return spec, err
}
