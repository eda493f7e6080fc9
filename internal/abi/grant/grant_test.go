package grant

import (
	"encoding/json"
	"testing"

	"github.com/harness/harness/sdk"
)

func places(root string) Places {
	return Places{
		ResolveRequest: sdk.ResolveRequest{Home: "/home/u[1]", Root: root, Dir: root + "/a/b", ConfigDir: "/home/u[1]/.config", AppDir: "C:/Apps"},
		Config:         json.RawMessage(`{"one": "~/one.json", "many": ["/m/1", "/m/*"], "n": 1, "url": "https://b.example:8443/x"}`),
		Env:            func(name string) string { return map[string]string{"ABS": "/opt/x", "REL": "x"}[name] },
		RealHome:       "/home/u[1]",
		Real:           func(name string) string { return name },
	}
}

func TestCovers(t *testing.T) {
	for _, tc := range []struct {
		pattern, name string
		file, folder  bool
	}{
		{"~/*.json", "/home/u[1]/a.json", true, true},
		{"~/*.json", "/home/u1/a.json", false, false},
		{"~/*.json", "/home/u[1]/d/a.json", false, false},
		{"~/*.json", "/home/u[1]", false, true},
		{"~/d/*.json", "/home/u[1]", false, false},
		{"/a/**/b/*.json", "/a/b/c.json", true, true},
		{"/a/**/b/*.json", "/a/x/b/b/c.json", true, true},
		{"/a/**/b/*.json", "/a/x/c.json", false, true},
		{"/a/**", "/a", true, true},
		{"/a/**", "/ab", false, false},
		{"./x", "/p/x", true, true},
		{".../x", "/p/a/x", true, true},
		{".../x", "/p/c/x", false, false},
		{".../x", "/x", false, false},
		{"${config_dir}/x", "/home/u[1]/.config/x", true, true},
		{"${app_dir}/x", "C:/Apps/x", true, true},
		{"${ABS}/x", "/opt/x/x", true, true},
		{"${REL}/x", "x/x", false, false},
		{"${UNSET}/**", "/etc/hosts", false, false},
		{"${setting:one}", "/home/u[1]/one.json", true, true},
		{"${setting:many}", "/m/1", true, true},
		{"${setting:many}", "/m/2", false, false},
		{"${setting:n}/**", "/1", false, false},
	} {
		s := New(sdk.Grants{Read: []string{tc.pattern}}, places("/p"))
		if file, folder := s.Covers(tc.name, false) == nil, s.Covers(tc.name, true) == nil; file != tc.file || folder != tc.folder {
			t.Errorf("%+v: got %v, %v", tc, file, folder)
		}
	}
}

func TestInProject(t *testing.T) {
	for _, tc := range []struct {
		root, name string
		want       bool
	}{
		{"/p", "/p/any", true},
		{"/p", "/p2/any", false},
		{"/home/u[1]/p", "/home/u[1]/p/any", true},
		{"/home/u[1]", "/home/u[1]/.mcp.json", false},
		{"/home/u[1]/.config", "/home/u[1]/.config/zed/settings.json", false},
		{"/home/u[1]/.config/p", "/home/u[1]/.config/p/any", true},
		{"/", "/etc/tool.json", false},
		{"/", "/.mcp.json", true},
	} {
		if got := New(sdk.Grants{Read: []string{"./.mcp.json", "/etc/*"}}, places(tc.root)).InProject(tc.name); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestURL(t *testing.T) {
	s := New(sdk.Grants{HTTP: []string{"a.example", "c.example:443", "${setting:url}", "${setting:unset}"}}, places("/p"))
	for url, want := range map[string]bool{
		"http://A.example:81/x": true, "https://c.example": true, "https://b.example:8443/y": true,
		"https://b.example/x": false, "http://c.example": false, "https://x.a.example": false,
		"https://a.example@d.example": false, "ftp://a.example": false, "https:///x": false,
	} {
		if err := s.URL(url); (err == nil) != want {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestCheckManifestRefusesBadGrants(t *testing.T) {
	for _, g := range []sdk.Grants{
		{Read: []string{"relative/*"}}, {Read: []string{""}}, {Read: []string{"~/a/../*"}}, {Read: []string{"~/${X}"}}, {Read: []string{"${X}y"}},
		{Read: []string{"~/["}}, {HTTP: []string{"https://a.example"}}, {HTTP: []string{"*"}}, {HTTP: []string{"${HOST}"}},
	} {
		if CheckManifest(sdk.Manifest{Name: "a", Hooks: []string{sdk.HookResolve}, Grants: g}) == nil {
			t.Errorf("%+v passes", g)
		}
	}
}

func TestAFolderInAHomeUnderGitIsAProject(t *testing.T) {
	const home = "/home/u[1]"
	s := New(sdk.Grants{Read: []string{".../.mcp.json", "./**/*.json", "~/a/own.json"}}, places(home))
	for name, want := range map[string]bool{"/a/b/.mcp.json": true, "/a/.mcp.json": true, "/.mcp.json": false, "/a/own.json": false} {
		if got := s.InProject(home + name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
