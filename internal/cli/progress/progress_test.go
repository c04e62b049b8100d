package progress

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSilentOffATerminal(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/out")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var buffer strings.Builder
	for _, line := range []*Line{New(file, "x"), New(&buffer, "x")} {
		line.Update(1, 2)
		line.Close()
	}
	if info, err := file.Stat(); err != nil || info.Size() > 0 || buffer.Len() > 0 {
		t.Errorf("something was written: %v, %q", err, buffer.String())
	}
}

func TestDrawsSparinglyFitsAndErases(t *testing.T) {
	var screen strings.Builder
	now, columns := time.Unix(1, 0), 80
	line := &Line{out: &screen, columns: func() int { return columns }, now: func() time.Time { return now }, label: "run", start: now}
	line.Update(0, 0)
	line.Update(0, 4)
	line.Update(1, 4)
	now = now.Add(2 * time.Second)
	line.Update(1, 4)
	now, columns = now.Add(time.Second), 10
	line.Update(9, 4)
	line.Close()
	line.Close()
	want := "\rrun [--------------------]   0%\r" + "\rrun [#####---------------]  25%, 6s left\r" + "\rrun [####\r" + "\r         \r"
	if diff := cmp.Diff(want, screen.String()); diff != "" {
		t.Error(diff)
	}
}
