package slurmconf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// record is one logical line, or what scontrol prints of one node or partition.
type record struct {
	kind   string // its first key, in lower case
	where  string // for messages
	fields map[string]field
}

// field is a key as it was written, and its value. Records index them by the key in lower case.
type field struct{ key, value, where string }

func (r *record) name() string { return r.fields[r.kind].value }

func (r *record) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: "+format, append([]any{r.where}, args...)...)
}

func (f field) refuse(want string) error {
	return fmt.Errorf("%s: %s is %q; use %s", f.where, f.key, text.Excerpt(f.value), want)
}

// synonyms are older or printed spellings.
var synonyms = map[string]string{
	"procs": "cpus", "cputot": "cpus", "feature": "features", "availablefeatures": "features", "priority": "prioritytier",
}

func canonical(key string) string {
	key = strings.ToLower(key)
	if usual, ok := synonyms[key]; ok {
		return usual
	}
	return key
}

var (
	keyPattern     = regexp.MustCompile(`^\s*(\w+)\s*=`)
	valuePattern   = regexp.MustCompile(`^\s*(?:"([^"]*)"|([^\s"]\S*))`)
	includePattern = regexp.MustCompile(`(?i)^\s*include\s+"?([^\s"]+)"?\s*$`)
	commentPattern = regexp.MustCompile(`(^|[^\\])#.*`)
)

// cutField returns the key=value that starts a line, and what follows.
func cutField(line, where string) (f field, rest string, ok bool) {
	key := keyPattern.FindStringSubmatch(line)
	if key == nil {
		return f, line, false
	}
	f, rest = field{key: key[1], where: where}, line[len(key[0]):]
	// In "Nodes= Default=YES" the first value is empty.
	if strings.TrimLeft(rest, " \t") != rest && keyPattern.MatchString(rest) {
		return f, rest, true
	}
	if value := valuePattern.FindStringSubmatch(rest); value != nil {
		f.value, rest = value[1]+value[2], rest[len(value[0]):]
	}
	return f, rest, true
}

// Slurm has no such limits. They stop files that include each other.
const (
	maxIncludes     = 1000
	maxIncludeDepth = 16
)

// readConf reads a slurm.conf, or a file that one includes.
func (c *cluster) readConf(content, file string, depth int) error {
	var joined strings.Builder
	var number, first int
	for line := range strings.SplitSeq(content+"\n", "\n") {
		number++
		if joined.Len() == 0 {
			first = number
		}
		if strings.Contains(line, "#") {
			line = strings.ReplaceAll(commentPattern.ReplaceAllString(line, "$1"), `\#`, "#")
		}
		line, continues := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		joined.WriteString(line)
		if continues || joined.Len() == 0 {
			continue
		}
		if err := c.readLine(joined.String(), fmt.Sprintf("%sline %d", file, first), depth); err != nil {
			return err
		}
		joined.Reset()
	}
	return nil
}

func (c *cluster) readLine(line, where string, depth int) error {
	if include := includePattern.FindStringSubmatch(line); include != nil {
		name := strings.ReplaceAll(include[1], "%c", c.name)
		content, err := c.include(name, depth)
		if err != nil {
			return fmt.Errorf("%s: Include %q: %w", where, text.Excerpt(name), err)
		}
		return c.readConf(lineEnds.Replace(content), fmt.Sprintf("%q, ", name), depth+1)
	}
	r := &record{where: where, fields: map[string]field{}}
	for strings.TrimSpace(line) != "" {
		f, rest, ok := cutField(line, where)
		if !ok && r.kind != "" && !c.reads(r.kind) {
			break // a program's arguments, say, which are of no concern here
		} else if !ok {
			return r.errorf("%q is not of the form Key=Value; put a value with spaces in double quotes", text.Excerpt(strings.TrimSpace(line)))
		}
		key := canonical(f.key)
		if r.kind == "" {
			r.kind = key
		} else if key == "nodename" || key == "partitionname" {
			return r.errorf("%s must start a line", f.key)
		}
		r.fields[key], line = f, rest
	}
	return c.add(r)
}

func (c *cluster) include(name string, depth int) (string, error) {
	c.includes++
	if depth == maxIncludeDepth || c.includes > maxIncludes {
		return "", errors.New("it is over the limit of 16 levels or 1,000 files; does a file include itself?")
	}
	return c.options.Open(name)
}

// printedPattern finds what scontrol prints of every node, and no slurm.conf has.
var printedPattern = regexp.MustCompile(`(?m)^[^#\n]*\bCPU(Tot|Alloc)=\d`)

// readPrinted reads the output of "scontrol show nodes", and of "show partitions" after it.
// Some values are free text with no quotes, so of a key that comes twice the first counts.
func (c *cluster) readPrinted(content string) error {
	var records []*record
	number := 0
	for line := range strings.Lines(content) {
		number++
		where := fmt.Sprintf("line %d", number)
		for i, word := range strings.Fields(line) {
			written, value, ok := strings.Cut(word, "=")
			key := canonical(written)
			if i == 0 && (key == "reason" || key == "comment" || key == "extra") {
				break
			}
			if i == 0 && ok && (key == "nodename" || key == "partitionname") {
				records = append(records, &record{kind: key, where: where, fields: map[string]field{}})
			}
			if !ok || len(records) == 0 || value == "(null)" || value == "N/A" {
				continue
			}
			if r := records[len(records)-1]; r.fields[key].key == "" {
				r.fields[key] = field{written, value, where}
			}
		}
	}
	for _, r := range records {
		if err := c.add(r); err != nil {
			return err
		}
	}
	return nil
}
