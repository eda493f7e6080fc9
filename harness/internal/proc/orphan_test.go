//go:build unix

package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/fake/mcpserver"
)

// stubborn is a shell above a server above two children, one of them in a
// session of its own. The last three ignore SIGTERM and the end of their input.
func stubborn(dir, name string) Command {
	path, args := mcpserver.Command("--name", name, "--log", filepath.Join(dir, "log"), "--ignore-eof", "--ignore-term", "--spawn-child")
	return shell(`"$@"; true`, append([]string{path}, args...)...)
}

// awaitTree returns the server and the two children of a stubborn command.
func awaitTree(t *testing.T, dir, name string) (tree []identity) {
	t.Helper()
	var log mcpserver.Log
	until(t, "the tree stands", func() bool {
		log = mcpserver.Events(filepath.Join(dir, "log")).Of(name)
		return len(log.Named("child")) == 2
	})
	for _, e := range append(log.Named("start"), log.Named("child")...) {
		tree = append(tree, must(lookUp(e.Pid)).identity)
	}
	t.Cleanup(func() { noError(t, killAll(func(p process) bool { return slices.Contains(tree, p.identity) })) })
	return tree
}

func countAlive(tree ...identity) (n int) {
	for _, id := range tree {
		if p, err := lookUp(id.Pid); err == nil && p.identity == id && !p.zombie {
			n++
		}
	}
	return n
}

// awaitRecord waits until a census has seen the tree, and returns its keeper.
func awaitRecord(t *testing.T, dir string, tree []identity) (keeper identity) {
	t.Helper()
	until(t, "the tree is on record", func() bool {
		for _, path := range must(filepath.Glob(filepath.Join(dir, "keepers", "*.json"))) {
			r := must(recordAt(path).Load())
			if keeper = r.Keeper; !slices.ContainsFunc(tree, func(id identity) bool { return !slices.Contains(r.Members, id) }) {
				return true
			}
		}
		return false
	})
	return keeper
}

func TestStopEndsOneTreeOnly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	k := keeperIn(t, dir)
	a, b := must(k.Start(stubborn(dir, "a"))), must(k.Start(stubborn(dir, "b")))
	treeA, treeB := awaitTree(t, dir, "a"), awaitTree(t, dir, "b")

	go a.Stop(time.Hour)
	until(t, "all three were asked", func() bool { return len(mcpserver.Events(filepath.Join(dir, "log")).Named("signal")) == 3 })
	a.Stop(time.Millisecond) // the shorter grace wins
	if countAlive(treeA...) != 0 || countAlive(treeB...) != 3 || isClosed(b.done) {
		t.Errorf("%d of the stopped tree and %d of the other are alive, want 0 and 3", countAlive(treeA...), countAlive(treeB...))
	}
	noError(t, k.Close())
	if n := countAlive(treeB...); n != 0 || !isClosed(b.gone) {
		t.Errorf("%d are alive after Close", n)
	}
	if left := must(filepath.Glob(filepath.Join(dir, "keepers", "*"))); len(left) != 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestExitEndsWhatIsLeftUnlessItMayLinger(t *testing.T) {
	for _, linger := range []bool{false, true} {
		t.Run(fmt.Sprint(linger), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			k, c := keeperIn(t, dir), stubborn(dir, "a")
			c.Linger = linger
			p := must(k.Start(c))
			tree := awaitTree(t, dir, "a")
			noError(t, syscall.Kill(p.Pid(), syscall.SIGKILL))
			<-p.Done()
			if linger {
				must(k.Start(shell("true"))).Stop(0) // the keeper has been round since
				if signals := mcpserver.Events(filepath.Join(dir, "log")).Named("signal"); countAlive(tree...) != 3 || len(signals) > 0 {
					t.Fatal("the tree was disturbed")
				}
				p.Stop(0)
			}
			until(t, "the tree is gone", func() bool { return countAlive(tree...) == 0 })
		})
	}
}

// A daemon loses its parent and its session before any census can see it.
func TestDaemons(t *testing.T) {
	t.Parallel()
	if !adoptsOrphans {
		t.Skip("only a subreaper catches a quick daemon")
	}
	dir := t.TempDir()
	k := keeperIn(t, dir)
	start := func(name, prefix string) (*Process, identity) {
		self, args := mcpserver.Command("--idle", "--name", name, "--log", filepath.Join(dir, "log"))
		p := must(k.Start(shell("("+prefix+` setsid "$@" &); exec sleep 300`, append([]string{self}, args...)...)))
		var log mcpserver.Log
		until(t, "the daemon runs", func() bool { log = mcpserver.Events(filepath.Join(dir, "log")).Of(name); return len(log) > 0 })
		return p, must(lookUp(log[0].Pid)).identity
	}
	p, marked := start("marked", "")
	_, unmarked := start("unmarked", "env -i")
	if p.Stop(0); countAlive(marked) != 0 || countAlive(unmarked) != 1 {
		t.Error("Stop must end its own daemon, and no other")
	}
	if noError(t, k.Close()); countAlive(unmarked) != 0 {
		t.Error("a daemon with an empty environment outlived the keeper")
	}
}

