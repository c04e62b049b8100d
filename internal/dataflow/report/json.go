package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf16"

	"github.com/slotwise/slotwise/internal/dataflow"
)

type placementJSON struct {
	Mode           dataflow.Mode     `json:"mode"`
	Sharing        dataflow.Sharing  `json:"sharing,omitempty"`
	TasksPerSlot   []int             `json:"tasks_per_slot"`
	LoadPerSlot    []dataflow.Weight `json:"load_per_slot"`
	TasksPerWorker []int             `json:"tasks_per_worker"`
	LoadPerWorker  []dataflow.Weight `json:"load_per_worker"`
	Score          dataflow.Score    `json:"score"`
	Search         *dataflow.Search  `json:"search,omitempty"`
	Slots          [][]string        `json:"slots"`
	WorkerOfSlot   []int             `json:"worker_of_slot"`
}

// flinkJSON leaves out what depends on which tasks of a worker share a slot.
type flinkJSON struct {
	TasksPerWorker []int             `json:"tasks_per_worker"`
	LoadPerWorker  []dataflow.Weight `json:"load_per_worker"`
	Score          struct {
		Heaviest      dataflow.Weight `json:"heaviest_worker"`
		Gap           dataflow.Weight `json:"gap"`
		AcrossWorkers int64           `json:"channels_across_workers"`
	} `json:"score"`
	TasksOfWorker [][]string `json:"tasks_of_worker"`
}

func newFlinkJSON(job *dataflow.Job, p *dataflow.Placement) *flinkJSON {
	whole := newPlacementJSON(job, p)
	result := &flinkJSON{TasksPerWorker: whole.TasksPerWorker, LoadPerWorker: whole.LoadPerWorker, TasksOfWorker: slices.Repeat([][]string{{}}, len(p.Workers))}
	result.Score.Heaviest = p.Score.Heaviest
	result.Score.Gap = p.Score.Gap
	result.Score.AcrossWorkers = p.Score.AcrossWorkers
	for s, w := range p.WorkerOf {
		result.TasksOfWorker[w] = append(result.TasksOfWorker[w], whole.Slots[s]...)
	}
	return result
}

type reportJSON struct {
	Name string `json:"name,omitempty"`
	*placementJSON
	Modes    []*placementJSON  `json:"modes,omitempty"`
	Flink    *flinkJSON        `json:"flink,omitempty"`
	Workers  []string          `json:"workers,omitempty"`
	Vertices []dataflow.Vertex `json:"vertices"`
}

func writeJSON(out *bufio.Writer, r Report) error {
	document := reportJSON{Name: r.Name, Workers: r.WorkerNames, Vertices: r.Job.Vertices()}
	if r.Flink != nil {
		document.Flink = newFlinkJSON(r.Job, r.Flink)
	}
	for _, p := range r.Placements {
		document.Modes = append(document.Modes, newPlacementJSON(r.Job, p))
	}
	if len(document.Modes) == 1 {
		document.placementJSON = document.Modes[0]
		document.Modes = nil
	}
	data, err := json.Marshal(document)
	if err != nil {
		return err
	}
	// The encoder lets through some characters that a terminal acts on. They occur only in strings.
	for _, c := range string(data) {
		if unicode.IsPrint(c) {
			out.WriteRune(c)
			continue
		}
		for _, half := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(out, `\u%04x`, half)
		}
	}
	return out.WriteByte('\n')
}

func newPlacementJSON(job *dataflow.Job, p *dataflow.Placement) *placementJSON {
	result := &placementJSON{
		Mode:           p.Options.Mode,
		Sharing:        p.Options.Sharing,
		TasksPerSlot:   largestFirst(p.Slots, func(s dataflow.Slot) int { return len(s.Tasks) }),
		LoadPerSlot:    largestFirst(p.Slots, func(s dataflow.Slot) dataflow.Weight { return s.Load }),
		TasksPerWorker: largestFirst(p.Workers, func(u dataflow.Usage) int { return u.Tasks }),
		LoadPerWorker:  largestFirst(p.Workers, func(u dataflow.Usage) dataflow.Weight { return u.Load }),
		Score:          p.Score,
		Slots:          make([][]string, len(p.Slots)),
		WorkerOfSlot:   p.WorkerOf,
	}
	if p.Options.Mode == dataflow.ModeOptimal {
		result.Sharing = ""
		result.Search = &p.Search
	}
	for s, slot := range p.Slots {
		result.Slots[s] = make([]string, len(slot.Tasks))
		for i, t := range slot.Tasks {
			result.Slots[s][i] = job.TaskName(t)
		}
	}
	return result
}

func largestFirst[T any, N cmp.Ordered](items []T, size func(T) N) []N {
	sizes := make([]N, len(items))
	for i, item := range items {
		sizes[i] = size(item)
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	return sizes
}
