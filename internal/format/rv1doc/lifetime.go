package rv1doc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strconv"

	"github.com/slotwise/slotwise/internal/format/jsonscan"
)

// Lifetime is when a resource set may be used, in whole seconds since 1970. 0 sets no bound.
type Lifetime struct{ Start, Expiration int64 }

// ReadLifetime returns the lifetime of the resource set in r, which it reads no further than it must.
// Anything that is not a resource set has no bounds; its faults are for its own reader to report.
func ReadLifetime(r io.Reader) Lifetime {
	var lifetime Lifetime
	enough := errors.New("enough is read")
	_ = jsonscan.Decode(r, func(d *jsonscan.Decoder) error {
		_, err := d.Fields([]string{"execution", "graph", "graphs"}, func(name string) error {
			if name == "execution" {
				_, _ = d.Fields(lifetimeKeys, func(name string) error { return lifetime.read(d, name) })
			}
			return enough
		})
		return err
	})
	return lifetime
}

// LifetimeOfFile is ReadLifetime for a machine's file. A pipe, which can be read only once, is left alone.
func LifetimeOfFile(path string) Lifetime {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Lifetime{}
	}
	file, err := os.Open(path)
	if err != nil {
		return Lifetime{}
	}
	defer file.Close()
	return ReadLifetime(file)
}

var lifetimeKeys = []string{"starttime", "expiration"}

// read reads the value of one of lifetimeKeys.
func (l *Lifetime) read(d *jsonscan.Decoder, name string) error {
	const expected = "expected the seconds since 1970, or 0"
	if kind := d.Kind(); kind == '[' || kind == '{' {
		return cmp.Or(d.Skip(), d.Errorf(expected))
	}
	written, err := d.Scalar()
	if err != nil {
		return err
	}
	const farFuture = 1 << 62
	seconds, err := strconv.ParseFloat(string(written), 64)
	if err != nil || !(seconds >= 0) {
		return d.Errorf("found %s; %s", jsonscan.Quote(written), expected)
	}
	if name == "starttime" {
		l.Start = int64(min(seconds, farFuture))
	} else {
		l.Expiration = int64(min(seconds, farFuture))
	}
	return nil
}
