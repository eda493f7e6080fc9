package pool

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"strings"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/settings"
)

// A Request asks for a turn.
type Request struct {
	ID     string // the client's name for the turn; one is made if it is empty
	Prompt string
	Images []api.Content
	Model  string // by default, the one in the settings as they are now
	// Yes and Strict are the pool's defaults where they are nil.
	Yes, Strict *bool
	// Ask has approvals and servers' questions wait for an answer. Without it they
	// are refused, as in a headless run.
	Ask bool
}

// check refuses a request that could start no turn.
func (r Request) check() error {
	if strings.TrimSpace(r.Prompt) != "" || len(r.Images) > 0 {
		return nil
	}
	refusal := &api.Error{Kind: api.Misuse, Code: "empty_prompt", Message: "the prompt is empty", Hint: "say what you want done"}
	if r.ID != "" {
		refusal.Message += fmt.Sprintf(", and no turn has the id %q", r.ID)
	}
	return refusal
}

// A Turn is running, or has run.
type Turn struct {
	ID        string
	interrupt context.CancelFunc
	done      chan struct{}
	outcome   api.Outcome
}

// Ended is the event of a turn's end.
type Ended struct {
	ID string `json:"id" doc:"The turn's id"`
	api.Outcome
}

// Wait returns how the turn went. If ctx ends first, the turn goes on.
func (t *Turn) Wait(ctx context.Context) (Ended, error) {
	select {
	case <-t.done:
		return Ended{t.ID, t.outcome}, nil
	case <-ctx.Done():
		return Ended{}, ctx.Err()
	}
}

// A writer is a session's open journal, with what it was opened for.
type writer struct {
	*host.Session
	manner manner
	model  model.Model
	choice choice
}

type manner struct{ yes, strict, ask bool }

// A choice is all that decides what Host.Model returns.
type choice struct {
	name      string
	providers map[string]settings.Provider
	managed   settings.Managed
}

func busy(id string, running *Turn) error {
	return &api.Error{
		Kind: api.Conflict, Code: "session_busy", Message: fmt.Sprintf("session %s is in the middle of turn %q", id, running.ID),
		Hint: "wait for it to end, or interrupt it",
	}
}

// Start begins a turn, or returns the one that had the request's id, even before a restart.
func (p *Pool) Start(id string, r Request) (*Turn, error) {
	if err := r.check(); err != nil && r.ID == "" { // a repeat needs only the id
		return nil, err
	}
	ctx, done, err := p.begin(context.Background())
	if err != nil {
		return nil, err
	}
	s := p.lock(id)
	defer s.unlock()
	if err := s.load(ctx, func(*host.Host) error { return nil }); err != nil {
		done()
		return nil, err
	}
	t, err := s.prepare(r)
	if t != nil || err != nil {
		s.release()
		done()
		return t, err
	}
	t = &Turn{ID: cmp.Or(r.ID, strings.ToLower(rand.Text())), done: make(chan struct{})}
	ctx, t.interrupt = context.WithCancel(ctx)
	s.turn.Store(t)
	go func(w *writer) {
		defer done()
		outcome, err := w.Turn(ctx, host.Prompt{Model: w.model, Text: r.Prompt, Images: r.Images, Key: t.ID})
		if outcome.Session == "" { // refused outright; any other error is among the problems
			outcome = api.Outcome{Session: id, Stop: api.StopError, Servers: w.Status().Servers, Problems: []api.Problem{api.AsError(err).Problem(id)}}
		}
		s.finish(t, outcome)
	}(s.writer)
	return t, nil
}

// prepare returns the turn that r repeats, or else readies the writer for a new one.
func (s *session) prepare(r Request) (*Turn, error) {
	running := s.turn.Load()
	for _, t := range []*Turn{running, s.last} {
		if t != nil && t.ID == r.ID {
			return t, nil
		}
	}
	if running == nil {
		defaults := s.pool.o.Session
		if err := s.openWriter(manner{*cmp.Or(r.Yes, &defaults.Yes), *cmp.Or(r.Strict, &defaults.Strict), r.Ask}); err != nil {
			return nil, err
		}
	}
	if outcome, ok := s.writer.Outcome(r.ID); ok {
		t := &Turn{ID: r.ID, done: make(chan struct{}), outcome: outcome}
		close(t.done)
		return t, nil
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	if running != nil {
		return nil, busy(s.id, running)
	}
	now := s.host.View().Settings
	wanted := choice{cmp.Or(r.Model, now.Model), now.Providers, now.Managed}
	if s.writer.model == nil || !reflect.DeepEqual(wanted, s.writer.choice) {
		m, err := s.host.Model(r.Model)
		if err != nil {
			return nil, err
		}
		s.writer.model, s.writer.choice = m, wanted
	}
	return nil, nil
}

func (s *session) openWriter(m manner) error {
	if s.writer != nil && s.writer.manner == m {
		if err := s.host.Permits(host.SessionOptions{Yes: m.yes}); err != nil {
			return err
		}
		if resumed, err := s.writer.Resume(); resumed || err != nil {
			return err
		}
	}
	if err := s.closeWriter(); err != nil {
		return err
	}
	o := host.SessionOptions{ID: s.id, Yes: m.yes, Strict: m.strict, Wait: s.pool.o.Session.Wait}
	if m.ask {
		o.Person = s.pool.person(s.host, s.id)
	}
	opened, err := s.host.Session(o)
	if err == nil {
		s.writer = &writer{Session: opened, manner: m}
	}
	return err
}

func (s *session) closeWriter() error {
	w := s.writer
	if w == nil {
		return nil
	}
	s.writer = nil
	return w.Close()
}

func (s *session) finish(t *Turn, outcome api.Outcome) {
	s.mu.Lock()
	defer s.unlock()
	t.interrupt()
	t.outcome, s.last = outcome, t
	s.turn.Store(nil)
	s.release() // first, so that whoever hears of the end finds the journal free
	s.host.Emit(s.id, Ended{t.ID, outcome})
	close(t.done)
}

// Interrupt stops a session's running turn and waits for its end. It reports
// whether there was one.
func (p *Pool) Interrupt(ctx context.Context, id string) (bool, error) {
	s := p.lock(id) // waits for a turn that is still loading
	t := s.turn.Load()
	s.unlock()
	if t == nil {
		_, err := p.info(id)
		return false, err
	}
	t.interrupt()
	_, err := t.Wait(ctx)
	return true, err
}
