package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// ReportQoS sends measurements, which must not count twice, and returns the worker's limits.
func (c *Client) ReportQoS(ctx context.Context, report api.QoSReport) (*api.QoSWorker, error) {
	body, err := json.Marshal(report)
	if err != nil {
		return nil, err
	}
	return fetch[api.QoSWorker](ctx, c, Call{Method: http.MethodPost, Path: "/v1/qos", Body: body, Once: true})
}
