package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/store"
	"github.com/harness/harness/plugins/bundle"
	"github.com/harness/harness/sdk"
)

// An install is a plugin as the user approved it. The record lists them oldest first.
type install struct {
	sdk.Manifest
	SHA256 string `json:"sha256"`
}

func (r *Runtime) record() store.File[[]install] {
	return store.File[[]install]{Path: filepath.Join(r.options.Dirs.Data, "plugins", "installed.json"), Version: 1}
}

func (r *Runtime) recordFix() string {
	return "delete " + r.record().Path + " and install your plugins again"
}

func (r *Runtime) modulePath(sum string) string {
	return filepath.Join(r.options.Dirs.Data, "plugins", sum+".wasm")
}

// A Module has been compiled and has described itself, and may now be tried or installed.
type Module struct {
	SHA256  string
	Plugins []sdk.Manifest

	runtime *Runtime
	module  *module
	data    []byte
}

// Inspect loads a module, with no grants. title names it in messages.
func (r *Runtime) Inspect(ctx context.Context, title string, data []byte) (*Module, error) {
	refuse := func(err error) error {
		return &api.Error{Code: "bad_plugin", Message: fmt.Sprintf("%s is not a usable plugin: %v", title, err),
			Hint: "`harness plugin new` writes a project that builds one; docs/abi.md has the rules"}
	}
	if !bytes.HasPrefix(data, []byte("\x00asm")) {
		return nil, refuse(errors.New("it is not a WebAssembly module"))
	}
	m := inMemory(title, data)
	manifests, err := r.describe(ctx, m)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, refuse(err)
	}
	return &Module{SHA256: m.sha256, Plugins: manifests, runtime: r, module: m, data: data}, nil
}

// A Trial runs a plugin that need not be installed. Nothing of it is cached.
type Trial struct {
	Config json.RawMessage
	// Sealed shows the plugin an empty world in place of the user's: no granted file
	// exists, no variable is set and no host answers. only_if is not consulted.
	Sealed bool
	// Trace sees every host call, and is required. What the plugin printed comes
	// last, as a Read of the function "log".
	Trace func(Read)
}

// Try returns one of the module's plugins, on trial.
func (m *Module) Try(manifest sdk.Manifest, t Trial) *Plugin {
	return &Plugin{Manifest: manifest, SHA256: m.SHA256, runtime: m.runtime, module: m.module, config: t.Config, trial: t}
}

// Admit says why a module may not be installed, if it may not.
func (s *Set) Admit(m *Module) error {
	if s.settings.Managed.ForbidUserPlugins {
		return &api.Error{Code: "plugin_forbidden", Message: "managed settings forbid user plugins", Hint: "ask your administrator to pin the plugin"}
	}
	for _, manifest := range m.Plugins {
		if kind := s.reserved(manifest.Name); kind != "" {
			return &api.Error{Code: "plugin_name_taken", Message: fmt.Sprintf("%s is the name of a %s plugin", manifest.Name, kind),
				Hint: "give the plugin another name"}
		}
	}
	return nil
}

// FirstParty reports whether a name is that of a first-party plugin, or the one
// that stands for the core in lists of sources.
func FirstParty(name string) bool {
	return name == "harness" || slices.ContainsFunc(bundle.Contents().Plugins, func(m sdk.Manifest) bool { return m.Name == name })
}

// reserved says what kind of plugin keeps a name from the user, if any does.
func (s *Set) reserved(name string) string {
	switch p := s.Named(name); {
	case FirstParty(name):
		return "first-party"
	case p != nil && p.Managed || s.settings.Plugins[name].Managed:
		return "managed"
	}
	return ""
}

// Install copies a module and records its plugins, in place of any of the same
// names. Later Sets have them.
func (s *Set) Install(ctx context.Context, m *Module) error {
	if err := s.Admit(m); err != nil {
		return err
	}
	return s.runtime.edit(ctx, func(installs []install) ([]install, error) {
		for _, manifest := range m.Plugins {
			installs = append(without(installs, manifest.Name), install{manifest, m.SHA256})
		}
		return installs, store.WriteFile(s.runtime.modulePath(m.SHA256), m.data, 0o600)
	})
}

// Remove uninstalls a plugin. Its settings stay.
func (s *Set) Remove(ctx context.Context, name string) error {
	return s.runtime.edit(ctx, func(installs []install) ([]install, error) {
		if rest := without(installs, name); len(rest) < len(installs) {
			return rest, nil
		}
		switch s.reserved(name) {
		case "first-party":
			return nil, &api.Error{Code: "plugin_first_party", Message: name + " is a first-party plugin, and cannot be removed",
				Hint: fmt.Sprintf(`to switch it off, set "plugins": {%q: {"disabled": true}} in your settings`, name)}
		case "managed":
			return nil, &api.Error{Code: "plugin_managed", Message: name + " is a managed plugin, and cannot be removed", Hint: "ask your administrator"}
		}
		return nil, &api.Error{Kind: api.NotFound, Code: "unknown_plugin", Message: fmt.Sprintf("no plugin named %q is installed", name), Hint: "see `harness plugin list`"}
	})
}

func without(installs []install, name string) []install {
	return slices.DeleteFunc(slices.Clone(installs), func(in install) bool { return in.Name == name })
}

// edit changes the record, then deletes the modules that it no longer names. Both
// happen under the lock, lest a module be deleted while another process installs it.
func (r *Runtime) edit(ctx context.Context, change func([]install) ([]install, error)) error {
	record := r.record()
	return store.Locked(ctx, record.Path+".lock", func() error {
		before, err := record.Load()
		if err != nil {
			return &api.Error{Code: "bad_record", Message: err.Error(), Hint: r.recordFix()}
		}
		after, err := change(before)
		if err != nil {
			return err
		}
		if err := record.Save(after); err != nil {
			return err
		}
		for _, old := range before {
			if slices.ContainsFunc(after, func(in install) bool { return in.SHA256 == old.SHA256 }) {
				continue
			}
			if err := os.Remove(r.modulePath(old.SHA256)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}
