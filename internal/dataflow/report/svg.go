package report

import (
	"bufio"
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/text"
)

// Sizes, in pixels.
const (
	margin      = 20
	gutter      = 80 // for the names of workers
	lineHeight  = 18
	barHeight   = 22
	barPitch    = 30
	panelWidth  = 270
	singleWidth = 720
	loadWidth   = 64 // after a bar, for its number
	plotHeight  = 180
	letterWidth = 6.6 // of the monospaced labels in bars
)

// Beyond these, tasks are too small to draw, and the picture shows only the workers' loads.
const (
	mostWorkersDrawn = 40
	mostTasksDrawn   = 1200
	mostInLegend     = 24
)

const gutterLetters = 12 // of a worker's name

const style = `text{font:12px sans-serif;fill:#1f2328}.title{font-size:16px;font-weight:bold}` +
	`.mode{font-size:14px;font-weight:bold}.soft{fill:#59636e}.end{text-anchor:end}` +
	`.task{font:11px monospace;text-anchor:middle;pointer-events:none}.slot{fill:none;stroke:#1f2328;stroke-width:1.5}.rule{stroke:#d1d9e0}`

// colours are light enough for black text, and are reused when vertices outnumber them.
var colours = []string{
	"#8ecae6", "#ffb703", "#95d5b2", "#f4a3b4", "#c3b1e1", "#f2e86d",
	"#d9b38c", "#6fd6d0", "#fb9a6b", "#b8c4cc", "#c5e17a", "#e7a6e8",
}

// drawing is a picture that is drawn from the top down.
type drawing struct {
	Report
	body     bytes.Buffer
	labels   []string
	panel    float64 // the width for one mode
	y        float64
	heaviest float64 // in any mode: all share one scale
}

