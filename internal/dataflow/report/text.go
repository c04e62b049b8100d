package report

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/text"
)

// The tasks of several modes are listed only while the table can be taken in at a glance.
const (
	mostSlotsSideBySide = 64
	widestSideBySide    = 140
)

func writeText(out *bufio.Writer, r Report) error {
	modes := len(r.Placements)
	r = r.withFlink()
	labels := r.labels()
	fmt.Fprintln(out, r.headline())
	r.vertexTable(labels).write(out)
	r.scoreTable().write(out)
	if notes := r.notes(); notes != nil {
		fmt.Fprintf(out, "\n%s\n", strings.Join(notes, "\n"))
	}
	r.workerTable().write(out)
	if len(r.Placements) == 1 {
		r.slotTable(labels).write(out)
		return nil
	}
	if modes == 1 || r.Job.Slots() <= mostSlotsSideBySide {
		if t := r.taskTable(labels); modes == 1 || (text.Table{Rows: t}).Width() <= widestSideBySide {
			t.write(out)
			return nil
		}
	}
	fmt.Fprintln(out, "\nChoose one mode to see the tasks in each slot.")
	return nil
}

func (r Report) vertexTable(labels []string) table {
	t := table{{"vertex", "tasks", "weight", "sharing group", "co-location", "name"}}
	for v, vertex := range r.Job.Vertices() {
		t = append(t, []string{
			labels[v], strconv.Itoa(vertex.Parallelism), vertex.Weight.String(),
			vertex.SharingGroup, vertex.ColocationGroup, text.Shorten(text.Printable(vertex.Name), 70),
		})
	}
	return t.withoutEmptyColumns()
}

// byMode returns a row that has a cell for each placement.
func (r Report) byMode(cell func(*dataflow.Placement) string, first ...string) []string {
	for _, p := range r.Placements {
		first = append(first, cell(p))
	}
	return first
}

func modeName(p *dataflow.Placement) string {
	if observed(p) {
		return "flink"
	}
	return string(p.Options.Mode)
}

func sharingName(p *dataflow.Placement) string {
	if observed(p) {
		return "?"
	}
	if p.Options.Mode == dataflow.ModeOptimal {
		return "searched"
	}
	return string(p.Options.Sharing)
}

func (r Report) scoreTable() table {
	t := table{r.byMode(modeName, "mode"), r.byMode(sharingName, "sharing")}
	for _, m := range r.measures() {
		t = append(t, r.byMode(m.value, m.name))
	}
	return t
}

// workerTable gives one row to a run of workers that are alike and have no names.
func (r Report) workerTable() table {
	t, weighted, first := table{r.byMode(modeName, "worker", "slots")}, r.weighted(), 0
	for w, worker := range r.Workers {
		row := r.byMode(func(p *dataflow.Placement) string {
			switch usage := p.Workers[w]; {
			case usage.Tasks == 0:
				return r.unused(w)
			case weighted:
				return count(usage.Tasks, "task") + ", load " + usage.Load.String()
			default:
				return count(usage.Tasks, "task")
			}
		}, r.workerName(w), strconv.Itoa(worker.Slots))
		if last := t[len(t)-1]; r.WorkerNames == nil && slices.Equal(last[1:], row[1:]) {
			last[0] = fmt.Sprintf("%d-%d", first, w)
		} else {
			t = append(t, row)
			first = w
		}
	}
	return t
}

func taskList(labels []string, slot dataflow.Slot) string {
	names := make([]string, len(slot.Tasks))
	for i, t := range slot.Tasks {
		names[i] = taskLabel(labels, t)
	}
	return strings.Join(names, " ")
}

func (r Report) slotTable(labels []string) table {
	t, p := table{{"worker", "slot", "load", "tasks"}}, r.Placements[0]
	for w, usage := range p.Workers {
		for _, s := range usage.Slots {
			t = append(t, []string{r.workerName(w), strconv.Itoa(s), p.Slots[s].Load.String(), taskList(labels, p.Slots[s])})
		}
	}
	return t
}

// taskTable has a row for each slot of a worker that any mode uses.
func (r Report) taskTable(labels []string) table {
	t := table{r.byMode(modeName, "worker")}
	for w := range r.Workers {
		used := 0
		for _, p := range r.Placements {
			used = max(used, len(p.Workers[w].Slots))
		}
		for i := range used {
			t = append(t, r.byMode(func(p *dataflow.Placement) string {
				if slots := p.Workers[w].Slots; i < len(slots) {
					return taskList(labels, p.Slots[slots[i]])
				}
				return "-"
			}, r.workerName(w)))
		}
	}
	return t
}

// table is rows of equally many cells, of which the first holds the headings.
type table [][]string

func (t table) withoutEmptyColumns() table {
	for column := len(t[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(t[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range t {
				t[i] = slices.Delete(t[i], column, column+1)
			}
		}
	}
	return t
}

// write puts an empty line before the table.
func (t table) write(out *bufio.Writer) { out.WriteString("\n" + text.Table{Rows: t}.String()) }
