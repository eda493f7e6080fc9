package wasm

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/fake/guest"
	"github.com/harness/harness/harness/internal/settings"
	"github.com/harness/harness/sdk"
)

func TestMain(m *testing.M) {
	Helper()
	goleak.VerifyTestMain(m)
}

// A world is an empty home and project, and a host in them.
type world struct {
	testing.TB
	*Runtime
	base     string // holds home/ and project/
	options  Options
	settings settings.Settings
	compiled int
}

func newWorld(t testing.TB, env ...string) *world {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, base: base}
	w.settings.Plugins = map[string]settings.Plugin{}
	w.write("project/.git/HEAD", "")
	w.write("project/sub/.keep", "")
	w.write("home/.keep", "")
	d, err := dirs.Find(append(env, "HOME="+w.path("home"), "USERPROFILE="+w.path("home")), w.path("project/sub"))
	if err != nil {
		t.Fatal(err)
	}
	d.Managed = w.path("etc/harness/config.json")
	// Only the tests of the deadline may depend on the machine's speed.
	w.options = Options{Dirs: d, deadline: time.Minute, Notify: func(string) { w.compiled++ }}
	w.restart()
	t.Cleanup(w.stop)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) stop() { w.must(w.Close()) }

// restart stands for a new process.
func (w *world) restart() {
	if w.Runtime != nil {
		w.stop()
	}
	w.Runtime = Open(w.options)
}

// loadedWasm reports whether any module has been asked to run since the last restart.
func (w *world) loadedWasm() bool { return len(w.workers) > 0 }

func (w *world) path(name string) string { return filepath.ToSlash(filepath.Join(w.base, name)) }

func (w *world) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o600))
}

func (w *world) link(name, target string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.Symlink(w.path(target), w.path(name)))
}

func (w *world) set() *Set { return w.Plugins(w.Context(), &w.settings) }

func (w *world) configure(name, config string) {
	w.settings.Plugins[name] = settings.Plugin{Config: json.RawMessage(config)}
}

// install returns the module's first plugin.
func (w *world) install(module []byte) *Plugin {
	w.Helper()
	m, err := w.Inspect(w.Context(), "test.wasm", module)
	w.must(err)
	w.must(w.set().Install(w.Context(), m))
	return w.set().Named(m.Plugins[0].Name)
}

func (w *world) resolve(name string) Resolution {
	return w.set().Named(name).Resolve(w.Context(), true)
}

// resolver returns a module named "test" whose resolve hook takes the steps.
func resolver(grants sdk.Grants, steps ...guest.Step) guest.Module {
	return guest.Module{Manifest: sdk.Manifest{Name: "test", Version: "1", Grants: grants}, On: map[string][]guest.Step{sdk.HookResolve: steps}}
}

func noServers() guest.Step { return guest.OK(`{"servers":[]}`) }

func readDoc(path string) guest.Step { return guest.Call("doc.read", `{"path":"`+path+`"}`) }

func wantCode(t testing.TB, err error, code, part string) {
	t.Helper()
	if e, ok := errors.AsType[*sdk.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, part) {
		t.Fatalf("got the error %v, want %s with %q", err, code, part)
	}
}

func names(servers []sdk.Server) string {
	var all []string
	for _, s := range servers {
		all = append(all, s.Name)
	}
	return strings.Join(all, " ")
}
