// Package cli is the commands that are clients of the service, such as submit, run and jobs.
// Results go to one stream, and progress and warnings to another.
package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/text"
)

// DefaultServer is where `slotwise serve` listens by default.
const DefaultServer = "http://127.0.0.1:8080"

// Connection is the flags that say how to reach the service. An empty one is taken from the environment.
type Connection struct{ Server, TokenFile, CAFile string }

// Options returns the client's options, with the files read.
func (c Connection) Options() (options client.Options, err error) {
	options.Server = cmp.Or(c.Server, os.Getenv("SLOTWISE_SERVER"), DefaultServer)
	options.Token = strings.TrimSpace(os.Getenv("SLOTWISE_TOKEN"))
	if c.TokenFile != "" {
		options.Token, err = client.ReadToken(c.TokenFile)
		if err != nil {
			return options, err
		}
	}
	if path := cmp.Or(c.CAFile, os.Getenv("SLOTWISE_CA_FILE")); path != "" {
		options.Roots, err = client.ReadRoots(path)
	}
	return options, err
}

// Session runs one command. Pass the command's error to [Session.Finish].
type Session struct {
	options  client.Options
	client   *client.Client
	json     bool
	in       io.Reader
	out, log io.Writer
	outErr   error    // the first failure to write a result
	warned   []string // the warnings printed so far
}

// Open checks the flags, and sends nothing. The format is "text" or "json".
func Open(c Connection, format string, in io.Reader, out, log io.Writer) (*Session, error) {
	if format != "text" && format != "json" {
		return nil, Invalidf("unknown format %q; use text or json", format)
	}
	s := &Session{json: format == "json", in: in, out: out, log: log}
	var err error
	s.options, err = c.Options()
	if err == nil {
		s.client, err = client.New(s.options)
	}
	if err != nil {
		return nil, Invalidf("%v", err)
	}
	return s, nil
}

// bePatient makes later calls outlast a restart or a failover.
func (s *Session) bePatient(patience time.Duration) {
	s.options.Patience = patience
	s.client.Close()
	s.client, _ = client.New(s.options) // Open has checked the options
}

func (s *Session) write(text string) {
	if _, err := io.WriteString(s.out, text); s.outErr == nil {
		s.outErr = err
	}
}

// printf writes one line of a result.
func (s *Session) printf(format string, args ...any) {
	s.write(text.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// notef writes one line that is not a result.
func (s *Session) notef(format string, args ...any) {
	fmt.Fprintln(s.log, text.Printable(fmt.Sprintf(format, args...)))
}
