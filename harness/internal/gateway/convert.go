package gateway

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/harness/harness/harness/internal/api"
)

func toolResult(r api.Result) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Content: make([]mcp.Content, len(r.Content)), IsError: r.IsError, Meta: meta(r.Meta)}
	for i, part := range r.Content {
		result.Content[i] = content(part)
	}
	if r.Structured != nil {
		result.StructuredContent = r.Structured
	}
	return result
}

func content(c api.Content) mcp.Content {
	switch {
	case c.Type == "image":
		return &mcp.ImageContent{Data: c.Data, MIMEType: c.MIMEType}
	case c.Type == "audio":
		return &mcp.AudioContent{Data: c.Data, MIMEType: c.MIMEType}
	case c.Type == "resource_link":
		return &mcp.ResourceLink{URI: c.URI, Name: cmp.Or(c.Name, c.URI), MIMEType: c.MIMEType}
	case c.Type == "resource" && c.Resource != nil:
		return &mcp.EmbeddedResource{Resource: contents(*c.Resource)}
	}
	return &mcp.TextContent{Text: c.String()}
}

func contents(r api.Resource) *mcp.ResourceContents {
	return &mcp.ResourceContents{URI: r.URI, MIMEType: r.MIMEType, Text: r.Text, Blob: r.Blob, Meta: meta(r.Meta)}
}

// meta returns a server's _meta without the protocol's own keys, which are about
// its connection to us. What is no object has no keys.
func meta(raw json.RawMessage) mcp.Meta {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil {
		return nil
	}
	kept := mcp.Meta{}
	for key, value := range fields {
		if !strings.HasPrefix(key, "io.modelcontextprotocol/") {
			kept[key] = value
		}
	}
	return kept
}
