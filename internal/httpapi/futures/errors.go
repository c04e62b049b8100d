package futures

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The errors that package slots publishes, and documents.
var (
	ErrPending       = errors.New("the request has no result yet")
	ErrInvalid       = errors.New("invalid")
	ErrNoResources   = errors.New("no resources")
	ErrUnsatisfiable = errors.New("unsatisfiable")
	ErrGaveUp        = errors.New("gave up")
	ErrDuplicateID   = errors.New("duplicate id")
	ErrGroupMismatch = errors.New("group mismatch")
	ErrDenied        = errors.New("denied")
	ErrUnavailable   = errors.New("unavailable")
	ErrTimedOut      = errors.New("timed out")
	ErrCancelled     = errors.New("cancelled")
	ErrLost          = errors.New("lost")
	ErrClosed        = errors.New("the provider is closed")
)

var byCode = map[string]error{
	"invalid":                 ErrInvalid,
	"group_conflict":          ErrInvalid,
	"conflicting_constraints": ErrInvalid,
	"not_found":               ErrInvalid,
	"no_resources":            ErrNoResources,
	"unsatisfiable":           ErrUnsatisfiable,
	"gave_up":                 ErrGaveUp,
	"duplicate_id":            ErrDuplicateID,
	"group_mismatch":          ErrGroupMismatch,
	"forbidden":               ErrDenied,
	"over_limit":              ErrDenied,
	"over_quota":              ErrNoResources,
	"queue_full":              ErrUnavailable,
}

// Refused returns the error for one of the scheduler's codes.
func Refused(code, detail string) error {
	if kind, known := byCode[code]; known {
		return Because(kind, detail)
	}
	return fmt.Errorf("%s: %s", code, detail)
}

// Because returns an error of some kind with a detail, which may name the kind already.
func Because(kind error, detail string) error {
	detail = strings.TrimPrefix(detail, kind.Error()+": ")
	if detail == "" || detail == kind.Error() {
		return kind
	}
	return fmt.Errorf("%w: %s", kind, detail)
}

// endError says why a request has ended. own is the cause as it was given here, if it was.
func endError(id, state, cause string, own error) error {
	kind := ErrLost
	switch state {
	case "cancelled", "released":
		kind = ErrCancelled
	case "timed_out":
		kind = ErrTimedOut
	case "failed":
		kind = ErrUnsatisfiable
	case Unknown:
		cause = "the service no longer knows it"
	}
	if own != nil && kind == ErrCancelled {
		return fmt.Errorf("request %q: %w: %w", id, kind, own)
	}
	return fmt.Errorf("request %q: %w", id, Because(kind, cause))
}

// causeText is a cause as the service will keep it. No error's text may make a cancel fail.
func causeText(cause error) string {
	const limit = 1000
	if cause == nil {
		return ""
	}
	var text strings.Builder
	for _, r := range cause.Error() {
		if unicode.IsControl(r) || r == utf8.RuneError {
			r = ' '
		}
		if text.Len()+utf8.RuneLen(r) > limit {
			break
		}
		text.WriteRune(r)
	}
	return text.String()
}
