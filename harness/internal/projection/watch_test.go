package projection

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestChanged(t *testing.T) {
	w := newWorld(t, "x")
	w.write("home/x.json", `{"mcpServers": {"a": {"command": "${file:command}"}}}`)
	w.write("home/command", "one")
	p := w.host()
	for _, name := range []string{"home/command", "home/x.json", "project/x.json", userFile, projectFile} {
		for p.Changed() {
			w.project(p)
		}
		w.write("home/unrelated", name)
		w.same(p.Changed(), false)
		w.write(name, "{}")
		w.same(p.Changed(), true)
	}
}

func TestAnEmptyFileIsDoubtedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "x")
		w.write("home/x.json", servers("a"))
		p := w.host()
		w.expectOf(p, "a")

		w.write("home/x.json", "")
		time.AfterFunc(patience-time.Millisecond, func() { w.write("home/x.json", servers("a", "b")) })
		w.expectOf(p, "a b")

		w.must(os.Remove(w.path("home/x.json")))
		began := time.Now()
		w.expectOf(p, "", "server_removed", "server_removed")
		w.expectOf(p, "")
		w.same(time.Since(began), patience)
	})
}

func TestWatch(t *testing.T) {
	w := newWorld(t, "x")
	w.write("dotfiles/x.json", servers())
	w.write("home/other", "")
	w.must(os.Symlink(w.path("dotfiles/x.json"), w.path("home/x.json")))
	p := w.host()
	ctx, stop := context.WithCancel(t.Context())
	var count atomic.Int64
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		err := p.Watch(ctx, func() {
			if view, err := p.Project(ctx); err == nil {
				count.Store(int64(len(view.Config.Servers)))
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
	for i, name := range []string{"project/x.json", userFile, "dotfiles/x.json", projectFile} {
		w.write(name, servers(fmt.Sprint("s", i)))
		for deadline := time.Now().Add(refresh / 2); count.Load() != int64(i+1); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("a change to %s went unseen", name)
			}
		}
		time.Sleep(2 * debounce) // so that the next change needs an event to be seen
	}
}
