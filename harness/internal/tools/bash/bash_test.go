//go:build unix

package bash

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/proc"
)

func TestMain(m *testing.M) {
	os.Exit(m.Run())
}

func run(ctx context.Context, t *testing.T, dir, line string, timeout time.Duration) api.Result {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not installed")
	}
	d, err := dirs.Find(dirs.Env{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, dir)
	if err != nil {
		t.Fatal(err)
	}
	keeper := proc.NewKeeper(d, hclog.NewNullLogger())
	t.Cleanup(func() {
		if err := keeper.Close(); err != nil {
			t.Error(err)
		}
	})
	result, err := Run(ctx, keeper, Command{Line: line, Dir: dir, Env: d.Env, Timeout: timeout, Seen: 1000})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOutputAndExit(t *testing.T) {
	if r := run(t.Context(), t, t.TempDir(), "echo a; echo b >&2; cat; echo c", time.Minute); r.IsError || r.Text() != "a\nb\nc\n" {
		t.Errorf("got %+v", r)
	}
	if r := run(t.Context(), t, t.TempDir(), "echo why; exit 7", time.Minute); !r.IsError || !strings.HasSuffix(r.Text(), "7.\nwhy") {
		t.Errorf("got %+v", r)
	}
}

func TestFloodKeepsBothEnds(t *testing.T) {
	got := run(t.Context(), t, t.TempDir(), "echo FIRST; head -c 5000000 /dev/zero | tr '\\0' x; echo LAST", time.Minute).Text()
	if seen := got[:1000]; len(got) > 3*halfOutput || !strings.Contains(seen, "FIRST") || !strings.Contains(seen, "LAST") || !strings.Contains(got, "left out") {
		t.Errorf("got %d bytes that start with %q", len(got), seen)
	}
}

func TestNothingOutlivesTheCall(t *testing.T) {
	const background = "sleep 600 & echo $! >pid.new; mv pid.new pid; "
	for line, want := range map[string]string{background + "echo done": "done", background + "wait": "interrupted"} {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for want == "interrupted" && ctx.Err() == nil {
				if _, err := os.Stat(filepath.Join(dir, "pid")); err == nil {
					cancel()
				}
				time.Sleep(5 * time.Millisecond)
			}
		}()
		r := run(ctx, t, dir, line, time.Minute)
		cancel()
		written, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid, err := strconv.Atoi(strings.TrimSpace(string(written)))
		if err != nil || syscall.Kill(pid, 0) == nil || !strings.Contains(r.Text(), want) {
			t.Errorf("%s: got %q, and process %d (%v) may be left", line, r.Text(), pid, err)
		}
	}
}

func TestTimeout(t *testing.T) {
	if r := run(t.Context(), t, t.TempDir(), "trap '' TERM; sleep 600", 50*time.Millisecond); !r.IsError || !strings.Contains(r.Text(), "timeout of 50ms") {
		t.Errorf("got %+v", r)
	}
}

func TestBatchFilesGetNoLineBreak(t *testing.T) {
	for line, refused := range map[string]bool{
		"npx.cmd 'a\nb'": true, "ls && ./Build.BAT \"$x\nb\"": true, `x.cmd $'a\nb'`: true, "env x.cmd 'a\nb'": true,
		"npx.cmd a\nls": false, "git commit -m 'a\nb'": false,
	} {
		if err := checkBatch(line); (err != nil) != refused {
			t.Errorf("%q: got %v", line, err)
		}
	}
}
