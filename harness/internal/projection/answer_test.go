package projection

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/wasm"
	"github.com/harness/harness/sdk"
)

func TestAFailedResolverKeepsItsServers(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("a", "b"))
	w.expect("a b")
	w.tools[0].fails = true
	w.write("home/x.json", servers("c"))
	view := w.expect("a* b*", "source_failed")
	w.says(fmt.Sprint(view.Config.Problems), "it trapped", "later edits are not in effect", "a, b", "mcp disable")

	_, err := w.host().Disable(t.Context(), "a", "")
	w.must(err)
	w.expect("a:disabled* b*", "source_failed")
	w.write(userFile, "{}")
	w.tools[0].fails = false
	w.expect("c", "server_removed", "server_removed")
}

func TestAFailedReadOnlyAddsAndUpdates(t *testing.T) {
	w := newWorld(t, "x", "y")
	w.tools[0].extra, w.tools[1].extra = []string{"home/list.json"}, []string{"home/list.json"}
	w.write("home/x.json", servers("off", "old", "updated"))
	w.write("home/list.json", `{"off": ["off"]}`)
	w.expect("off:disabled old updated")

	w.write("home/x.json", servers("new", "off", "updated=other"))
	w.write("home/list.json", "{\n\n  oops")
	for range 2 {
		view := w.expect("new off:disabled* old* updated", "source_failed")
		w.same(view.Config.Servers[3].Command, "other")
		w.says(view.Config.Problems[0].Message, "list.json", "line 3")
	}
	w.write("home/list.json", "{}")
	w.expect("new off updated", "server_removed")
}

func TestABrokenFileDoesNotPromoteAWeakerEntry(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("a=user"))
	w.write("project/x.json", servers("a=project"))
	w.trust()
	w.write("project/x.json", "{oops")
	w.same(w.expect("a*", "source_failed").Config.Servers[0].Command, "project")
}

func TestVanishedServersStayUntilAccepted(t *testing.T) {
	for name, fault := range map[string]func(*world){
		"nothing changed": func(w *world) { w.tools[0].forgets = "b" },
		"the entry is still there": func(w *world) {
			w.tools[0].forgets = "b"
			w.write("home/x.json", servers("b=edited"))
		},
		"an upgrade no longer reads the file": func(w *world) {
			w.tools[0].module, w.tools[0].blind = "2", true
			w.write("home/other.json", servers("a=edited"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "x")
			w.tools[0].extra = []string{"home/other.json"}
			w.write("home/other.json", servers("a"))
			w.write("home/x.json", servers("b"))
			w.expect("a b")
			fault(w)
			w.expect("a b*", "servers_vanished")
			w.expect("a b*", "servers_vanished")
			names, err := w.host().Accept(t.Context())
			w.must(err)
			w.same(names, []string{"b"})
			if w.tools[0].blind {
				w.expect("a")
			} else {
				w.expect("a", "unclaimed_entry")
			}
		})
	}
}

func TestAVanishedServerCanBeRemovedOrReturn(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("a", "b"))
	w.expect("a b")
	w.tools[0].forgets = "b"
	w.expect("a b*", "servers_vanished")
	w.tools[0].forgets = ""
	w.expect("a b")
	w.tools[0].forgets = "b"
	w.expect("a b*", "servers_vanished")
	w.write("home/x.json", servers("a"))
	w.expect("a", "server_removed")
}

func TestAnEntryThatAnotherResolverHasIsNotVanished(t *testing.T) {
	w := newWorld(t, "x", "y")
	w.tools[1].extra = []string{"home/x.json"}
	w.write("home/x.json", servers("a"))
	w.expect("a")
	w.tools[1].forgets = "a"
	w.expect("a")
}

func TestRemovalIsAnnouncedOnce(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("a", "b"))
	w.write(userFile, servers("own"))
	running := w.host()
	w.expectOf(running, "a b own")
	w.write("home/x.json", servers("a"))
	w.write(userFile, "{}")
	w.expect("a", "server_removed", "server_removed")
	w.expect("a")
	w.expectOf(running, "a", "server_removed", "server_removed")
	w.expectOf(running, "a")

	w.write(userFile, `{"sources": {"disable": ["x"]}}`)
	w.says(w.expect("", "server_removed").Config.Problems[0].Message, "no longer read")
}

func TestNothingIsWrittenUnlessAnAnswerChanged(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("a"))
	w.write(projectFile, `{ "mcpServers": {"p": {"command": "a<b"}} }`)
	w.trust()
	before := stat(memoryFile(w.dirs).Path)
	w.expect("a p")

	w.write("home/x.json", servers())
	w.write("set.json", servers("set"))
	w.opts = Options{NoSources: true, MCPConfig: []string{w.path("set.json")}}
	w.expect("set")
	if !os.SameFile(before, stat(memoryFile(w.dirs).Path)) {
		t.Error("the last good answers were written again")
	}
}

