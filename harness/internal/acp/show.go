package acp

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/journal"
	"github.com/harness/harness/harness/internal/text"
	"github.com/harness/harness/harness/internal/tools"
)

// maxReplayed is how much of an old result the editor is shown, in bytes.
const maxReplayed = 600

// send works after a turn's context has ended, since its last updates come then.
func (s *session) send(update acp.SessionUpdate) {
	select {
	case <-s.agent.conn.Done():
		return // an editor that has hung up may never read it
	default:
	}
	if err := s.agent.conn.SessionUpdate(context.Background(), acp.SessionNotification{SessionId: s.id, Update: update}); err != nil {
		s.agent.o.Log.Debug("an update did not reach the editor", "session", s.id, "error", err)
	}
}

// show turns the session's events into updates.
func (s *session) show(event api.Event) {
	if event.Session != string(s.id) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e := event.Data.(type) {
	case api.TurnStarted:
		s.midText = false
	case api.StepStarted:
		s.tellMissing(s.work.Status())
	case api.TextDelta:
		s.send(acp.UpdateAgentMessageText(text.Safe(e.Text)))
		s.midText = true
	case api.ReasoningDelta:
		s.send(acp.UpdateAgentThoughtText(text.Safe(e.Text)))
	case api.CallStarted:
		s.calls[e.Call.ID], s.midText = newCallID(), false
		s.send(s.startCall(s.calls[e.Call.ID], e.Call, e.Summary, acp.ToolCallStatusInProgress))
	case api.CallProgress:
		if id, running := s.calls[e.ID]; running {
			s.send(acp.UpdateToolCall(id, acp.WithUpdateContent(words(progress(e)))))
		}
	case api.CallEnded:
		shown := append(s.changes(e.Call, e.Diff), words(e.Preview)...)
		s.send(acp.UpdateToolCall(s.calls[e.Call.ID], acp.WithUpdateStatus(ending(e.IsError)), acp.WithUpdateContent(shown)))
		delete(s.calls, e.Call.ID)
	case api.StepRetrying:
		s.notify(api.LevelWarning, e.Reason+"; asking the model again", "")
	case api.Repaired:
		s.notify(api.LevelNotice, e.Summary, "")
	case api.Compacted:
		s.notify(api.LevelNotice, "summarised "+text.Count(e.Messages, "earlier message")+" to fit the model's window", "")
	case api.Problem:
		s.tell(e)
	}
}

// tellMissing says why each server is missing, once, and again if it was back meanwhile.
func (s *session) tellMissing(status api.Fleet) {
	explained := map[string]bool{}
	for _, p := range status.Problems {
		explained[p.Subject] = true
		if p.Level != api.LevelNotice {
			s.tell(p)
		}
	}
	for _, server := range status.Servers {
		switch {
		case server.State == api.Connected:
			for key := range s.told {
				if key[1] == server.Name && !explained[server.Name] {
					delete(s.told, key)
				}
			}
		case server.State.Missing() && server.State != api.Starting && server.State != api.State(api.Untrusted) && !explained[server.Name]:
			s.tell(api.Problem{Level: api.LevelWarning, Code: "server_" + string(server.State), Subject: server.Name,
				Message: fmt.Sprintf("server %s is %s: %s", server.Name, server.State, server.Reason)})
		}
	}
}

func (s *session) tell(p api.Problem) {
	if key := [2]string{p.Code, p.Subject}; !s.told[key] {
		s.told[key] = true
		s.notify(p.Level, p.Message, p.Hint)
	}
}

// notify uses a quotation in the conversation where the editor has no notices.
func (s *session) notify(level api.Level, message, hint string) {
	message, hint = text.Line(message), text.Line(s.agent.o.Brand(hint))
	if s.editor.Session == nil || s.editor.Session.Notices == nil {
		line := strings.TrimSuffix(fmt.Sprintf("> %s: %s → %s", level, message, hint), " → ")
		if s.midText {
			line = "\n\n" + line
		}
		s.send(acp.UpdateAgentMessageText(line + "\n\n"))
		s.midText = false
		return
	}
	notice := &acp.SessionUpdateNotice{Severity: acp.NoticeSeverity(level), Title: message}
	if level == api.LevelNotice {
		notice.Severity = acp.NoticeSeverityInfo
	}
	if hint != "" {
		notice.Description = &hint
	}
	s.send(acp.SessionUpdate{Notice: notice})
}

func newCallID() acp.ToolCallId { return acp.ToolCallId("call_" + rand.Text()) }

func progress(p api.CallProgress) string {
	if p.Total > 0 {
		return strings.TrimSpace(fmt.Sprintf("%g of %g %s", p.Progress, p.Total, p.Message))
	}
	return strings.TrimSpace(fmt.Sprintf("%g %s", p.Progress, p.Message))
}

func ending(failed bool) acp.ToolCallStatus {
	if failed {
		return acp.ToolCallStatusFailed
	}
	return acp.ToolCallStatusCompleted
}

// replay shows the conversation so far, including what a summary has replaced.
func (s *session) replay() error {
	log, err := s.host.Sessions.Read(string(s.id))
	if err != nil {
		return err
	}
	for _, item := range log.Items() {
		switch item.Kind {
		case "user":
			s.send(acp.UpdateUserMessageText(text.Safe(item.Text) + strings.Repeat(" [image]", item.Images)))
		case "assistant":
			s.send(acp.UpdateAgentMessageText(text.Safe(item.Text)))
		case "call":
			s.send(s.oldCall(item))
		}
	}
	return nil
}

func (s *session) oldCall(item *journal.Item) acp.SessionUpdate {
	result := api.ErrorResult("It was interrupted, and has no result.")
	if item.Result != nil {
		result = item.Result.Result
	}
	update := s.startCall(newCallID(), *item.Call, tools.Summary(*item.Call), ending(result.IsError))
	update.ToolCall.Content = words(text.Safe(text.Cut(result.Text(), maxReplayed)))
	return update
}
