package projection

import (
	"os"
	"slices"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/proc"
)

// isOwnGateway reports whether an entry runs this very program as `mcp serve`.
// The name would not tell: other agents have that command too. A copy or a
// wrapper script is found out by the fleet, in the handshake.
func (r *round) isOwnGateway(s api.Server) bool {
	at := slices.Index(s.Args, "mcp")
	if s.Transport != api.Stdio || at < 0 || !slices.Contains(s.Args[at:], "serve") {
		return false
	}
	env := slices.Clone(r.opts.Dirs.Env)
	if path, ok := s.Env["PATH"]; ok {
		env = append(env, "PATH="+path)
	}
	theirs := fileOf(proc.LookPath(s.Command, env, r.expander.path(s.Cwd, r.opts.Dirs.Root)))
	return theirs != nil && os.SameFile(theirs, fileOf(os.Executable()))
}

// fileOf returns nil for a program that is not found, which starting it reports.
func fileOf(path string, err error) os.FileInfo {
	if err != nil {
		return nil
	}
	info, _ := os.Stat(path)
	return info
}
