package sdk

import "encoding/json"

// RetryRequest describes a failed attempt to reach a server or a model.
type RetryRequest struct {
	Subject   string          `json:"subject"` // server or model
	Name      string          `json:"name"`
	Attempt   int             `json:"attempt"`    // how many have failed in a row, from 1
	ElapsedMS int64           `json:"elapsed_ms"` // since the first of them failed
	Error     Failure         `json:"error"`
	State     json.RawMessage `json:"state,omitempty"` // from the last answer
}

// A Failure is why an attempt failed.
type Failure struct {
	// Class is, for a server: not_found (the command), auth, exited, timeout,
	// unreachable, protocol or transient. For a model it is transient,
	// unreachable, rate_limit, quota or access. More may be added.
	Class        string `json:"class"`
	Message      string `json:"message"`
	RetryAfterMS int64  `json:"retry_after_ms,omitempty"`
}

// RetryAnswer says whether and when to try again. The host adds jitter, and
// keeps the wait between 100 ms and 5 minutes.
type RetryAnswer struct {
	Retry   bool            `json:"retry"`
	AfterMS int64           `json:"after_ms,omitempty"`
	Reason  string          `json:"reason,omitempty"`
	State   json.RawMessage `json:"state,omitempty"` // at most 4 KiB
}
