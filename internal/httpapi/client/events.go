package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// Events hands on the service's events, and connects again whenever the stream breaks. Each
// connection starts with an event of the kind api.KindMissed, after which nothing is lost until
// the next of that kind. It returns when ctx ends, or with an error that is not Temporary.
func (c *Client) Events(ctx context.Context, handle func(api.Event)) error {
	return c.events(ctx, nil, handle)
}

// JobEvents is Events for those of one job.
func (c *Client) JobEvents(ctx context.Context, job int64, handle func(api.Event)) error {
	return c.events(ctx, url.Values{"job": {strconv.FormatInt(job, 10)}}, handle)
}

func (c *Client) events(ctx context.Context, query url.Values, handle func(api.Event)) error {
	const pause = 100 * time.Millisecond
	for {
		opened := false
		err := c.retry(ctx, false, func(server string) (err error) {
			opened, err = c.stream(ctx, server, query, handle)
			if opened && !errors.Is(err, errSilent) {
				return nil // the next failure starts with short pauses again
			}
			return err
		})
		if err != nil && !Temporary(err) {
			return err
		}
		if err := sleep(ctx, max(pause, RetryAfter(err))); err != nil {
			return err
		}
	}
}

var errSilent = errors.New("the stream of events fell silent")

func (c *Client) stream(ctx context.Context, server string, query url.Values, handle func(api.Event)) (opened bool, err error) {
	// A paused or cut-off server closes nothing. A live one sends comments more often than this.
	const silence = 35 * time.Second
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(c.options.Timeout, func() { stop(errSilent) })
	defer watchdog.Stop()
	response, err := c.send(ctx, server, Call{Method: http.MethodGet, Path: "/v1/events", Query: query})
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return false, foreign(server, response)
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		watchdog.Reset(silence)
		if !opened {
			opened = true
			handle(api.Event{Kind: api.KindMissed})
		}
		if data, found := bytes.CutPrefix(lines.Bytes(), []byte("data:")); found {
			var event api.Event
			if err := json.Unmarshal(data, &event); err != nil {
				return opened, unreachable(ctx, server, err)
			}
			handle(event)
		}
	}
	return opened, unreachable(ctx, server, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}
