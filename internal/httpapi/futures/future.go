package futures

import (
	"context"
	"fmt"
)

// Future is the result of one call of [Tracker.Submit]. G is what a grant is.
type Future[G any] struct {
	id    string
	done  chan struct{} // closed once grant and err are set
	grant G
	err   error

	// Guarded by the tracker's lock.
	accepted bool  // the service has answered the submission
	stage    stage // by the statuses seen
	heard    stage // by the events that came before it was accepted
	endHold  context.CancelCauseFunc
}

// ID returns the request's id.
func (f *Future[G]) ID() string { return f.id }

// Done is closed when the result is there.
func (f *Future[G]) Done() <-chan struct{} { return f.done }

// Result returns the result, or ErrPending.
func (f *Future[G]) Result() (none G, err error) {
	select {
	case <-f.done:
		return f.grant, f.err
	default:
		return none, ErrPending
	}
}

// Wait returns the result, even if ctx has ended too.
func (f *Future[G]) Wait(ctx context.Context) (G, error) {
	select {
	case <-f.done:
	case <-ctx.Done():
	}
	grant, err := f.Result()
	if err == ErrPending {
		err = contextError(ctx)
	}
	return grant, err
}

// Then calls handler once with the result, on a goroutine of its own.
func (f *Future[G]) Then(handler func(G, error)) {
	go func() {
		<-f.done
		handler(f.grant, f.err)
	}()
}

// hold delivers a grant.
func (f *Future[G]) hold(grant func(held context.Context) G) {
	var held context.Context
	held, f.endHold = context.WithCancelCause(context.Background())
	f.grant, f.stage = grant(held), granted
	close(f.done)
}

// end delivers an error, or tells the holder of the grant that it is gone.
func (f *Future[G]) end(err error) {
	switch f.stage {
	case waiting:
		f.err = err
		close(f.done)
	case granted:
		f.endHold(err)
	}
	f.stage = ended
}

// contextError wraps both the error and the cause of a context that has ended.
func contextError(ctx context.Context) error {
	if cause := context.Cause(ctx); cause != ctx.Err() {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return ctx.Err()
}
