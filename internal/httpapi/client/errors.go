package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// Unreachable is the error for a server that did not answer, or is no slotwise service.
type Unreachable struct {
	Server     string
	Err        error
	retryAfter time.Duration // that a proxy asked for
	lasting    bool          // the address or the certificate is wrong, so waiting will not help
}

func (e *Unreachable) Error() string {
	return fmt.Sprintf("no slotwise service answers at %s: %v", e.Server, e.Err)
}

func (e *Unreachable) Unwrap() error { return e.Err }

func unreachable(ctx context.Context, server string, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return &Unreachable{Server: server, Err: err, lasting: Untrusted(err) || errors.Is(err, http.ErrSchemeMismatch)}
}

// Untrusted reports whether a call failed on the server's certificate.
func Untrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}

// foreign is the error for an answer that is not the service's. A proxy sends those while it is away.
func foreign(server string, response *http.Response) error {
	status := response.StatusCode
	err := fmt.Errorf("something else answered, with status %d and content of type %q", status, response.Header.Get("Content-Type"))
	if status == http.StatusBadRequest && response.TLS == nil {
		err = fmt.Errorf("%w; if it uses TLS, write https://", err)
	}
	return &Unreachable{Server: server, Err: err, retryAfter: readRetryAfter(response.Header),
		lasting: status < http.StatusInternalServerError && status != http.StatusTooManyRequests}
}

// readRetryAfter reads the header in either of its forms, seconds or a date. Without one it returns 0.
func readRetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil { // the server's clock may differ from ours
		return until.Sub(sent)
	}
	return time.Until(until)
}

// RetryAfter returns how long the server that gave err asked to be left alone, or 0.
func RetryAfter(err error) time.Duration {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.RetryAfter
	}
	if failure, ok := errors.AsType[*Unreachable](err); ok {
		return failure.retryAfter
	}
	return 0
}

// Code returns the code of the *api.Problem in err, or "".
func Code(err error) string {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Code
	}
	return ""
}

// Temporary reports whether the service was away or overloaded, so that the same call may yet succeed.
func Temporary(err error) bool {
	if failure, ok := errors.AsType[*Unreachable](err); ok {
		return !failure.lasting
	}
	switch Code(err) {
	case api.CodeOverloaded, api.CodeNoLeader, api.CodeUnavailable, api.CodeOutcomeUnknown:
		return true
	}
	return false
}

// DidNothing reports whether the try that gave a temporary error surely changed nothing.
func DidNothing(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op == "dial"
	}
	return Code(err) == api.CodeOverloaded || Code(err) == api.CodeNoLeader
}
