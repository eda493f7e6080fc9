package api

import "encoding/json"

// An Approval asks a person whether a call may run.
type Approval struct {
	Call    Call   `json:"call"`
	Summary string `json:"summary"`        // the call in one line
	Diff    string `json:"diff,omitempty"` // a unified diff of what it would write
	Reason  string `json:"reason"`         // why it asks
	// Rules would allow such calls from now on. With none, only AllowOnce can.
	Rules []string `json:"rules"`
}

// Consent answers an Approval.
type Consent string

// The answers to an Approval.
const (
	Refuse       Consent = "deny"
	AllowOnce    Consent = "once"
	AllowSession Consent = "session"
	AllowAlways  Consent = "always"
)

// An Elicitation is a server's question to the user: a form, or a page to visit.
type Elicitation struct {
	Server  string          `json:"server"`
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"schema,omitempty"`
	URL     string          `json:"url,omitempty"`
}

// Elicited answers an Elicitation.
type Elicited struct {
	Action  string          `json:"action"` // accept, decline or cancel
	Content json.RawMessage `json:"content,omitempty"`
}
