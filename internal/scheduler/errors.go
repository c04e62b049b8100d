package scheduler

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/traverser"
)

// Code names a kind of failure. Clients rely on these spellings.
type Code string

// The codes.
const (
	Invalid                Code = "invalid"
	NotFound               Code = "not_found"
	Forbidden              Code = "forbidden"
	Busy                   Code = "busy"
	Unsatisfiable          Code = "unsatisfiable"
	GaveUp                 Code = "gave_up"
	NoResources            Code = "no_resources" // an immediate request does not fit
	DuplicateID            Code = "duplicate_id"
	GroupMismatch          Code = "group_mismatch"
	GroupConflict          Code = "group_conflict" // a sharing group was asked for two different slots
	ConflictingConstraints Code = "conflicting_constraints"
	KeyReused              Code = "idempotency_key_reused"
	OverLimit              Code = "over_limit" // a limit of the owner's or the queue's rules it out for good
	OverQuota              Code = "over_quota" // the owner holds too much just now
	QueueFull              Code = "queue_full"
)

// Error is why a command failed.
type Error struct {
	Code Code
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

func failf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Errorf(format, args...)}
}

// codeOf classifies an error of the traverser.
func codeOf(err error) Code {
	if errors.Is(err, machine.ErrOverQuota) {
		return OverQuota
	}
	var refusal *traverser.Refusal
	if errors.As(err, &refusal) {
		return Code(refusal.Verdict.String())
	}
	return Invalid
}

// refused returns an error of the machine as a command's, and nil as it is.
func refused(err error) error {
	if err == nil {
		return nil
	}
	return &Error{codeOf(err), err}
}

// Actor is who sends a command. Whoever is not an admin can change only what they made.
type Actor struct {
	Name  string
	Admin bool
}

func (a Actor) mayChange(owner, what string) error {
	if a.Admin || a.Name == owner {
		return nil
	}
	return failf(Forbidden, "%s belongs to someone else", what)
}

const (
	maxName  = 200
	maxCause = 1000
)

// checkText refuses text that is too long to keep, or would not survive a URL, a log or the store.
func checkText(what, text string, limit int) error {
	if len(text) > limit {
		return failf(Invalid, "%s is over the limit of %d bytes", what, limit)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return failf(Invalid, "%s %q has a control character, or is not UTF-8", what, text)
	}
	return nil
}

func checkID(what, id string) error {
	if id == "" || id == "." || id == ".." || strings.Contains(id, "/") {
		return failf(Invalid, "%s %q is empty, has a slash or is only dots; use letters, digits and dashes", what, id)
	}
	return checkText(what, id, maxName)
}
