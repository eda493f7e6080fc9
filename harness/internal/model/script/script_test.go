package script

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/transcript"
)

func read(t *testing.T, content string) ([]Step, error) {
	path := filepath.Join(t.TempDir(), "steps.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestPlaysStepsThenDone(t *testing.T) {
	steps, err := read(t, `[{"text": "heard {{last}}", "calls": [{"name": "list"}]}, {"text": "got {{last}}"}]`)
	if err != nil {
		t.Fatal(err)
	}
	m, history := New("steps", steps), []*transcript.Message{transcript.Say(transcript.User, "hi")}
	for _, want := range []string{"heard hi", "got two files", "done"} {
		history = append(history, transcript.Say(transcript.Host, "a server is missing"))
		reply, err := m.Stream(t.Context(), model.Request{Messages: history}, func(api.EventData) {})
		if err != nil || reply.Message.Text() != want {
			t.Fatalf("got %q, %v; want %q", reply.Message.Text(), err, want)
		}
		for _, call := range reply.Message.Calls() {
			result := transcript.Block{Kind: transcript.Result, CallID: call.CallID, Result: new(api.TextResult("two files"))}
			history = append(history, reply.Message, &transcript.Message{Role: transcript.Tool, Blocks: []transcript.Block{result}})
		}
	}
}

func TestDelayCanBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		reply, err := New("slow", []Step{{Calls: []Call{{Name: "list"}}, DelayMS: 2000}}).Stream(ctx, model.Request{}, nil)
		if !errors.Is(err, context.DeadlineExceeded) || len(reply.Message.Blocks) > 0 {
			t.Errorf("got %+v, %v", reply.Message, err)
		}
	})
}

func TestBadFilesAreRefused(t *testing.T) {
	for _, content := range []string{``, `{}`, `[{"txt": "a"}]`, `[] []`} {
		if _, err := read(t, content); err == nil {
			t.Errorf("%q was taken", content)
		}
	}
}
