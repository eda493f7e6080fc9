package projection

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

func TestTrustGoesEntryByEntry(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", servers("mine"))
	w.write("project/x.json", servers("a", "b", "mine=theirs"))
	view := w.expect("a:untrusted b:untrusted mine", "untrusted", "untrusted_shadowed")
	w.same([]any{view.Config.Servers[2].Command, view.Trusted}, []any{"run-mine", false})
	w.says(fmt.Sprint(view.Pending[2].Details), "replaces your server")
	w.trust()
	w.same(w.expect("a b mine").Config.Servers[2].Command, "theirs")

	w.write("project/x.json", servers("a", "b=changed"))
	w.same(w.expect("a b:untrusted mine", "untrusted").Pending[0].Changed, true)
	w.write("project/x.json", `{"mcpServers": {"a": {"command": "run-a", "disabled": true}}}`)
	w.expect("a:disabled mine", "server_removed")
	w.must(w.host().Revoke(t.Context()))
	w.expect("a:untrusted mine", "untrusted")
}

func TestAProjectCannotSwitchTheUsersServers(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", `{"mcpServers": {"on": {"command": "a"}, "off": {"command": "b", "disabled": true}, "third": {"command": "c"}}}`)
	w.write("project/x.json", `{"off": ["on"], "on": ["off"]}`)
	w.write(projectFile, `{"overrides": {"third": {"disabled": true}}}`)
	w.same(len(w.expect("off:disabled on third", "untrusted").Pending), 3)
	w.trust()
	w.expect("off on:disabled third:disabled")

	// The user's own edit is not the project's.
	w.write("home/x.json", `{"mcpServers": {"on": {"command": "new"}, "off": {"command": "b"}, "third": {"command": "c"}}}`)
	w.same(w.expect("off on:disabled third:disabled").Config.Servers[1].Command, "new")
	w.write("project/x.json", "{oops")
	w.expect("off on:disabled* third:disabled", "source_failed")
}

func TestAChangedEnvFileAsksAgain(t *testing.T) {
	w := newWorld(t)
	w.write(projectFile, `{"mcpServers": {"a": {"command": "a", "envFile": ".env"}}}`)
	w.write("project/.env", "A=1")
	w.trust()
	w.expect("a")
	w.write("project/.env", "NODE_OPTIONS=x")
	w.says(fmt.Sprint(w.expect("a:untrusted", "untrusted").Pending[0].Details), "NODE_OPTIONS")
}

func TestProjectSettings(t *testing.T) {
	w := newWorld(t, "x")
	w.write(projectFile, `{"model": "a/b", "effort": "low", "providers": {"a": {}}, "sources": {"disable": ["x"]},
		"plugins": {"guard": {"disabled": true}, "x": {"disabled": true}}}`)
	ignored := slices.Repeat([]string{"setting_ignored"}, 4)
	w.same(w.expect("", append(ignored, "untrusted")...).Settings.Model, "")
	w.trust()
	s := w.expect("", ignored...).Settings
	w.same([]any{s.Model, len(s.Providers), len(s.Plugins), len(s.Sources.Disable)}, []any{"a/b", 0, 0, 0})
	w.write(projectFile, `{"model": "a/c", "effort": "low"}`)
	s = w.expect("", "untrusted").Settings
	w.same([]string{s.Model, s.Effort}, []string{"", "low"})
}

func TestTrustedRulesHold(t *testing.T) {
	w := newWorld(t)
	rules := func(v *View) [3][]string {
		p := v.Settings.Permissions[0]
		return [3][]string{p.Allow, p.Ask, p.Deny}
	}
	w.write(projectFile, `{"permissions": {"allow": ["a"], "ask": ["q"], "deny": ["d"]}, "mcpServers": {"s": {"command": "s"}}}`)
	w.trust()
	w.write(projectFile, "{oops")
	w.same(rules(w.expect("s*", "source_failed")), [3][]string{{"a"}, {"q"}, {"d"}})
	w.must(os.Remove(w.path(projectFile)))
	w.same(rules(w.expect("", "untrusted", "server_removed")), [3][]string{nil, {"q"}, {"d"}})
	w.write(projectFile, `{"permissions": {"allow": ["d"], "ask": ["q"]}}`)
	w.same(rules(w.expect("", "untrusted")), [3][]string{nil, {"q"}, {"d"}})
	w.opts.Trust = true
	w.same(rules(w.expect("")), [3][]string{{"d"}, {"q"}, nil})
	w.opts.Trust = false
	w.trust()
	w.same(rules(w.expect("")), [3][]string{{"d"}, {"q"}, nil})
}

func TestTheFlagTrustsOnlyThePresent(t *testing.T) {
	w := newWorld(t, "x")
	w.write("project/x.json", servers("a"))
	w.opts.Trust = true
	p := w.host()
	w.expectOf(p, "a")
	w.write("project/x.json", servers("a", "b"))
	w.expectOf(p, "a b:untrusted", "untrusted")
	w.opts.Trust = false
	w.expect("a:untrusted b:untrusted", "untrusted")
}

func TestOnlyWhatWasShownIsTrusted(t *testing.T) {
	w := newWorld(t, "x")
	w.write("project/x.json", servers("a"))
	p := w.host()
	shown := w.project(p).Pending
	w.write("project/x.json", servers("a=swapped"))
	w.project(p)
	w.must(p.Trust(t.Context(), shown...))
	w.expect("a:untrusted", "untrusted")
}

func TestPendingHidesSecretsAndNoCode(t *testing.T) {
	w := newWorld(t)
	w.write(projectFile, `{"mcpServers": {"a": {"command": "npx", "args": ["pkg", "--token", "hunter2!", "two words", "TOKEN=`+"`id`"+`", "${HOME}"],
		"env": {"KEY": "pkg", "NODE_OPTIONS": "--require ./x.js"}}}}`)
	p := w.expect("a:untrusted", "untrusted").Pending[0]
	w.same(p.Details, []string{"runs npx pkg --token *** \"two words\" TOKEN=`id` ${HOME}", "sets KEY=***", `sets "NODE_OPTIONS=--require ./x.js"`})
	w.says(p.Revealed[0], "hunter2")
}
