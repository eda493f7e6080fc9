package pool

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/text"
)

// patience is how long a question waits, so that a client that has left does not
// keep a turn and its fleet for ever.
const patience = time.Hour

// A Question waits for any client's Answer. One of Approval and Elicitation is set.
type Question struct {
	ID          string           `json:"id"`
	Session     string           `json:"session"`
	Approval    *api.Approval    `json:"approval,omitempty"`
	Elicitation *api.Elicitation `json:"elicitation,omitempty"`

	dir    string
	answer chan Answer
}

// QuestionClosed is sent when a question is answered or withdrawn.
type QuestionClosed struct {
	ID string `json:"id"`
}

// EventType implements api.EventData.
func (Question) EventType() string       { return "question" }
func (QuestionClosed) EventType() string { return "question_closed" }

// An Answer has Consent for an approval, and Action for an elicitation.
type Answer struct {
	Consent api.Consent     `json:"consent,omitempty" enum:"deny,once,session,always"`
	Action  string          `json:"action,omitempty" enum:"accept,decline,cancel"`
	Content json.RawMessage `json:"content,omitempty" doc:"The form's values, with accept"`
}

// person puts questions to the clients of a session, or with none, of a folder.
func (p *Pool) person(h *host.Host, session string) host.Person {
	return host.Person{
		Approve: func(ctx context.Context, a api.Approval) (api.Consent, error) {
			if p.allowed(session, a.Rules) {
				return api.AllowSession, nil
			}
			answer, err := p.ask(ctx, h, &Question{Session: session, Approval: &a})
			if answer.Consent == api.AllowSession && session != "" {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.granted[session] = append(p.granted[session], a.Rules...)
			}
			return answer.Consent, err
		},
		Elicit: func(ctx context.Context, e api.Elicitation) (api.Elicited, error) {
			answer, err := p.ask(ctx, h, &Question{Session: session, Elicitation: &e})
			return api.Elicited{Action: answer.Action, Content: answer.Content}, err
		},
	}
}

// allowed makes a consent for the session outlast its unloading, which no person sees.
func (p *Pool) allowed(session string, rules []string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(rules) > 0 && !slices.ContainsFunc(rules, func(rule string) bool { return !slices.Contains(p.granted[session], rule) })
}

func (p *Pool) ask(ctx context.Context, h *host.Host, q *Question) (Answer, error) {
	q.ID, q.dir, q.answer = strings.ToLower(rand.Text()), h.Dirs.Dir, make(chan Answer, 1)
	p.mu.Lock()
	p.questions = append(p.questions, q)
	p.mu.Unlock()
	h.Emit(q.Session, *q)
	defer func() {
		p.mu.Lock()
		p.withdraw(q)
		p.mu.Unlock()
		h.Emit(q.Session, QuestionClosed{q.ID})
	}()
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-time.After(patience):
		return Answer{}, errors.New("nobody answered within an hour")
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
}

func (p *Pool) withdraw(q *Question) {
	p.questions = slices.DeleteFunc(p.questions, func(other *Question) bool { return other == q })
}

// Questions returns those that wait in a folder, the oldest first.
func (p *Pool) Questions(dir string) ([]Question, error) {
	d, err := p.find(dir)
	return p.waiting(func(q *Question) bool { return q.dir == d.Dir }), err
}

func (p *Pool) waiting(wanted func(*Question) bool) []Question {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := []Question{}
	for _, q := range p.questions {
		if wanted(q) {
			found = append(found, *q)
		}
	}
	return found
}

// Answer settles a question. Of several answers, the first counts.
func (p *Pool) Answer(id string, a Answer) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.questions, func(q *Question) bool { return q.ID == id })
	if i < 0 {
		return &api.Error{
			Kind: api.NotFound, Code: "question_not_found", Message: fmt.Sprintf("no question %q is waiting", text.Cut(id, 100)),
			Hint: "another client may have answered it, or its turn has ended",
		}
	}
	q, misfit := p.questions[i], &api.Error{Kind: api.Misuse, Code: "bad_answer"}
	switch {
	case q.Approval != nil && a.Consent == "":
		misfit.Message, misfit.Hint = "an approval needs a consent", "send deny, once, session or always"
	case q.Elicitation != nil && a.Action == "":
		misfit.Message, misfit.Hint = "a server's question needs an action", "send accept, decline or cancel"
	case len(a.Content) > 0 && a.Content[0] != '{':
		misfit.Message, misfit.Hint = "the content is not an object", "send the form's values by their names"
	default:
		p.withdraw(q)
		q.answer <- a
		return nil
	}
	return misfit
}
