package report

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func html(t *testing.T, d Document) string {
	t.Helper()
	var b strings.Builder
	if err := d.WriteHTML(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestText(t *testing.T) {
	d := Document{Title: "Title", Intro: []string{strings.Repeat("word ", 21)}, Sections: []Section{
		{Heading: "Only plots", Plots: []Plot{{}}},
		{Heading: "Waits", Text: "In seconds.", Tables: []Table{{1, []string{"queue", "mean"}, [][]string{{"a\x1b", "1 ±2"}, {"fcfs", "353776"}, {"short"}}}}},
	}}
	var got strings.Builder
	if err := d.WriteText(&got); err != nil {
		t.Fatal(err)
	}
	want := "Title\n\n" + strings.Repeat("word ", 19) + `word
word

Waits
In seconds.

queue    mean
a\x1b    1 ±2
fcfs   353776
short
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysTextInThePage(t *testing.T) {
	everywhere := func(s string) Document {
		plot := Plot{s, s, s, false, []Line{{s, []Point{{0, 0}, {2, 2}}}}, Band{s, 0, 1}, Level{s, 1}}
		return Document{s, []string{s}, []Section{{s, s, []Table{{1, []string{s}, [][]string{{s}}}}, []Plot{plot}}}}
	}
	plain, marked := html(t, everywhere("NAME")), html(t, everywhere(`"></svg><b>&`))
	if diff := cmp.Diff(strings.ReplaceAll(plain, "NAME", "&#34;&gt;&lt;/svg&gt;&lt;b&gt;&amp;"), marked); diff != "" {
		t.Error(diff)
	}
	for _, foreign := range []string{"<script", "href=", "src=", "url(", "http:", "https:", "ZgotmplZ"} {
		if strings.Contains(plain, foreign) {
			t.Errorf("the page holds %q", foreign)
		}
	}
}

func TestPlotGeometry(t *testing.T) {
	d := draw(Plot{LogY: true, Band: Band{"b", 2, 99}, Level: Level{"l", 100}, Lines: []Line{
		{Points: []Point{{0, 10}, {1, 1000}, {2, 0}, {3, math.NaN()}, {4, 100}}},
	}})
	if want := "M64 238h0L183.5 18M542 128h0"; d.Paths[0].Steps != want {
		t.Errorf("the path is %q, want %q", d.Paths[0].Steps, want)
	}
	if diff := cmp.Diff([]tick{{238, "10"}, {128, "100"}, {18, "1000"}}, d.YTicks); diff != "" {
		t.Error(diff)
	}
	if d.BandX != 303 || d.BandWidth != 239 || d.LevelY != 128 {
		t.Errorf("the band is at %v and %v wide, and the level at %v", d.BandX, d.BandWidth, d.LevelY)
	}
}

func TestTickLabels(t *testing.T) {
	for high, want := range map[float64]string{0.7: "0 0.1 0.2 0.3 0.4 0.5 0.6 0.7", 23: "0 5 10 15 20 25", 1.9e6: "0 500k 1M 1.5M 2M"} {
		var labels []string
		for _, tick := range draw(Plot{Lines: []Line{{Points: []Point{{0, high}}}}}).YTicks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("up to %v: got %s, want %s", high, got, want)
		}
	}
}

func TestAnyNumbersCanBePlotted(t *testing.T) {
	values := []float64{0, -1, 1, 1 + 1e-15, 5e-324, 2e-200, 1e18, 9e199, -9e199, math.MaxFloat64, math.Inf(-1), math.NaN()}
	var plots []Plot
	for _, a := range values {
		for _, b := range values {
			for _, log := range []bool{false, true} {
				plots = append(plots, Plot{LogY: log, Lines: []Line{{}, {Points: []Point{{a, a}, {b, b}}}}, Band: Band{"b", a, b}, Level: Level{"l", a}})
			}
		}
	}
	if page := html(t, Document{Sections: []Section{{Plots: plots}}}); strings.Contains(page, "NaN") || strings.Contains(page, "Inf") {
		t.Error("the page holds a coordinate that is no number")
	}
}

func TestALongLineIsThinnedAndKeepsItsPeak(t *testing.T) {
	points := make([]Point, 200_000)
	for i := range points {
		points[i] = Point{float64(i), float64(i % 7)}
	}
	points[123_457].Y = 80
	steps := draw(Plot{Lines: []Line{{Points: points}}}).Paths[0].Steps
	if n := strings.Count(steps, "L"); n > 4*480 || !strings.Contains(steps, " 18L") {
		t.Errorf("the path has %d steps, and its peak: %v", n, strings.Contains(steps, " 18L"))
	}
}
