package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/model/wire"
	"github.com/harness/harness/harness/internal/transcript"
)

type chunk struct {
	Error   json.RawMessage
	Usage   *usage
	Choices []struct {
		Delta        delta
		FinishReason string `json:"finish_reason"`
		Error        json.RawMessage
		Usage        *usage // Kimi
	}
}

type delta struct {
	Content          json.RawMessage // a string, or Mistral's list
	Refusal          string
	Reasoning        string
	ReasoningContent string      `json:"reasoning_content"`
	ReasoningDetails []detail    `json:"reasoning_details"`
	EncryptedContent string      `json:"encrypted_content"`
	ToolCalls        []callDelta `json:"tool_calls"`
}

type callDelta struct {
	Index    *int
	ID       string
	Extra    json.RawMessage `json:"extra_content"`
	Function struct {
		Name      string
		Arguments json.RawMessage // a string, though some servers send the object
	}
}

type usage struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Cached     int64 `json:"cached_tokens"`           // Kimi
	CacheHit   int64 `json:"prompt_cache_hit_tokens"` // DeepSeek
	Details    struct {
		Cached     int64 `json:"cached_tokens"`
		CacheWrite int64 `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

type decoder struct {
	reply           *wire.Builder
	text, reasoning *wire.Piece
	state           state // of the reasoning
	refused         bool
	byIndex         map[int]*wire.Piece
	lastCall        *wire.Piece
}

func (format) Decoder(into *wire.Builder) func([]byte) error {
	d := &decoder{reply: into, byIndex: map[int]*wire.Piece{}}
	d.reasoning, d.text = into.Start(transcript.Reasoning), into.Start(transcript.Text)
	return d.take
}

func (d *decoder) take(data []byte) error {
	var c chunk
	if err := wire.Unmarshal(data, &c); err != nil {
		return err
	}
	d.count(c.Usage)
	if wire.Present(c.Error) {
		return wire.Refusal(data)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	if wire.Present(choice.Error) {
		return wire.Refusal(choice.Error)
	}
	d.count(choice.Usage)
	d.reason(choice.Delta)
	d.say(choice.Delta)
	for _, call := range choice.Delta.ToolCalls {
		d.call(call)
	}
	err := d.finish(choice.FinishReason)
	if s := d.state; d.reply.Finish != "" && (s.Field != "" || s.Encrypted != "" || len(s.Details) > 0) {
		d.reasoning.Opaque = wire.Raw(s)
	}
	return err
}

func (d *decoder) count(u *usage) {
	if u != nil && u.Prompt+u.Completion > 0 {
		read, write := cmp.Or(u.Details.Cached, u.CacheHit, u.Cached), u.Details.CacheWrite
		d.reply.Usage = api.Usage{Input: max(0, u.Prompt-read-write), Output: u.Completion, CacheRead: read, CacheWrite: write}
	}
}

// reason takes the text once, though a router sends it in two fields.
func (d *decoder) reason(delta delta) {
	var detailed string
	for _, next := range delta.ReasoningDetails {
		detailed += next.Text + next.Summary
		if n := len(d.state.Details); n == 0 || !d.state.Details[n-1].absorb(next) {
			d.state.Details = append(d.state.Details, next)
		}
	}
	if delta.ReasoningContent != "" {
		d.state.Field = "reasoning_content"
	} else if delta.Reasoning != "" {
		d.state.Field = "reasoning"
	}
	d.state.Encrypted += delta.EncryptedContent
	d.reasoning.Write(cmp.Or(delta.ReasoningContent, delta.Reasoning, detailed))
}

// absorb adds next to a detail, if it continues it. A signature ends one.
func (d *detail) absorb(next detail) bool {
	sameIndex := d.Index == nil || next.Index == nil || *d.Index == *next.Index
	if d.Type != next.Type || !sameIndex || d.Signature != "" || d.Data != "" || next.Data != "" {
		return false
	}
	d.Text, d.Summary, d.Signature = d.Text+next.Text, d.Summary+next.Summary, next.Signature
	d.ID, d.Format = cmp.Or(d.ID, next.ID), cmp.Or(d.Format, next.Format)
	return true
}

func (d *decoder) say(delta delta) {
	d.refused = d.refused || delta.Refusal != ""
	if len(delta.Content) == 0 || delta.Content[0] != '[' {
		d.text.Write(wire.State[string](delta.Content) + delta.Refusal)
		return
	}
	type item struct {
		Text     string
		Thinking []struct{ Text string }
	}
	for _, part := range wire.State[[]item](delta.Content) {
		for _, thought := range part.Thinking {
			d.reasoning.Write(thought.Text)
		}
		d.text.Write(part.Text)
	}
}

// call adds to the call at the delta's index, or to the last if it has none. A
// new id starts another, since some servers give every call the index 0.
func (d *decoder) call(c callDelta) {
	p := d.lastCall
	if c.Index != nil {
		p = d.byIndex[*c.Index]
	}
	name, arguments := c.Function.Name, wire.State[string](c.Function.Arguments)
	if len(c.Function.Arguments) > 0 && c.Function.Arguments[0] == '{' {
		arguments = string(c.Function.Arguments)
	}
	if c.ID+name+arguments == "" && p == nil {
		return
	}
	newID := p != nil && c.ID != "" && p.ID != "" && c.ID != p.ID
	if p != nil && c.ID != "" && c.ID == p.ID && name == p.Name && arguments == p.String() && json.Valid([]byte(arguments)) {
		arguments = "" // a gateway's last chunk repeats the whole call, which must not run twice
	}
	// With no new id, a name and arguments after whole arguments are the next call.
	restart := p != nil && name != "" && arguments != "" && p.Name != "" && arguments[0] == '{' && json.Valid([]byte(p.String()))
	if p == nil || newID || restart {
		p = d.reply.Start(transcript.Call)
	}
	if d.lastCall = p; c.Index != nil {
		d.byIndex[*c.Index] = p
	}
	p.ID, p.Name = cmp.Or(p.ID, c.ID), cmp.Or(p.Name, name)
	p.Write(arguments)
	if wire.Present(c.Extra) {
		p.Opaque = wire.Raw(state{Extra: c.Extra})
	}
}

func (d *decoder) finish(reason string) error {
	switch {
	case reason == "":
	case slices.Contains([]string{"error", "network_error", "insufficient_system_resource", "abort"}, reason):
		return errors.New("the reply ended with " + reason)
	case reason == "model_context_window_exceeded":
		return &model.Error{Class: model.Overflow, Message: "the reply ran into the end of the context window"}
	case reason == "length", reason == "model_length":
		d.reply.Finish = model.Length
	case reason == "content_filter", d.refused:
		d.reply.Finish = model.Refused
	case d.reply.Finish == "": // a later "stop" does not undo "length"
		d.reply.Finish = model.Done
	}
	return nil
}
