package sdk

import "encoding/json"

// RepairRequest describes a history that the target would refuse.
type RepairRequest struct {
	Target     Target      `json:"target"`
	Outline    []Message   `json:"outline"` // without bodies; Host.Message has those
	Violations []Violation `json:"violations"`
}

// Target is the model that the history is about to go to.
type Target struct {
	Wire  string `json:"wire"`
	Model string `json:"model"`
}

// A Message is one item of a history.
type Message struct {
	ID     string  `json:"id"`
	Role   string  `json:"role"` // user, assistant, tool (one result) or host
	Blocks []Block `json:"blocks"`
}

// A Block is one part of a Message.
type Block struct {
	Kind   string `json:"kind"` // text, image, reasoning, call or result
	Size   int    `json:"size"` // of its body, in bytes
	CallID string `json:"call_id,omitempty"`
	Name   string `json:"name,omitempty"` // of the tool called
	Body   string `json:"body,omitempty"` // text, or a call's arguments; not in an outline
}

// A Violation is one thing that is wrong with a history.
type Violation struct {
	// Kind is missing_result, orphan_result, duplicate_result, misplaced_result,
	// bad_arguments or empty_message. More may be added.
	Kind    string `json:"kind"`
	Message string `json:"message"` // the ID of the message at fault
	CallID  string `json:"call_id,omitempty"`
}

// RepairAnswer lists edits, which the host applies in order.
type RepairAnswer struct {
	Edits []Edit `json:"edits"`
}

// An Edit is one change to a history. The host refuses any that would lose a
// user's words, a started call or a finished result.
type Edit struct {
	Op        string          `json:"op"`      // add_result, drop, move, set_arguments or to_text
	Message   string          `json:"message"` // for add_result and set_arguments, the one with the call
	CallID    string          `json:"call_id,omitempty"`
	After     string          `json:"after,omitempty"`     // move: the message that it is to follow
	Text      string          `json:"text,omitempty"`      // add_result: said after the host's own account
	Arguments json.RawMessage `json:"arguments,omitempty"` // set_arguments
}
