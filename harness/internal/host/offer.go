package host

import (
	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/tools"
)

// Offer returns the tools that a request to m would have now, and why that is not
// all of them directly, if their number or size decided. It records nothing.
func (h *Host) Offer(m model.Model) (offered []api.Tool, problems []api.Problem) {
	o := h.runnerOptions("", Person{})
	o.Fleet, o.Emit = h.Fleet, func(data api.EventData) {
		if p, ok := data.(api.Problem); ok {
			problems = append(problems, p)
		}
	}
	offered = tools.New(o).Offer(h.Fleet.Snapshot(), m.MaxTools(), func() int64 { return m.Facts().Window })
	return offered, problems
}
