package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/harness/harness/harness/internal/fake"
	"github.com/harness/harness/harness/internal/fake/machine"
)

func TestToolsPassThrough(t *testing.T) {
	inBothEras(t, func(t *testing.T, c *client) {
		c.Settings(`{"mcpServers": {%s, %s, %s}}`,
			c.Entry("old", "--start-delay", "200ms", "--all-tools", "--card"), c.Entry("new", "--modern-only"), c.Entry("bad", "--exit-at-start"))
		c.connect()
		if started := c.Events().Named("start"); len(started) > 0 {
			t.Errorf("the handshake started %v", started)
		}
		list := c.json(c.ListTools(t.Context(), nil))
		c.Contains(list, `"mcp__old__echo"`, `"mcp__new__echo"`, `"fleet_status"`, `"readOnlyHint":true`, `"mcp__old__card"`)
		if strings.Contains(list, "card_action") || strings.Contains(list, "ui://") {
			t.Errorf("the list has what only cards use: %s", list)
		}
		for _, server := range []string{"old", "new"} {
			c.Contains(c.call("mcp__"+server+"__echo", `{"text": "hi"}`), server+" echo: hi")
			c.Contains(c.call("mcp__"+server+"__elicit", `{"message": "who?"}`), `accept {\"name\":\"Ada\"}`)
			c.expect(server + " asks: who?")
		}
		if calls := c.Events().Of("old").Calls("elicit"); len(calls) != 1 {
			t.Errorf("a question made the tool run %d times", len(calls))
		}
		c.Contains(c.call("mcp__old__image", `{}`), `"type":"image"`, `"data":"iVBOR`)
		c.Contains(c.call("mcp__old__fail", `{"text": "no"}`), `"isError":true`)
		c.Contains(c.call("mcp__old__raw", `{"result": {"content": [{"type": "smell"}], "structuredContent": {"n": 12345678901234567891}}}`),
			`an unknown form`, `"structuredContent":{"n":12345678901234567891}`)
		c.Contains(c.call("mcp__old__ech", `{}`), `"isError":true`, "did you mean mcp__old__echo")
		c.Contains(c.call("mcp__bad__echo", `{}`), `"isError":true`, "FAKE_START_FAILURE")
		c.Contains(c.call("bash", `{"command": "true"}`), `there is no tool`)
		c.Contains(c.call("fleet_status", `{}`), "MCP 2/3", "new: connected, 10 tools", "FAKE_START_FAILURE", `"origin":"live"`)
		c.Contains(c.json(c.CallTool(t.Context(), &mcp.CallToolParams{Name: "mcp__old__echo", RequestState: "made up"})), "error:", "no call waits")
	})
}

func TestSecretsAreMasked(t *testing.T) {
	c := &client{Machine: machine.New(t), t: t, version: "2025-11-25"}
	c.Settings(`{"mcpServers": {%s}}`, strings.Replace(c.Entry("a", "--all-tools"), "{", `{"env": {"API_TOKEN": "dummy-0123456789"}, `, 1))
	c.connect()
	if got := c.call("mcp__a__env", `{"name": "API_TOKEN"}`); !strings.Contains(got, "API_TOKEN=") || strings.Contains(got, "0123456789") {
		t.Errorf("the client got %s", got)
	}
}

func TestProgressCancellationAndHealing(t *testing.T) {
	inBothEras(t, func(t *testing.T, c *client) {
		c.Settings(`{"mcpServers": {%s}}`, c.Entry("a"))
		c.connect()
		params := &mcp.CallToolParams{Name: "mcp__a__progress", Arguments: json.RawMessage(`{"steps": 2, "ms": 1}`)}
		params.SetProgressToken("mine")
		c.Contains(c.json(c.CallTool(t.Context(), params)), "done") // with no list before it
		c.expect(`progress ["mine",1]`, `progress ["mine",2]`)

		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan string)
		go func() {
			ended <- c.json(c.CallTool(ctx, &mcp.CallToolParams{Name: "mcp__a__sleep", Arguments: json.RawMessage(`{"ms": 600000}`)}))
		}()
		c.Await("the call", func() bool { return len(c.Events().Calls("sleep")) == 1 })
		cancel()
		c.Contains(<-ended, "canceled")
		c.Await("the cancellation", func() bool { return len(c.Events().Named("cancelled")) == 1 })

		c.Contains(c.call("mcp__a__crash", `{}`), "outcome unknown")
		c.Await("the server's return", func() bool { return strings.Contains(c.call("mcp__a__echo", `{"text": "back"}`), "a echo: back") })
	})
}

