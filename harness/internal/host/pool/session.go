package pool

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/journal"
	"github.com/harness/harness/harness/internal/text"
)

// A session is in the pool while it is locked or loaded. Loaded, it keeps its
// folder's fleet running; only a running turn also holds its journal's lock.
type session struct {
	pool   *Pool
	id     string
	loaded atomic.Bool
	turn   atomic.Pointer[Turn] // the running one

	mu     sync.Mutex // released with unlock
	gone   bool       // from the pool
	folder *folder
	host   *host.Host
	writer *writer // paused unless a turn is running
	last   *Turn
	idler
}

// SessionChanged is sent when a session is created, archived, unarchived, deleted,
// loaded or unloaded.
type SessionChanged struct {
	Change string `json:"change" enum:"created,archived,unarchived,deleted,loaded,unloaded"`
}

// EventType implements api.EventData.
func (SessionChanged) EventType() string { return "session_changed" }

func (p *Pool) lock(id string) *session {
	for {
		p.mu.Lock()
		if p.sessions[id] == nil {
			p.sessions[id] = &session{pool: p, id: id}
		}
		s := p.sessions[id]
		p.mu.Unlock()
		if s.mu.Lock(); !s.gone {
			return s
		}
		s.mu.Unlock()
	}
}

func (s *session) unlock() {
	if s.host == nil {
		s.pool.mu.Lock()
		if !s.gone {
			delete(s.pool.sessions, s.id)
		}
		s.gone = true
		s.pool.mu.Unlock()
	}
	s.mu.Unlock()
}

// info describes a session by its whole id. Unlike a person, a client gains
// nothing from a prefix, and could delete the wrong session with one.
func (p *Pool) info(id string) (journal.Info, error) {
	if !journal.IsID(id) {
		return journal.Info{}, &api.Error{
			Kind: api.NotFound, Code: "session_not_found", Message: fmt.Sprintf("there is no session %q", text.Cut(id, 100)),
			Hint: "give its whole id, as the list of sessions has it",
		}
	}
	return p.store(p.o.Host.Dirs).Info(id)
}

func stopped(hint, format string, args ...any) error {
	return &api.Error{Kind: api.Conflict, Code: "session_stopped", Message: fmt.Sprintf(format, args...), Hint: hint}
}

// deleted takes a well-formed id that no session has for that of a deleted one.
func deleted(id string, err error) error {
	if journal.IsID(id) && api.AsError(err).Kind == api.NotFound {
		return stopped("start a new session", "session %s was deleted, or never existed", id)
	}
	return err
}

// live refuses a session that is stopped. It asks the disk each time, as another
// process may have stopped it.
func (p *Pool) live(id string) (journal.Info, error) {
	info, err := p.info(id)
	switch {
	case err != nil:
		return info, deleted(id, err)
	case info.Archived:
		return info, stopped(fmt.Sprintf("bring it back with `harness session unarchive %s`", id), "session %s is archived", id)
	}
	return info, nil
}

// load is the one way in which a session comes to work, for a turn and for a card
// alike. If admit refuses, nothing is loaded. Otherwise the caller must release.
func (s *session) load(ctx context.Context, admit func(*host.Host) error) error {
	info, err := s.pool.live(s.id)
	if err != nil {
		return err
	}
	f, err := s.pool.folder(info.Dir)
	if err != nil && api.AsError(err).Code == "no_folder" {
		return stopped("fork it into another folder", "the folder of session %s is gone: %s", s.id, info.Dir)
	} else if err != nil {
		return err
	}
	h, err := f.hold(ctx)
	if err != nil {
		return err
	}
	if err = h.CatchUp(ctx); err == nil {
		err = admit(h)
	}
	if err != nil || s.host != nil {
		f.release()
	} else {
		s.folder, s.host = f, h
		s.loaded.Store(true)
		h.Emit(s.id, SessionChanged{"loaded"})
		f.start(ctx)
	}
	if err == nil {
		s.users++
	}
	return err
}

// release ends a use that load began. The caller holds the lock.
func (s *session) release() {
	s.users--
	if s.writer != nil && s.turn.Load() == nil {
		s.pool.report(s.id, s.writer.Pause())
	}
	s.watch(sessionIdle, s.expire)
}

func (s *session) expire() {
	s.mu.Lock()
	due := s.host != nil && s.idle()
	if due {
		s.pool.report(s.id, s.unload())
	}
	s.unlock()
	s.pool.mu.Lock()
	last := due && len(s.pool.sessions) == 0
	s.pool.mu.Unlock()
	if last {
		debug.FreeOSMemory() // an idle process allocates nothing that would bring on a collection
	}
}

func (s *session) unload() error {
	if s.host == nil {
		return nil
	}
	err := s.closeWriter()
	s.disarm()
	s.loaded.Store(false)
	s.host.Emit(s.id, SessionChanged{"unloaded"})
	s.folder.release()
	s.folder, s.host = nil, nil
	return err
}

// Create starts a session in a folder, and loads nothing.
func (p *Pool) Create(dir string) (View, error) {
	store, err := p.Store(dir)
	if err != nil {
		return View{}, err
	}
	j, err := store.Create()
	if err != nil {
		return View{}, err
	}
	if err := j.Close(); err != nil {
		return View{}, err
	}
	return p.changed(j.ID(), "created")
}

// Fork copies a session, or that many of its turns, into a folder: by default its own.
func (p *Pool) Fork(id, dir string, turns int) (View, error) {
	log, err := p.Read(id)
	if err != nil {
		return View{}, err
	}
	if dir == "" {
		dir = log.Info.Dir
	}
	store, err := p.Store(dir)
	if err == nil {
		id, err = store.Fork(log, turns)
	}
	if err != nil {
		return View{}, err
	}
	return p.changed(id, "created")
}

// Archive stops a session, or with archive false brings it back.
func (p *Pool) Archive(id string, archive bool) (View, error) {
	change, err := "unarchived", error(nil)
	if archive {
		change = "archived"
		_, err = p.stop(id, func(store journal.Store) error { return store.Archive(id, true) })
	} else if _, err = p.info(id); err == nil {
		err = p.store(p.o.Host.Dirs).Archive(id, false)
	}
	if err != nil {
		return View{}, err
	}
	return p.changed(id, change)
}

// Delete removes a session for good.
func (p *Pool) Delete(id string) error {
	info, err := p.stop(id, func(store journal.Store) error { return store.Delete(id) })
	if err == nil {
		p.announce(info, "deleted")
	}
	return err
}

// stop lets go of a session that has no running turn, so that do can end it.
func (p *Pool) stop(id string, do func(journal.Store) error) (journal.Info, error) {
	s := p.lock(id)
	defer s.unlock()
	info, err := p.info(id)
	if err != nil {
		return info, err
	}
	if t := s.turn.Load(); t != nil {
		return info, busy(id, t)
	}
	p.mu.Lock()
	delete(p.granted, id)
	p.mu.Unlock()
	if s.users == 0 { // else a card's call is under way, and may end
		err = s.unload()
	}
	if err = errors.Join(err, s.closeWriter()); err != nil {
		return info, err
	}
	return info, do(p.store(p.o.Host.Dirs))
}

func (p *Pool) changed(id, change string) (View, error) {
	info, err := p.info(id)
	if err != nil {
		return View{}, err
	}
	p.announce(info, change)
	return p.view(info), nil
}

// announce tells the session's folder, unless no client has ever named that.
func (p *Pool) announce(info journal.Info, change string) {
	p.mu.Lock()
	f := p.folders[info.Dir]
	p.mu.Unlock()
	if f != nil {
		f.emit(info.ID, SessionChanged{change})
	}
}
