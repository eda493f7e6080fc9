package projection

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
)

// A story makes random edits and faults in a world, and knows what is true in it.
type story struct {
	*world
	random   *rand.Rand
	declares map[string][]string // by file: its names, when it last parsed
	broken   map[string]bool
	steps    []string
}

func (s *story) pick(words ...string) string { return words[s.random.IntN(len(words))] }

func (s *story) step(running *Projection) (accepted []string) {
	names := []string{"a", "b", "c", "d", "e", "f"}
	file := s.pick("home/x.json", "home/y.json", "home/shared.json", "project/x.json", "project/y.json", userFile, projectFile)
	tool := s.tools[s.random.IntN(len(s.tools))]
	action := s.pick("write", "write", "write", "write", "delete", "break", "fail", "forget", "upgrade", "heal", "heal", "trust", "accept")
	s.steps = append(s.steps, fmt.Sprint(action, " ", file, " ", tool.name))
	switch action {
	case "write":
		s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		s.declares[file], s.broken[file] = names[:s.random.IntN(4)], false
		var entries []string
		for _, name := range s.declares[file] {
			entries = append(entries, fmt.Sprintf("%q: %s", name, s.pick(`{"command": "one"}`, `{"url": "http://127.0.0.1:1"}`,
				`{"command": "two", "disabled": true}`, `{"command": "${UNSET}"}`, `{}`, `7`)))
		}
		s.write(file, fmt.Sprintf(`{"mcpServers": {%s}, %q: [%q]}`, strings.Join(entries, ","), s.pick("on", "off", "_"), names[5]))
	case "delete":
		s.must(os.RemoveAll(s.path(file)))
		s.declares[file], s.broken[file] = nil, false
	case "break":
		if file != userFile { // which would stop a start
			s.write(file, "{oops")
			s.broken[file] = true
		}
	case "fail":
		tool.fails = true
	case "forget":
		tool.forgets = s.pick(names...)
	case "upgrade":
		tool.module, tool.blind = tool.module+"+", s.random.IntN(2) == 0
	case "heal":
		tool.module, tool.fails, tool.forgets, tool.blind = tool.module+"+", false, "", false
	case "trust":
		s.must(running.Trust(s.Context()))
	case "accept":
		var err error
		accepted, err = running.Accept(s.Context())
		s.must(err)
	}
	return accepted
}

// visible reports whether a sound resolver, or the core, gives a name of a file now.
func (s *story) visible(file, name string) bool {
	return !s.broken[file] && (file == userFile || file == projectFile || slices.ContainsFunc(s.tools, func(t *tool) bool {
		reads := file == "home/shared.json" || file == "project/"+t.name+".json" || file == "home/"+t.name+".json" && !t.blind
		return reads && !t.fails && t.forgets != name
	}))
}

func (s *story) check(before, view *View, accepted []string) {
	fail := func(format string, args ...any) {
		s.Fatalf("%s\nafter %q\n%+v", fmt.Sprintf(format, args...), s.steps, view.Config)
	}
	told := func(subject string, codes ...string) bool {
		return slices.ContainsFunc(view.Config.Problems, func(p api.Problem) bool {
			return slices.Contains(codes, p.Code) && (subject == "" || p.Subject == subject)
		})
	}
	listed := map[string]int{}
	for _, server := range view.Config.Servers {
		listed[server.Name]++
		switch {
		case listed[server.Name] > 1:
			fail("%s is listed twice", server.Name)
		case (server.Status == api.Active) != (server.Reason == ""):
			fail("%s is %s with the reason %q", server.Name, server.Status, server.Reason)
		case server.Stale && !told("", "source_failed", "servers_vanished"):
			fail("%s is stale, and no problem says why", server.Name)
		case !server.Stale && !slices.Contains(s.declares[s.relative(server.Source)], server.Name):
			fail("%s is fresh, and not in %s", server.Name, server.Source)
		case server.Scope == api.ScopeProject && server.Status != api.Untrusted && !slices.ContainsFunc(s.steps, func(step string) bool { return strings.HasPrefix(step, "trust") }):
			fail("%s counts, and the project was never trusted", server.Name)
		}
	}
	for file, names := range s.declares {
		for _, name := range names {
			if listed[name] == 0 && s.visible(file, name) {
				fail("%s of %s is not listed", name, file)
			}
		}
	}
	for _, was := range before.Config.Servers {
		switch file := s.relative(was.Source); {
		case listed[was.Name] > 0 || slices.Contains(accepted, was.Name):
		case !told(was.Name, "server_removed"):
			fail("%s left without a word", was.Name)
		case slices.Contains(s.declares[file], was.Name):
			fail("%s left, and is still in %s", was.Name, file)
		}
	}
}

func (s *story) relative(path string) string {
	rel, _ := dirs.Within(s.top, path)
	return filepath.ToSlash(rel)
}

// Over random sources, edits and faults, in one host and across starts, each
// declared name is listed once, and none leaves without cause or without a word.
func TestEveryServerIsAccountedFor(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel() // most of the time goes to waiting for the disk
			synctest.Test(t, func(t *testing.T) {
				s := &story{world: newWorld(t, "x", "y"), random: rand.New(rand.NewPCG(seed, 1)), declares: map[string][]string{}, broken: map[string]bool{}}
				s.tools[0].extra, s.tools[1].extra = []string{"home/shared.json"}, []string{"home/shared.json"}
				running := s.host()
				view := s.project(running)
				for range 50 {
					accepted := s.step(running)
					if s.random.IntN(2) == 0 {
						running = s.host()
					}
					before := view
					view = s.project(running)
					s.check(before, view, accepted)
				}
			})
		})
	}
}
