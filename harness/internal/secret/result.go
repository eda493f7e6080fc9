package secret

import (
	"slices"

	"github.com/harness/harness/harness/internal/api"
)

// RedactResult returns a copy of a call's result with every known secret hidden.
func (s *Set) RedactResult(r api.Result) api.Result {
	r.Structured, r.Meta, r.Content = s.RedactJSON(r.Structured), s.RedactJSON(r.Meta), api.List(slices.Clone(r.Content))
	for i, c := range r.Content {
		r.Content[i].Text, r.Content[i].URI = s.Redact(c.Text), s.Redact(c.URI)
		if c.Resource != nil {
			resource := *c.Resource
			resource.Text, resource.URI = s.Redact(resource.Text), s.Redact(resource.URI)
			r.Content[i].Resource = &resource
		}
	}
	return r
}
