package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
)

var statusOf = map[string]int{
	api.CodeInvalid:                http.StatusBadRequest,
	api.CodeUnauthorized:           http.StatusUnauthorized,
	api.CodeForbidden:              http.StatusForbidden,
	api.CodeNotFound:               http.StatusNotFound,
	api.CodeMethodNotAllowed:       http.StatusMethodNotAllowed,
	api.CodeBusy:                   http.StatusConflict,
	api.CodeGaveUp:                 http.StatusConflict,
	api.CodeNoResources:            http.StatusConflict,
	api.CodeDuplicateID:            http.StatusConflict,
	api.CodeGroupMismatch:          http.StatusConflict,
	api.CodeGroupConflict:          http.StatusConflict,
	api.CodeOverQuota:              http.StatusConflict,
	api.CodeOverLimit:              http.StatusUnprocessableEntity,
	api.CodeTooLarge:               http.StatusRequestEntityTooLarge,
	api.CodeUnsatisfiable:          http.StatusUnprocessableEntity,
	api.CodeConflictingConstraints: http.StatusUnprocessableEntity,
	api.CodeKeyReused:              http.StatusUnprocessableEntity,
	api.CodeOverloaded:             http.StatusTooManyRequests,
	api.CodeQueueFull:              http.StatusTooManyRequests,
	api.CodeNoLeader:               http.StatusServiceUnavailable,
	api.CodeUnavailable:            http.StatusServiceUnavailable,
	api.CodeOutcomeUnknown:         http.StatusServiceUnavailable,
}

// failf returns the error for one of the codes of package api.
func failf(code, format string, args ...any) error {
	return newProblem(code, fmt.Sprintf(format, args...))
}

// invalid blames an error on the caller.
func invalid(err error) error { return newProblem(api.CodeInvalid, err.Error()) }

func newProblem(code, detail string) *api.Problem {
	status := cmp.Or(statusOf[code], http.StatusInternalServerError)
	return &api.Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func problemOf(err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	code := api.CodeInternal
	switch failure, ok := errors.AsType[*scheduler.Error](err); {
	case errors.Is(err, service.ErrOverloaded):
		code = api.CodeOverloaded
	case errors.Is(err, service.ErrUnavailable):
		code = api.CodeUnavailable
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		code = api.CodeOutcomeUnknown
	case ok:
		code = string(failure.Code)
	}
	return newProblem(code, err.Error())
}

// refuse answers with a problem document.
func (c *call) refuse(err error) {
	c.problem = problemOf(err)
	header := c.Header()
	header.Set("Content-Type", api.ProblemType)
	switch c.problem.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="slotwise"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	_ = c.reply(c.problem.Status, c.problem) // it has only strings and numbers
}
