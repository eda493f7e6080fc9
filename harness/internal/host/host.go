// Package host wires one project's projection, policy, fleet and sessions
// together, and owns their lifetimes. Every face works through it.
package host

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/fleet"
	"github.com/harness/harness/harness/internal/journal"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/model/provider"
	"github.com/harness/harness/harness/internal/proc"
	"github.com/harness/harness/harness/internal/projection"
	"github.com/harness/harness/harness/internal/secret"
	"github.com/harness/harness/harness/internal/settings"
	"github.com/harness/harness/harness/internal/wasm"
	"github.com/harness/harness/sdk"
)

// Options are what a host is made from.
type Options struct {
	Dirs    dirs.Dirs
	Log     hclog.Logger
	Secrets *secret.Set
	Version string
	Command string       // names this process to others, as in "harness run"
	Notify  func(string) // says why something takes a while

	Managed   []string // files of managed settings
	Wrapper   []byte   // a wrapper's managed settings
	Embedded  [][]byte // a wrapper's plugin modules
	Flags     settings.Flags
	Trust     bool
	MCPConfig []string
	NoSources bool
	Kept      projection.Kept // of an earlier host of this folder
}

// A Host is one project at work. It is safe for concurrent use.
type Host struct {
	Dirs       dirs.Dirs
	Projection *projection.Projection
	Plugins    *wasm.Runtime
	Fleet      *fleet.Fleet
	Sessions   journal.Store
	Events     *Events

	options Options
	keeper  *proc.Keeper

	reloading sync.Mutex
	original  map[string]string // the identities of the servers that are unchanged since Open
	current   atomic.Pointer[projected]

	life    context.Context // ends when the host closes
	end     context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	calls   *journal.Journal // made by the first call outside a turn
	closers []func() error
	lasting []api.Problem // of the host itself
}

// projected is a view with what policy made of its servers.
type projected struct {
	view   *projection.View
	config api.Config
}

// Open reads the settings and all sources. It starts no server.
func Open(ctx context.Context, o Options) (*Host, error) {
	h := &Host{
		Dirs: o.Dirs, options: o, Events: &Events{}, original: map[string]string{},
		Sessions: journal.Store{Dirs: o.Dirs, Secrets: o.Secrets, Owner: o.Command},
		Plugins:  wasm.Open(wasm.Options{Dirs: o.Dirs, Log: o.Log, Embedded: o.Embedded, Notify: o.Notify}),
		keeper:   proc.NewKeeper(o.Dirs, o.Log),
	}
	h.life, h.end = context.WithCancel(context.WithoutCancel(ctx))
	h.Projection = projection.New(projection.Options{
		Dirs: o.Dirs, Log: o.Log, Secrets: o.Secrets, Plugins: h.Plugins, Managed: o.Managed, Wrapper: o.Wrapper,
		Flags: o.Flags, Trust: o.Trust, MCPConfig: o.MCPConfig, NoSources: o.NoSources, Kept: o.Kept,
	})
	h.Fleet = h.newFleet("")
	if err := h.refresh(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// newFleet makes a fleet whose events belong to a session, or to none.
func (h *Host) newFleet(session string) *fleet.Fleet {
	return fleet.New(fleet.Options{
		Dirs: h.Dirs, Log: h.options.Log, Secrets: h.options.Secrets, Keeper: h.keeper, Version: h.options.Version,
		Retry: h.retry, Emit: func(data api.EventData) { h.Events.emit(session, data) },
	})
}

func (h *Host) retry(ctx context.Context, req sdk.RetryRequest) (sdk.RetryAnswer, string, error) {
	return h.View().Plugins.Retry(ctx, req)
}

// Close stops all that the host started. Its sessions must be closed first.
func (h *Host) Close() error {
	h.end()
	h.mu.Lock()
	closers := h.closers
	h.closers = nil
	h.mu.Unlock()
	var errs []error
	for _, closer := range closers {
		errs = append(errs, closer())
	}
	h.working.Wait()
	return errors.Join(append(errs, h.Fleet.Close(), h.keeper.Close(), h.Plugins.Close())...)
}

// View returns the settings, plugins and sources as last read.
func (h *Host) View() *projection.View { return h.current.Load().view }

// Config returns the servers as policy has judged them, with their secrets.
func (h *Host) Config() api.Config { return h.current.Load().config }

// Status returns every server's state, and all that is wrong now. It changes nothing.
func (h *Host) Status(context.Context) (api.Fleet, error) { return h.status(h.Fleet.Snapshot()), nil }

func (h *Host) status(snap *fleet.Snapshot) api.Fleet {
	now := h.current.Load()
	h.mu.Lock()
	lasting := h.lasting
	h.mu.Unlock()
	problems := slices.Concat(now.config.Problems, snap.Problems, projection.UnknownTools(now.view, snap.Tools, snap.Servers), lasting)
	return api.Fleet{Origin: "live", Servers: api.List(snap.Servers), Problems: api.List(problems)}
}

// report adds a problem that lasts as long as the host.
func (h *Host) report(p api.Problem) {
	h.mu.Lock()
	known := slices.Contains(h.lasting, p)
	if !known {
		h.lasting = append(h.lasting, p)
	}
	h.mu.Unlock()
	if !known {
		h.Events.emit("", p)
	}
}

// Model opens PROVIDER/MODEL. With no name it is the one in the settings, else the
// default of the first provider that has a key.
func (h *Host) Model(name string) (model.Model, error) {
	return provider.Open(provider.Options{
		Dirs: h.Dirs, Settings: h.View().Settings, Name: name,
		Secrets: h.options.Secrets, Log: h.options.Log, Version: h.options.Version,
	})
}
