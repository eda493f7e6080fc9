package host

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fleet"
)

// Removed is the state of a server that no source declares any more.
const Removed api.State = "removed"

// An Addition declares a server in a running host.
type Addition struct {
	Name  string
	Entry json.RawMessage
	// Persist writes the entry to our file of Scope, by default the user's, and
	// Force lets it replace one there. Otherwise it lasts for the process.
	Persist, Force bool
	Scope          api.Scope
}

// AddServer returns the server's state once its first attempt has ended.
func (h *Host) AddServer(ctx context.Context, a Addition) (api.ServerState, error) {
	var err error
	switch entry, _ := h.entry(a.Name); {
	case entry.Scope == api.ScopeManaged:
		err = &api.Error{
			Kind: api.Conflict, Code: "managed", Hint: "give it another name",
			Message: fmt.Sprintf("a managed server is named %q, in %s", a.Name, entry.Source),
		}
	case a.Persist:
		if _, err = h.Projection.Add(ctx, a.Name, a.Entry, a.Scope, a.Force); err == nil {
			h.takeBack(a.Name) // it would shadow the file's
		}
	default:
		err = h.Projection.SetRuntime(a.Name, a.Entry)
	}
	if err != nil {
		return api.ServerState{}, err
	}
	return h.settle(ctx, a.Name)
}

// RemoveServer takes back a server that was added for the process, or with
// persist one in our own files. The state is that of any entry that it shadowed.
func (h *Host) RemoveServer(ctx context.Context, name string, persist bool) (api.ServerState, error) {
	var err error
	switch entry, declared := h.entry(name); {
	case h.takeBack(name):
	case persist:
		_, err = h.Projection.Remove(ctx, name, "")
	case !declared:
		var names []string
		for _, s := range h.Config().Servers {
			names = append(names, s.Name)
		}
		err = fleet.Unknown(name, names)
	default:
		err = &api.Error{
			Kind: api.Conflict, Code: "server_in_file", Message: fmt.Sprintf("%s is declared in %s", name, h.Dirs.Short(entry.Source)),
			Hint: "set persist to remove it from our own settings, or disconnect it",
		}
	}
	if err != nil {
		return api.ServerState{}, err
	}
	return h.settle(ctx, name)
}

// takeBack reports whether there was a runtime server of this name to remove.
func (h *Host) takeBack(name string) bool { return h.Projection.SetRuntime(name, nil) == nil }

func (h *Host) entry(name string) (api.Server, bool) {
	servers := h.Config().Servers
	if i := slices.IndexFunc(servers, func(s api.Server) bool { return s.Name == name }); i >= 0 {
		return servers[i], true
	}
	return api.Server{}, false
}

// settle brings an edit to the fleet, and waits for that one server.
func (h *Host) settle(ctx context.Context, name string) (api.ServerState, error) {
	if err := h.refresh(ctx); err != nil {
		return api.ServerState{}, err
	}
	state, err := h.Fleet.Await(ctx, name)
	if err != nil && api.AsError(err).Kind == api.NotFound {
		return h.Server(name), nil
	}
	return state, err
}

// Server returns one server's present state.
func (h *Host) Server(name string) api.ServerState {
	if state, ok := h.Fleet.Snapshot().Server(name); ok {
		return state
	}
	return api.ServerState{Name: name, State: Removed}
}

// CatchUp takes up any change in the sources. With none, it costs a few stats.
func (h *Host) CatchUp(ctx context.Context) error { return h.refreshIfChanged(ctx) }

// Tools returns the fleet's tools, after waiting as a model request does.
func (h *Host) Tools(ctx context.Context, wait time.Duration) ([]api.Tool, error) {
	err := h.refreshIfChanged(ctx)
	if err == nil {
		err = h.Fleet.Ready(ctx, fleet.Wait{Limit: wait})
	}
	if err != nil && api.AsError(err).Kind != api.Unready {
		return nil, err
	}
	return h.Fleet.Snapshot().Tools, nil
}

// Emit puts an event of a face's own in order with the host's.
func (h *Host) Emit(session string, data api.EventData) { h.Events.emit(session, data) }
