//go:build unix

package chatcmd_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/fake/authserver"
	"github.com/harness/harness/harness/internal/fake/mcpserver"
)

func TestServerCrash(t *testing.T) {
	w := newWorld(t, call("mcp__shaky__crash", ""), say("it crashed"), call("mcp__shaky__echo", `{"text": "hi"}`), say("it works"))
	w.configure(w.servers("shaky", "steady"))
	term := w.chat("--yes")
	term.await("MCP 2/2")
	term.send("crash it")
	term.await("✗ shaky.crash", "outcome unknown", "it crashed")
	term.await("! MCP server shaky dropped", "✓ MCP server shaky is back", "MCP 2/2")
	term.send("again")
	term.await("✓ shaky.echo .*shaky echo: hi", "it works")
	term.count("MCP server", 2)
	if w.starts("shaky") != 2 || w.starts("steady") != 1 {
		t.Fatalf("starts: %d and %d", w.starts("shaky"), w.starts("steady"))
	}
}

func TestPromptWorksWhileAServerStarts(t *testing.T) {
	w := newWorld(t, say("without it"))
	w.configure(w.servers("slow --hang-init"))
	term := w.chat("--wait", "0")
	term.await("MCP 0/1, 1 starting")
	term.send("go")
	term.await("slow is still starting", "`/mcp`", "without it")
}

func TestCommandsRestartNoHealthyServer(t *testing.T) {
	w := newWorld(t, say("greeted"), say("greeted again"))
	w.configure(w.servers("steady", "spare", "broken --exit-at-start"))
	term := w.chat()
	term.await("MCP 2/3, 1 (retrying|failed)")
	for _, step := range [][]string{
		{"/mcp", `broken +(retrying|failed)`, `✓ steady +connected +10 tools`},
		{"/mcp logs broken", "FAKE_START_FAILURE"},
		{"/mcp reconnect steady", "steady is connected, and stays"},
		{"/mcp disable spare", "Switched spare off", "MCP 1/2"},
		{"/mcp enable spare", "spare is connected, with 10 tools", "MCP 2/3"},
		{"/mcp reload", "Read all sources again"},
		{"/mcp logs nobody", `✗ .*"nobody"`},
		{"/tools steady__echo", "mcp__steady__echo"},
		{"/doctor", "✗ server +broken"},
		{"/model openai/other", "now uses openai/other"},
		{"/steady:greet Ada Lovelace", "greeted"},
		{"/fork", "Now in session"},
		{"/new", "New session"},
	} {
		term.send(step[0])
		term.await(append([]string{"^› " + step[0] + " *$"}, step[1:]...)...)
	}
	w.asked("Hello, Ada Lovelace")
	term.send("/steady:greet")
	term.await("greet: who", "Enter to answer")
	term.press("Grace", enter)
	term.await("greeted again")
	w.asked("Hello, Grace")
	if out, err := w.command("mcp", "list", "--json").Output(); !strings.Contains(string(out), `"origin":"live"`) {
		t.Fatalf("another process does not see the chat's fleet: %s, %v", out, err)
	}
	w.configure(w.servers("steady", "spare", "added"))
	term.await("MCP 3/3")
	if w.starts("steady") != 1 {
		t.Fatalf("steady started %d times", w.starts("steady"))
	}
}

func TestElicitation(t *testing.T) {
	ask := call("mcp__forms__elicit", `{"message": "Who are you?"}`)
	w := newWorld(t, ask, ask, say("finished"))
	w.configure(w.servers("forms"))
	term := w.chat("--yes", "go")
	term.await("MCP server forms asks", `Who are you\?`, `❯ 1\. Answer`)
	term.press(enter)
	term.await("forms, 1 of 1: ", "Enter to answer")
	term.press("Ada", enter)
	term.await("✓ forms.elicit", `❯ 1\. Answer`)
	term.press("2")
	term.await("finished")
	w.asked(`accept {"name":"Ada"}`, "decline")
}

func TestLogin(t *testing.T) {
	w := newWorld(t)
	auth := authserver.Start(t, authserver.Options{}, mcpserver.Handler(t))
	self, err := os.Executable()
	w.ok(err)
	w.env = append(w.env, "BROWSER="+self)
	w.configure(fmt.Sprintf(`{"mcpServers": {"docs": {"url": %q}}}`, auth.URL))
	term := w.chat()
	term.await("docs needs a sign-in · /mcp login docs")
	term.send("/mcp login docs")
	term.await("Signed in to docs", "docs is connected", "MCP 1/1")
}

func TestLoginByPastedAddress(t *testing.T) {
	w := newWorld(t)
	auth := authserver.Start(t, authserver.Options{}, mcpserver.Handler(t))
	w.env = append(w.env, "BROWSER=true")
	w.configure(fmt.Sprintf(`{"mcpServers": {"docs": {"url": %q}}}`, auth.URL))
	term := w.chat()
	term.send("/mcp login docs")
	term.await("paste that page's")
	address, err := authserver.Redirect(regexp.MustCompile(`http://[^\s\x1b]+code_challenge[^\s\x1b]+`).FindString(term.bytes()))
	w.ok(err)
	term.press("nonsense", enter)
	term.await("Still waiting", "paste that page's")
	term.press("\x1b[200~", address, "\n\x1b[201~", enter)
	term.await("Signed in to docs", "MCP 1/1")
}

func TestCtrlCAtTheTrustQuestionSendsNothing(t *testing.T) {
	w := newWorld(t)
	w.write(w.project, ".harness/config.json", w.servers("theirs"))
	term := w.chat("my prompt")
	term.await(`❯ 2\. Not now`)
	term.press(ctrlC)
	term.await("─────\n› my prompt")
	if n := len(w.model.Requests()); n != 0 {
		t.Fatalf("%d requests", n)
	}
}

func TestTrust(t *testing.T) {
	w := newWorld(t, say("answered"))
	w.write(w.project, ".harness/config.json", w.servers("theirs"))
	term := w.chat()
	term.await("Trust what this project", "server theirs, from .harness/config.json", `❯ 2\. Not now`)
	term.press(enter)
	term.await("Going on without", "1 untrusted")
	term.send("go")
	term.await("answered")
	if w.starts("theirs") != 0 {
		t.Fatal("an untrusted server was started")
	}
	term.send("/trust")
	term.await("^› /trust", `❯ 2\. Not now`)
	term.press("1")
	term.await("Trusted 1 item", "MCP 1/1")
}

func TestFirstChatAsksOnceWhoseServersToUse(t *testing.T) {
	w := newWorld(t)
	w.write(w.home, ".claude.json", w.servers("wanted"))
	w.write(w.home, ".cursor/mcp.json", w.servers("unwanted"))
	question := []string{"claude-code +wanted", "cursor +unwanted", `❯ \[x\] claude-code`, `\[x\] cursor`}
	term := w.chat()
	term.await(question...)
	term.send("/mcp reconnect wanted")
	term.await("queued: /mcp reconnect")
	term.press(esc)
	term.end(0)
	if events := mcpserver.Events(w.log); len(events) > 0 {
		t.Fatalf("a server started before the answer: %v", events)
	}

	term = w.chat()
	term.await(question...)
	term.press(down, " ", enter)
	term.await("Not using the servers of cursor", "MCP 1/1")
	term.leave()

	term = w.chat()
	term.await("MCP 1/1")
	term.count("Which should", 0)
	if w.starts("unwanted") != 0 {
		t.Fatal("a server that was not chosen started")
	}
}
