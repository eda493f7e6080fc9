package projection

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/api"
)

func TestPrecedence(t *testing.T) {
	w := newWorld(t, "x", "y")
	w.opts = Options{Trust: true, Wrapper: []byte(servers("a=wrapper")), MCPConfig: []string{w.path("1.json"), w.path("2.json")}}
	files := []string{"etc/harness/config.json", "2.json", "1.json", projectFile, "project/x.json", "project/y.json", userFile, "home/x.json", "home/y.json"}
	var want []string
	for _, name := range files {
		w.write(name, servers("a"))
		want = append(want, w.path(name))
	}
	p := w.host()
	w.must(p.SetRuntime("a", json.RawMessage(`{"command": "api"}`)))
	view := w.expectOf(p, "a")
	got := []string{view.Config.Servers[0].Source}
	for _, lost := range view.Config.Servers[0].Shadowed {
		got = append(got, lost.Source)
	}
	w.same(got, slices.Insert(want, 1, wrapperSource, apiSource))
	w.says(fmt.Sprint(view.Explain("a").Declared), "wins: ", "scope managed is stronger than user")
}

func TestOneEntryOfSeveralResolvers(t *testing.T) {
	w := newWorld(t, "x", "y")
	w.tools[1].extra = []string{"home/x.json"}
	w.write("home/x.json", servers("a", "b"))
	w.write("home/y.json", `{"off": ["b"]}`)
	view := w.expect("a b:disabled")
	w.same(view.Config.Servers[0].Shadowed, []api.Shadowed{})
	w.same(view.Explain("a").Declared[0].Plugins, []string{"x", "y"})
	rows := slices.DeleteFunc(slices.Clone(view.Config.Sources), func(s api.Source) bool { return s.Path != w.path("home/x.json") })
	w.same(rows, []api.Source{{Plugin: "x", Path: w.path("home/x.json"), Status: api.SourceOK}})
}

func TestOverrides(t *testing.T) {
	w := newWorld(t, "x")
	w.write("etc/harness/config.json", `{"mcpServers": {"m": {"command": "m"}}, "overrides": {"c": {"disabled": true}}}`)
	w.write("later.json", `{"overrides": {"m": {"disabled": true}, "c": {"disabled": false}}}`)
	w.opts.Managed = []string{w.path("later.json")}
	w.write("home/x.json", `{"mcpServers": {"a": {"command": "a", "disabled": true}, "b": {"command": "${UNSET}"}, "c": {"command": "c"}}}`)
	w.write(userFile, `{"overrides": {"a": {"disabled": false, "required": true, "toolTimeout": "2s", "tools": {"deny": ["t"]}},
		"b": {"disabled": true}, "c": {"disabled": false}, "m": {"disabled": true}}}`)
	a := w.expect("a b:disabled c:disabled m").Config.Servers[0]
	w.same([]any{a.Required, a.ToolTimeoutMS, a.Tools.Deny}, []any{true, int64(2000), []string{"t"}})
}

func TestAnExclusiveFileDeniesTheRest(t *testing.T) {
	w := newWorld(t, "x")
	w.tools[0].exclusive = true
	w.write("home/x.json", servers("a"))
	w.write(userFile, servers("a=mine", "b"))
	w.says(w.expect("a b:denied").Config.Servers[1].Reason, w.path("home/x.json"))
	w.tools[0].fails = true
	p := w.host()
	w.expectOf(p, "a* b:denied", "source_failed")
	w.same(p.Expand("editor", json.RawMessage(`{"command": "e"}`)).Status, api.Denied)
}

func TestSessionAndRuntimeServers(t *testing.T) {
	w := newWorld(t)
	w.opts.Wrapper = []byte(servers("m"))
	p, entry := w.host(), json.RawMessage(`{"url": "http://127.0.0.1:1/${P:-mcp}"}`)
	w.expectOf(p, "m")
	s := p.Expand("editor", entry)
	w.same([]any{s.Status, s.URL, p.Expand("m", entry).Status}, []any{api.Active, "http://127.0.0.1:1/mcp", api.Denied})

	w.same(api.AsError(p.SetRuntime("r", json.RawMessage(`{}`))).Kind, api.Misuse)
	w.same(api.AsError(p.SetRuntime("r", nil)).Kind, api.NotFound)
	w.must(p.SetRuntime("r", entry))
	w.same(p.Changed(), true)
	w.expectOf(p, "m r")
	w.must(p.SetRuntime("r", nil))
	w.expectOf(p, "m", "server_removed")
}

func TestWrongSettingsStopOnlyAStart(t *testing.T) {
	for _, name := range []string{userFile, "etc/harness/config.json"} {
		w := newWorld(t)
		w.write(name, `{"model": "a/b", "mcpServers": {"a": {"command": "a"}}}`)
		running := w.host()
		w.expectOf(running, "a")
		for _, broken := range []string{"{\n oops", `{"model": 1}`} {
			w.write(name, broken)
			w.same(w.expectOf(running, "a*", "source_failed").Settings.Model, "a/b")
			if _, err := w.host().Project(t.Context()); err == nil || api.AsError(err).Kind != api.Misuse || !strings.Contains(err.Error(), w.path(name)) {
				t.Errorf("%s: got %v", broken, err)
			}
		}
	}
}

func TestNamedFilesMustExist(t *testing.T) {
	w := newWorld(t)
	w.opts.MCPConfig = []string{"absent.json"}
	w.expect("", "source_failed")
	w.opts.Managed = []string{"absent.json"}
	_, err := w.host().Project(t.Context())
	w.says(fmt.Sprint(err), "absent.json", "no such file")
}

func TestUnknownAndDuplicateNames(t *testing.T) {
	w := newWorld(t, "codex")
	w.write("home/codex.json", `{"mcpServers": {"git.hub": {"command": "same", "tools": {"deny": ["hidden", "hiden"]}}, "twin": {"command": "same"}}}`)
	w.write(userFile, `{"sources": {"disable": ["codx"]}, "permissions": {"allow":
		["mcp__git_hub__get_issue", "mcp__git_hub__get_isue", "mcp__git_hub__get_*", "mcp__twin__any", "mcp__twn", "mcp__*", "read_resource(twn)", "read_resource(twin)", "bash(ls)"]}}`)
	view := w.expect("git.hub twin", "unknown_server", "unknown_source", "duplicate_server")
	w.says(fmt.Sprint(view.Config.Problems), "did you mean twin?", "did you mean codex?")
	unknown := view.Explain("twn")
	w.same([]any{len(unknown.Mentions), unknown.Near, unknown.Looked}, []any{1, []string{"twin"}, view.Config.Sources})

	problems := UnknownTools(view, []api.Tool{{Server: "git.hub", Tool: "get_issue"}},
		[]api.ServerState{{Name: "git.hub", State: api.Connected, Filtered: []string{"hidden"}}, {Name: "twin", State: api.Starting}})
	w.same(len(problems), 2)
	w.says(fmt.Sprint(problems), "get_isue", "did you mean get_issue?", "did you mean hidden?")
}
