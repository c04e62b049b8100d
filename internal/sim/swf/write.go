package swf

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Status is how a job ended, by the format's numbers.
type Status int

// The statuses of a job that has one line.
const (
	Failed    Status = 0
	Completed Status = 1
	Cancelled Status = 5
)

// A Record is a job that has ended. Times are Unix seconds. Any other zero field is unknown.
type Record struct {
	Submitted, Start, Ended int64 // Start is after Ended if it never ran
	Asked                   int64 // seconds
	Processors              int64
	Status                  Status
	Owner, Queue            string
}

// A Log is a machine's ended jobs.
type Log struct {
	Nodes, Processors int64
	Processor         string // the type of vertex that counts as one
	Records           []Record
}

// The format has no field for these, so they are notes in the header.
const (
	processorNote = "a processor is a "
	userNote      = "user "
)

// Write writes the log in version 2.2 of the format: jobs are in the order of submission, and they, their owners and
// their queues are numbered from 1.
func (l Log) Write(w io.Writer) error {
	records := slices.SortedStableFunc(slices.Values(l.Records), func(a, b Record) int { return cmp.Compare(a.Submitted, b.Submitted) })
	var owners, queues numbering
	for _, r := range records {
		owners.add(r.Owner)
		queues.add(r.Queue)
	}
	out := bufio.NewWriter(w) // it keeps the first error
	l.writeHeader(out, records, owners.names, queues.names)
	for i, r := range records {
		wait, run, used := int64(unknown), int64(unknown), int64(unknown)
		if r.Start <= r.Ended {
			wait, run, used = max(r.Start-r.Submitted, 0), r.Ended-r.Start, r.Processors
		}
		fmt.Fprintln(out, i+1, r.Submitted-records[0].Submitted, wait, run, known(used), unknown, unknown,
			known(r.Processors), known(r.Asked), unknown, r.Status,
			known(owners.numbers[r.Owner]), unknown, unknown, known(queues.numbers[r.Queue]), unknown, unknown, unknown)
	}
	return out.Flush()
}

func (l Log) writeHeader(out io.Writer, records []Record, owners, queues []string) {
	field := func(name string, value any) { fmt.Fprintf(out, "; %s: %v\n", name, value) }
	field("Version", "2.2")
	field("Conversion", "slotwise history")
	field("MaxJobs", len(records))
	field("MaxRecords", len(records))
	field("Preemption", "No") // no job is run in parts
	if len(records) > 0 {
		last := slices.MaxFunc(records, func(a, b Record) int { return cmp.Compare(a.Ended, b.Ended) })
		field("UnixStartTime", records[0].Submitted)
		field("TimeZoneString", "UTC")
		field("StartTime", time.Unix(records[0].Submitted, 0).UTC().Format(time.UnixDate))
		field("EndTime", time.Unix(last.Ended, 0).UTC().Format(time.UnixDate))
	}
	if l.Nodes > 0 {
		field("MaxNodes", l.Nodes)
	}
	if l.Processors > 0 {
		field("MaxProcs", l.Processors)
	}
	if len(queues) > 0 {
		field("MaxQueues", len(queues))
	}
	for i, name := range queues {
		field("Queue", fmt.Sprint(i+1, " ", oneWord(name)))
	}
	field("Note", processorNote+l.Processor)
	for i, name := range owners {
		field("Note", fmt.Sprint(userNote, i+1, " is ", oneWord(name)))
	}
}

func known(n int64) int64 { return cmp.Or(n, unknown) }

// oneWord quotes a name that is not one word of printable ASCII.
func oneWord(name string) string {
	quoted := strconv.QuoteToASCII(name)
	if quoted == `"`+name+`"` && !strings.Contains(name, " ") {
		return name
	}
	return quoted
}

// firstWord undoes oneWord, for a text that may go on.
func firstWord(text string) string {
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		name, _ := strconv.Unquote(quoted) // it has just been checked
		return name
	}
	word, _, _ := strings.Cut(text, " ")
	return word
}

// A numbering counts names from 1, as they come. The empty one has no number.
type numbering struct {
	names   []string
	numbers map[string]int64
}

func (n *numbering) add(name string) {
	if name == "" || n.numbers[name] != 0 {
		return
	}
	if n.numbers == nil {
		n.numbers = map[string]int64{}
	}
	n.names = append(n.names, name)
	n.numbers[name] = int64(len(n.names))
}