func TestDamagedAnswersHeal(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("a"))
	w.expect("a")
	w.must(os.Truncate(memoryFile(w.dirs).Path, 20))
	w.expect("a", "state_unreadable")
	w.expect("a")

	const newer = `{"version": 99}`
	w.must(os.WriteFile(memoryFile(w.dirs).Path, []byte(newer), 0o600))
	w.expect("a", "state_unreadable")
	if data, err := os.ReadFile(memoryFile(w.dirs).Path); err != nil || string(data) != newer {
		t.Errorf("a newer release's file became %q, %v", data, err)
	}
}

func TestUnclaimedEntries(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", `{"mcpServers": {"read": {"transport": {"command": "r"}}},
		"mcp": {"servers": {"nested": {"command": "n"}}}, "mcp_servers": [{"name": "listed", "url": "u"}],
		"lsp": {"gopls": {"command": "g"}}, "agent_servers": {"agent": {"command": "a"}}, "_mcpServers": {"old": {"command": "o"}},
		"projects": {`+strconv.Quote(w.path("elsewhere"))+`: {"mcpServers": {"theirs": {"command": "t"}}}}}`)
	w.write(userFile, `{"servers": {"mine": {"command": "m"}}}`)
	for range 2 {
		view := w.expect("read", "unknown_key", "unclaimed_entry", "unclaimed_entry", "unclaimed_entry")
		w.says(fmt.Sprint(view.Config.Problems), "at servers.mine", "at mcp.servers.nested", "at mcp_servers.listed")
	}
}

func TestAnUpgradeDuringAFailedReadIsJudgedAfterIt(t *testing.T) {
	w := newWorld(t, "x")
	w.tools[0].extra = []string{"home/other.json"}
	w.write("home/x.json", servers("a"))
	w.expect("a")
	w.write("home/other.json", "{oops")
	w.tools[0].module, w.tools[0].blind = "2", true
	w.expect("a*", "source_failed")
	w.write("home/other.json", "{}")
	w.expect("a*", "servers_vanished")
}

func TestASourcesURLIsMasked(t *testing.T) {
	const url = "http://127.0.0.1:1/servers?token=hunter2"
	res := native(wasm.Resolution{Reads: []wasm.Read{{Func: "http.get", Path: url, Error: "GET " + url + ": 500"}},
		Answer: sdk.ResolveAnswer{Servers: []sdk.Server{{Source: url}}, Mentions: []sdk.Mention{{Source: url}}}})
	if got := fmt.Sprint(res); strings.Contains(got, "hunter2") || res.Answer.Servers[0].Source != res.Reads[0].Path {
		t.Errorf("got %s", got)
	}
}

func TestGoingToAnotherFolderRemovesNothing(t *testing.T) {
	w := newWorld(t, "x")
	w.opts.Trust = true
	w.write("project/x.json", servers("top"))
	w.write("project/a/x.json", servers("a", "top=nearer"))
	w.write("project/b/x.json", servers("b"))
	in := func(folder, want string, codes ...string) *View {
		t.Helper()
		w.dirs.Dir = w.path("project/" + folder)
		return w.expect(want, codes...)
	}
	for range 2 {
		in("a", "a top")
		in("b", "b top")
		in("", "top")
	}

	// Each folder has its own last good entries, and no other's.
	w.tools[0].fails = true
	w.same(in("a", "a* top*", "source_failed").Config.Servers[1].Command, "nearer")
	in("b", "b* top*", "source_failed")
	w.tools[0].fails = false
	w.write("project/a/x.json", "{oops")
	w.write("project/b/x.json", servers())
	in("", "top")
	in("a", "a* top*", "source_failed")
	in("b", "top", "server_removed")
	in("b", "top")
}

func TestEntriesInsideAnEntryAreUnclaimed(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", `{"mcpServers": {"mcpServers": {"wrapped": {"command": "w"}},
		"a": {"command": "a", "env": {"command": "c"}, "homepage": {"url": "u"}, "inner": {"type": "http", "url": "u"}}}}`)
	w.write(userFile, `{"mcpServers": {"b": {"command": "b", "mine": {"command": "m"}}}, "plugins": {"x": {"config": {"mcp": {"url": "u"}}}}}`)
	view := w.expect("a b mcpServers:invalid", "server_invalid", "unclaimed_entry", "unclaimed_entry", "unclaimed_entry")
	w.says(fmt.Sprint(view.Config.Problems), "at mcpServers.mcpServers.wrapped", "at mcpServers.a.inner", "at mcpServers.b.mine")
}
