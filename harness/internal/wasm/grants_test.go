package wasm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/harness/harness/harness/internal/fake/guest"
	"github.com/harness/harness/sdk"
)

func TestReadsStayWithinGrants(t *testing.T) {
	w := newWorld(t, "TOOL_HOME=relative")
	for _, name := range []string{"home/private.json", "home/.tool/a.json", "home/dotfiles/rc.json", "home/dotfiles/more/b.json", "project/x.json", "project/sub/y.json"} {
		w.write(name, "{}")
	}
	w.write("home/.tool/broken.json", "{\n\"a\": 1\n\"b\": 2}")
	w.write("home/.file", "")
	w.link("home/.tool/out.json", "home/private.json")
	w.link("home/.tool/in.json", "home/.tool/a.json")
	w.link("home/.tool/dangling.json", "home/nothing")
	w.link("home/.rc.json", "home/dotfiles/rc.json")
	w.link("home/.linked", "home/dotfiles/more")
	w.link("project/out.json", "home/private.json")
	w.link("project/.tool", "home")
	want := [][2]string{
		{"~/.tool/a.json", ""},
		{w.path("home/.tool/a.json"), ""},
		{"~/.tool/none.json", sdk.CodeNotFound},
		{"~/.file/a.json", sdk.CodeNotFound},
		{"~/.tool/broken.json", sdk.CodeSyntax},
		{"~/private.json", sdk.CodeDenied},
		{"~/no-such-file.json", sdk.CodeDenied},
		{"~/.tool/../private.json", sdk.CodeDenied},
		{".tool/a.json", sdk.CodeDenied},
		{"~/.tool/out.json", sdk.CodeDenied},
		{"~/.tool/in.json", ""},
		{"~/.tool/dangling.json", sdk.CodeNotFound},
		{"~/.rc.json", ""}, // people link their dotfiles
		{"~/.linked/b.json", ""},
		{"./x.json", ""},
		{"./sub/y.json", ""},
		{"./out.json", sdk.CodeDenied}, // a project's links are not the user's
		{"./.tool/private.json", sdk.CodeDenied},
	}
	var steps []guest.Step
	for _, tc := range want {
		steps = append(steps, readDoc(tc[0]))
	}
	grants := sdk.Grants{Read: []string{
		"~/.tool/*.json", "~/.rc.json", "~/.linked/**", "~/.file/a.json", "./x.json", ".../y.json", "./out.json", "./.tool/*.json", "${TOOL_HOME}/**", "${UNSET}/**",
	}}
	r := w.install(resolver(grants, append(steps, noServers())...).Bytes()).Resolve(t.Context(), true)
	w.must(r.Err)
	for i, tc := range want {
		if got := r.Reads[i]; got.Code != tc[1] {
			t.Errorf("%s: got %q (%s), want %q", tc[0], got.Code, got.Error, tc[1])
		}
	}
	if got := r.Reads[4].Error; !strings.Contains(got, "broken.json: line 3") {
		t.Errorf("the syntax error is %q", got)
	}
	if !slices.Contains(r.Watch, w.path("home/.tool/none.json")) {
		t.Errorf("a missing file is not watched: %q", r.Watch)
	}
}

func TestProjectIsHiddenOnRequest(t *testing.T) {
	w := newWorld(t)
	w.write("project/a.json", "{}")
	w.link("home/.tool/a.json", "project/a.json")
	p := w.install(resolver(sdk.Grants{Read: []string{"./a.json", "~/.tool/*"}},
		readDoc("./a.json"), readDoc("~/.tool/a.json"), noServers()).Bytes())
	for seeProject, want := range map[bool]string{true: "", false: sdk.CodeNotFound} {
		for _, read := range p.Resolve(t.Context(), seeProject).Reads {
			if read.Code != want || !read.Project {
				t.Errorf("seeProject %v: %+v", seeProject, read)
			}
		}
	}
}

