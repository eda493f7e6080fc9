package projection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/wasm"
)

const (
	// clockTick covers the coarseness of a file's time.
	clockTick = 10 * time.Millisecond
	// debounce lets the several steps of one save pass before we look.
	debounce = 100 * time.Millisecond
	// refresh is how often a watching host asks for HTTP sources again.
	refresh = time.Minute
)

// stamps record how some files stood. They are immutable, and nil is none.
type stamps struct {
	files  map[string]fs.FileInfo // nil for one that is missing
	unsure bool                   // one may have changed while it was being read
	remote bool                   // an answer came over HTTP
}

func stat(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if err != nil {
		return nil // why is for whoever reads it to say
	}
	return info
}

// stamps returns how this round's files stood when they were read.
func (r *round) stamps() *stamps {
	s := &stamps{files: make(map[string]fs.FileInfo, len(r.files))}
	for _, path := range r.files {
		if r.before != nil {
			if info, ok := r.before.files[path]; ok {
				s.files[path] = info
				continue
			}
		}
		// This one was not known of until it had been read.
		info := stat(path)
		if s.files[path] = info; info != nil {
			s.unsure = s.unsure || info.ModTime().After(r.began.Add(-clockTick)) && !info.ModTime().After(time.Now())
		} else if i, ok := r.sources.index[path]; ok {
			s.unsure = s.unsure || r.sources.rows[i].Status == api.SourceOK
		}
	}
	for _, a := range r.answers {
		s.remote = s.remote || slices.ContainsFunc(slices.Concat(a.user.Reads, a.full.Reads), func(read wasm.Read) bool { return read.Func == "http.get" })
	}
	return s
}

// again returns how the same files stand now.
func (s *stamps) again() *stamps {
	if s == nil {
		return nil
	}
	now := &stamps{files: make(map[string]fs.FileInfo, len(s.files))}
	for path := range s.files {
		now.files[path] = stat(path)
	}
	return now
}

func (s *stamps) changed() bool {
	if s == nil {
		return false
	}
	for path, was := range s.files {
		now := stat(path)
		if (was == nil) != (now == nil) || now != nil &&
			(!os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime()) || was.Mode() != now.Mode()) {
			return true
		}
	}
	return s.unsure
}

// emptiedSince reports whether a file that held something is now empty or missing.
func (s *stamps) emptiedSince(last *stamps) bool {
	if last == nil {
		return false
	}
	for path, was := range last.files {
		if now := s.files[path]; was != nil && was.Size() > 0 && (now == nil || now.Size() == 0) {
			return true
		}
	}
	return false
}

// Changed reports whether a new projection could differ from the last. It looks
// only at the size, time and identity of files, and waits for nothing.
func (p *Projection) Changed() bool {
	last := p.watched.Load()
	return last == nil || p.dirty.Load() || last.changed()
}

// Watch calls changed whenever a source has changed, which for one that comes
// over HTTP it asks once a minute. Changed should call Project. Watch returns nil
// when ctx ends.
func (p *Projection) Watch(ctx context.Context, changed func()) (err error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch the sources: %w", err)
	}
	defer func() { err = errors.Join(err, watcher.Close()) }()
	ticker := time.NewTicker(p.refresh)
	defer ticker.Stop()

	var aimed aim
	due := time.After(0)
	for {
		soon := false
		select {
		case <-ctx.Done():
			return nil
		case event := <-watcher.Events:
			soon = aimed.matters(event.Name)
		case err := <-watcher.Errors: // events were lost
			p.opts.Log.Debug("watching the sources", "error", err)
			soon = true
		case <-p.projected:
			soon = true
		case <-ticker.C:
			if last := p.watched.Load(); last != nil && last.remote && p.opts.Plugins.RefreshHTTP(ctx) {
				p.dirty.Store(true)
			}
			soon = true // also for folders that could not be watched
		case <-due:
			// Aiming comes first, so that no change falls between the look and the watch.
			due, aimed = nil, p.aim(watcher)
			if p.Changed() {
				changed()
			}
		}
		if soon && due == nil {
			due = time.After(debounce)
		}
	}
}

// An aim holds the paths that matter: each source, as true, and the folders above it.
type aim map[string]bool

func (a aim) matters(path string) bool {
	_, ok := a[path]
	return ok || a[filepath.Dir(path)]
}

// aim points the watcher at the nearest existing folder of each source, since
// files come and go by rename, and at the folder that a link leads to.
func (p *Projection) aim(watcher *fsnotify.Watcher) aim {
	last := p.watched.Load()
	if last == nil {
		return nil
	}
	aimed, folders := aim{}, map[string]bool{}
	for path := range last.files {
		paths := []string{path}
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			paths = append(paths, target)
		}
		for _, path := range paths {
			aimed[path] = true
			for ; path != filepath.Dir(path); path = filepath.Dir(path) {
				if _, ok := aimed[path]; !ok {
					aimed[path] = false
				}
				if info := stat(path); info != nil && info.IsDir() {
					break
				}
			}
			folders[path] = true
		}
	}
	for _, folder := range watcher.WatchList() {
		if !folders[folder] {
			p.logWatch(folder, watcher.Remove(folder))
		}
	}
	for folder := range folders {
		p.logWatch(folder, watcher.Add(folder))
	}
	return aimed
}

// logWatch makes little of a failure: every model request checks the files anyway.
func (p *Projection) logWatch(folder string, err error) {
	if err != nil {
		p.opts.Log.Debug("cannot watch a folder; it is checked once a minute", "folder", folder, "error", err)
	}
}
