package acp

import (
	"encoding/json"
	"path/filepath"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/harness/harness/harness/internal/api"
)

func (s *session) startCall(id acp.ToolCallId, call api.Call, summary string, status acp.ToolCallStatus) acp.SessionUpdate {
	update := acp.StartToolCall(id, summary, acp.WithStartKind(kind(call)), acp.WithStartStatus(status))
	update.ToolCall.RawInput = call.Arguments
	if path := s.path(call); path != "" {
		update.ToolCall.Locations = []acp.ToolCallLocation{{Path: path}}
	}
	return update
}

// kind leaves a server's tool as other whatever it says of itself, since some
// clients approve by kind.
func kind(call api.Call) acp.ToolKind {
	switch call.Name {
	case "read":
		return acp.ToolKindRead
	case "write", "edit":
		return acp.ToolKindEdit
	case "glob", "grep":
		return acp.ToolKindSearch
	case "bash", "run_code":
		return acp.ToolKindExecute
	}
	return acp.ToolKindOther
}

// path returns the file that a call reads or changes, if it names one.
func (s *session) path(call api.Call) string {
	var in struct{ Path string }
	if k := kind(call); k != acp.ToolKindRead && k != acp.ToolKindEdit || json.Unmarshal(call.Arguments, &in) != nil || in.Path == "" {
		return ""
	}
	if rest, ok := strings.CutPrefix(in.Path, "~/"); ok {
		return filepath.Join(s.host.Dirs.Home, rest)
	}
	if filepath.IsAbs(in.Path) {
		return in.Path
	}
	return filepath.Join(s.host.Dirs.Dir, in.Path)
}

func words(text string) []acp.ToolCallContent {
	if text == "" {
		return []acp.ToolCallContent{}
	}
	return []acp.ToolCallContent{acp.ToolContent(acp.TextBlock(text))}
}

// changes turns each hunk of a unified diff into the old and new text that editors compare.
func (s *session) changes(call api.Call, diff string) []acp.ToolCallContent {
	hunks := strings.Split("\n"+diff, "\n@@")[1:]
	if len(hunks) == 0 {
		return words(diff) // it says why there is none
	}
	var all []acp.ToolCallContent
	for _, hunk := range hunks {
		var before, after strings.Builder
		for _, line := range strings.Split(hunk, "\n")[1:] {
			if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "-") {
				before.WriteString(line[1:] + "\n")
			}
			if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "+") {
				after.WriteString(line[1:] + "\n")
			}
		}
		change := acp.ToolDiffContent(s.path(call), after.String(), before.String())
		if strings.HasPrefix(diff, "--- /dev/null") {
			change.Diff.OldText = nil // which marks a new file
		}
		all = append(all, change)
	}
	return all
}
