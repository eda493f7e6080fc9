package sources

import (
	"slices"
	"strings"

	"github.com/harness/harness/plugins/sources/entry"
	"github.com/harness/harness/sdk"
)

func goose() tool {
	return tool{
		name:    "goose",
		dialect: entry.Dialect{Syntax: entry.Literal, TimeoutUnit: seconds},
		files: []file{
			user(place{"${GOOSE_PATH_ROOT}/config", "windows:${app_dir}/Block/goose/config", "${config_dir}/goose"}.join("config.yaml")...),
		},
		key:     "extensions",
		section: gooseServers,
		resolve: func(r *reader) {
			for _, d := range r.readFiles() {
				gooseRemotes(r, d.at("extensions"))
			}
		},
	}
}

// gooseServers leaves out the extensions that are parts of goose itself.
func gooseServers(r *reader, d doc) entry.Value {
	var own []string
	servers := filter(d.Value, func(name string, v entry.Value) bool {
		isOwn := slices.Contains([]string{"builtin", "platform", "frontend", "inline_python"}, v.Get("type").Text)
		if isOwn && !v.Get("enabled").False() {
			own = append(own, name)
		}
		return !isOwn
	})
	if len(own) > 0 {
		r.answer.Problems = append(r.answer.Problems, sdk.Problem{
			Level: "notice", Code: "not_a_server", Subject: d.path,
			Message: "these extensions are parts of goose, not MCP servers: " + strings.Join(own, ", "),
			Hint:    "They work only inside goose; nothing needs to be done.",
		})
	}
	return servers
}

// gooseRemotes reads remote servers again with variables, since goose fills
// those into an address and its headers, from "envs" or from the environment.
func gooseRemotes(r *reader, extensions doc) {
	servers := r.directory(same).servers
	for i, name := range extensions.Keys {
		v := extensions.Items[i]
		for _, s := range servers[name] {
			if s.URL == "" {
				continue
			}
			o := r.options(extensions, scalars("", v.Get("envs")))
			o.Syntax = entry.Braces
			*s = entry.Read(name, v, o)
		}
	}
}

// scalars returns the scalar members of an object as variables with a prefix.
func scalars(prefix string, object entry.Value) map[string]string {
	vars := map[string]string{}
	for i, key := range object.Keys {
		if v := object.Items[i]; v.Kind == entry.Scalar {
			vars[prefix+key] = v.Text
		}
	}
	return vars
}
