package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/harness/harness/harness/internal/api"
)

// The files in a session's folder.
const (
	journalFile  = "journal.jsonl"
	lockFile     = "lock"
	ownerFile    = "owner" // apart from the lock, which Windows lets nobody else read
	archivedFile = "archived"
	filesDir     = "files"
)

// file is a journal's file under its lock. Calls of append must not overlap.
type file struct {
	*os.File
	lock *flock.Flock
	size atomic.Int64
	torn bool // part of a failed write is still there

	syncing sync.Mutex
	synced  int64
}

// lock takes a session for this process, or says who has it.
func lock(dir, owner string) (*flock.Flock, error) {
	l := flock.New(filepath.Join(dir, lockFile))
	got, err := l.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !got {
		holder := "another process"
		if name, err := os.ReadFile(filepath.Join(dir, ownerFile)); err == nil && len(name) > 0 {
			holder = strings.TrimSpace(string(name))
		}
		return nil, &api.Error{
			Kind: api.Conflict, Code: "session_busy",
			Message: fmt.Sprintf("session %s is open in %s", filepath.Base(dir), holder),
			Hint:    fmt.Sprintf("close it there, or go on in a copy with `harness session fork %s`", filepath.Base(dir)),
		}
	}
	if err := os.WriteFile(filepath.Join(dir, ownerFile), fmt.Appendf(nil, "%s (pid %d)\n", owner, os.Getpid()), 0o600); err != nil {
		return nil, unwritable(errors.Join(err, l.Unlock()))
	}
	return l, nil
}

func openFile(dir, owner string) (*file, error) {
	l, err := lock(dir, owner)
	if err != nil {
		return nil, err
	}
	// Not O_APPEND, with which Windows cannot truncate; the lock keeps the end ours.
	f, err := os.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, unwritable(errors.Join(err, l.Unlock()))
	}
	return &file{File: f, lock: l}, nil
}

func (f *file) append(lines []byte) error {
	if f.torn {
		if err := f.Truncate(f.size.Load()); err != nil {
			return unwritable(err)
		}
		f.torn = false
	}
	if _, err := f.WriteAt(lines, f.size.Load()); err != nil {
		f.torn = f.Truncate(f.size.Load()) != nil
		return unwritable(err)
	}
	f.size.Add(int64(len(lines)))
	return nil
}

// sync makes all that was appended durable. Parallel calls share one fsync.
func (f *file) sync() error {
	wanted := f.size.Load()
	f.syncing.Lock()
	defer f.syncing.Unlock()
	if f.synced >= wanted {
		return nil
	}
	size := f.size.Load()
	err := f.Sync()
	if dir := filepath.Dir(f.Name()); f.synced == 0 {
		err = errors.Join(err, syncDir(dir), syncDir(filepath.Dir(dir)))
	}
	if err != nil {
		return unwritable(err)
	}
	f.synced = size
	return nil
}

// syncDir makes a new name in a folder durable. Windows has no way to ask for that.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (f *file) close() error { return errors.Join(f.Close(), f.lock.Unlock()) }

func unwritable(err error) error {
	return &api.Error{
		Code: "journal_unwritable", Message: "the session cannot be recorded: " + err.Error(),
		Hint: "free some space or make that folder writable, or set XDG_STATE_HOME to another",
	}
}
