package proc

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestBaseEnv(t *testing.T) {
	kept := []string{"PATH=/bin", "HOME=/home/u", "LC_ALL=C", "XDG_CACHE_HOME=/c", "https_proxy=http://proxy"}
	dropped := []string{"ANTHROPIC_API_KEY=k", "GITHUB_TOKEN=t", "SSH_AUTH_SOCK=/s", "NODE_OPTIONS=-r x", "PATHS=x"}
	if got := BaseEnv(slices.Concat(dropped, kept)); !slices.Equal(got, kept) {
		t.Errorf("got %q, want %q", got, kept)
	}
}

func TestBaseEnvIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/processes.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(baseNames) {
		if !strings.Contains(string(page), "`"+strings.ToUpper(name)+"`") {
			t.Errorf("docs/processes.md lacks %s", name)
		}
	}
}

func TestWindowsEndings(t *testing.T) {
	for name, want := range map[string][]string{"npx": {".exe", ".cmd"}, "npx.CMD": {""}, "python3.12": {".exe", ".cmd"}} {
		if got := windowsEndings(name, ".EXE;.CMD;"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