func TestListsAndTheirChanges(t *testing.T) {
	inBothEras(t, func(t *testing.T, c *client) {
		c.Settings(`{"mcpServers": {%s}}`, c.Entry("a", "--all-tools"))
		c.connect()
		c.tools()
		c.Contains(c.json(c.ListPrompts(t.Context(), nil)), `"mcp__a__greet"`, `"required":true`)
		c.Contains(c.read("fake://note"), "a note") // with no list before it
		c.Contains(c.json(c.ListResources(t.Context(), nil)), `"uri":"fake://note"`)
		c.Contains(c.read("fake://pixel"), `"blob":"iVBOR`)
		c.Contains(c.read("fake://other"), "error:", "harness:SERVER/fake://other")

		c.call("mcp__a__add_tool", `{"name": "fresh"}`)
		c.expect("tools", "resources")
		c.Contains(c.call("mcp__a__fresh", `{"text": "x"}`), "a fresh: x")

		c.Settings(`{"mcpServers": {%s, %s}}`, c.Entry("a", "--all-tools"), c.Entry("b"))
		c.expect("tools", "prompts", "resources")
		c.Contains(strings.Join(c.tools(), " "), "mcp__b__echo", "mcp__a__fresh")
		c.Contains(c.json(c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "mcp__b__greet", Arguments: map[string]string{"who": "Ada"}})), "Hello, Ada")
		c.Contains(c.json(c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "greet"})), "error:", "no prompt")

		// Both have the same URIs now.
		c.Contains(c.json(c.ListResources(t.Context(), nil)), `"harness:a/fake://note"`, `"harness:b/fake://note"`)
		c.Contains(c.read("harness:b/fake://note"), "b note", `"uri":"harness:b/fake://note"`)
		c.Contains(c.read("fake://note"), "error:", "a, b all have")
		c.call("mcp__a__raw", `{"result": {"content": [{"type": "resource_link", "uri": "fake://note", "name": "n"}]}}`)
		c.Contains(c.read("fake://note"), "a note")

		c.Output(c.Program, "mcp", "disconnect", "b")
		c.expect("tools", "prompts", "resources")
		if slices.Contains(c.tools(), "mcp__b__echo") {
			t.Error("a stopped server's tools are listed")
		}
	})
}

func TestRulesAndPolicyBindTheClient(t *testing.T) {
	c := &client{Machine: machine.New(t), t: t, version: "2025-11-25"}
	servers := fmt.Sprintf(`"mcpServers": {%s, %s}`, c.Entry("a"), c.Entry("b"))
	c.Settings(`{%s, "permissions": {"ask": ["mcp__a__echo"], "deny": ["mcp__a__fail", "read_resource(b)"]}}`, servers)
	c.connect("--managed", c.Write("managed.json", `{"permissions": {"ask": ["mcp__a__big"]}}`))

	c.Contains(c.call("mcp__a__echo", `{"text": "x"}`), "a echo: x") // the client has asked
	c.Contains(c.call("mcp__a__fail", `{}`), `"isError":true`, "Denied by")
	c.Contains(c.call("mcp__a__big", `{"bytes": 1}`), `"isError":true`, "needs approval")
	c.Contains(c.read("harness:b/fake://note"), "error:", "Denied by")
	c.Contains(c.read("fake://note"), "a note")

	c.Settings(`{%s, "permissions": {"deny": ["mcp__a"]}}`, servers)
	c.Contains(c.call("mcp__a__echo", `{"text": "x"}`), "Denied by")
	c.Contains(c.json(c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "mcp__a__greet"})), "error:", "Denied by")
	if seen := c.Events(); len(seen.Named("tools/call")) != 1 || len(seen.Named("prompts/get"))+len(seen.Of("b").Named("resources/list")) > 0 {
		t.Errorf("a refused request reached a server: %v", seen)
	}

	journals, err := filepath.Glob(filepath.Join(c.Home, ".local/state/harness/calls/*/*.jsonl"))
	if c.Must(err); len(journals) != 1 {
		t.Fatalf("journals: %v", journals)
	}
	journal, err := os.ReadFile(journals[0])
	c.Must(err)
	c.Contains(string(journal), `"origin":"gateway"`, "mcp__a__fail", "nobody could approve it")
}

