//go:build unix

// Package elastic tests real servers and workers together, on loopback.
package elastic

import (
	"strings"
	"testing"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/programtest"
)

func TestMain(m *testing.M) { programtest.Main(m) }

var check = testutil.Check

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	programtest.Await(t, what, true, done)
}

func run(t *testing.T, args ...string) programtest.Program {
	return programtest.Run(t, append([]string{programtest.Slotwise}, args...)...)
}

type server struct{ programtest.Server }

func serve(t *testing.T, config string, args ...string) server {
	return server{programtest.Serve(t, config, args...)}
}

// restart kills a server, and starts another at its address.
func (s server) restart(t *testing.T, config string, args ...string) server {
	s.Kill(t)
	return serve(t, config, append(args, "--listen", strings.TrimPrefix(s.URL, "http://"))...)
}

func (s server) workers(t *testing.T) []api.Worker {
	t.Helper()
	workers, err := s.Workers(t.Context())
	check(t, err)
	return workers
}
