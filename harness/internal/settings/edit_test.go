package settings

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/document"
)

func TestEditsKeepTheRest(t *testing.T) {
	add := func(d *Draft) error { return d.Set(json.RawMessage(`{"url":"u"}`), "mcpServers", "new") }
	remove := func(d *Draft) error { d.Remove("mcpServers", "a"); return nil }
	for name, c := range map[string]struct {
		before string
		change func(*Draft) error
		after  string
	}{
		"only a comment": {"// mine", add, "// mine\n{\n  \"mcpServers\": {\n    \"new\": {\n      \"url\": \"u\"\n    }\n  }\n}\n"},
		"tabs, CRLF and a last comment": {"{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": 1 // why\r\n\t}\r\n}\r\n", add,
			"{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": 1, // why\r\n\t\t\"new\": {\r\n\t\t\t\"url\": \"u\"\r\n\t\t}\r\n\t}\r\n}\r\n"},
		"comments around a removed entry": {"{\"mcpServers\": {\n  // one\n  \"a\": 1, // two\n  \"b\": 2\n}}\n", remove,
			"{\"mcpServers\": {\n  // one\n   // two\n  \"b\": 2\n}}\n"},
		"an entry on one line": {`{"mcpServers": {"a": {"url": "u"}}}` + "\n", func(d *Draft) error { return d.Set(json.RawMessage("true"), "mcpServers", "a", "disabled") },
			`{"mcpServers": {"a": {"url": "u", "disabled": true}}}` + "\n"},
		"the last entry":   {"{\n  // top\n  \"model\": \"m\",\n  \"mcpServers\": {\"a\": 1}\n}\n", remove, "{\n  // top\n  \"model\": \"m\"\n}\n"},
		"repeated entries": {`{"mcpServers": {"a": 1, "b": 2}, "mcpServers": {"a": 3}}` + "\n", remove, `{"mcpServers": { "b": 2}, "mcpServers": {}}` + "\n"},
		"a list": {"{\n  \"sources\": {\n    \"off\": [\n      \"x\", // why\n      \"y\"\n    ]\n  }\n}\n", func(d *Draft) error {
			d.Drop("y", "sources", "off")
			return errors.Join(d.Append("x", "sources", "off"), d.Append("z", "sources", "off"))
		}, "{\n  \"sources\": {\n    \"off\": [\n      \"x\", // why\n      \"z\"\n    ]\n  }\n}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			d := dirs.Dirs{State: t.TempDir(), Config: t.TempDir()}
			if err := errors.Join(os.WriteFile(UserFile(d), []byte(c.before), 0o600), Edit(t.Context(), d, UserFile(d), c.change)); err != nil {
				t.Fatal(err)
			}
			if got, err := os.ReadFile(UserFile(d)); err != nil || string(got) != c.after {
				t.Errorf("got %q, %v\nwant %q", got, err, c.after)
			}
		})
	}
}

func TestABrokenFileIsNotEdited(t *testing.T) {
	d := dirs.Dirs{State: t.TempDir(), Config: t.TempDir()}
	if err := os.WriteFile(UserFile(d), []byte("{\n\"a\" 1}"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Edit(t.Context(), d, UserFile(d), func(*Draft) error { return errors.New("was called") })
	if err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentEditsAllLand(t *testing.T) {
	d := dirs.Dirs{State: t.TempDir(), Config: t.TempDir()}
	var editing sync.WaitGroup
	for i := range 8 {
		editing.Go(func() {
			if err := Edit(t.Context(), d, UserFile(d), func(draft *Draft) error { return draft.Append(strconv.Itoa(i), "permissions", "allow") }); err != nil {
				t.Error(err)
			}
		})
	}
	editing.Wait()
	doc, err := document.Read(UserFile(d), "json", nil)
	if err != nil {
		t.Fatal(err)
	}
	if rules := parse(t, api.ScopeUser, "f", string(doc)).Permissions.Allow; len(rules) != 8 {
		t.Errorf("got %v", rules)
	}
}

func TestAProjectsLinkIsNotWrittenThrough(t *testing.T) {
	d, elsewhere := dirs.Dirs{State: t.TempDir(), Root: t.TempDir()}, t.TempDir()
	if err := os.Symlink(elsewhere, filepath.Dir(ProjectFile(d))); err != nil {
		t.Fatal(err)
	}
	err := Edit(t.Context(), d, ProjectFile(d), func(*Draft) error { return nil })
	if err == nil || api.AsError(err).Code != "not_ours" {
		t.Errorf("got %v", err)
	}
}