// withOwnEntries declares one real server, and the gateway in every way that
// another agent's config might.
func withOwnEntries(m *machine.Machine) {
	program, err := os.ReadFile(m.Program)
	m.Must(err)
	link := filepath.Join(m.Home, "link")
	m.Must(os.Symlink(m.Program, link))
	script := m.Write("script", fmt.Sprintf("#!/bin/sh\nexec env -i HOME=\"$HOME\" XDG_CACHE_HOME=\"$XDG_CACHE_HOME\" '%s' mcp serve\n", m.Program))
	m.Write(".cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {%s,
		"direct": {"command": %q, "args": ["mcp", "serve"]},
		"linked": {"command": %q, "args": ["mcp", "--trust", "serve"]},
		"copied": {"command": %q, "args": ["mcp", "serve"]},
		"script": {"command": %q},
		"other":  {"command": %q, "args": ["mcp", "serve"]}}}`,
		m.Entry("real"), m.Program, link, m.Write("copy", string(program)), script, otherAgent(m)))
}

// otherAgent has a `mcp serve` of its own, and even our name.
func otherAgent(m *machine.Machine) string {
	path, args := m.Fake("other")
	return m.Write("bin/harness", fmt.Sprintf("#!/bin/sh\nexec '%s' '%s'\n", path, strings.Join(args, "' '")))
}

func TestItNeverRunsItself(t *testing.T) {
	check := func(m *machine.Machine, status string, starts int) {
		t.Helper()
		for _, name := range []string{"direct", "linked", "copied", "script"} {
			m.Contains(status, fmt.Sprintf(`"name":%q,"state":"disabled","reason":"it is harness's own gateway`, name))
		}
		m.Contains(status, `"name":"other","state":"connected"`, `"name":"real","state":"connected"`)
		if got := len(m.Events().Of("real").Named("start")); got != starts {
			t.Errorf("the real server has started %d times, want %d", got, starts)
		}
	}
	c := &client{Machine: machine.New(t), t: t, version: "2026-07-28"}
	withOwnEntries(c.Machine)
	c.Contains(c.Output(c.Program, "config", "show", "--json"), `"name":"direct","status":"disabled"`, `"name":"linked","status":"disabled"`)
	check(c.Machine, c.Output(c.Program, "mcp", "list", "--json"), 1)
	check(c.Machine, c.Output(c.Program, "run", "hi", "--json", "--strict", "--wait", "2m", "--model", "script/"+c.Write("steps", `[{"text": "hi"}]`)), 2)

	c.connect()
	c.Await("every first attempt", func() bool { return !strings.Contains(c.call("fleet_status", `{}`), "starting") })
	check(c.Machine, c.Output(c.Program, "mcp", "list", "--json"), 3)
	if tools := c.tools(); len(tools) != 21 {
		t.Errorf("want the tools of two servers and fleet_status, got %v", tools)
	}
}

func TestAClientThatStopsReadingEndsItsCalls(t *testing.T) {
	m := machine.New(t)
	m.Settings(`{"mcpServers": {%s}}`, m.Entry("a"))
	cmd := m.Command(m.Program, "mcp", "serve", "--wait", "2m")
	in, err := cmd.StdinPipe()
	m.Must(err)
	out, err := cmd.StdoutPipe()
	m.Must(err)
	m.Must(cmd.Start())
	send := func(message string) {
		_, err := fmt.Fprintf(in, `{"jsonrpc": "2.0", %s}`+"\n", message)
		m.Must(err)
	}
	send(`"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}`)
	send(`"method": "notifications/initialized"`)
	send(`"id": 2, "method": "tools/call", "params": {"name": "mcp__a__sleep", "arguments": {"ms": 600000}}`)
	m.Await("the call", func() bool { return len(m.Events().Calls("sleep")) == 1 })
	m.Must(out.Close())
	send(`"id": 3, "method": "ping"`)
	if err := cmd.Wait(); !cmd.ProcessState.Exited() || len(m.Events().Named("cancelled")) != 1 {
		t.Fatalf("it ended with %v, after %v", err, m.Events())
	}
}

func TestInputThatIsNotMCP(t *testing.T) {
	m := machine.New(t)
	cmd := m.Command(m.Program, "mcp", "serve")
	cmd.Stdin, cmd.Stderr = strings.NewReader("hello\n"), nil
	out, err := cmd.CombinedOutput()
	m.Contains(fmt.Sprint(err, string(out)), "exit status 1", "one JSON-RPC message a line")
}

func TestOfficialTypeScriptClients(t *testing.T) {
	script, err := filepath.Abs("testdata/client.cjs")
	if err != nil {
		t.Fatal(err)
	}
	for pkg, version := range map[string]string{"sdk": "2025-11-25", "client": "2026-07-28"} {
		t.Run(pkg, func(t *testing.T) {
			m := machine.New(t)
			modules := filepath.Join(fake.NodeModule(t, "@modelcontextprotocol/"+pkg), "..", "..")
			everything := filepath.Join(fake.NodeModule(t, "@modelcontextprotocol/server-everything"), "dist", "index.js")
			m.Settings(`{"mcpServers": {%s, "all": {"command": "node", "args": [%q], "startupTimeout": "2m"}}}`, m.Entry("a"), everything)
			m.Env = append(m.Env, "NODE_PATH="+modules)
			m.Contains(m.Output("node", script, pkg, m.Program), "protocol: "+version+"\n",
				"echo: Echo: hi\n", "structured: number\n", "image: image/png\n", "progress: 1 2\n", "elicited: accept {\"name\":\"Ada\"}\n",
				"prompt: Hello, Ada\n", "resource: a note\n", "template: Resource 7", "linked: application/gzip true\n", "added: true\n", "status: MCP 2/2\n")
		})
	}
}
