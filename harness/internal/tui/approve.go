package tui

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/text"
	"github.com/harness/harness/harness/internal/tui/style"
)

// approve asks whether a call may run. Esc refuses it and ends the turn.
func (c *Chat) approve(ctx context.Context, a api.Approval) (api.Consent, error) {
	a.Call.Arguments = c.options.Secrets.RedactJSON(a.Call.Arguments)
	q := &question{
		title: approvalTitle(a), body: func(width int) []string { return approvalRows(a, width) },
		options: []option{{label: "Yes"}}, escape: interrupts, call: a.Call.ID,
	}
	answers := []api.Consent{api.AllowOnce}
	if len(a.Rules) > 0 {
		q.options = append(q.options, option{label: "Yes, and add the rule for this session"}, option{label: "Yes, and save the rule in my settings"})
		answers = append(answers, api.AllowSession, api.AllowAlways)
	}
	q.options, answers = append(q.options, option{label: "No"}), append(answers, api.Refuse)
	err := c.ask(ctx, q)
	c.show(func(v *view) {
		if call := v.call(a.Call.ID); call != nil {
			call.since = time.Now()
		}
	})
	if err != nil {
		return api.Refuse, err
	}
	return answers[q.chosen], nil
}

func approvalTitle(a api.Approval) string {
	name, subject, _ := strings.Cut(a.Summary, " ")
	switch {
	case name == "bash":
		return "Run this command?"
	case a.Diff != "":
		return "Make this change to " + subject + "?"
	}
	return "Allow " + name + "?"
}

// approvalRows show all that would be approved.
func approvalRows(a api.Approval, width int) []string {
	var rows []string
	if a.Diff != "" {
		rows = parseDiff(a.Diff).rows(width, math.MaxInt)
	} else if subject := callSubject(a); subject != "" {
		rows = style.Chop(style.Cyan.Of(style.Clean(subject)), width)
	}
	if len(rows) > 0 {
		rows = append(rows, "")
	}
	rows = append(rows, style.Hang(style.Dim.Of("Reason: "), style.Dim.Of(text.Line(a.Reason)), width)...)
	if len(a.Rules) > 0 {
		rows = append(rows, style.Hang(style.Dim.Of("Rule:   "), text.Line(strings.Join(a.Rules, ", ")), width)...)
	}
	return rows
}

// callSubject returns a command or code with its lines, or else the call's arguments.
func callSubject(a api.Approval) string {
	var in struct{ Command, Code string }
	if json.Unmarshal(a.Call.Arguments, &in) == nil {
		if lines, ok := map[string]string{"bash": in.Command, "run_code": in.Code}[a.Call.Name]; ok {
			return strings.TrimSpace(lines)
		}
	}
	var indented bytes.Buffer
	if len(a.Summary) > 100 && strings.HasPrefix(a.Call.Name, "mcp__") && json.Indent(&indented, a.Call.Arguments, "", "  ") == nil {
		return indented.String()
	}
	_, subject, _ := strings.Cut(a.Summary, " ")
	return subject
}
