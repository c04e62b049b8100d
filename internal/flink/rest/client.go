// Package rest reads from the REST interface of a Flink JobManager. It changes nothing there.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/text"
)

const (
	timeout        = 10 * time.Second
	maxAnswerBytes = 64 << 20
)

// Client is safe for concurrent use.
type Client struct {
	base *url.URL
	http *http.Client
}

// New returns a client of the JobManager at a URL, which may be that of its web page. It sends nothing.
func New(address string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("give Flink's address as a URL, such as http://127.0.0.1:8081")
	}
	return &Client{&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, Path: u.Path}, &http.Client{Timeout: timeout}}, nil
}

var (
	jobInPath = regexp.MustCompile(`^(.*?)/jobs/([0-9a-f]{32})(?:/|$)`)
	jobInPage = regexp.MustCompile(`^/job/(?:\w+/)?([0-9a-f]{32})(?:/|$)`)
)

// NewForJob takes the URL of a job, in the REST interface or on the web page. It also returns the job's id.
func NewForJob(address string) (c *Client, id string, err error) {
	c, err = New(address)
	if err != nil {
		return nil, "", err
	}
	if m := jobInPath.FindStringSubmatch(c.base.Path); m != nil {
		c.base.Path = m[1]
		return c, m[2], nil
	}
	_, fragment, _ := strings.Cut(address, "#")
	if m := jobInPage.FindStringSubmatch(fragment); m != nil {
		return c, m[1], nil
	}
	return nil, "", errors.New("the URL names no job; give one such as http://127.0.0.1:8081/jobs/ID, with the job's 32 hex digits")
}

// Error is an answer other than success.
type Error struct {
	URL     string
	Status  int
	Message string // Flink's own, which may hold a stack trace
}

// serverSide is what Flink puts before the exception in the message of an internal error.
const serverSide = "<Exception on server side:\n"

func (e *Error) Error() string {
	message := e.Message
	if _, exception, ok := strings.Cut(message, serverSide); ok {
		message = exception
	}
	message, _, _ = strings.Cut(message, "\n")
	return strings.TrimSuffix(fmt.Sprintf("%s answers with status %d: %s", e.URL, e.Status, text.Shorten(text.Printable(message), 300)), ": ")
}

// IsNotFound reports whether Flink knows nothing by that name.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusNotFound
}

// get decodes the answer for a path, whose parts it escapes.
func (c *Client) get(ctx context.Context, answer any, path ...string) error {
	for i := range path {
		path[i] = url.PathEscape(path[i])
	}
	u := c.base.JoinPath(path...)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", u.Redacted(), err)
	case len(body) > maxAnswerBytes:
		return fmt.Errorf("the answer of %s is over the limit of %d bytes", u.Redacted(), maxAnswerBytes)
	case response.StatusCode != http.StatusOK:
		var refusal struct{ Errors []string }
		_ = json.Unmarshal(body, &refusal) // a proxy's page has no message for us
		return &Error{u.Redacted(), response.StatusCode, strings.Join(refusal.Errors, " ")}
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("the answer of %s is not Flink's: %w", u.Redacted(), err)
	}
	return nil
}
