package fleet

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/harness/harness/harness/internal/api"
)

// sdkServer is a server that shares no code with our fake one.
func sdkServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, nil)
	type input struct {
		Text string `json:"text,omitempty"`
	}
	echo := func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		if in.Text == "grow" {
			server.AddTool(&mcp.Tool{Name: "grown", InputSchema: map[string]any{"type": "object"}}, nil)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "echo: " + in.Text}}}, nil, nil
	}
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, echo)
	return server
}

// sdkServerHelper turns this process into a slow-starting server, if it was started as one.
func sdkServerHelper() {
	if len(os.Args) < 2 || os.Args[1] != "__sdk-server" {
		return
	}
	time.Sleep(200 * time.Millisecond)
	if sdkServer().Run(context.Background(), &mcp.StdioTransport{}) != nil {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func TestServersOfTheSDK(t *testing.T) {
	for _, way := range []string{"stdio", "stdio, too slow for the probe", "stateless", "stateful", "sse"} {
		t.Run(way, func(t *testing.T) {
			w, server := newWorld(t), sdkServer()
			entry := w.local("a")
			entry.Args = []string{"__sdk-server"}
			get := func(*http.Request) *mcp.Server { return server }
			var handler http.Handler
			switch way {
			case "stdio, too slow for the probe":
				w.limits.Probe = time.Millisecond
			case "stateless", "stateful":
				handler = mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: way == "stateless"})
			case "sse":
				handler = mcp.NewSSEHandler(get, nil)
			}
			if handler != nil {
				remote := httptest.NewServer(handler)
				entry = at("a", remote.URL)
				defer func() {
					w.must(w.Close())
					for session := range server.Sessions() {
						t.Log("closing a session:", session.Close())
					}
					remote.Close()
				}()
			}
			w.run(entry)
			w.is("a", api.Connected)
			w.works("a")
			w.call("a", "echo", `{"text":"grow"}`)
			w.eventually("the new tool", func() bool { return w.has("mcp__a__grown") })
			equal(t, "failures", len(w.failures()), 0)
		})
	}
}
