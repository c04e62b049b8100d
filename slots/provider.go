// Package slots asks a slotwise service for slots: parts of the machine, described by a jobspec, or
// parts of a worker, described by a [Profile].
//
// A [Provider] takes a [Request] and returns a [Future] of its [Grant]. [Acquire] is the blocking
// form. [Connect] returns a provider that talks to a server, and package
// [github.com/slotwise/slotwise/slots/local] has one that runs in this process.
//
// A [Strategy] decides which worker each slot is cut from.
package slots

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/futures"
)

// Provider grants slots. It is safe for concurrent use.
type Provider interface {
	// Request sends a request, and returns once the service has answered. So one that is refused,
	// or fits now, has its result already. (A queued request for a profile that names its job first
	// waits a moment for the rest of that job.)
	//
	// If ctx has ended, nothing is sent. If it ends during the call, the call returns and the request
	// goes on. A request stays until it times out or is cancelled.
	Request(ctx context.Context, r Request) Future

	// Cancel ends a waiting request, whose error then wraps [ErrCancelled] and cause, or frees a
	// granted one. A request that has ended is left alone, and one that has yet to arrive ends when it
	// does. The group may be empty; if not, it must be the request's. The cause may be nil.
	//
	// If ctx ends first, the call returns and the cancel goes on.
	Cancel(ctx context.Context, id, group string, cause error) error

	// Close ends all futures and the contexts of all grants with [ErrClosed]. Requests that a server
	// has stay there: send them again under their ids to pick them up.
	Close() error
}

// Future is the result of a request. The result is set once, and never changes.
type Future interface {
	// ID returns the request's id.
	ID() string
	// Done is closed when the result is there.
	Done() <-chan struct{}
	// Result returns the result without waiting, or [ErrPending].
	Result() (*Grant, error)
	// Wait waits for the result. If ctx ends first it returns ctx's error, and the request stays.
	Wait(ctx context.Context) (*Grant, error)
	// Then calls handler exactly once with the result, on a goroutine of its own. The handler may
	// block, and may call the provider.
	Then(handler func(*Grant, error))
}

// The errors of providers, futures and grants. Test for them with [errors.Is].
var (
	// ErrPending is the answer of [Future.Result] while there is no result.
	ErrPending = futures.ErrPending
	// ErrInvalid is for a request that is malformed or over a limit, that differs in size from its
	// sharing group, or whose hard rules contradict those of its job.
	ErrInvalid = futures.ErrInvalid
	// ErrNoResources is for an immediate request that does not fit now.
	ErrNoResources = futures.ErrNoResources
	// ErrUnsatisfiable is for a request that the idle machine, or every type of worker, is too small for.
	ErrUnsatisfiable = futures.ErrUnsatisfiable
	// ErrGaveUp is for a jobspec whose alternatives took too many steps to search.
	ErrGaveUp = futures.ErrGaveUp
	// ErrDuplicateID is for an id that is in use for other content.
	ErrDuplicateID = futures.ErrDuplicateID
	// ErrGroupMismatch is for a cancel that names another group than the request's.
	ErrGroupMismatch = futures.ErrGroupMismatch
	// ErrDenied is for a token that is missing, wrong or not allowed to do this.
	ErrDenied = futures.ErrDenied
	// ErrUnavailable is for a service that is out of reach or full. The call may have taken effect,
	// and is safe to repeat under the same id.
	ErrUnavailable = futures.ErrUnavailable
	// ErrTimedOut is for a request that waited for its whole timeout.
	ErrTimedOut = futures.ErrTimedOut
	// ErrCancelled is for a request that was cancelled, or a grant that was freed. The error also wraps
	// the cause if that was given to this provider, and otherwise has its text.
	ErrCancelled = futures.ErrCancelled
	// ErrLost is for a slot whose worker or nodes are gone, or a request that the service has forgotten.
	ErrLost = futures.ErrLost
	// ErrClosed is for a provider that has been closed.
	ErrClosed = futures.ErrClosed
)

// Acquire sends a request and waits for its result. If ctx ends first, Acquire cancels the request,
// which frees a grant that was on its way, and returns an error that wraps ctx's. It waits up to
// 5 seconds for that cancel, which the provider then carries on with.
func Acquire(ctx context.Context, p Provider, r Request) (*Grant, error) {
	const patience = 5 * time.Second
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	future := p.Request(ctx, r)
	grant, err := future.Wait(ctx)
	// A request whose answer never came may have arrived all the same.
	abandoned := ctx.Err() != nil && errors.Is(err, ctx.Err()) || errors.Is(err, ErrUnavailable) && r.ID == ""
	if !abandoned {
		return grant, err
	}
	cleanup, stop := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer stop()
	if failure := p.Cancel(cleanup, future.ID(), r.Group, err); failure != nil {
		return nil, fmt.Errorf("%w (the cancel of request %q is unconfirmed: %v)", err, future.ID(), failure)
	}
	return nil, err
}
