package tools

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/journal"
	"github.com/harness/harness/harness/internal/policy"
	"github.com/harness/harness/harness/internal/projection"
	"github.com/harness/harness/harness/internal/settings"
	"github.com/harness/harness/harness/internal/text"
	"github.com/harness/harness/harness/internal/tools/prompt"
)

// judges are the rules and the policy plugins of one view.
type judges struct {
	view    *projection.View
	rules   *policy.Rules
	plugins policy.Plugins
}

// current returns the judges of the present view, which are made once for it.
func (r *Runner) current() *judges {
	view := r.opts.View()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.judges == nil || r.judges.view != view {
		place := policy.Place{Dirs: r.opts.Dirs, Protected: view.Files, Plugins: view.Plugins, Readable: func() []string {
			return append(prompt.SkillFolders(r.opts.Dirs), r.opts.Journal.Dir())
		}}
		layers := append(slices.Clone(view.Settings.Permissions), settings.Permissions{Source: "this session", Allow: r.granted})
		r.judges = &judges{view, policy.NewRules(place, layers), policy.NewPlugins(view.Plugins)}
	}
	return r.judges
}

// admit decides whether a call runs. If it does not, the result says why.
func (r *Runner) admit(ctx context.Context, judges *judges, j *job) (journal.Verdict, api.Result) {
	if j.refusal != nil && ctx.Err() == nil {
		return r.refuse("harness", j.refusal.Error(), "The call was not made: "+j.refusal.Error())
	}
	v, plugins := r.judge(ctx, judges, j)
	origin := j.call.Origin
	switch {
	case ctx.Err() != nil:
		return r.refuse("harness", "interrupted", neverStarted)
	case v.Decision == policy.Deny:
		return r.refuse(v.By, v.Reason, "Denied by "+v.Reason+".\nThe call did not run. Do not try to get round this.")
	case v.Decision == policy.Allow:
	case v.Decision == policy.Ask && origin != api.FromModel && origin != api.FromCode:
		v = policy.Verdict{By: string(origin), Reason: "the caller does its own asking"}
	case v.Decision == policy.Ask && r.opts.Yes && !judges.view.Settings.Managed.ForbidYes:
		v = policy.Verdict{By: "--yes"}
	case r.opts.Approve == nil || origin == api.FromGateway || origin == api.FromCard:
		return r.unattended(judges, j, v)
	}
	if j.plan != nil {
		switch err := j.plan(); {
		case err == nil:
		case v.Decision == policy.Allow || judges.rules.Judge(policy.Action{Name: "read", Read: j.action.Write}).Decision == policy.Allow:
			return r.refuse("harness", err.Error(), "Nothing was changed: "+err.Error())
		default: // why it fails tells of a file that the model may not read unasked
			j.run = func(context.Context) (api.Result, error) {
				return api.Result{}, fmt.Errorf("nothing was changed: %w", err)
			}
		}
	}
	if v.Decision != policy.Allow {
		return r.ask(ctx, j, v, plugins)
	}
	return r.allow(v.By, v.Reason, plugins)
}

// allow puts on record who allowed a call, and what the policy plugins said of it.
func (r *Runner) allow(by, reason string, plugins policy.Verdict) (journal.Verdict, api.Result) {
	switch {
	case plugins.Decision != policy.Allow:
		reason += "; asked for by " + plugins.Reason
	case plugins.Reason != "":
		reason += "; passed by " + plugins.Reason
	}
	return journal.Verdict{Allowed: true, By: by, Reason: r.opts.Secrets.Redact(strings.TrimPrefix(reason, "; "))}, api.Result{}
}

// judge returns the verdict of rules and plugins together, and that of the plugins alone.
func (r *Runner) judge(ctx context.Context, judges *judges, j *job) (all, plugins policy.Verdict) {
	if ctx.Err() != nil {
		return policy.Verdict{Decision: policy.Deny}, policy.Verdict{}
	}
	if j.locate != nil {
		j.locate()
	}
	if all = judges.rules.Judge(j.action); all.Decision == policy.Deny {
		return all, policy.Verdict{}
	}
	plugins, problem := judges.plugins.Call(ctx, r.request(j))
	if problem != nil && ctx.Err() == nil {
		r.report(*problem)
	}
	return all.And(plugins), plugins
}

// refuse takes the journal's reason and the model's text, whose first line people see too.
func (r *Runner) refuse(by, reason, told string) (journal.Verdict, api.Result) {
	return journal.Verdict{By: by, Reason: text.Cut(r.opts.Secrets.Redact(reason), maxQuestion)}, r.failure(told)
}

