package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// Queues returns the named queues.
func (c *Client) Queues(ctx context.Context) ([]api.Queue, error) {
	var all api.QueueList
	err := c.Do(ctx, Call{Method: http.MethodGet, Path: "/v1/queues"}, &all)
	return all.Queues, err
}

// Owners returns the owners, in order of name.
func (c *Client) Owners(ctx context.Context) ([]api.Owner, error) {
	return list(ctx, c, "/v1/owners", url.Values{}, func(page *api.OwnerList) ([]api.Owner, string) { return page.Owners, page.Next })
}

// Drains returns the drains and the windows, in order of id.
func (c *Client) Drains(ctx context.Context) ([]api.Drain, error) {
	return list(ctx, c, "/v1/drains", url.Values{}, func(page *api.DrainList) ([]api.Drain, string) { return page.Drains, page.Next })
}

// EndWindow calls off a window, or ends it early.
func (c *Client) EndWindow(ctx context.Context, id int64) error {
	return c.Do(ctx, Call{Method: http.MethodDelete, Path: fmt.Sprint("/v1/drains/", id), Once: true}, nil)
}
