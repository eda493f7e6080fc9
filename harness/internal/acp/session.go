package acp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/settings"
)

// maxSessions bounds what an editor that never closes one can keep running.
const maxSessions = 256

// A session is open in the editor. It keeps its folder's fleet running.
type session struct {
	agent  *agent
	id     acp.SessionId
	editor acp.ClientCapabilities
	host   *host.Host
	work   *host.Session
	events *host.Subscription
	life   context.Context
	end    context.CancelFunc
	closed chan struct{} // once err is set
	err    error

	turning sync.Mutex // held for a prompt, and guards these
	model   model.Model
	chosen  *settings.Settings // that model comes from

	mu      sync.Mutex
	calls   map[string]acp.ToolCallId // under way, by the model's ids, which may repeat
	told    map[[2]string]bool        // the code and subject of problems that the person has seen
	midText bool                      // the editor shows a message that the next text would run on from
}

// open returns when the session is ready, or cannot be. With no id it is a new one.
func (a *agent) open(id acp.SessionId, dir string, servers []acp.McpServer) (_ *session, err error) {
	o := a.o.Session
	o.ID = string(id)
	if o.Servers, err = entries(servers); err != nil {
		return nil, err
	}
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.life.Err() != nil:
		return nil, a.life.Err()
	case len(a.sessions) >= maxSessions:
		return nil, &api.Error{Kind: api.Conflict, Code: "too_many_sessions", Message: fmt.Sprintf("%d sessions are open", maxSessions), Hint: "close some"}
	}
	s := &session{agent: a, editor: a.editor, closed: make(chan struct{}), calls: map[string]acp.ToolCallId{}, told: map[[2]string]bool{}}
	life, end := context.WithCancel(a.life)
	s.end, o.Person = end, host.Person{Approve: s.approve, Elicit: s.elicit}
	ready := make(chan struct{})
	a.working.Go(func() {
		defer close(s.closed)
		defer end()
		s.err = a.o.Pool.Use(life, dir, func(ctx context.Context, h *host.Host) error { return s.run(ctx, h, o, ready) })
	})
	a.mu.Unlock() // reading a new folder's sources can take seconds
	select {
	case <-ready:
	case <-s.closed:
		err = errors.Join(s.err, a.life.Err())
	}
	if a.mu.Lock(); err != nil {
		return nil, err
	}
	a.sessions[s.id] = s
	return s, nil
}

// run keeps the session open until ctx ends.
func (s *session) run(ctx context.Context, h *host.Host, o host.SessionOptions, ready chan<- struct{}) (err error) {
	s.life, s.host = ctx, h
	if err := s.chooseModel(ctx); err != nil {
		return err
	}
	if s.work, err = h.Session(o); err != nil {
		return err
	}
	s.id = acp.SessionId(s.work.ID)
	s.events = h.Events.Subscribe(s.show)
	close(ready)
	<-ctx.Done()
	s.turning.Lock()
	defer s.turning.Unlock()
	s.events.Close()
	return s.work.Close()
}

// close interrupts a session's turn and lets go of it, if it is open.
func (a *agent) close(id acp.SessionId) error {
	a.mu.Lock()
	s := a.sessions[id]
	delete(a.sessions, id)
	a.mu.Unlock()
	if s == nil {
		return nil
	}
	s.end()
	<-s.closed
	return s.err
}

// chooseModel follows the settings, and keeps the model for as long as they mean the same one.
func (s *session) chooseModel(ctx context.Context) error {
	if err := s.host.CatchUp(ctx); err != nil {
		return err
	}
	now := s.host.View().Settings
	if s.model != nil && sameModel(now, s.chosen) {
		return nil
	}
	m, err := s.host.Model("")
	if err == nil {
		s.model, s.chosen = m, now
	}
	return err
}

func sameModel(a, b *settings.Settings) bool {
	return a.Model == b.Model && reflect.DeepEqual(a.Providers, b.Providers) && reflect.DeepEqual(a.Managed, b.Managed)
}

// prompt runs a turn, and returns once the editor has all its updates.
func (s *session) prompt(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	prompt, err := readPrompt(blocks)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	s.turning.Lock() // the SDK has cancelled any earlier prompt
	defer s.turning.Unlock()
	if ctx.Err() != nil || s.life.Err() != nil {
		return acp.StopReasonCancelled, nil
	}
	if err := s.chooseModel(ctx); err != nil {
		return "", err
	}
	prompt.Model = s.model
	outcome, err := s.work.Turn(ctx, prompt)
	s.events.Flush()
	if outcome.Session != "" {
		totals := s.work.Totals()
		usage := &acp.SessionUsageUpdate{Used: totals.Tokens, Size: s.model.Facts().Window}
		if totals.Usage.Cost > 0 {
			usage.Cost = &acp.Cost{Amount: totals.Usage.Cost, Currency: "USD"}
		}
		s.send(acp.SessionUpdate{UsageUpdate: usage})
	}
	switch {
	case ctx.Err() != nil, outcome.Stop == api.StopInterrupted:
		return acp.StopReasonCancelled, nil // never an error, says the protocol
	case outcome.Stop == api.StopMaxSteps, outcome.Stop == api.StopMaxCost:
		return acp.StopReasonMaxTurnRequests, nil
	case outcome.Stop == api.StopRefused:
		return acp.StopReasonRefusal, nil
	}
	return acp.StopReasonEndTurn, err
}
