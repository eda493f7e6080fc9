package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestUpdatesAreNotLost(t *testing.T) {
	f := File[int]{Path: filepath.Join(t.TempDir(), "new", "count.json"), Version: 1}
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			if err := f.Update(t.Context(), func(n *int) error { *n++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if n, err := f.Load(); n != 8 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestDamagedAndNewerFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.json")
	for content, want := range map[string]string{`{"version":1,"da`: "damaged", `{"version":2,"data":"x"}`: "newer release"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := File[int]{Path: path, Version: 1}.Update(t.Context(), func(*int) error { return nil })
		kept, unread := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), want) || string(kept) != content || unread != nil {
			t.Errorf("%s: got %v, and the file holds %s", content, err, kept)
		}
		if n, err := (File[int]{Path: path, Version: 1, Cache: true}).Load(); n != 0 || err != nil {
			t.Errorf("%s as a cache: got %d, %v", content, n, err)
		}
	}
}

func TestWriteFileKeepsLinkAndMode(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.WriteFile(target, nil, 0o700), os.Symlink(target, link), WriteFile(link, []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(target); err != nil || info.Size() != 3 || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}
