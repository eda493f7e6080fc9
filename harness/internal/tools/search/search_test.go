package search

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/api"
)

func TestFind(t *testing.T) {
	var tools []api.Tool
	add := func(server, tool, description, schema string) {
		tools = append(tools, api.Tool{Name: "mcp__" + server + "__" + tool, Server: server, Tool: tool, Description: description, InputSchema: json.RawMessage(schema)})
	}
	add("github", "list_issues", "List issues in a GitHub repository", "")
	add("github", "create_issue", "Open a new issue", "")
	add("github", "search_repositories", "Search for repositories", "")
	add("linear", "createIssue", "Make a ticket", "")
	add("db", "query", "Run a statement", `{"properties": {"sql": {}}}`)
	for i := range 20 {
		add(fmt.Sprintf("s%02d", i), "echo", "Echo the text", "")
	}
	index := NewIndex(tools)
	for query, want := range map[string]string{
		"creating GitHub issues": "mcp__github__create_issue",
		"linear issue":           "mcp__linear__createIssue",
		"find repo":              "mcp__github__search_repositories",
		"sql":                    "mcp__db__query",
		"s18 echo":               "mcp__s18__echo",
	} {
		if found := index.Find(query); len(found) == 0 || found[0].Name != want {
			t.Errorf("%q finds %v first, want %s", query, found[:min(len(found), 1)], want)
		}
	}
	for query, want := range map[string]int{"": len(tools), "zebra": 0, "mcp__db__query, mcp__s01__echo": 2} {
		if got := len(index.Find(query)); got != want {
			t.Errorf("%q finds %d tools, want %d", query, got, want)
		}
	}
}

func TestTyped(t *testing.T) {
	got := Typed(api.Tool{Name: "mcp__a-b__c", Description: "Does */ it.\nWell.",
		InputSchema: json.RawMessage(`{"type": "object", "required": ["id"], "properties": {
			"id": {"type": "integer", "description": "Which one"}, "x-y": {"enum": ["a", 1], "default": "a"},
			"tags": {"type": "array", "items": {"type": ["string", "null"]}}, "any": true,
			"map": {"type": "object", "additionalProperties": {"anyOf": [{"type": "boolean"}, {"const": 0}]}},
			"tree": {"$ref": "#/$defs/node"}, "far": {"$ref": "https://example.test/x"}},
			"$defs": {"node": {"properties": {"next": {"$ref": "#/$defs/node"}}}}}`),
		OutputSchema: json.RawMessage(`{"type": "object", "properties": {}}`)})
	want := `/** Does * / it. Well. */
tools["mcp__a-b__c"](args: {
  any?: unknown;
  far?: unknown;
  /** Which one */
  id: number;
  map?: Record<string, boolean | 0>;
  tags?: (string | null)[];
  tree?: {
    next?: unknown;
  };
  /** Default: "a" */
  "x-y"?: "a" | 1;
}): Promise<{}>`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTypesOfOddSchemasEnd(t *testing.T) {
	defs := `"d0": {"type": "string"}`
	for i := range 40 { // written out, this has 2^40 parts
		defs += fmt.Sprintf(`, "d%d": {"anyOf": [{"$ref": "#/d/d%d"}, {"$ref": "#/d/d%[2]d"}]}`, i+1, i)
	}
	for _, schema := range []string{``, `[`, `{"$ref": "#"}`, `{"type": 3, "required": true}`, `{"$ref": "#/d/d40", "d": {` + defs + `}}`} {
		if got := Typed(api.Tool{Name: "t", InputSchema: json.RawMessage(schema)}); !strings.HasPrefix(got, "tools.t(args: ") || len(got) > 100_000 {
			t.Errorf("%.40s: got %.100s (%d bytes)", schema, got, len(got))
		}
	}
}
