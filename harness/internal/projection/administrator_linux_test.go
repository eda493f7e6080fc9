package projection

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/harness/harness/harness/internal/api"
)

// withOwnEtc runs the test again in a process whose /etc is empty and private,
// and reports whether this is that process.
func withOwnEtc(t *testing.T) bool {
	const outerMounts, noMount = "HARNESS_TEST_OUTER_MOUNTS", "cannot have a private /etc"
	mounts, err := os.Readlink("/proc/self/ns/mnt")
	if err != nil {
		t.Skip(noMount, err)
	}
	if outer := os.Getenv(outerMounts); outer != "" && outer != mounts {
		if err := syscall.Mount("etc", "/etc", "tmpfs", 0, ""); err != nil {
			t.Skip(noMount, err)
		}
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{outerMounts + "=" + mounts, "TMPDIR=" + t.TempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%s", out)
	} else if err != nil || strings.Contains(string(out), noMount) {
		t.Skip(noMount, err)
	}
	return false
}

func TestOtherToolsAdministrators(t *testing.T) {
	if !withOwnEtc(t) {
		return
	}
	w := newWorld(t)
	w.dirs.Managed = "/etc/harness/config.json"
	etc := func(name, content string) {
		path := filepath.Join("/etc", name)
		w.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	expect := func(want string, codes ...string) *View {
		t.Helper()
		return w.expectOf(w.realHost(), want, codes...)
	}

	// A list holds against the user, even for an entry that is also off by itself.
	w.write("home/.claude.json", `{"mcpServers": {"banned": {"command": "b", "disabled": true}, "fine": {"command": "f"}}}`)
	w.write(userFile, `{"overrides": {"banned": {"disabled": false}, "preset": {"disabled": false}}}`)
	etc("claude-code/managed-settings.json", `{"deniedMcpServers": [{"serverName": "banned"}]}`)
	etc("codex/config.toml", "[mcp_servers.preset]\ncommand = 'p'\nenabled = false\n")
	w.write("late.json", `{"overrides": {"banned": {"disabled": false}}}`)
	w.opts.Managed = []string{w.path("late.json")}
	w.says(expect("banned:disabled fine preset").Config.Servers[0].Reason, "managed-settings.json")
	_, err := w.realHost().Enable(t.Context(), "banned", "")
	w.same(api.AsError(err).Code, "managed")
	w.opts.Managed = nil
	etc("claude-code/managed-settings.json", "{oops")
	expect("banned:disabled* fine preset", "source_failed")
	etc("claude-code/managed-settings.json", "{}")
	expect("banned fine preset")

	w.write(userFile, servers("mine"))
	etc("claude-code/managed-mcp.json", servers("corp"))
	w.says(expect("banned:disabled corp fine:denied mine:denied preset:disabled").Config.Servers[2].Reason, "/etc/claude-code/managed-mcp.json")

	// Doing without the resolver does not lift it, unless the administrator does so.
	w.write("ci.json", servers("ci"))
	w.write("home/.claude.json", "{not read")
	w.opts = Options{NoSources: true, MCPConfig: []string{w.path("ci.json")}}
	expect("ci:denied corp")
	w.opts = Options{}
	mine := func(more string) {
		w.write(userFile, fmt.Sprintf(`{"mcpServers": {"mine": {"command": "m"}}, %s}`, more))
	}
	mine(`"sources": {"disable": ["claude-code"]}`)
	expect("corp mine:denied preset:disabled", ServerRemoved, ServerRemoved)
	mine(`"plugins": {"claude-code": {"disabled": true}}`)
	expect("corp mine:denied preset:disabled")
	w.write("late.json", `{"sources": {"disable": ["claude-code"]}, "plugins": {"claude-code": {"disabled": true}}}`)
	w.opts.Managed = []string{w.path("late.json")}
	expect("corp mine:denied preset:disabled")
	etc("harness/config.json", `{"sources": {"disable": ["claude-code"]}}`)
	expect("mine preset:disabled", ServerRemoved)
}
