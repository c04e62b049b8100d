package api

import "time"

// ProblemType is the content type of a [Problem].
const ProblemType = "application/problem+json"

// The codes of a [Problem], with the status of each.
const (
	CodeInvalid                = "invalid"                 // 400
	CodeUnauthorized           = "unauthorized"            // 401: no token, or a wrong one
	CodeForbidden              = "forbidden"               // 403
	CodeNotFound               = "not_found"               // 404
	CodeMethodNotAllowed       = "method_not_allowed"      // 405
	CodeBusy                   = "busy"                    // 409
	CodeGaveUp                 = "gave_up"                 // 409: the search ran out of steps
	CodeNoResources            = "no_resources"            // 409: an immediate request does not fit
	CodeDuplicateID            = "duplicate_id"            // 409
	CodeGroupMismatch          = "group_mismatch"          // 409
	CodeGroupConflict          = "group_conflict"          // 409
	CodeOverQuota              = "over_quota"              // 409: the owner holds too much just now
	CodeOverLimit              = "over_limit"              // 422: a limit of the owner's or the queue's rules it out
	CodeTooLarge               = "too_large"               // 413
	CodeUnsatisfiable          = "unsatisfiable"           // 422
	CodeConflictingConstraints = "conflicting_constraints" // 422
	CodeKeyReused              = "idempotency_key_reused"  // 422
	CodeOverloaded             = "overloaded"              // 429, with Retry-After: nothing was done
	CodeQueueFull              = "queue_full"              // 429, likewise
	CodeInternal               = "internal"                // 500
	CodeNoLeader               = "no_leader"               // 503: nothing was done
	CodeUnavailable            = "unavailable"             // 503: the store failed; a change may or may not have been kept
	CodeOutcomeUnknown         = "outcome_unknown"         // 503: the leader may have made the change, but did not answer
)

// Problem is the body of every error, as in RFC 9457.
type Problem struct {
	Type   string `json:"type"` // "about:blank": Code tells problems apart
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Refusal

	RetryAfter time.Duration `json:"-"` // from the header, as the client read it
}

func (p *Problem) Error() string { return p.Detail }

// Refusal says why a jobspec does not match now. With explain=false, and while explaining would
// hold up matching, it has only a short Explanation.
type Refusal struct {
	Explanation   string      `json:"explanation,omitempty"`
	Shortfalls    []Shortfall `json:"shortfalls,omitempty"`
	EarliestStart *int64      `json:"earliest_start,omitempty"` // going by the jobs' end times
}

// Shortfall is one request of a jobspec that could not be met.
type Shortfall struct {
	Request string `json:"request"` // as "resources[0].with[1]"
	Line    int    `json:"line"`
	Type    string `json:"type"`
	Needed  int64  `json:"needed"`
	Offered int64  `json:"offered"`
	Where   string `json:"where"` // the path that offers most; "" for the whole machine
	// How many candidates were passed over, by cause.
	Down     int64  `json:"down"`
	Busy     int64  `json:"busy"`
	Excluded int64  `json:"excluded"`
	TooSmall int64  `json:"too_small"`
	Text     string `json:"text"`
}