// unattended refuses what would ask when nobody can answer, and tells whoever
// reads the output what would have allowed it.
func (r *Runner) unattended(judges *judges, j *job, v policy.Verdict) (journal.Verdict, api.Result) {
	needs, ways := "approval", []string{}
	if rules := r.offerable(v); len(rules) > 0 {
		quoted := make([]string, len(rules))
		for i, rule := range rules {
			quoted[i] = strconv.Quote(rule)
		}
		ways = append(ways, "add "+strings.Join(quoted, ", ")+" to permissions.allow in "+r.opts.Dirs.Short(settings.UserFile(r.opts.Dirs)))
	} else if v.Decision == policy.Ask && v.By == "rule" {
		ways = append(ways, "take out that rule")
	}
	switch {
	case v.Decision == policy.AskPerson:
		needs, ways = "a person's approval, which --yes does not give", []string{"approve it in the chat, `harness`"}
	case !judges.view.Settings.Managed.ForbidYes:
		ways = append(ways, "pass --yes")
	default:
		ways = append(ways, "approve it in the chat, `harness` (the managed settings forbid --yes)")
	}
	r.report(api.Problem{Level: api.LevelWarning, Code: "approval_needed", Subject: j.call.Name,
		Message: fmt.Sprintf("`%s` was not run, as it needs %s: %s", r.summary(j.call, maxSummary), needs, v.Reason),
		Hint:    strings.Join(ways, ", or ")})
	return r.refuse(v.By, "nobody could approve it: "+v.Reason,
		fmt.Sprintf("Not run: it needs approval (%s).\nNobody is here to give it. Go on without it, and tell the user what was left undone.", v.Reason))
}

// offerable returns the rules that would allow a call, unless they hold a secret.
func (r *Runner) offerable(v policy.Verdict) []string {
	if slices.ContainsFunc(v.Rules, func(rule string) bool { return r.opts.Secrets.Redact(rule) != rule }) {
		return nil
	}
	return v.Rules
}

// ask puts a call to the person. plugins is the policy plugins' part in v.
func (r *Runner) ask(ctx context.Context, j *job, v, plugins policy.Verdict) (journal.Verdict, api.Result) {
	if j.clock != nil {
		j.clock.Pause()
		defer j.clock.Resume()
	}
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
		return r.refuse("harness", "interrupted", neverStarted)
	}
	// The answer to an earlier question may cover this call too.
	if now := r.current().rules.Judge(j.action).And(plugins); now.Decision == policy.Allow {
		return r.allow(now.By, now.Reason, plugins)
	}
	rules := r.offerable(v)
	consent, err := r.opts.Approve(ctx, api.Approval{Call: r.shown(j.call), Summary: r.summary(j.call, maxQuestion),
		Diff: r.opts.Secrets.Redact(j.diff), Reason: text.Line(r.opts.Secrets.Redact(v.Reason)), Rules: api.List(rules)})
	switch {
	case ctx.Err() != nil:
		return r.refuse("harness", "interrupted", neverStarted)
	case err != nil:
		return r.refuse("harness", "asking failed: "+err.Error(), "The call did not run, since the user could not be asked: "+err.Error())
	case consent == api.AllowSession || consent == api.AllowAlways:
		r.grant(ctx, rules, consent == api.AllowAlways)
	case consent != api.AllowOnce:
		return r.refuse("user", v.Reason, "Declined by the user.\nThe call did not run. Do not try it another way; ask what they want instead.")
	}
	if len(rules) == 0 {
		consent = api.AllowOnce
	}
	// The settings may have changed while the person thought.
	if now := r.current().rules.Judge(j.action); now.Decision == policy.Deny {
		return r.refuse(now.By, now.Reason, "Denied by "+now.Reason+".\nThe call did not run.")
	}
	return r.allow("user", string(consent), plugins)
}

// grant adds allow rules to the session, and with keep to the user's settings.
// They never go to the project's, which other people share.
func (r *Runner) grant(ctx context.Context, rules []string, keep bool) {
	r.mu.Lock()
	r.granted, r.judges = slices.Concat(r.granted, rules), nil
	r.mu.Unlock()
	if !keep {
		return
	}
	path := settings.UserFile(r.opts.Dirs)
	for _, rule := range rules {
		if err := projection.AllowRule(ctx, r.opts.Dirs, path, rule); err != nil {
			r.report(api.Problem{Level: api.LevelWarning, Code: "rule_not_saved", Subject: path,
				Message: fmt.Sprintf("%s holds for this session only: %v", rule, err),
				Hint:    fmt.Sprintf("add %q to permissions.allow there", rule)})
		}
	}
}
