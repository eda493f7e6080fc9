package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fleet"
	"github.com/harness/harness/harness/internal/policy"
	"github.com/harness/harness/harness/internal/text"
)

const (
	readResource = "read_resource"
	getPrompt    = "get_prompt" // a prompt's name in journals and events; no model calls it
)

func (r *Runner) prepareTool(j *job) error {
	snap := r.opts.Fleet.Snapshot()
	tool, ok := snap.Tool(j.call.Name)
	switch origin := j.call.Origin; {
	case !ok:
		return unknownTool(snap, j.call)
	case tool.AppOnly && (origin == api.FromModel || origin == api.FromCode || origin == api.FromGateway):
		return fmt.Errorf("%s is only for its server's own cards", tool.Name)
	case tool.ModelOnly && origin == api.FromCard:
		return fmt.Errorf("%s is not open to cards", tool.Name)
	}
	j.action, j.view = policy.Action{Kind: policy.Tool, Name: tool.Name, Server: tool.Server, Tool: tool.Tool}, tool.View
	j.parallel = func() bool {
		var hints struct{ ReadOnlyHint, DestructiveHint *bool }
		if json.Unmarshal(tool.Annotations, &hints) != nil || hints.ReadOnlyHint == nil && hints.DestructiveHint == nil {
			return true // the model asked for them together, and the server says nothing against it
		}
		return hints.ReadOnlyHint != nil && *hints.ReadOnlyHint
	}
	j.run = func(ctx context.Context) (api.Result, error) {
		return r.opts.Fleet.Call(ctx, fleet.Request{Server: tool.Server, Tool: tool.Tool, Arguments: j.call.Arguments, Elicit: r.elicit(j),
			Progress: func(p api.CallProgress) {
				p.ID, p.Message = j.call.ID, text.Line(r.opts.Secrets.Redact(p.Message))
				r.opts.Emit(p)
			}})
	}
	return nil
}

// elicit keeps a script's clock still while the person answers a server.
func (r *Runner) elicit(j *job) func(context.Context, api.Elicitation) (api.Elicited, error) {
	if j.clock == nil || r.opts.Elicit == nil {
		return r.opts.Elicit
	}
	return func(ctx context.Context, e api.Elicitation) (api.Elicited, error) {
		j.clock.Pause()
		defer j.clock.Resume()
		return r.opts.Elicit(ctx, e)
	}
}

// unknownTool says why the tool's server is missing, or what may have been meant.
func unknownTool(snap *fleet.Snapshot, call api.Call) error {
	name := text.Cut(call.Name, maxSummary)
	var owner api.ServerState
	for _, s := range snap.Servers {
		if strings.HasPrefix(alike(name), "mcp__"+alike(s.Name)+"__") && len(s.Name) > len(owner.Name) {
			owner = s
		}
	}
	if owner.Name != "" && owner.State != api.Connected && owner.Tools == 0 {
		return fmt.Errorf("%s is not available: its server %s is %s", name, owner.Name,
			strings.TrimSuffix(string(owner.State)+": "+owner.Reason, ": "))
	}
	var names, near, siblings []string
	if call.Origin == api.FromModel || call.Origin == api.FromCode {
		for _, b := range builtIns() {
			names = append(names, b.name)
		}
	}
	for _, t := range visible(snap.Tools) {
		if names = append(names, t.Name); t.Tool == name || t.Server+"__"+t.Tool == name {
			near = append(near, t.Name)
		}
		if t.Server == owner.Name {
			siblings = append(siblings, t.Name)
		}
	}
	if near = append(near, text.Near(name, names)...); len(near) > 0 {
		return fmt.Errorf("there is no tool %q; did you mean %s?", name, strings.Join(near[:min(len(near), 5)], " or "))
	}
	if len(siblings) > 0 {
		return fmt.Errorf("there is no tool %q; %s has %s", name, owner.Name, text.Cut(strings.Join(siblings, ", "), 1000))
	}
	return fmt.Errorf("there is no tool %q", name)
}

// alike spells a name so that it meets one whose illegal characters were replaced.
func alike(name string) string {
	return strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' {
			return c
		}
		return '_'
	}, name)
}

func visible(tools []api.Tool) []api.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t api.Tool) bool { return t.AppOnly })
}

type resourceArguments struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (r *Runner) prepareResource(j *job, in resourceArguments) error {
	j.action = policy.Action{Kind: policy.Resource, Name: readResource, Server: in.Server, Tool: in.URI, Harmless: in.URI == ""}
	j.run = func(ctx context.Context) (api.Result, error) {
		if in.URI == "" {
			return r.listResources(ctx, in.Server)
		}
		resources, err := r.opts.Fleet.ReadResource(ctx, in.Server, in.URI)
		result := api.Result{Content: []api.Content{}}
		for _, resource := range resources {
			part := api.Content{Type: "resource", Resource: &resource}
			if j.call.Origin == api.FromModel && resource.Blob != nil && strings.HasPrefix(resource.MIMEType, "image/") {
				part = api.Content{Type: "image", MIMEType: resource.MIMEType, Data: resource.Blob}
			}
			result.Content = append(result.Content, part)
		}
		return result, err
	}
	return r.checkServer(in.Server)
}