func TestSourcesAndScopesAreHeldToTheReads(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"home/a.json", "home/unread.json", "project/a.json", "etc/tool/a.json"} {
		w.write(name, "{}")
	}
	etc := w.path("etc/tool/a.json")
	module := func(exclusive string) []byte {
		return resolver(sdk.Grants{Read: []string{"~/*", "./*", etc}}, readDoc("~/a.json"), readDoc("./a.json"), readDoc(etc), guest.OK(`{"servers": [
			{"source": "~/a.json"}, {"source": "~/unread.json"}, {"source": "./a.json", "scope": "user"},
			{"source": "~/a.json", "scope": "managed"}, {"source": "~/a.json", "scope": "runtime"}, {"source": "`+etc+`", "scope": "managed"}],
			"exclusive": "`+exclusive+`"}`)).Bytes()
	}
	summary := func(r Resolution) string {
		w.must(r.Err)
		var all []string
		for _, s := range r.Answer.Servers {
			all = append(all, s.Source+" "+s.Scope)
		}
		return strings.ReplaceAll(strings.Join(all, ", ")+"; "+r.Answer.Exclusive, w.path("")+"/", "")
	}
	const want = "home/a.json user, test user, project/a.json project, home/a.json %s, home/a.json user, etc/tool/a.json managed; %s"
	for claimed, counted := range map[string]string{"~/a.json": "", etc: "etc/tool/a.json"} {
		if got := summary(w.install(module(claimed)).Resolve(t.Context(), true)); got != fmt.Sprintf(want, "user", counted) {
			t.Errorf("from an installed plugin: %s", got)
		}
	}
	w.options.Embedded = [][]byte{module("~/a.json")}
	w.restart()
	if got := summary(w.resolve("test")); got != fmt.Sprintf(want, "managed", "home/a.json") {
		t.Errorf("from a managed plugin: %s", got)
	}
}

func TestOnlyIf(t *testing.T) {
	for _, tc := range []struct {
		pattern, file string
		user, project bool // whether it runs without, and with, the project's files
	}{
		{"~/.tool.json", "home/other.json", false, false},
		{"~/.tool.json", "home/.tool.json", true, true},
		{"~/.tool/*/mcp.json", "home/.tool/a/other.json", false, false},
		{"~/.tool/*/mcp.json", "home/.tool/a/mcp.json", true, true},
		{"~/.tool/**/mcp.json", "home/.tool/other", true, true},
		{"./.tool.json", "project/.tool.json", false, true},
		{".../.tool.json", "project/sub/.tool.json", false, true},
		{".../.tool.json", "project/other/.tool.json", false, false},
		{"${INLINE}", "home/other.json", true, true},
		{"${UNSET}", "home/other.json", false, false},
	} {
		w := newWorld(t, "INLINE={}")
		w.write(tc.file, "{}")
		m := resolver(sdk.Grants{}, noServers())
		m.OnlyIf = []string{tc.pattern}
		p := w.install(m.Bytes())
		user, project := p.Resolve(t.Context(), false), p.Resolve(t.Context(), true)
		if user.Skipped == tc.user || project.Skipped == tc.project {
			t.Errorf("%+v: skipped %v and %v", tc, user.Skipped, project.Skipped)
		}
		if tc.pattern[0] != '$' && len(project.Watch) == 0 {
			t.Errorf("%+v: nothing is watched", tc)
		}
	}
}

func TestHostCallsAreBounded(t *testing.T) {
	w := newWorld(t)
	w.write("home/big.json", `["`+strings.Repeat("x", 15<<20)+`"]`)
	steps := slices.Repeat([]guest.Step{readDoc("~/big.json")}, 10)
	steps = slices.Concat([]guest.Step{readDoc(strings.Repeat("/x", 20_000)), guest.Call("doc.read", "[")}, steps, []guest.Step{noServers()})
	r := w.install(resolver(sdk.Grants{Read: []string{"~/*"}}, steps...).Bytes()).Resolve(t.Context(), true)
	w.must(r.Err)
	for i, want := range map[int]string{0: sdk.CodeTooLarge, 1: sdk.CodeSyntax, 10: "", 11: sdk.CodeTooLarge} {
		if r.Reads[i].Code != want {
			t.Errorf("call %d: got %q, want %q", i, r.Reads[i].Error, want)
		}
	}
}

func get(url string) guest.Step { return guest.Call("http.get", `{"url":"`+url+`"}`) }

func TestHTTPStaysWithinGrants(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/big", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 17<<20)) })
	mux.Handle("/here", http.RedirectHandler("/ok", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	mux.Handle("/round", http.RedirectHandler("/round", http.StatusFound))
	granted := httptest.NewServer(mux)
	defer granted.Close()

	w := newWorld(t)
	w.configure("test", `{"url": "`+granted.URL+`/ok"}`)
	var steps []guest.Step
	for _, path := range []string{"/ok", "/here", "/away", "/round", "/missing", "/big"} {
		steps = append(steps, get(granted.URL+path))
	}
	steps = append(steps, get(other.URL), get("file://"+w.path("home/.keep")), noServers())
	var got []string
	for _, read := range w.install(resolver(sdk.Grants{HTTP: []string{"${setting:url}"}}, steps...).Bytes()).Resolve(t.Context(), true).Reads {
		got = append(got, read.Code)
	}
	if want := []string{"", "", "denied", "io", "io", "too_large", "denied", "denied"}; !slices.Equal(got, want) || reached.Load() {
		t.Errorf("got %q, want %q; reached the other server: %v", got, want, reached.Load())
	}
}
