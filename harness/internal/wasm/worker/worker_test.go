package worker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	fake "github.com/harness/harness/harness/internal/fake/guest"
	"github.com/harness/harness/sdk"
)

func TestMain(m *testing.M) {
	Helper()
	os.Exit(m.Run())
}

func open(t *testing.T) *Worker {
	w := New(Options{Log: hclog.NewNullLogger(), Deadline: time.Minute})
	t.Cleanup(w.Close)
	return w
}

// ask returns the process that answered, unless it has been stopped already.
func ask(t *testing.T, w *Worker, linger time.Duration) *process {
	t.Helper()
	module := func() ([]byte, error) { return fake.Replying("test", map[string]string{sdk.HookRetry: "{}"}), nil }
	if reply, _, err := w.Run(t.Context(), Call{Module: module, Op: sdk.HookRetry, Linger: linger}); err != nil || string(reply) != `{"ok":{}}` {
		t.Errorf("got %q, %v", reply, err)
	}
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	return w.process
}

func TestIdleWorkerEndsAndReturns(t *testing.T) {
	w := open(t)
	for range 2 {
		if p := ask(t, w, 50*time.Millisecond); p != nil {
			<-p.done
		}
	}
}

func TestWorkerServesCallsUntilItIsKilled(t *testing.T) {
	w := open(t)
	first := ask(t, w, time.Hour)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			if ask(t, w, 0) != first {
				t.Error("a brief call ended the process that an earlier one wanted kept")
			}
		})
	}
	group.Wait()
	first.kill()
	<-first.done
	if ask(t, w, time.Hour) == first {
		t.Error("the dead process is still in use")
	}
}

func TestSpinningWorkerEndsWithItsHost(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, helperName, "")
	cmd.Env = []string{"GOMAXPROCS=1"}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	spin := fake.Module{On: map[string][]fake.Step{sdk.HookRetry: {fake.Print("spinning"), fake.Forever()}}}
	if err := errors.Join(inErr, outErr, cmd.Start(), frame{kind: frameModule, data: spin.Bytes()}.write(in), frame{kind: frameRequest, name: sdk.HookRetry}.write(in)); err != nil {
		t.Fatal(err)
	}
	for f := (frame{}); f.kind != frameOutput; {
		if f, err = readFrame(out); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
}
