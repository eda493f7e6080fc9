package transcript

import (
	"slices"

	"github.com/harness/harness/harness/internal/api"
)

// A Reduction is one way to send less of a history that a provider refuses.
type Reduction string

// The reductions, mildest first.
const (
	NoReasoning Reduction = "reasoning" // and no signatures
	NoMedia     Reduction = "media"
	PlainSteps  Reduction = "steps" // calls and results become text
)

const mediaLeftOut = "[media left out, as the model's provider refused the request]"

// Reduce returns the history with less in it, and whether that changed anything.
// A history without violations gets none.
func Reduce(history []*Message, r Reduction) ([]*Message, bool) {
	reduced := make([]*Message, len(history))
	for i, m := range history {
		switch reduced[i] = m; r {
		case NoReasoning:
			reduced[i] = withoutReasoning(m)
		case NoMedia:
			reduced[i] = withoutMedia(m)
		case PlainSteps:
			reduced[i] = asText(m, nil)
		}
	}
	return reduced, !slices.Equal(history, reduced)
}

func withoutReasoning(m *Message) *Message {
	if !slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Kind == Reasoning || b.Opaque != nil }) {
		return m
	}
	plain := Message{ID: m.ID, Role: m.Role, Retold: m.Retold}
	for _, b := range m.Blocks {
		if b.Opaque = nil; b.Kind != Reasoning {
			plain.Blocks = append(plain.Blocks, b)
		}
	}
	return &plain
}

func isMedia(c api.Content) bool { return c.Data != nil || c.Resource != nil && c.Resource.Blob != nil }

func withoutMedia(m *Message) *Message {
	if !slices.ContainsFunc(m.Blocks, func(b Block) bool {
		return b.Kind == Image || b.Result != nil && slices.ContainsFunc(b.Result.Content, isMedia)
	}) {
		return m
	}
	plain := *m
	plain.Blocks = slices.Clone(m.Blocks)
	for i, b := range plain.Blocks {
		if b.Kind == Image {
			plain.Blocks[i] = Block{Kind: Text, Text: mediaLeftOut}
		}
		if b.Result == nil {
			continue
		}
		result := *b.Result
		result.Content = slices.Clone(result.Content)
		for n, c := range result.Content {
			if isMedia(c) {
				result.Content[n] = api.Content{Type: "text", Text: mediaLeftOut}
			}
		}
		plain.Blocks[i].Result = &result
	}
	return &plain
}
