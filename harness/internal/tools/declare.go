package tools

import (
	"encoding/json"
	"slices"

	"github.com/harness/harness/harness/internal/api"
)

const (
	searchTools = "search_tools"
	callTool    = "call_tool"
	runCode     = "run_code"
)

// A builtIn is a tool of our own, as a model is told of it.
type builtIn struct {
	name, description, schema string
	reads                     bool // it changes nothing
}

// basicTools is how many of builtIns are offered in every mode.
const basicTools = 6

func builtIns() [9]builtIn {
	return [...]builtIn{
		{name: "read", reads: true,
			description: "Read a text file as numbered lines, view an image, or list a folder. A long file comes in pages.",
			schema: `{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer","description":"First line, from 1"},` +
				`"limit":{"type":"integer","description":"Number of lines"},` +
				`"column":{"type":"integer","description":"First byte of the first line, to page through a very long one"}},"required":["path"]}`},
		{name: "write",
			description: "Create a file and its folders, or replace a whole file. Use edit to change part of one.",
			schema:      `{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`},
		{name: "edit",
			description: "Replace text in a file. old must occur exactly once, with its indentation and without the line numbers that read shows.",
			schema: `{"type":"object","properties":{"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"},` +
				`"all":{"type":"boolean","description":"Replace every occurrence"}},"required":["path","old","new"]}`},
		{name: "bash",
			description: "Run a command in a new Bash in the working folder, with no terminal or input. " +
				"Whatever it leaves running in the background is ended when it returns.",
			schema: `{"type":"object","properties":{"command":{"type":"string"},` +
				`"timeout":{"type":"number","description":"In seconds; 120 by default"}},"required":["command"]}`},
		{name: "glob", reads: true,
			description: "Find files by a pattern such as src/**/*.{ts,tsx}. Honours .gitignore.",
			schema: `{"type":"object","properties":{"pattern":{"type":"string"},` +
				`"path":{"type":"string","description":"Folder to start from"}},"required":["pattern"]}`},
		{name: "grep", reads: true,
			description: "Find the lines that match an RE2 regular expression. Honours .gitignore.",
			schema: `{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"File or folder"},` +
				`"glob":{"type":"string","description":"Only files such as *.go"},"ignore_case":{"type":"boolean"},` +
				`"context":{"type":"integer","description":"Lines around each match"},"files_only":{"type":"boolean"}},"required":["pattern"]}`},
		{name: readResource, reads: true,
			description: "Read a resource of an MCP server. Without uri, list that server's resources.",
			schema:      `{"type":"object","properties":{"server":{"type":"string"},"uri":{"type":"string"}},"required":["server"]}`},
		{name: searchTools, reads: true,
			description: "Find MCP servers' tools by a few keywords or by full names, with what they take. An empty query lists all names.",
			schema: `{"type":"object","properties":{"query":{"type":"string"},` +
				`"limit":{"type":"integer","description":"8 by default"}},"required":["query"]}`},
		{name: runCode,
			description: "Run JavaScript that calls tools: `const text = await tools.NAME(args)`. Get the MCP tools' names and types from " +
				"search_tools; your other tools work there too. A call gives its structured result if it has one, else its text, and throws " +
				"if it fails or is denied. Only what you console.log or return comes back, so loop and filter in the script, and use " +
				"Promise.all for independent calls. There are no modules, timers, files or network, and nothing is kept between runs.",
			schema: `{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`},
	}
}

// caller is call_tool, which only wraps another call and so is not among builtIns.
func caller() builtIn {
	return builtIn{name: callTool, description: "Call a tool that search_tools has found.",
		schema: `{"type":"object","properties":{"tool":{"type":"string","description":"Its full name"},` +
			`"arguments":{"type":"object","additionalProperties":true}},"required":["tool"]}`}
}

func findBuiltIn(name string) (builtIn, bool) {
	all := builtIns()
	if i := slices.IndexFunc(all[:], func(b builtIn) bool { return b.name == name }); i >= 0 {
		return all[i], true
	}
	return builtIn{}, false
}

func (b builtIn) tool() api.Tool {
	return api.Tool{Name: b.name, Description: b.description, InputSchema: json.RawMessage(b.schema)}
}
