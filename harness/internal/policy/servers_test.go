package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fake/guest"
	"github.com/harness/harness/harness/internal/settings"
	"github.com/harness/harness/harness/internal/wasm"
	"github.com/harness/harness/sdk"
)

func TestMain(m *testing.M) {
	wasm.Helper()
	os.Exit(m.Run())
}

func TestServersFailClosedWithoutStripping(t *testing.T) {
	d := place(t).Dirs
	server := func(name string, args ...string) api.Server {
		return api.Server{Name: name, Status: api.Active, Scope: api.ScopeUser, Launch: api.Launch{Transport: api.Stdio, Command: "x", Args: args}}
	}
	// judge stands for a new process, whose plugin "guard" takes one step.
	judge := func(step guest.Step, servers ...api.Server) string {
		runtime := wasm.Open(wasm.Options{Dirs: d})
		defer func() { must(t, runtime.Close()) }()
		module, err := runtime.Inspect(t.Context(), "guard", guest.Module{
			Manifest: sdk.Manifest{Name: "guard", Version: "1"}, On: map[string][]guest.Step{sdk.HookPolicyServers: {step}}}.Bytes())
		must(t, err)
		must(t, runtime.Plugins(t.Context(), &settings.Settings{}).Install(t.Context(), module))
		judged, problems := Servers(t.Context(), d, runtime.Plugins(t.Context(), &settings.Settings{}), servers)
		var got []string
		for i, s := range judged {
			if got = append(got, fmt.Sprintf("%s %s %s", s.Name, s.Status, s.Reason)); servers[i].Status == api.Denied {
				t.Error("the caller's slice was changed")
			}
		}
		for _, p := range problems {
			got = append(got, p.Code+" "+p.Subject)
		}
		return strings.Join(got, "\n")
	}
	off, bad := server("off"), server("bad", "--token=hunter2222")
	off.Status = api.Disabled

	got := judge(guest.OK(`{"verdicts": {"good": {"allow": true}, "moved": {"allow": true}, "bad": {"allow": false, "reason": "has hunter2222"}}}`),
		server("good"), server("moved"), bad, off)
	if want := "good active \nmoved active \nbad denied denied by the policy plugin guard: has ***\noff disabled \nserver_denied bad"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	stored, err := os.ReadFile(filepath.Join(d.State, "verdicts", d.Project()+".json"))
	if err != nil || strings.Contains(string(stored), "hunter") {
		t.Errorf("stored %s, %v", stored, err)
	}

	const unjudged = "denied denied by the policy plugin guard: it failed, and has not judged this entry before\n"
	want := "good active \nmoved " + unjudged + "bad denied denied by the policy plugin guard: has ***\nnew " + unjudged +
		"plugin_failed guard\nserver_denied moved\nserver_denied bad\nserver_denied new"
	for _, broken := range []guest.Step{guest.Trap(), guest.OK(`{"verdicts": {"new": {"allow": true}}}`)} {
		if got := judge(broken, server("good"), server("moved", "elsewhere"), bad, server("new")); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestPolicySeesNamesAndNoValues(t *testing.T) {
	s := api.Server{Launch: api.Launch{Env: map[string]string{"NAME": "hidden"}, Headers: map[string]string{"X-Name": "hidden"},
		OAuth: api.OAuth{ClientID: "id", ClientSecret: "hidden"}}}
	seen, err := json.Marshal(describe(s))
	if err != nil || strings.Contains(string(seen), "hidden") || !strings.Contains(string(seen), "X-Name") || s.Env["NAME"] != "hidden" {
		t.Errorf("a policy sees %s, %v", seen, err)
	}
}
