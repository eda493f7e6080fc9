package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/journal"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/tools"
	"github.com/harness/harness/harness/internal/transcript"
	"github.com/harness/harness/harness/internal/turn"
)

// DefaultWait is how long a request waits for a server that has no history.
const DefaultWait = 10 * time.Second

// SessionOptions say which session to open, and how its turns go.
type SessionOptions struct {
	ID     string // empty for a new session
	Person Person
	Yes    bool // approves what would ask
	Wait   time.Duration
	Strict bool // a turn starts only with every server and source
	// Servers are entries that only this session sees, by name.
	Servers map[string]json.RawMessage
}

// A Session is a conversation that this process has open. It runs one turn at a
// time, and is safe for concurrent use.
type Session struct {
	ID    string
	Tools *tools.Runner

	journal *journal.Journal
	world   *world

	working sync.Mutex // held for the length of a turn
	passing sync.Mutex // lets whoever has seen a turn's last event start the next
	loop    turn.Loop
}

// Permits refuses options that the managed settings forbid.
func (h *Host) Permits(o SessionOptions) error {
	if o.Yes && h.View().Settings.Managed.ForbidYes {
		return &api.Error{
			Kind: api.Misuse, Code: "yes_forbidden", Message: "managed settings forbid --yes",
			Hint: "leave it out, and allow what is needed under permissions.allow",
		}
	}
	return nil
}

// Session opens a session. It does not fix the model: each turn names its own.
func (h *Host) Session(o SessionOptions) (*Session, error) {
	if err := h.Permits(o); err != nil {
		return nil, err
	}
	open := h.Sessions.Create
	if o.ID != "" {
		open = func() (*journal.Journal, error) { return h.Sessions.Open(o.ID) }
	}
	j, err := open()
	if err != nil {
		return nil, err
	}
	w := newWorld(h, j, o)
	return &Session{ID: j.ID(), Tools: w.Runner, journal: j, world: w, loop: turn.Loop{Journal: j, World: w}}, nil
}

// Close waits for a running turn, and lets other processes have the session.
func (s *Session) Close() error {
	s.working.Lock()
	defer s.working.Unlock()
	return errors.Join(s.world.fleets.close(), s.journal.Close())
}

// Pause lets other processes have the session between two turns.
func (s *Session) Pause() error {
	s.working.Lock()
	defer s.working.Unlock()
	return s.journal.Pause()
}

// Resume undoes a Pause. It reports false if another process has changed the
// session, which must then be closed and opened again.
func (s *Session) Resume() (bool, error) {
	s.working.Lock()
	defer s.working.Unlock()
	return s.world.host.Sessions.Resume(s.journal)
}

// A Prompt starts a turn.
type Prompt struct {
	Model  model.Model // from Host.Model; the same one from turn to turn saves work
	Text   string
	Images []api.Content
	Key    string // a client's name for the turn; see Outcome
}

// Turn works on a prompt until the model is done or ctx ends. Unless the turn was
// refused outright, the outcome is valid even with an error, which is then among
// its problems, and is also the last event.
func (s *Session) Turn(ctx context.Context, p Prompt) (api.Outcome, error) {
	message := transcript.Say(transcript.User, strings.ToValidUTF8(p.Text, "\uFFFD"))
	for _, image := range p.Images {
		message.Blocks = append(message.Blocks, transcript.Block{Kind: transcript.Image, MIMEType: image.MIMEType, Data: image.Data})
	}
	if message.Empty() {
		return api.Outcome{}, &api.Error{Kind: api.Misuse, Code: "empty_prompt", Message: "the prompt is empty", Hint: "say what you want done"}
	}
	if err := s.begin(p.Model); err != nil {
		return api.Outcome{}, err
	}
	outcome, err := s.loop.Run(ctx, turn.Prompt{Message: message, Key: p.Key, Limits: s.world.host.View().Settings.Limits})
	status := s.Status()
	outcome.Text = s.world.mask.secrets.Redact(outcome.Text)
	outcome.Servers, outcome.Problems = status.Servers, merge(status.Problems, s.world.takeProblems())
	if err != nil {
		outcome.Problems = append(outcome.Problems, api.AsError(err).Problem(s.ID))
	}
	s.passing.Lock()
	defer s.passing.Unlock()
	s.world.Emit(outcome)
	s.working.Unlock()
	return outcome, err
}

// Compact replaces the history with a summary that dwells on focus, if that is
// not empty. It reports whether there was anything to replace.
func (s *Session) Compact(ctx context.Context, m model.Model, focus string) (bool, error) {
	if err := s.begin(m); err != nil {
		return false, err
	}
	defer s.working.Unlock()
	return s.loop.Compact(ctx, focus)
}

func (s *Session) begin(m model.Model) error {
	s.passing.Lock()
	defer s.passing.Unlock()
	if !s.working.TryLock() {
		return &api.Error{
			Kind: api.Conflict, Code: "session_busy", Message: fmt.Sprintf("session %s is in the middle of a turn", s.ID),
			Hint: "wait for it to end, or interrupt it",
		}
	}
	s.loop.Model = m
	s.world.begin(m)
	return nil
}

// Status is the host's, with this session's own servers.
func (s *Session) Status() api.Fleet { return s.world.host.status(s.world.fleets.Snapshot()) }

// Totals returns the session's turns, usage and size so far.
func (s *Session) Totals() journal.Totals { return s.journal.Totals() }

// Outcome returns how the turn that had this key went, if there was one, even
// before a restart. Ask only when no turn is running.
func (s *Session) Outcome(key string) (api.Outcome, bool) {
	outcome, ok := s.journal.Outcome(key)
	outcome.Text = s.world.mask.secrets.Redact(outcome.Text)
	status := s.Status()
	outcome.Servers, outcome.Problems = status.Servers, merge(status.Problems, outcome.Problems)
	return outcome, ok
}

// merge adds those of a turn's problems that are not among the present ones.
func merge(present, met []api.Problem) []api.Problem {
	all := slices.Clip(present)
	for _, p := range met {
		if !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all
}
