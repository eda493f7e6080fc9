package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/model/script"
	"github.com/harness/harness/harness/internal/secret"
	"github.com/harness/harness/harness/internal/text"
)

// patience bounds each wait for something that takes a second or two.
const patience = time.Minute

// A stage is the temporary home and project, with a host at work in them.
type stage struct {
	dir    string
	host   *host.Host
	events *host.Subscription

	mu     sync.Mutex
	out    io.Writer
	states map[string]string // as last shown
}

func (s *stage) configFile() string { return filepath.Join(s.dir, "project", ".mcp.json") }

func (s *stage) writeConfig() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	type entry struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	servers := map[string]entry{}
	for _, name := range []string{"database", "deploy", "weather"} {
		servers[name] = entry{self, []string{serverArg, s.dir, name}}
	}
	data, err := json.MarshalIndent(map[string]map[string]entry{"mcpServers": servers}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(s.dir, "project", ".git"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.configFile(), data, 0o600)
}

// open makes a host that sees nothing of the user's: no file, key or variable.
func open(ctx context.Context, dir string, notify func(string)) (*host.Host, error) {
	home := filepath.Join(dir, "home")
	d, err := dirs.Find(dirs.Env{"HOME=" + home, "USERPROFILE=" + home, "SystemRoot=" + os.Getenv("SystemRoot")}, filepath.Join(dir, "project"))
	if err != nil {
		return nil, err
	}
	return host.Open(ctx, host.Options{
		Dirs: d, Log: hclog.NewNullLogger(), Secrets: &secret.Set{}, Version: "demo", Command: "harness demo", Trust: true, Notify: notify,
	})
}

// turn plays steps in a session, or in a new one if id is empty, and returns its id.
func turn(ctx context.Context, h *host.Host, id, prompt string, steps ...script.Step) (string, error) {
	session, err := h.Session(host.SessionOptions{ID: id, Yes: true, Wait: host.DefaultWait})
	if err != nil {
		return "", err
	}
	_, err = session.Turn(ctx, host.Prompt{Model: script.New("demo", steps), Text: prompt})
	return session.ID, errors.Join(err, ctx.Err(), session.Close())
}

func (s *stage) say(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := strings.ReplaceAll(fmt.Sprintf(format, args...), filepath.Join(s.dir, "project")+string(filepath.Separator), "")
	fmt.Fprintln(s.out, text.Safe(line))
}

// line says who says what, once the events so far are shown.
func (s *stage) line(who, what string) {
	s.events.Flush()
	s.row(who, what)
}

func (s *stage) row(who, what string) {
	s.say("   %-9s %s", who, strings.ReplaceAll(what, "\n", "\n"+strings.Repeat(" ", 13)))
}

func (s *stage) scene(title string) {
	s.events.Flush()
	s.say("\n%s", title)
}

func (s *stage) show(e api.Event) {
	switch data := e.Data.(type) {
	case api.ServerState:
		now := strings.TrimSuffix(fmt.Sprintf("%s: %s", data.State, data.Reason), ": ")
		if data.State == api.Connected {
			now = fmt.Sprintf("connected at attempt %d, %s", data.Attempts, text.Count(data.Tools, "tool"))
		}
		if data.State != api.Starting && s.states[data.Name] != string(data.State) {
			s.states[data.Name] = string(data.State)
			s.row(data.Name, now)
		}
	case api.TurnStarted:
		s.row("you", data.Prompt)
	case api.CallEnded:
		s.row("tool", data.Summary)
	case api.StepEnded:
		if data.Text != "" {
			s.row("model", data.Text)
		}
	case api.Repaired:
		s.row("harness", data.Summary)
	}
}

// until waits for something that the demo is about to claim.
func until(ctx context.Context, what string, happened func() bool) error {
	for deadline := time.Now().Add(patience); !happened(); {
		if time.Now().After(deadline) {
			return fmt.Errorf("the demo waited %v for %s", patience, what)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
