package sources

import (
	"cmp"
	"path"
	"slices"

	"github.com/harness/harness/plugins/sources/entry"
	"github.com/harness/harness/sdk"
)

func copilotHome() place { return place{"${COPILOT_HOME}", "~/.copilot"} }

func copilot() tool {
	home := copilotHome()
	return tool{
		name:     "copilot",
		dialect:  entry.Dialect{Syntax: entry.BareInEnv, TimeoutUnit: milliseconds, AllowKey: "tools"},
		files:    []file{project(".../.mcp.json"), project(".../.github/mcp.json"), user(home.join("mcp-config.json")...)},
		declares: []place{home.join("installed-plugins/**/*.json")},
		consults: []place{home.join("settings.json"), home.join("config.json")},
		resolve: func(r *reader) {
			r.readFiles()
			settings := r.readAt(home.join("settings.json"), "/disabledMcpServers", "/enabledPlugins")
			for _, p := range enabledFirst(copilotPlugins(r, settings)) {
				r.addInstall(p)
			}
			r.directory(same).disable(settings.at("disabledMcpServers"))
		},
	}
}

func copilotPlugins(r *reader, settings doc) []install {
	roots := copilotRoots(r)
	if len(roots) == 0 {
		return nil
	}
	state := r.readAt(copilotHome().join("config.json"), "/installedPlugins", "/installed_plugins")
	var installs []install
	for _, root := range roots {
		p := install{
			root:     root,
			manifest: r.readManifest(root, ".plugin/plugin.json", "plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json"),
			files:    []string{".mcp.json", ".github/mcp.json"},
			folders:  map[string]string{"PLUGIN_ROOT": root, "COPILOT_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_ROOT": root},
		}
		p.name = cmp.Or(p.manifest.Get("name").Text, path.Base(root))
		market := path.Base(path.Dir(root))
		for _, record := range state.First("installedPlugins", "installed_plugins").Items {
			named := record.Get("name").Text == p.name && cmp.Or(record.Get("marketplace").Text, market) == market
			if (named || r.absolute(record.Get("cache_path").Text) == root) && record.Get("enabled").False() {
				p.offBy = state.path
			}
		}
		if settings.Get("enabledPlugins").First(p.name+"@"+market, p.name).False() {
			p.offBy = settings.path
		}
		installs = append(installs, p)
	}
	return installs
}

// copilotRoots returns the plugins' folders, which mostly lie in one for their marketplace.
func copilotRoots(r *reader) []string {
	var roots []string
	for _, top := range r.locate(copilotHome().join("installed-plugins")) {
		for _, dir := range r.folders(top) {
			entries := r.list(dir)
			if slices.ContainsFunc(entries, func(e sdk.Entry) bool {
				return slices.Contains([]string{"plugin.json", ".mcp.json", ".plugin", ".claude-plugin", ".github"}, e.Name)
			}) {
				roots = append(roots, dir)
			} else {
				roots = append(roots, foldersOf(dir, entries)...)
			}
		}
	}
	return roots
}
