// Package report shows placements of a dataflow job as text, JSON or SVG.
package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/text"
)

// Report is one placement of a job, or several on the same workers to show side by side.
type Report struct {
	Name       string // of the job; may be empty
	Job        *dataflow.Job
	Workers    []dataflow.Worker
	Placements []*dataflow.Placement
}

// Format writes a report.
type Format func(w io.Writer, r Report) error

// ParseFormat returns the format "text", "json" or "svg".
func ParseFormat(name string) (Format, error) {
	write, known := map[string]func(*bufio.Writer, Report) error{
		"text": writeText, "json": writeJSON, "svg": writeSVG,
	}[strings.ToLower(name)]
	if !known {
		return nil, fmt.Errorf("unknown format %q; use text, json or svg", name)
	}
	return func(w io.Writer, r Report) error {
		out := bufio.NewWriter(w)
		if err := write(out, r); err != nil {
			return err
		}
		return out.Flush()
	}, nil
}

func (r Report) headline() string {
	line := fmt.Sprintf("%s in %s on %s", count(r.Job.Tasks(), "task"), count(r.Job.Slots(), "slot"), count(len(r.Workers), "worker"))
	if r.Name != "" {
		line = text.Shorten(text.Printable(r.Name), 60) + ": " + line
	}
	return line
}

// weighted reports whether loads say more than numbers of tasks do.
func (r Report) weighted() bool {
	for _, v := range r.Job.Vertices() {
		if v.Weight != dataflow.Unit {
			return true
		}
	}
	return false
}

// labels returns a printable id for each vertex. Flink's 32 hex digits are cut to what tells them apart.
func (r Report) labels() []string {
	const hexID = 32
	vertices := r.Job.Vertices()
	labels := make([]string, len(vertices))
	for digits := 6; ; digits += 2 {
		distinct := map[string]bool{}
		for v, vertex := range vertices {
			labels[v] = text.Printable(vertex.ID)
			if len(vertex.ID) == hexID && strings.Trim(vertex.ID, "0123456789abcdef") == "" {
				labels[v] = vertex.ID[:digits]
			}
			distinct[labels[v]] = true
		}
		if len(distinct) == len(vertices) || digits == hexID {
			return labels
		}
	}
}

func taskLabel(labels []string, t dataflow.Task) string {
	return labels[t.Vertex] + "#" + strconv.Itoa(t.Index)
}

// measure is one field of a score.
type measure struct {
	name  string
	value func(dataflow.Score) string
}

// measures returns the goals of the search that mean something for the job, in order of rank.
func (r Report) measures() []measure {
	measures := []measure{
		{"heaviest worker", func(s dataflow.Score) string { return s.Heaviest.String() }},
		{"gap to the lightest", func(s dataflow.Score) string { return s.Gap.String() }},
	}
	if r.Job.Channels() == 0 {
		return measures
	}
	return append(measures,
		measure{"channels across workers", func(s dataflow.Score) string { return strconv.FormatInt(s.AcrossWorkers, 10) }},
		measure{"channels across slots", func(s dataflow.Score) string { return strconv.FormatInt(s.AcrossSlots, 10) }},
	)
}

// verdict says what the search has proved, or is empty if there was none.
func (r Report) verdict() string {
	for _, p := range r.Placements {
		switch {
		case p.Options.Mode != dataflow.ModeOptimal:
		case p.Search.Proved:
			return "optimal: proved to be the best placement."
		case p.Search.LoadsProved:
			return fmt.Sprintf("optimal: the loads are proved to be the best; the channels are the shortest found in %d steps.", p.Search.Steps)
		default:
			return fmt.Sprintf("optimal: the best placement found in %d steps; not proved.", p.Search.Steps)
		}
	}
	return ""
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
