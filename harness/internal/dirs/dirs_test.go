//go:build unix

package dirs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFind(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(root, ".git", "below")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	d, err := Find(Env{"HOME=/old", "HOME=/home/a", "XDG_STATE_HOME=/state", "XDG_CACHE_HOME=relative"}, dir)
	if err != nil || d.Root != root || d.State != "/state/harness" || d.Cache != "/home/a/.cache/harness" {
		t.Errorf("got %+v, %v", d, err)
	}
	for path, want := range map[string]string{root + "/a": "a", "/home/a/b": "~/b", "/home/ab": "/home/ab"} {
		if got := d.Short(path); got != want {
			t.Errorf("Short(%s) = %s", path, got)
		}
	}
	link := filepath.Join(t.TempDir(), "home")
	if err := os.Symlink(root, link); err != nil {
		t.Fatal(err)
	}
	if d, err := Find(Env{"HOME=" + link}, dir); err != nil || d.Home != d.Root {
		t.Errorf("a linked home that is the project has two names: %+v, %v", d, err)
	}
	if _, err := Find(nil, dir); err == nil {
		t.Error("no home is no error")
	}
}
