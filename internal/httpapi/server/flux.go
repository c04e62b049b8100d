package server

import (
	"cmp"
	"net/http"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// fluxCommands has, for routes that would change something, how to do that in Flux. Those marked
// dryRun may be called. Any other route that is not a read is refused too.
var fluxCommands = map[string]string{
	"POST /v1/match":           dryRun,
	"POST /v1/map/choice":      dryRun,
	"PATCH /v1/jobs/{id}":      "`flux update ID duration=...`",
	"DELETE /v1/jobs/{id}":     "`flux cancel ID`",
	"PATCH /v1/requests/{id}":  "`flux job urgency ID N`",
	"DELETE /v1/requests/{id}": "`flux cancel ID`",
	"PATCH /v1/resources":      "`flux resource drain` or `flux resource undrain`",
	"DELETE /v1/drains/{id}":   "`flux resource undrain`",
	"POST /v1/resources":       "the table [resource] of Flux's configuration",
	"PUT /v1/resources":        "the table [resource] of Flux's configuration",
	"DELETE /v1/resources":     "`flux resource drain`, or resource.exclude in Flux's configuration",
}

const (
	dryRun     = "dry run"
	fluxSubmit = "`flux submit`, `flux run` or `flux batch`"
)

func (s *Server) inFlux() bool { return s.options.FluxOffline != nil }

// refuseInFlux returns the error for a call that would change what Flux is in charge of, or nil.
func (s *Server) refuseInFlux(r *route) error {
	command := fluxCommands[r.method+" "+r.pattern]
	if !s.inFlux() || r.method == http.MethodGet || r.method == http.MethodHead || command == dryRun {
		return nil
	}
	return useFlux(cmp.Or(command, fluxSubmit))
}

func useFlux(command string) error {
	return failf(api.CodeForbidden, "this server is the scheduler of a Flux instance, and takes changes only from it; use %s", command)
}

// fluxUnavailable is the answer while there is no service.
func (s *Server) fluxUnavailable() error {
	return failf(api.CodeUnavailable, "the server is not scheduling Flux: %v", s.options.FluxOffline())
}
