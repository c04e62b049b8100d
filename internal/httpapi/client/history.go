package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// HistoryFilter narrows the history. A zero field passes all.
type HistoryFilter struct {
	Owner, Queue string
	Node         string // a hostlist
	Since, Until int64  // Unix seconds
}

func (f HistoryFilter) query() url.Values {
	query := url.Values{"owner": {f.Owner}, "queue": {f.Queue}, "node": {f.Node}}
	if f.Since != 0 {
		query.Set("since", strconv.FormatInt(f.Since, 10))
	}
	if f.Until != 0 {
		query.Set("until", strconv.FormatInt(f.Until, 10))
	}
	return query
}

// History yields what has ended, newest first, in pages of at most so many. It stops after an error.
func (c *Client) History(ctx context.Context, only HistoryFilter, pageLen int) iter.Seq2[*api.History, error] {
	return func(yield func(*api.History, error) bool) {
		query := only.query()
		query.Set("order", "newest")
		query.Set("limit", strconv.Itoa(pageLen))
		for {
			page, err := fetch[api.History](ctx, c, Call{Method: http.MethodGet, Path: "/v1/history", Query: query})
			if !yield(page, err) || err != nil || page.Next == "" || page.Next == query.Get("after") {
				return
			}
			query.Set("after", page.Next)
		}
	}
}

// HistoryUsage sums the jobs that pass a filter, in at most so many periods.
func (c *Client) HistoryUsage(ctx context.Context, only HistoryFilter, periods int) (*api.UsageReport, error) {
	query := only.query()
	query.Set("periods", strconv.Itoa(periods))
	return fetch[api.UsageReport](ctx, c, Call{Method: http.MethodGet, Path: "/v1/history/usage", Query: query})
}
