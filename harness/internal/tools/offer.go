package tools

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fleet"
	"github.com/harness/harness/harness/internal/text"
	"github.com/harness/harness/harness/internal/tools/search"
)

const (
	bytesPerToken = 4
	windowShare   = 5 // the tools may fill a fifth of the context window
)

// A catalog is the tools of one snapshot that a model may use.
type catalog struct {
	source []api.Tool // the snapshot's own slice, which stays the same while they do
	tools  []api.Tool
	tokens int64
	index  func() *search.Index
}

func (r *Runner) catalogOf(snap *fleet.Snapshot) *catalog {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.catalog; c != nil && len(c.source) == len(snap.Tools) && (len(c.source) == 0 || &c.source[0] == &snap.Tools[0]) {
		return c
	}
	c := &catalog{source: snap.Tools, tools: visible(snap.Tools)}
	c.index = sync.OnceValue(func() *search.Index { return search.NewIndex(c.tools) })
	for _, t := range c.tools {
		c.tokens += int64(len(t.Name)+len(t.Description)+len(t.InputSchema)) / bytesPerToken
	}
	r.catalog = c
	return c
}

// An offering is the last answer of Offer, with what it was made from.
type offering struct {
	catalog   *catalog
	mode      string
	resources bool
	tools     []api.Tool
}

// Offer returns the tools of a model request: the built-ins, and the snapshot's
// tools in the way that tools.mode says. While nothing changes it returns the
// same slice. maxTools is the provider's cap, or 0.
func (r *Runner) Offer(snap *fleet.Snapshot, maxTools int, window func() int64) []api.Tool {
	mode := r.opts.View().Settings.Tools.Mode
	next := offering{catalog: r.catalogOf(snap), resources: snap.HasResources}
	var why *api.Problem
	next.mode, why = next.choose(mode, maxTools, window)

	r.mu.Lock()
	last := r.offering
	if last.catalog == next.catalog && last.mode == next.mode && last.resources == next.resources {
		r.mu.Unlock()
		return last.tools
	}
	next.tools = next.list()
	r.offering = next
	r.mu.Unlock()
	if why != nil && last.mode != next.mode {
		r.report(*why)
	}
	return next.tools
}

// choose returns direct, search or code, and a problem if the tools' number or size decided.
func (o offering) choose(mode string, maxTools int, window func() int64) (string, *api.Problem) {
	count, tokens := basicTools+len(o.catalog.tools), o.catalog.tokens
	if o.resources {
		count++
	}
	why := api.Problem{Level: api.LevelNotice, Code: "tools_searched", Subject: "tools.mode",
		Hint: "every tool can still be called; to offer them directly, switch some servers off with `harness mcp disable`"}
	switch {
	case mode == "search" || mode == "code":
		return mode, nil
	case maxTools > 0 && count > maxTools:
		if mode == "direct" {
			why.Level = api.LevelWarning
		}
		why.Message = fmt.Sprintf("%d tools are more than the %d that the provider takes, so the model finds them by search", count, maxTools)
	case mode != "direct" && tokens > 0 && tokens > window()/windowShare:
		why.Message = fmt.Sprintf("%s would fill over a fifth of the context window (about %d tokens), so the model finds them by search",
			text.Count(len(o.catalog.tools), "tool"), tokens)
	default:
		return "direct", nil
	}
	return "search", &why
}

func (o offering) list() []api.Tool {
	var tools []api.Tool
	for i, b := range builtIns() {
		switch {
		case i < basicTools, b.name == readResource && o.resources, b.name == runCode && o.mode == "code":
			tools = append(tools, b.tool())
		case b.name == searchTools && o.mode != "direct":
			b.description += o.catalog.servers()
			tools = append(tools, b.tool())
		}
	}
	switch o.mode {
	case "direct":
		tools = append(tools, o.catalog.tools...)
	case "search":
		tools = append(tools, caller().tool())
	}
	return slices.Clip(tools)
}

// servers tells the model what there is to search for.
func (c *catalog) servers() string {
	var names []string
	for _, t := range c.tools {
		names = append(names, t.Server)
	}
	if slices.Sort(names); len(names) == 0 {
		return ""
	}
	return " The servers: " + strings.Join(slices.Compact(names), ", ") + "."
}
