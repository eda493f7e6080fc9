package tools

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/text"
)

const (
	maxSummary  = 200
	maxQuestion = 8000 // a person should see all that they approve
	maxPreview  = 600
	// redactSlack is searched beyond a cut, so that a secret across it is still found.
	redactSlack = 4096
)

// Summary returns a call in one line that is fit for a terminal.
func Summary(call api.Call) string {
	return text.Cut(text.Line(text.Prefix(describe(call), redactSlack)), maxSummary)
}

func (r *Runner) summary(call api.Call, limit int) string {
	whole := describe(call)
	return text.Cut(text.Line(r.opts.Secrets.Redact(text.Cut(whole, limit+redactSlack))), limit)
}

func describe(call api.Call) string {
	var in struct {
		Command, Code, Query, Pattern, Path, Server, URI, Tool string
		Arguments                                              json.RawMessage
	}
	_, builtIn := findBuiltIn(call.Name)
	if !builtIn && call.Name != callTool || json.Unmarshal(call.Arguments, &in) != nil {
		if string(call.Arguments) == "{}" {
			return call.Name
		}
		return call.Name + " " + string(call.Arguments[:min(len(call.Arguments), 2*maxQuestion)])
	}
	if call.Name == callTool && in.Tool != "" && in.Tool != callTool {
		return describe(api.Call{Name: in.Tool, Arguments: in.Arguments})
	}
	// A line break ends a command, so it must not pass for a space.
	main := strings.ReplaceAll(strings.TrimSpace(cmp.Or(in.Command, in.Code, in.Query, in.Pattern, in.Server)), "\n", " ⏎ ")
	return call.Name + " " + main + " " + cmp.Or(in.Path, in.URI)
}

// shown returns a call as events carry it.
func (r *Runner) shown(call api.Call) api.Call {
	plain := string(call.Arguments)
	if redacted := r.opts.Secrets.Redact(plain); redacted != plain {
		call.Arguments, _ = object(json.RawMessage(redacted)) // a secret that was a number leaves a string
	}
	return call
}

func (r *Runner) preview(result api.Result) string {
	return text.Cut(text.Safe(r.opts.Secrets.Redact(text.Cut(result.Text(), maxPreview+redactSlack))), maxPreview)
}

// failure is an error result in our own words.
func (r *Runner) failure(told string) api.Result { return api.ErrorResult(r.opts.Secrets.Redact(told)) }

func (r *Runner) report(p api.Problem) {
	p.Message = r.opts.Secrets.Redact(p.Message)
	r.opts.Emit(p)
}
