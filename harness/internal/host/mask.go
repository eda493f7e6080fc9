package host

import (
	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/secret"
)

// A mask keeps secrets out of what a turn's events quote of the user and the
// model, for every face at once. Those events all come from the turn's goroutine.
type mask struct {
	secrets         *secret.Set
	emit            func(api.EventData)
	text, reasoning string // held back, as the next delta may make a secret of it
}

func (m *mask) pass(data api.EventData) {
	switch e := data.(type) {
	case api.TextDelta:
		m.releaseReasoning()
		if e.Text, m.text = m.secrets.RedactStart(m.text + e.Text); e.Text == "" {
			return
		}
		data = e
	case api.ReasoningDelta:
		if e.Text, m.reasoning = m.secrets.RedactStart(m.reasoning + e.Text); e.Text == "" {
			return
		}
		data = e
	case api.TurnStarted:
		e.Prompt = m.secrets.Redact(e.Prompt)
		data = e
	case api.StepEnded:
		m.release()
		e.Text = m.secrets.Redact(e.Text)
		data = e
	case api.StepStarted, api.StepRetrying, api.Outcome:
		m.release()
	}
	m.emit(data)
}

// release ends a reply's deltas.
func (m *mask) release() {
	if m.releaseReasoning(); m.text != "" {
		m.emit(api.TextDelta{Text: m.text})
		m.text = ""
	}
}

func (m *mask) releaseReasoning() {
	if m.reasoning != "" {
		m.emit(api.ReasoningDelta{Text: m.reasoning})
		m.reasoning = ""
	}
}
