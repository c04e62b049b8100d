// Package client is a typed client of the HTTP service. A call's error is an *api.Problem if the
// service refused it, an *Unreachable if no service answered, or that of its context.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/text"
)

// Options says how to reach a service.
type Options struct {
	// Server is a URL, or those of one service's servers with commas between them. Without a scheme it is http.
	Server string
	Token  string
	Roots  *x509.CertPool // nil for the system's
	// Patience is how long a call keeps trying while the service is away or overloaded. With 0, it
	// tries each server once.
	Patience time.Duration
	// Timeout is how long one try waits for the answer, beyond any wait that it asks for; default: 30 seconds.
	Timeout time.Duration
}

// Client is safe for concurrent use.
type Client struct {
	options Options
	servers []string
	current atomic.Int64 // the index of the server to try first
	http    *http.Client
}

// New checks the options. It sends nothing.
func New(options Options) (*Client, error) {
	if options.Patience < 0 || options.Timeout < 0 {
		return nil, errors.New("a timeout cannot be negative")
	}
	if strings.ContainsFunc(options.Token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errors.New("the token has a line break or another control character; give the secret alone")
	}
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	c := &Client{options: options}
	for server := range strings.SplitSeq(options.Server, ",") {
		base, err := baseURL(strings.TrimSpace(server))
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, base)
	}
	c.http = &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     &tls.Config{RootCAs: options.Roots},
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     time.Minute,
		},
		// A redirect would turn a change into a GET, which would seem to succeed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

func baseURL(server string) (string, error) {
	if strings.Contains(server, "@") {
		return "", errors.New("the server's URL has a user name or a password; give a token instead")
	}
	whole := server
	if !strings.Contains(server, "://") {
		whole = "http://" + server
	}
	u, err := url.Parse(whole)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(whole, "?#") {
		return "", fmt.Errorf("the server is %q; give a URL such as http://HOST:8080 or https://HOST", server)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// ReadToken returns the token in a file, without the space around it.
func ReadToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, err = text.Verbatim(content)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	if len(content) == 0 {
		return "", fmt.Errorf("the token file %q is empty", path)
	}
	return string(content), nil
}

// ReadRoots returns the certificates in a PEM file.
func ReadRoots(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, err = text.Verbatim(content)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the certificates: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%q holds no certificate in PEM form", path)
	}
	return roots, nil
}

// Close drops the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Call is one request to the service.
type Call struct {
	Method, Path string // the path is escaped already
	Query        url.Values
	Header       http.Header
	Body         []byte
	Wait         time.Duration // sent as wait=, if not 0
	Timeout      time.Duration // in place of that of the options, if it is shorter and not 0
	// Once is for a call that is not safe to repeat. It is then tried again only if it surely did nothing.
	Once bool
}

// Do makes a call and decodes its answer, unless answer is nil. It is for routes with no method here.
func (c *Client) Do(ctx context.Context, call Call, answer any) error {
	return c.retry(ctx, call.Once, func(server string) error {
		limit := min(c.options.Timeout, cmp.Or(call.Timeout, c.options.Timeout)) + call.Wait
		try, stop := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer came within %s", limit))
		defer stop()
		response, err := c.send(try, server, call)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return unreachable(try, server, err)
		}
		if answer == nil && response.StatusCode == http.StatusNoContent {
			return nil
		}
		if answer == nil {
			answer = new(json.RawMessage)
		}
		if json.Unmarshal(body, answer) != nil {
			return foreign(server, response)
		}
		return nil
	})
}

// send returns a response that is a success.
func (c *Client) send(ctx context.Context, server string, call Call) (*http.Response, error) {
	query := url.Values{}
	for name, values := range call.Query {
		if len(values) > 0 && values[0] != "" {
			query[name] = values
		}
	}
	if call.Wait > 0 {
		query.Set("wait", call.Wait.String())
	}
	request, err := http.NewRequestWithContext(ctx, call.Method, server+call.Path, bytes.NewReader(call.Body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	if c.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable(ctx, server, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, unreachable(ctx, server, err)
	}
	if problem := new(api.Problem); json.Unmarshal(body, problem) == nil && problem.Code != "" {
		problem.RetryAfter = readRetryAfter(response.Header)
		return nil, problem
	}
	return nil, foreign(server, response)
}

// retry goes round the servers until one gives an answer that another try would not change.
// It leaves each server alone for its Retry-After, and gives up early if all ask for more than its patience.
func (c *Client) retry(ctx context.Context, once bool, try func(server string) error) error {
	const firstPause, longestPause = 25 * time.Millisecond, time.Second
	giveUp := time.Now().Add(c.options.Patience)
	notBefore := make([]time.Time, len(c.servers))
	var err error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		first := int(c.current.Load())
		for i := range c.servers {
			at := (first + i) % len(c.servers)
			if time.Now().Before(notBefore[at]) {
				continue
			}
			err = try(c.servers[at])
			switch {
			case err != nil && ctx.Err() != nil:
				return ctx.Err()
			case !Temporary(err) || once && !DidNothing(err):
				return err
			}
			notBefore[at] = time.Now().Add(RetryAfter(err))
			c.current.CompareAndSwap(int64(at), int64((at+1)%len(c.servers)))
		}
		soonest := slices.MinFunc(notBefore, time.Time.Compare)
		if !time.Now().Before(giveUp) || soonest.After(giveUp) {
			return err
		}
		// Clients that lost their server together must not come back together.
		if err := sleep(ctx, max(time.Until(soonest), 0)+pause/2+rand.N(pause/2)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
