// Package sdk is for writing harness plugins in Go. It needs only the standard
// library.
package sdk

// A Plugin supplies the hooks whose functions are set.
type Plugin struct {
	Name    string
	Version string
	Grants  Grants
	// OnlyIf lists globs, written as grants are. If none matches a file, Resolve is
	// skipped and counts as empty.
	OnlyIf []string

	Resolve       func(*Host, ResolveRequest) (ResolveAnswer, error)
	Retry         func(*Host, RetryRequest) (RetryAnswer, error)
	Repair        func(*Host, RepairRequest) (RepairAnswer, error)
	PolicyServers func(*Host, ServersRequest) (ServersAnswer, error)
	PolicyCall    func(*Host, CallRequest) (CallAnswer, error)
	PolicyResult  func(*Host, ResultRequest) (ResultAnswer, error)
}

// Grants are all that a plugin can reach. The user approves them at install.
type Grants struct {
	// Read lists globs that are absolute or start with ~/, ./ (the project),
	// ${config_dir}, ${app_dir}, ${VAR} or ${setting:KEY}.
	Read []string `json:"read,omitempty"`
	Env  []string `json:"env,omitempty"`  // names of variables
	HTTP []string `json:"http,omitempty"` // hosts, or ${setting:KEY}
}

// Host is a hook's way to the world, for the length of one call.
type Host struct{}
