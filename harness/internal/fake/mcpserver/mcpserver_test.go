package mcpserver_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/harness/harness/harness/internal/fake/mcpserver"
)

func TestMain(m *testing.M) {
	mcpserver.Helper()
	os.Exit(m.Run())
}

// With no fault asked for, the official client must find nothing wrong.
func TestOfficialClient(t *testing.T) {
	for _, test := range []struct{ transport, flags, version string }{
		{"stdio", "", "2025-11-25"},
		{"stdio", "--modern-only", "2026-07-28"},
		{"http", "", "2025-11-25"},
		{"http", "--modern", "2026-07-28"},
		{"http", "--modern --json", "2026-07-28"},
		{"sse", "--sse 127.0.0.1:0", "2025-11-25"},
	} {
		t.Run(test.transport+test.flags, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "log")
			flags := append(strings.Fields(test.flags), "--page-size", "4", "--log", log)
			var transport mcp.Transport
			switch test.transport {
			case "stdio":
				path, args := mcpserver.Command(flags...)
				transport = &mcp.CommandTransport{Command: exec.Command(path, args...)}
			case "http":
				transport = &mcp.StreamableClientTransport{Endpoint: mcpserver.Start(t, flags...).URL}
			case "sse":
				transport = &mcp.SSEClientTransport{Endpoint: mcpserver.Start(t, flags...).URL}
			}
			exercise(t, transport, test.version)
			if calls := mcpserver.Events(log).Of("fake").Calls("echo"); len(calls) != 1 {
				t.Errorf("the log has %d calls of echo, want 1", len(calls))
			}
		})
	}
}

func exercise(t *testing.T, transport mcp.Transport, version string) {
	ctx, changed := t.Context(), &atomic.Bool{}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "x"}}, nil
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed.Store(true) },
	})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Errorf("version %s, want %s", got, version)
	}
	for _, call := range [][2]string{
		{"echo", "fake echo: hi"}, {"elicit", `accept {"name":"x"}`}, {"progress", "done"}, {"image", "a pixel"},
		{"add_tool", "added fresh"}, {"fresh", "fake fresh: hi"},
	} {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: call[0], Arguments: map[string]string{"text": "hi", "name": "fresh"}})
		if err != nil {
			t.Fatalf("%s: %v", call[0], err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; got != call[1] {
			t.Errorf("%s answered %q, want %q", call[0], got, call[1])
		}
	}
	// The client does not wait for its subscription, so the first change may have come before it.
	for tries := 0; !changed.Load(); tries++ {
		time.Sleep(10 * time.Millisecond)
		for _, tool := range []string{"remove_tool", "add_tool"} {
			if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"name": "fresh"}}); err != nil || tries > 1000 {
				t.Fatalf("no change was announced: %v", err)
			}
		}
	}
	count := 0
	for _, err := range session.Tools(ctx, nil) {
		if count++; err != nil {
			t.Fatal(err)
		}
	}
	if count != 11 {
		t.Errorf("%d tools, want 11", count)
	}
	if note, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "fake://note"}); err != nil || note.Contents[0].Text != "fake note" {
		t.Errorf("the note is %+v, %v", note, err)
	}
	if _, err := session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"who": "you"}}); err != nil {
		t.Error(err)
	}
}