// hostHelper is a host that starts a stubborn tree, and waits to be killed.
func hostHelper() {
	if len(os.Args) == 3 && os.Args[1] == "__host" {
		dir := os.Args[2]
		must(NewKeeper(dirs.Dirs{Dir: dir, State: dir}, hclog.NewNullLogger()).Start(stubborn(dir, "a")))
		must(io.ReadAll(os.Stdin))
		os.Exit(1)
	}
}

// startHost returns a function that kills the host's whole process group.
func startHost(t *testing.T, dir string) (pid int, kill func()) {
	host := exec.Command(must(os.Executable()), "__host", dir)
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(host.StdinPipe())
	noError(t, host.Start())
	return host.Process.Pid, func() {
		noError(t, syscall.Kill(-host.Process.Pid, syscall.SIGKILL))
		if host.Wait() == nil {
			t.Error("the host ended by itself")
		}
	}
}

func TestKilledHostLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, kill := startHost(t, dir)
	tree := awaitTree(t, dir, "a")
	keeper := awaitRecord(t, dir, tree)
	kill()
	until(t, "the tree and the keeper are gone", func() bool { return countAlive(append(tree, keeper)...) == 0 })
}

func TestNextStartSweepsAfterAKilledKeeper(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(keeperIn(t, dir).Start(stubborn(dir, "bystander")))
	host, kill := startHost(t, dir)
	tree, bystander := awaitTree(t, dir, "a"), awaitTree(t, dir, "bystander")
	awaitRecord(t, dir, bystander)
	keeper := awaitRecord(t, dir, tree)

	noError(t, syscall.Kill(keeper.Pid, syscall.SIGSTOP)) // so that neither sees the other die
	noError(t, syscall.Kill(host, syscall.SIGSTOP))
	kill()
	noError(t, syscall.Kill(keeper.Pid, syscall.SIGKILL))
	until(t, "the keeper is dead", func() bool { return countAlive(keeper) == 0 })
	if countAlive(tree...) != 3 {
		t.Fatal("there is nothing to sweep")
	}

	next := keeperIn(t, dir)
	must(next.Start(shell("true")))
	noError(t, next.Close())
	if countAlive(tree...) != 0 || countAlive(bystander...) != 3 {
		t.Errorf("%d orphans and %d of a live host's are alive, want 0 and 3", countAlive(tree...), countAlive(bystander...))
	}
	if records := must(filepath.Glob(filepath.Join(dir, "keepers", "*"))); len(records) != 1 {
		t.Errorf("the records are %v, want only the live keeper's", records)
	}
}

func TestSweepSparesAReusedPid(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	live := must(lookUp(must(keeperIn(t, t.TempDir()).Start(shell("exec sleep 300"))).Pid())).identity
	dead := identity{Pid: live.Pid, Start: live.Start - 1}
	noError(t, recordAt(filepath.Join(dir, "1.json")).Save(record{Boot: must(bootID()), Keeper: dead, Members: []identity{dead}}))
	noError(t, recordAt(filepath.Join(dir, "2.json")).Save(record{Boot: "an earlier one", Keeper: dead, Members: []identity{live}}))
	noError(t, os.WriteFile(filepath.Join(dir, "3.json"), []byte("{damaged"), 0o600))
	noError(t, sweep(dir))
	if left := must(os.ReadDir(dir)); countAlive(live) != 1 || len(left) != 0 {
		t.Errorf("alive: %d, want 1; records left: %v", countAlive(live), left)
	}
}

func TestHostRecoversFromItsKeepersDeath(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			k := keeperIn(t, dir)
			p := must(k.Start(stubborn(dir, "a")))
			tree := awaitTree(t, dir, "a")
			noError(t, syscall.Kill(awaitRecord(t, dir, tree).Pid, sig))
			if p.Exit().Signal == "" {
				t.Errorf("the child ended with %v", p.Exit())
			}
			if out, _, err := output(k, shell("echo again")); err != nil || out != "again\n" {
				t.Errorf("the next start gave %q, %v", out, err)
			}
			if p.Stop(0); countAlive(tree...) != 0 {
				t.Errorf("%d are alive", countAlive(tree...))
			}
		})
	}
}

// Where nothing is adopted, as on macOS, orphans go to process 1, and only what
// an earlier census saw ties them to their job.
func TestCensusWithoutASubreaper(t *testing.T) {
	row := func(pid, parent, session int) process {
		return process{identity: identity{Pid: pid, Start: 1}, parent: parent, session: session}
	}
	j := &job{id: 1, pid: 10}
	k := &keeper{jobs: map[int]*job{1: j}}
	reused := row(10, 1, 10)
	reused.Start = 2
	for _, step := range []struct {
		table   []process
		counted bool
		want    []int
	}{
		{[]process{row(10, 5, 10), row(11, 10, 10), row(12, 11, 12), row(90, 1, 90)}, false, []int{10, 11, 12}},
		{[]process{row(12, 1, 12), row(13, 1, 12), row(14, 1, 10), row(90, 1, 90)}, false, []int{12, 13, 14}},
		{[]process{reused, row(13, 1, 12), row(15, 13, 15), row(90, 1, 90)}, true, []int{13, 15}},
	} {
		j.counted = step.counted
		k.assign(step.table, 5, func(int) int { return 0 })
		var got []int
		for _, id := range k.members() {
			got = append(got, id.Pid)
		}
		if slices.Sort(got); !slices.Equal(got, step.want) {
			t.Errorf("members %v, want %v", got, step.want)
		}
	}
}
