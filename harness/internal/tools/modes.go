package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/text"
	"github.com/harness/harness/harness/internal/tools/code"
	"github.com/harness/harness/harness/internal/tools/search"
)

const (
	defaultFound = 8  // tools that a search describes
	maxFound     = 50 // the most that it can be asked for
	moreFound    = 20 // further matches that it only names
)

type searchArguments struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func (r *Runner) prepareSearch(j *job, in searchArguments) error {
	j.action.Harmless = true
	j.run = func(context.Context) (api.Result, error) {
		catalog := r.catalogOf(r.opts.Fleet.Snapshot())
		found := catalog.index().Find(text.Prefix(in.Query, 1000))
		if len(found) == 0 {
			return api.TextResult("No tool matches. Try other words, or an empty query to list all." + catalog.servers()), nil
		}
		if strings.TrimSpace(in.Query) == "" {
			return api.TextResult(strings.Join(names(found), "\n")), nil
		}
		describe := search.Plain
		if r.opts.View().Settings.Tools.Mode == "code" {
			describe = search.Typed
		}
		n := min(cmp.Or(max(in.Limit, 0), defaultFound), maxFound, len(found))
		var parts []string
		for _, t := range found[:n] {
			parts = append(parts, describe(t))
		}
		if rest := found[n:]; len(rest) > 0 {
			parts = append(parts, fmt.Sprintf("[%d more match less well. The next: %s]", len(rest), strings.Join(names(rest[:min(len(rest), moreFound)]), ", ")))
		}
		return api.TextResult(strings.Join(parts, "\n\n")), nil
	}
	return nil
}

func names(tools []api.Tool) []string {
	all := make([]string, len(tools))
	for i, t := range tools {
		all[i] = t.Name
	}
	return all
}

type callArguments struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// unwrap makes a call_tool job the call inside it, so that rules, policy, events
// and the journal's verdict see the tool that really runs.
func unwrap(j *job) error {
	return with(j, caller(), func(j *job, in callArguments) (err error) {
		var quoted string // some models send the object as text
		if json.Unmarshal(in.Arguments, &quoted) == nil {
			in.Arguments = json.RawMessage(quoted)
		}
		j.call.Name = in.Tool
		j.call.Arguments, err = object(in.Arguments)
		return err
	})
}

type codeArguments struct {
	Code string `json:"code"`
}

func (r *Runner) prepareCode(j *job, in codeArguments) error {
	switch {
	case r.opts.View().Settings.Tools.Mode != "code":
		return errors.New("run_code is off, as tools.mode is not code; call the tools themselves")
	case j.call.Origin == api.FromCode:
		return errors.New("a script cannot run another")
	}
	j.action.Harmless = true // each call that it makes is judged
	j.run = func(ctx context.Context) (api.Result, error) { return r.runScript(ctx, j.call, in.Code), nil }
	return nil
}

func (r *Runner) runScript(parent context.Context, call api.Call, source string) api.Result {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	limit := r.opts.View().Settings.Tools.CodeTimeout
	clock := code.NewClock(limit, func() { stop(fmt.Errorf("it was killed at its timeout of %v (tools.codeTimeout)", limit)) })
	defer clock.Pause()

	var mu sync.Mutex
	fates := map[int]string{}
	output, err := code.Run(ctx, r.opts.Keeper, code.Script{Code: source,
		Call: func(ctx context.Context, n int, tool string, arguments json.RawMessage) api.Result {
			j := r.prepare(api.Call{ID: fmt.Sprintf("%s.%d", call.ID, n), Parent: call.ID, Origin: api.FromCode, Name: tool, Arguments: arguments})
			j.clock = clock
			result, err := r.do(ctx, j)
			if err != nil {
				stop(err)
			}
			mu.Lock()
			defer mu.Unlock()
			fates[n] = fmt.Sprintf("%d. %s: %s", n, r.summary(j.call, 100), fate(ctx, j, result))
			return result
		}})
	if err == nil {
		return api.TextResult(cmp.Or(strings.TrimSuffix(output, "\n"), "[The script printed nothing.]"))
	}
	told := "The script failed: " + err.Error()
	if parent.Err() != nil {
		told = "The script was interrupted."
	}
	if len(fates) > 0 {
		told += "\nIts calls:"
		for _, n := range slices.Sorted(maps.Keys(fates)) {
			told += "\n" + fates[n]
		}
	}
	told = r.opts.Secrets.Redact(told)
	if output != "" {
		told += "\nIts output:\n" + output
	}
	return api.ErrorResult(told)
}

// fate says how a script's call ended, so that the model does not repeat one that ran.
func fate(ctx context.Context, j *job, result api.Result) string {
	switch {
	case !j.ran:
		return "did not run"
	case !result.IsError:
		return "succeeded"
	case ctx.Err() != nil:
		return "was interrupted, and may have run"
	}
	return "failed: " + text.Excerpt(result.Text(), 200)
}
