package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// The exit statuses. Scripts rely on them.
const (
	exitOther         = 1
	exitInvalid       = 2
	exitBusy          = 3
	exitUnsatisfiable = 4
	exitUnreachable   = 5
	exitDenied        = 6
	exitNotFound      = 7
	exitGaveUp        = 8
	exitInterrupted   = 130
)

var exitByCode = map[string]int{
	api.CodeInvalid:                exitInvalid,
	api.CodeTooLarge:               exitInvalid,
	api.CodeDuplicateID:            exitInvalid,
	api.CodeGroupMismatch:          exitInvalid,
	api.CodeGroupConflict:          exitInvalid,
	api.CodeConflictingConstraints: exitInvalid,
	api.CodeBusy:                   exitBusy,
	api.CodeNoResources:            exitBusy,
	api.CodeQueueFull:              exitBusy,
	api.CodeOverQuota:              exitBusy,
	api.CodeOverLimit:              exitUnsatisfiable,
	api.CodeUnsatisfiable:          exitUnsatisfiable,
	api.CodeOverloaded:             exitUnreachable,
	api.CodeNoLeader:               exitUnreachable,
	api.CodeUnavailable:            exitUnreachable,
	api.CodeOutcomeUnknown:         exitUnreachable,
	api.CodeUnauthorized:           exitDenied,
	api.CodeForbidden:              exitDenied,
	api.CodeNotFound:               exitNotFound,
	api.CodeGaveUp:                 exitGaveUp,
}

// failure is an error that is safe to print, with its exit status. One that passes on a command's status has no message.
type failure struct {
	status  int
	message string
}

func (f *failure) Error() string { return f.message }
func (f *failure) ExitCode() int { return f.status }

func failf(status int, format string, args ...any) error {
	return &failure{status, printableLines(fmt.Sprintf(format, args...))}
}

// Invalidf returns the error for a bad flag, argument or file.
func Invalidf(format string, args ...any) error { return failf(exitInvalid, format, args...) }

// Invalid blames a flag, an argument or a file for an error, unless that is an interruption.
func Invalid(err error) error {
	if errors.Is(err, context.Canceled) {
		return failureOf(err)
	}
	return Invalidf("%v", err)
}

// Finish ends the session, and turns a command's error into one with advice and an ExitCode method.
func (s *Session) Finish(err error) error {
	s.client.Close()
	if problem, ok := errors.AsType[*api.Problem](err); ok && s.json {
		s.printJSON(problem)
	}
	if err == nil && s.outErr != nil {
		err = fmt.Errorf("cannot write the result: %w", s.outErr)
	}
	if err == nil {
		return nil
	}
	return failureOf(err)
}

func failureOf(err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	status, message := exitOther, err.Error()
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		if known, ok := exitByCode[problem.Code]; ok {
			status = known
		}
		if why := problem.Refusal.Explanation; why != "" && why != message {
			message = problem.Code + ": " + why
		}
		message += earliestStart(problem.Refusal)
		if problem.Code == api.CodeUnauthorized {
			message += "\nSet $SLOTWISE_TOKEN, or give --token-file."
		}
	} else if _, ok := errors.AsType[*client.Unreachable](err); ok {
		status, message = exitUnreachable, message+"\n"+adviceFor(err)
	} else if errors.Is(err, context.Canceled) {
		status, message = exitInterrupted, "interrupted"
	}
	return &failure{status, printableLines(message)}
}

// forEach goes on past an id that fails, unless the others would fail in the same way. The first
// failure decides the exit status.
func forEach(ids []string, do func(id string) error) error {
	var failures []*failure
	for _, id := range ids {
		err := do(id)
		if err == nil {
			continue
		}
		failures = append(failures, failureOf(err))
		if client.Code(err) == "" || client.Code(err) == api.CodeUnauthorized {
			break
		}
	}
	if len(failures) == 0 {
		return nil
	}
	for _, later := range failures[1:] {
		failures[0].message += "\n" + later.message
	}
	return failures[0]
}

func adviceFor(unreachable error) string {
	if client.Untrusted(unreachable) {
		return "If you trust its certificate, give that with --ca-file or $SLOTWISE_CA_FILE."
	}
	return "Start one with `slotwise serve`, or name yours with --server or $SLOTWISE_SERVER."
}
