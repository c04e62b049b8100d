// Package api holds the JSON types of the HTTP service. It imports nothing of the project, so that
// any client can use it. The server's /openapi.yaml and docs/http.md describe the same routes.
//
// Times are Unix seconds. A duration in a query is written as "30s" or "1m30s", or as seconds.
// A token is sent as "Authorization: Bearer SECRET". Every error is a [Problem].
//
// A list takes limit= (default 100, at most 1,000) and after=, which is the "next" of the page
// before. The last page has no "next".
package api

// Health is the answer of GET /healthz and GET /readyz. Neither needs a token.
type Health struct {
	Status string `json:"status"`           // "ok"
	Role   string `json:"role,omitempty"`   // of /readyz: "leader" or "standby"
	Leader string `json:"leader,omitempty"` // the URL to which a standby forwards
}

// BackupType is the content type of GET /v1/backup, whose body `slotwise restore` reads. A backup
// that fails half way breaks the connection.
const BackupType = "application/octet-stream"
