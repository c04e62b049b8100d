// Package progress shows how far a long run has come, on one line of a terminal.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	interval = 100 * time.Millisecond
	barWidth = 20
)

// Line is a progress bar that redraws itself. It is not safe for concurrent use.
type Line struct {
	out          io.Writer // nil if there is no terminal
	columns      func() int
	now          func() time.Time
	label        string
	start, drawn time.Time
	width        int // of what is on the screen
}

// New returns a line that draws on w if w is a terminal, and otherwise does nothing.
func New(w io.Writer, label string) *Line {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return &Line{}
	}
	columns := func() int {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}
	return &Line{out: w, columns: columns, now: time.Now, label: label, start: time.Now()}
}

// Update says that done of total steps are over. It is cheap enough to call for every step.
func (l *Line) Update(done, total int) {
	if l.out == nil || total <= 0 {
		return
	}
	now := l.now()
	if now.Sub(l.drawn) < interval {
		return
	}
	l.drawn = now
	share := min(max(float64(done)/float64(total), 0), 1)
	filled := int(share * barWidth)
	text := fmt.Sprintf("%s [%s%s] %3d%%", l.label, strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), int(100*share))
	if spent := now.Sub(l.start); spent >= time.Second && share >= 0.01 {
		text += fmt.Sprintf(", %v left", time.Duration(float64(spent)*(1-share)/share).Round(time.Second))
	}
	l.draw(text)
}

// Close erases the line, so that what follows starts on a clean one.
func (l *Line) Close() {
	if l.width > 0 {
		l.draw("")
	}
}

// draw needs no escape codes, and stays off the last column, where a terminal would wrap.
func (l *Line) draw(text string) {
	room := l.columns() - 1
	runes := []rune(text)
	runes = runes[:min(len(runes), room)]
	fmt.Fprintf(l.out, "\r%-*s\r", min(l.width, room), string(runes))
	l.width = len(runes)
}
