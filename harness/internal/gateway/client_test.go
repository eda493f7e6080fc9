package gateway_test

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/harness/harness/harness/internal/fake/machine"
)

func TestMain(m *testing.M) { machine.Main(m) }

// A client is another agent, with the gateway as its server.
type client struct {
	*machine.Machine
	*mcp.ClientSession
	t       *testing.T
	version string

	mu    sync.Mutex
	heard []string
}

// inBothEras runs a test with a client that has not connected yet.
func inBothEras(t *testing.T, test func(*testing.T, *client)) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) { test(t, &client{Machine: machine.New(t), t: t, version: version}) })
	}
}

func (c *client) connect(flags ...string) {
	c.t.Helper()
	peer := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler:     func(context.Context, *mcp.ToolListChangedRequest) { c.hear("tools") },
		PromptListChangedHandler:   func(context.Context, *mcp.PromptListChangedRequest) { c.hear("prompts") },
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { c.hear("resources") },
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			c.hear("progress " + c.encode([]any{req.Params.ProgressToken, req.Params.Progress}))
		},
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			c.hear(req.Params.Message)
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "Ada"}}, nil
		},
	})
	cmd := c.Command(c.Program, append([]string{"mcp", "serve", "--wait", "2m"}, flags...)...)
	session, err := peer.Connect(c.t.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: c.version})
	c.Must(err)
	c.ClientSession = session
	c.t.Cleanup(func() { c.Must(session.Close()) })
	if got := session.InitializeResult().ProtocolVersion; got != c.version {
		c.t.Fatalf("the gateway speaks %s", got)
	}
}

func (c *client) hear(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, what)
}

// expect waits for notifications, and forgets all that came.
func (c *client) expect(wanted ...string) {
	c.t.Helper()
	for _, what := range wanted {
		c.Await(what, func() bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			return slices.Contains(c.heard, what)
		})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = nil
}

func (c *client) encode(value any) string {
	data, err := json.Marshal(value)
	c.Must(err)
	return string(data)
}

// json returns an answer, or the error in its place.
func (c *client) json(result mcp.Result, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return c.encode(result)
}

func (c *client) call(tool, arguments string) string {
	return c.json(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}))
}

func (c *client) read(uri string) string {
	return c.json(c.ReadResource(c.t.Context(), &mcp.ReadResourceParams{URI: uri}))
}

func (c *client) tools() (names []string) {
	c.t.Helper()
	list, err := c.ListTools(c.t.Context(), nil)
	c.Must(err)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}
