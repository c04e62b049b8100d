package swf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/slotwise/slotwise/internal/text"
)

const (
	columns  = 18
	unknown  = -1
	maxValue = 1 << 32 // as seconds, 136 years
)

func (t *Trace) addLine(line string) error {
	if strings.ContainsRune(line, 0) {
		return errors.New("this is not text; a trace is plain or gzipped, so unpack any other kind of archive first")
	}
	// Files that were joined keep their byte-order marks.
	data, comment, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), ";")
	fields := strings.Fields(data)
	switch {
	case len(fields) == 0:
		t.addHeader(comment)
		return nil
	case len(fields) != columns:
		// Nothing tells which column is missing or extra, so the others cannot be trusted.
		noun := "columns"
		if len(fields) == 1 {
			noun = "column"
		}
		return fmt.Errorf("%q has %d %s; a job has %d, separated by spaces, with -1 for unknown, and a comment starts with \";\"",
			text.Excerpt(strings.Join(strings.Fields(line), " ")), len(fields), noun, columns)
	}
	return t.addJob(&row{fields: fields})
}

// addHeader keeps the first value of each field.
func (t *Trace) addHeader(comment string) {
	key, value, _ := strings.Cut(strings.TrimLeft(comment, ";"), ":")
	switch strings.ToLower(strings.TrimSpace(key)) {
	case "maxprocs":
		t.maxProcs = cmp.Or(t.maxProcs, strings.TrimSpace(value))
	case "maxnodes":
		t.maxNodes = cmp.Or(t.maxNodes, strings.TrimSpace(value))
	case "queue":
		if words := strings.Fields(value); len(words) > 1 {
			_, name, _ := strings.Cut(value, words[0])
			addName(&t.queues, words[0], strings.TrimSpace(name))
		}
	case "note":
		t.addNote(strings.TrimSpace(value))
	}
}

func (t *Trace) addNote(note string) {
	if typ, ok := strings.CutPrefix(note, processorNote); ok {
		t.Processor = cmp.Or(t.Processor, typ)
	} else if user, ok := strings.CutPrefix(note, userNote); ok {
		if number, name, ok := strings.Cut(user, " is "); ok && name == oneWord(firstWord(name)) {
			addName(&t.owners, number, name)
		}
	}
}

func addName(names *map[string]string, number, text string) {
	if *names == nil {
		*names = map[string]string{}
	}
	(*names)[number] = cmp.Or((*names)[number], firstWord(text))
}

func (t *Trace) addJob(r *row) error {
	submit, run := r.seconds(2, "submit time"), r.seconds(4, "run time")
	used, processors := r.count(5, "processors used"), r.count(8, "processors asked for")
	asked := r.seconds(9, "time asked for")
	if processors <= 0 {
		processors = used
	}
	if asked <= 0 {
		asked = run
	}
	switch {
	case r.err != nil:
		return r.err
	case run <= 0:
		t.Skipped.NoRunTime++
	case processors <= 0:
		t.Skipped.NoProcessors++
	case submit == unknown:
		t.Skipped.NoSubmitTime++
	default:
		t.Jobs = append(t.Jobs, Job{Submit: submit, Run: min(run, asked), Asked: asked, Processors: processors,
			Owner: r.label(12), Queue: r.label(15)})
	}
	return nil
}

// row reads a job's columns, which count from 1, and keeps the first error.
type row struct {
	fields []string
	err    error
}

// label takes any text, as a trace that has names for numbers can still be replayed.
func (r *row) label(column int) string {
	if r.fields[column-1] == "-1" {
		return ""
	}
	return strings.Clone(r.fields[column-1]) // or it would keep its whole line
}

// seconds rounds up, as the scheduler does with durations.
func (r *row) seconds(column int, name string) int64 {
	return int64(math.Ceil(r.number(column, name)))
}

func (r *row) count(column int, name string) int64 {
	v := r.number(column, name)
	if v != math.Trunc(v) {
		r.fail(column, name, "use a whole number")
	}
	return int64(v)
}

func (r *row) number(column int, name string) float64 {
	field := r.fields[column-1]
	v, err := strconv.ParseFloat(field, 64)
	// ParseFloat also takes NaN, Inf, hexadecimal and underscores.
	notDecimal := strings.ContainsFunc(field, func(c rune) bool { return !unicode.IsDigit(c) && !strings.ContainsRune("+-.eE", c) })
	switch {
	case notDecimal || errors.Is(err, strconv.ErrSyntax):
		r.fail(column, name, "use a plain number such as 3600 or 0.5, or -1 for unknown")
	case v < 0 && v != unknown:
		r.fail(column, name, "the only negative value is -1, for unknown")
	case v > maxValue:
		r.fail(column, name, fmt.Sprintf("the limit is %d", int64(maxValue)))
	default:
		return v
	}
	return unknown
}

func (r *row) fail(column int, name, advice string) {
	if r.err == nil {
		r.err = fmt.Errorf("column %d (%s) is %q; %s", column, name, text.Excerpt(r.fields[column-1]), advice)
	}
}
