package host

import (
	"fmt"
	"testing"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/secret"
)

func TestMaskHidesSplitSecretsAndLosesNoText(t *testing.T) {
	var got string
	m := mask{secrets: &secret.Set{}, emit: func(e api.EventData) {
		got += fmt.Sprintf("%s%v ", e.EventType(), e)
	}}
	m.secrets.Add("hunter2")
	for _, e := range []api.EventData{
		api.ReasoningDelta{Text: "hun"}, api.ReasoningDelta{Text: "ter2 h"},
		api.TextDelta{Text: "a hunt"}, api.TextDelta{Text: "er2 hu"}, api.StepRetrying{}, api.TextDelta{Text: "nter2"},
	} {
		m.pass(e)
	}
	if want := "reasoning{*** } reasoning{h} text{a } text{*** } text{hu} step_retrying"; got[:len(want)] != want || m.text != "" {
		t.Errorf("got %s", got)
	}
}
