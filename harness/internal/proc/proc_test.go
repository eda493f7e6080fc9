//go:build unix

package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/fake/mcpserver"
)

func TestMain(m *testing.M) {
	mcpserver.Helper()
	hostHelper()
	goleak.VerifyTestMain(m)
}

const pathVar = "PATH=/usr/bin:/bin"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keeperIn(t testing.TB, dir string) *Keeper {
	k := NewKeeper(dirs.Dirs{Dir: dir, State: dir}, hclog.New(&hclog.LoggerOptions{Output: t.Output()}))
	t.Cleanup(func() { noError(t, k.Close()) })
	return k
}

func shell(script string, args ...string) Command {
	return Command{Path: "sh", Args: append([]string{"-c", script, "sh"}, args...), Env: []string{pathVar}}
}

// output runs a command, and returns all that it wrote before its stdout closed.
func output(k *Keeper, c Command) (string, Exit, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return "", Exit{}, err
	}
	c.Stdout = w
	p, err := k.Start(c)
	err = errors.Join(err, w.Close())
	out, readErr := io.ReadAll(r)
	if err = errors.Join(err, readErr, r.Close()); err != nil {
		return "", Exit{}, err
	}
	return string(out), p.Exit(), nil
}

func until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

func TestStartPassesEverythingOn(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	noError(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	t.Setenv("OURS", "leaked")
	long := strings.Repeat("x", 100_000)
	c := shell(`printf '%s|' "$1" "$2" "${#3}" "$A" "$OURS" "$(pwd -P)" "$(cat)"; exit 7`, "\xff a\nb", "", long)
	c.Env, c.Dir = append(c.Env, "A=first", "A=last"), "sub"
	out, exit, err := output(keeperIn(t, dir), c)
	if want := "\xff a\nb||100000|last||" + dir + "/sub||"; err != nil || out != want || exit.String() != "exit status 7" {
		t.Errorf("got %q, %v, %v; want %q and status 7", out, exit, err, want)
	}
}

func TestStartFailures(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	noError(t, os.WriteFile(filepath.Join(dir, "orphan"), []byte("#!/no/such/interpreter\n"), 0o700))
	noError(t, os.WriteFile(filepath.Join(dir, "junk"), []byte("\x00\x01"), 0o700))
	closed := must(os.Open(os.DevNull))
	noError(t, closed.Close())
	k := keeperIn(t, dir)
	for _, test := range []struct {
		command Command
		is      error
		says    string
	}{
		{Command{Path: "no-such-command", Env: []string{pathVar}}, ErrNotFound, "command not found: no-such-command"},
		{Command{Path: "sh"}, ErrNotFound, "sh"},
		{Command{Path: "junk", Env: []string{"PATH=.:"}}, ErrNotFound, "junk"},
		{Command{Path: "./plain"}, fs.ErrPermission, "not executable"},
		{Command{Path: "./orphan"}, ErrNotFound, "interpreter"},
		{Command{Path: "./junk"}, syscall.ENOEXEC, "junk"},
		{Command{Path: "/bin/sh", Dir: "gone"}, nil, "no folder"},
		{Command{Path: "/bin/sh", Args: []string{"a\x00b"}}, nil, "NUL"},
		{Command{Path: "/bin/sh", Args: []string{strings.Repeat("x", 4<<20)}}, syscall.E2BIG, ""},
		{Command{Path: "/bin/sh", Stdin: closed}, os.ErrClosed, ""},
	} {
		_, err := k.Start(test.command)
		if err == nil || test.is != nil && !errors.Is(err, test.is) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want %v and %q", test.command.Path, err, test.is, test.says)
		}
	}
	if _, _, err := output(k, shell("true")); err != nil {
		t.Errorf("after the failures: %v", err)
	}
	noError(t, k.Close())
	if _, err := k.Start(shell("true")); !errors.Is(err, errClosed) {
		t.Errorf("after Close: %v", err)
	}
}

// Each output ends only if no other child has inherited its pipe.
func TestManyAtOnce(t *testing.T) {
	k := keeperIn(t, t.TempDir())
	var all sync.WaitGroup
	for i := range 100 {
		all.Go(func() {
			if _, err := k.Start(shell("exec sleep 300")); err != nil {
				t.Error(err)
			}
			out, exit, err := output(k, shell(`printf %s "$1"; exit "$1"`, fmt.Sprint(i)))
			if err != nil || out != fmt.Sprint(i) || exit.Code != i {
				t.Errorf("child %d: %q, %v, %v", i, out, exit, err)
			}
		})
	}
	all.Wait()
}

func TestStopAsksBeforeItKills(t *testing.T) {
	k := keeperIn(t, t.TempDir())
	p := must(k.Start(shell("exec sleep 300")))
	noError(t, syscall.Kill(p.Pid(), syscall.SIGSTOP))
	if p.Stop(time.Hour); p.Exit().String() != "killed by SIGTERM" {
		t.Errorf("a willing process was %v", p.Exit())
	}
	p.Stop(0) // again, with nothing left to stop
	p = must(k.Start(shell("exec sleep 300")))
	if p.Stop(0); p.Exit().Signal != "SIGKILL" {
		t.Errorf("with no grace: %v", p.Exit())
	}
}

func TestUnwritableStateFolder(t *testing.T) {
	k := NewKeeper(dirs.Dirs{Dir: t.TempDir(), State: os.DevNull}, hclog.NewNullLogger())
	if out, _, err := output(k, shell("echo hello")); err != nil || out != "hello\n" {
		t.Errorf("got %q, %v", out, err)
	}
	noError(t, k.Close())
}

func BenchmarkStartAndStop(b *testing.B) {
	for _, n := range []int{1, 20, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				k := keeperIn(b, b.TempDir())
				var all sync.WaitGroup
				for range n {
					all.Go(func() { must(k.Start(Command{Path: "sleep", Args: []string{"300"}, Env: []string{pathVar}})) })
				}
				all.Wait()
				noError(b, k.Close())
			}
		})
	}
}

func BenchmarkShortCommand(b *testing.B) {
	k := keeperIn(b, b.TempDir())
	must(k.Start(shell("exec sleep 300")))
	for b.Loop() {
		p := must(k.Start(shell("true")))
		<-p.Done()
		p.Stop(0)
	}
}
