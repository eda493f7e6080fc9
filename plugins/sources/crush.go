package sources

import (
	"slices"
	"strings"

	"github.com/harness/harness/plugins/sources/entry"
)

func crush() tool {
	config := place{"${CRUSH_GLOBAL_CONFIG}", "${config_dir}/crush"}
	state := place{"${CRUSH_GLOBAL_DATA}", "${XDG_DATA_HOME}/crush", "windows:${LOCALAPPDATA}/crush", "~/.local/share/crush"}
	scripts := []place{{".../.crushrc"}, {".../crushrc"}, config.join("crushrc")}
	return tool{
		name:    "crush",
		dialect: entry.Dialect{Syntax: entry.Shell, TimeoutUnit: seconds, Bounds: entry.Startup},
		files: []file{
			project(".../.crush.json"),
			project(".../crush.json"),
			user(state.join("crush.json")...),
			user(config.join("crush.json")...),
			user("windows:", "/etc/crush/crush.json"), // the administrator's, but Crush's weakest
		},
		key: "mcp",
		section: func(_ *reader, d doc) entry.Value {
			// Crush stores a sign-in under the server's name, in an entry of its own.
			return filter(d.Value, func(_ string, v entry.Value) bool { return !slices.Equal(v.Keys, []string{"oauth_token"}) })
		},
		declares: scripts,
		resolve: func(r *reader) {
			r.readFiles()
			for _, p := range scripts {
				for _, name := range r.locate(p) {
					if text, err := r.host.ReadFile(name); err == nil && strings.TrimSpace(text) != "" {
						r.warn("config_is_code", name, name+" is a shell script, and harness runs none to read config: any servers that it adds are missing",
							"Declare them in crush.json, or with `harness mcp add`.")
					}
				}
			}
		},
	}
}
