package host

import (
	"context"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/model/provider"
	"github.com/harness/harness/harness/internal/tools"
)

// A Person can be asked things. The zero value is nobody: what needs approval is
// refused, and a server's question is declined.
type Person struct {
	Approve func(context.Context, api.Approval) (api.Consent, error)
	Elicit  func(context.Context, api.Elicitation) (api.Elicited, error)
}

// Calls returns a runner for calls outside any turn. They are recorded in a
// journal of this process, and lock no session; session only tells policy and
// events where they come from, and may be empty.
func (h *Host) Calls(session string, person Person) (*tools.Runner, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		calls, err := h.Sessions.Calls()
		if err != nil {
			return nil, err
		}
		h.calls, h.closers = calls, append(h.closers, calls.Close)
	}
	o := h.runnerOptions(session, person)
	o.Fleet, o.Journal, o.Emit = h.Fleet, h.calls, func(data api.EventData) { h.Events.emit(session, data) }
	return tools.New(o), nil
}

func (h *Host) runnerOptions(session string, person Person) tools.Options {
	return tools.Options{
		Dirs: h.Dirs, Log: h.options.Log, Secrets: h.options.Secrets, Keeper: h.keeper, Session: session, View: h.View,
		Approve: person.Approve, Elicit: person.Elicit, Withhold: provider.KeyVars(h.View().Settings),
	}
}
