// Package transcript is a conversation's history in a form that belongs to no
// provider, with the rules that it must meet before a request.
package transcript

import (
	"encoding/json"
	"strings"

	"github.com/harness/harness/harness/internal/api"
)

// Role says who a message is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool" // one result block
	Host      Role = "host" // our own note to the model, sent as user text
)

// A Message is never changed once it is in a history: an edit makes a new one.
// So its pointer can key whatever was derived from it.
type Message struct {
	ID     string  `json:"id"` // unique in its session; the journal gives it
	Role   Role    `json:"role"`
	Blocks []Block `json:"blocks"`
	Origin Origin  `json:"origin,omitzero"` // of an assistant message
	// Retold marks text that stands for calls, results or whole steps.
	Retold bool `json:"retold,omitempty"`
}

// Origin is where a reply came from. Opaque state goes back only to an equal one.
type Origin struct {
	Wire     string `json:"wire"`
	Endpoint string `json:"endpoint"` // a hash of the base URL and the key
	Model    string `json:"model"`
}

// Kind is the type of a Block.
type Kind string

// The kinds of Block.
const (
	Text      Kind = "text"
	Image     Kind = "image"
	Reasoning Kind = "reasoning"
	Call      Kind = "call"
	Result    Kind = "result"
)

// A Block is one part of a message. Its Kind says which fields count.
type Block struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text,omitempty"` // text, reasoning

	MIMEType string `json:"mime_type,omitempty"` // image
	Data     []byte `json:"data,omitempty"`      // image

	CallID    string      `json:"call_id,omitempty"`   // call, result
	Name      string      `json:"name,omitempty"`      // call, result
	Arguments string      `json:"arguments,omitempty"` // call: as the model wrote them, maybe broken
	Result    *api.Result `json:"result,omitempty"`    // result: as the model sees it

	// Opaque is the wire's own state for this block, such as a signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Say returns a message of one text block.
func Say(role Role, text string) *Message {
	return &Message{Role: role, Blocks: []Block{{Kind: Text, Text: text}}}
}

// Answer returns the message that holds a call's result.
func Answer(callID, name string, result api.Result) *Message {
	return &Message{Role: Tool, Blocks: []Block{{Kind: Result, CallID: callID, Name: name, Result: &result}}}
}

// Text returns the message's text blocks, joined.
func (m *Message) Text() string {
	var parts []string
	for _, b := range m.Blocks {
		if b.Kind == Text {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "")
}

// Calls returns the message's call blocks.
func (m *Message) Calls() []Block {
	var calls []Block
	for _, b := range m.Blocks {
		if b.Kind == Call {
			calls = append(calls, b)
		}
	}
	return calls
}