func (r *Runner) checkServer(name string) error {
	snap := r.opts.Fleet.Snapshot()
	if _, ok := snap.Server(name); ok {
		return nil
	}
	names := make([]string, len(snap.Servers))
	for i, s := range snap.Servers {
		names[i] = s.Name
	}
	return fmt.Errorf("there is no server %q; the servers are: %s", name, strings.Join(names, ", "))
}

func (r *Runner) listResources(ctx context.Context, server string) (api.Result, error) {
	resources, err := r.opts.Fleet.Resources(ctx, server)
	lines := []string{server + " has " + text.Count(len(resources), "resource") + "."}
	for _, info := range resources {
		lines = append(lines, text.Line(strings.Join([]string{info.URI + info.URITemplate, info.MIMEType, info.Name, info.Description}, " ")))
	}
	return api.TextResult(strings.Join(lines, "\n")), err
}

// Resources lists a server's resources and templates by the one path.
func (r *Runner) Resources(ctx context.Context, origin api.Origin, server string) (infos []fleet.ResourceInfo, err error) {
	in := resourceArguments{Server: server}
	arguments, _ := json.Marshal(in) // strings always encode
	j := newJob(api.Call{Origin: origin, Name: readResource, Arguments: arguments})
	j.refusal = r.prepareResource(j, in)
	j.run = func(ctx context.Context) (api.Result, error) {
		listed, err := r.opts.Fleet.Resources(ctx, server)
		data, _ := json.Marshal(listed) // strings always encode
		return api.TextResult(string(data)), err
	}
	parts, err := r.fetch(ctx, j)
	if err == nil && json.Unmarshal([]byte(api.Result{Content: parts}.Text()), &infos) != nil {
		return nil, &api.Error{Code: "denied", Message: "a policy replaced the list of " + server + "'s resources", Hint: "see `harness plugin list`"}
	}
	return infos, err
}

// ReadResource reads a server's resource by the one path.
func (r *Runner) ReadResource(ctx context.Context, origin api.Origin, server, uri string) ([]api.Resource, error) {
	in := resourceArguments{server, uri}
	arguments, _ := json.Marshal(in) // strings always encode
	j := newJob(api.Call{Origin: origin, Name: readResource, Arguments: arguments})
	j.refusal = r.prepareResource(j, in)
	parts, err := r.fetch(ctx, j)
	resources := make([]api.Resource, len(parts))
	for i, part := range parts {
		resources[i] = api.Resource{URI: uri, MIMEType: "text/plain", Text: part.String()} // as a policy may leave it
		if part.Resource != nil {
			resources[i] = *part.Resource
		}
	}
	return resources, err
}

// GetPrompt gets a server's prompt by the one path.
func (r *Runner) GetPrompt(ctx context.Context, origin api.Origin, server, name string, args map[string]string) ([]fleet.PromptMessage, error) {
	arguments, _ := json.Marshal(args) // strings always encode
	j := newJob(api.Call{Origin: origin, Name: getPrompt + " " + server + " " + name, Arguments: arguments})
	j.action = policy.Action{Kind: policy.Prompt, Name: "mcp__" + server, Server: server, Tool: name}
	j.refusal = r.checkServer(server)
	var original []fleet.PromptMessage
	j.run = func(ctx context.Context) (result api.Result, err error) {
		original, err = r.opts.Fleet.GetPrompt(ctx, server, name, args)
		for _, m := range original {
			result.Content = append(result.Content, m.Content)
		}
		return result, err
	}
	parts, err := r.fetch(ctx, j)
	messages := make([]fleet.PromptMessage, len(parts))
	for i, part := range parts {
		messages[i] = fleet.PromptMessage{Role: "user", Content: part}
		if len(parts) == len(original) { // else a policy has rewritten it
			messages[i].Role = original[i].Role
		}
	}
	return messages, err
}

// fetch runs a job for a caller that wants an error, not an error result.
func (r *Runner) fetch(ctx context.Context, j *job) ([]api.Content, error) {
	result, err := r.do(ctx, j)
	switch {
	case err != nil:
		return nil, err
	case !result.IsError:
		return result.Content, nil
	case j.refusal != nil:
		return nil, &api.Error{Kind: api.NotFound, Code: "unknown_server", Message: j.refusal.Error(), Hint: "see `harness mcp list`"}
	case !j.ran && ctx.Err() == nil:
		return nil, &api.Error{Code: "denied", Message: result.Text(), Hint: "see the permissions in the settings, and `harness plugin list`"}
	}
	return nil, &api.Error{Code: "call_failed", Message: result.Text(), Hint: "see `harness mcp logs " + j.action.Server + "`"}
}