func writeSVG(out *bufio.Writer, r Report) error {
	r = r.withFlink()
	d := &drawing{Report: r, labels: r.labels(), panel: panelWidth, y: margin + 12}
	if len(r.Placements) == 1 {
		d.panel = singleWidth
	}
	for _, p := range r.Placements {
		d.heaviest = max(d.heaviest, float64(p.Score.Heaviest))
	}
	d.text(margin, d.y, "title", r.headline())
	d.y += 2 * lineHeight
	d.scores()
	if len(r.Workers) <= mostWorkersDrawn && r.Job.Tasks() <= mostTasksDrawn {
		d.bars()
		d.note("Each bar is a worker, each frame a slot, and each box a task as wide as its weight.")
		d.legend()
	} else {
		d.profiles()
		d.note("The load of each worker, heaviest first.")
	}
	for _, note := range r.notes() {
		d.note(note)
	}
	width, height := pixels(d.left(len(r.Placements))+margin), pixels(d.y+margin)
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" viewBox="0 0 %[1]s %[2]s" role="img">`+"\n", width, height)
	fmt.Fprintf(out, "<title>%s</title>\n<style>%s</style>\n", html.EscapeString(r.headline()), style)
	fmt.Fprintf(out, `<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", &d.body)
	return nil
}

func pixels(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }

// left returns where the panel of the i-th placement starts.
func (d *drawing) left(i int) float64 { return margin + gutter + float64(i)*d.panel }

func (d *drawing) text(x, y float64, class, s string) {
	fmt.Fprintf(&d.body, `<text x="%s" y="%s" class="%s">%s</text>`+"\n", pixels(x), pixels(y), class, html.EscapeString(s))
}

func (d *drawing) box(x, y, width, height float64, attributes, tooltip string) {
	fmt.Fprintf(&d.body, `<rect x="%s" y="%s" width="%s" height="%s" %s><title>%s</title></rect>`+"\n",
		pixels(x), pixels(y), pixels(width), pixels(height), attributes, html.EscapeString(tooltip))
}

func (d *drawing) rule(x, y, width float64) {
	fmt.Fprintf(&d.body, `<path d="M%s %sh%s" class="rule"/>`+"\n", pixels(x), pixels(y), pixels(width))
}

func (d *drawing) note(s string) {
	d.y += lineHeight + 4
	d.text(margin, d.y, "soft", s)
}

func fill(vertex int) string { return `fill="` + colours[vertex%len(colours)] + `"` }

func (d *drawing) scores() {
	const width = panelWidth - 30
	measures := d.measures()
	for i, p := range d.Placements {
		x, y := d.left(i), d.y
		d.text(x, y, "mode", modeName(p))
		d.text(x+width, y, "soft end", sharingName(p))
		d.rule(x, y+6, width)
		for _, m := range measures {
			y += lineHeight
			d.text(x, y+4, "soft", m.name)
			d.text(x+width, y+4, "end", m.value(p))
		}
	}
	d.y += float64(len(measures)+1)*lineHeight + 4
}

func (d *drawing) bars() {
	const baseline = barHeight/2 + 4
	scale := (d.panel - loadWidth) / d.heaviest
	for w := range d.Workers {
		name := "worker " + strconv.Itoa(w)
		if d.WorkerNames != nil {
			name = text.Shorten(text.Printable(d.WorkerNames[w]), gutterLetters)
		}
		d.text(margin, d.y+baseline, "soft", name)
		for i, p := range d.Placements {
			x := d.left(i)
			for _, s := range p.Workers[w].Slots {
				x = d.slot(x, scale, s, p.Slots[s])
			}
			if load := p.Workers[w].Load; load > 0 {
				d.text(x+5, d.y+baseline, "", brief(load))
			} else {
				d.text(x, d.y+baseline, "soft", d.unused(w))
			}
		}
		d.y += barPitch
	}
	d.y -= barPitch - barHeight
}

// brief writes a load in few enough letters to stand beside a bar.
func brief(load dataflow.Weight) string {
	if exact := load.String(); len(exact) <= 6 {
		return exact
	}
	return strconv.FormatFloat(float64(load)/float64(dataflow.Unit), 'g', 3, 64)
}

// slot draws a slot that starts at x, and returns where it ends.
func (d *drawing) slot(x, scale float64, number int, slot dataflow.Slot) float64 {
	start := x
	for _, t := range slot.Tasks {
		vertex, label := d.Job.Vertices()[t.Vertex], text.Shorten(taskLabel(d.labels, t), 70)
		width := float64(float64(vertex.Weight) * scale)
		d.box(x, d.y, width, barHeight, fill(t.Vertex), fmt.Sprintf("%s, weight %v, in slot %d", label, vertex.Weight, number))
		if float64(text.Width(label))*letterWidth <= width-3 {
			d.text(x+width/2, d.y+barHeight/2+4, "task", label)
		}
		x += width
	}
	d.box(start, d.y, x-start, barHeight, `class="slot"`, fmt.Sprintf("slot %d, load %v", number, slot.Load))
	return x
}

func (d *drawing) legend() {
	const swatch, letters, wideLetter = 12, 48, 8
	vertices := d.Job.Vertices()
	names, entryWidth := slices.Clone(d.labels[:min(len(vertices), mostInLegend)]), 0
	for v := range names {
		if vertices[v].Name != "" {
			names[v] += ": " + text.Printable(vertices[v].Name)
		}
		entryWidth = max(entryWidth, 3*swatch+wideLetter*min(letters, text.Width(names[v])))
	}
	columns := int(d.left(len(d.Placements))) / entryWidth
	for v, name := range names {
		if v%columns == 0 {
			d.y += lineHeight + 2
		}
		x := float64(margin + v%columns*entryWidth)
		d.box(x, d.y-swatch+2, swatch, swatch, fill(v), text.Shorten(name, 400))
		d.text(x+swatch+6, d.y, "", text.Shorten(name, letters))
	}
	if more := len(vertices) - mostInLegend; more > 0 {
		d.note(fmt.Sprintf("Not listed: %d more.", more))
	}
}

// profiles draws the loads of each placement as a falling staircase.
func (d *drawing) profiles() {
	width, top, bottom := d.panel-30, d.y, d.y+plotHeight
	var heaviest dataflow.Weight
	for i, p := range d.Placements {
		heaviest = max(heaviest, p.Score.Heaviest)
		d.rule(d.left(i), top, width)
		d.rule(d.left(i), bottom, width)
		loads := largestFirst(p.Workers, func(u dataflow.Usage) dataflow.Weight { return u.Load })
		fmt.Fprintf(&d.body, `<path %s stroke="#1f6f9c" d="M%s %s`, fill(0), pixels(d.left(i)), pixels(bottom))
		level := func(w int) string { return pixels(bottom - float64(loads[w])*plotHeight/d.heaviest) }
		for w := range loads {
			if y := level(w); w+1 == len(loads) || y != level(w+1) {
				fmt.Fprintf(&d.body, "V%sH%s", y, pixels(d.left(i)+float64(w+1)*width/float64(len(loads))))
			}
		}
		fmt.Fprintf(&d.body, `V%sZ"/>`+"\n", pixels(bottom))
		d.text(d.left(i)+width, bottom+16, "soft end", count(len(loads), "worker"))
	}
	d.text(d.left(0)-8, top+4, "soft end", "load "+brief(heaviest))
	d.text(d.left(0)-8, bottom+4, "soft end", "0")
	d.y = bottom + lineHeight
}
