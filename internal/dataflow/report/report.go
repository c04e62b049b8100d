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

	// Of a job that runs in Flink.
	WorkerNames []string
	Flink       *dataflow.Placement // from Job.Observed; may be nil
}

// withFlink returns the report with Flink's placement, if there is one, before the others.
func (r Report) withFlink() Report {
	if r.Flink != nil {
		r.Placements = append([]*dataflow.Placement{r.Flink}, r.Placements...)
	}
	return r
}

// observed reports whether a placement is Flink's own.
func observed(p *dataflow.Placement) bool { return p.Options.Mode == "" }

func (r Report) workerName(w int) string {
	if r.WorkerNames != nil {
		return r.WorkerNames[w]
	}
	return strconv.Itoa(w)
}

// unused describes a worker that has none of the job's tasks.
func (r Report) unused(w int) string {
	if r.Workers[w].Free < r.Workers[w].Slots {
		return "other jobs"
	}
	return "idle"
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
	value func(*dataflow.Placement) string
}

// measures returns the goals of the search that mean something for the job, in order of rank.
func (r Report) measures() []measure {
	measures := []measure{
		{"heaviest worker", func(p *dataflow.Placement) string { return p.Score.Heaviest.String() }},
		{"gap to the lightest", func(p *dataflow.Placement) string { return p.Score.Gap.String() }},
	}
	if r.Job.Channels() == 0 {
		return measures
	}
	return append(measures,
		measure{"channels across workers", func(p *dataflow.Placement) string { return strconv.FormatInt(p.Score.AcrossWorkers, 10) }},
		measure{"channels across slots", func(p *dataflow.Placement) string {
			if observed(p) {
				return "?"
			}
			return strconv.FormatInt(p.Score.AcrossSlots, 10)
		}},
	)
}

// notes says what is not known of Flink's placement, and what the search has proved.
func (r Report) notes() (notes []string) {
	for _, p := range r.Placements {
		switch {
		case observed(p):
			notes = append(notes, "flink: where the tasks run now. Flink does not tell which tasks of a worker share a slot.")
		case p.Options.Mode != dataflow.ModeOptimal:
		case p.Search.Proved:
			notes = append(notes, "optimal: proved to be the best placement.")
		case p.Search.LoadsProved:
			notes = append(notes, fmt.Sprintf("optimal: the loads are proved to be the best; the channels are the shortest found in %d steps.", p.Search.Steps))
		default:
			notes = append(notes, fmt.Sprintf("optimal: the best placement found in %d steps; not proved.", p.Search.Steps))
		}
	}
	return notes
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
