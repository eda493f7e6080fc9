package host

import (
	"slices"
	"sync"

	"github.com/harness/harness/harness/internal/api"
)

// Events numbers a host's events and hands them to subscribers. Emitting never
// waits for one, and none misses an event.
type Events struct {
	mu          sync.Mutex
	seq         int64
	subscribers []*Subscription
}

// A Subscription receives events in order, on a goroutine of its own.
type Subscription struct {
	events *Events

	mu       sync.Mutex
	moved    *sync.Cond
	queue    []api.Event
	queued   int64
	handled  int64
	finished bool
}

// Subscribe passes every later event to handle. Events queue while handle runs,
// so it must not wait for a client that may never read.
func (e *Events) Subscribe(handle func(api.Event)) *Subscription {
	s := &Subscription{events: e}
	s.moved = sync.NewCond(&s.mu)
	e.mu.Lock()
	e.subscribers = append(e.subscribers, s)
	e.mu.Unlock()
	go s.deliver(handle)
	return s
}

func (e *Events) emit(session string, data api.EventData) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seq++
	for _, s := range e.subscribers {
		s.mu.Lock()
		s.queue = append(s.queue, api.Event{Seq: e.seq, Type: data.EventType(), Session: session, Data: data})
		s.queued++
		s.mu.Unlock()
		s.moved.Broadcast()
	}
}

func (s *Subscription) deliver(handle func(api.Event)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.finished {
		if len(s.queue) == 0 {
			s.moved.Wait()
			continue
		}
		batch := s.queue
		s.queue = nil
		s.mu.Unlock()
		for _, event := range batch {
			handle(event)
		}
		s.mu.Lock()
		s.handled += int64(len(batch))
		s.moved.Broadcast()
	}
}

// Flush returns once the events emitted so far are handled. The handler must not call it.
func (s *Subscription) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for wanted := s.queued; s.handled < wanted; {
		s.moved.Wait()
	}
}

// Close ends the subscription, after a Flush.
func (s *Subscription) Close() {
	s.events.mu.Lock()
	s.events.subscribers = slices.DeleteFunc(s.events.subscribers, func(other *Subscription) bool { return other == s })
	s.events.mu.Unlock()
	s.Flush()
	s.mu.Lock()
	s.finished = true
	s.mu.Unlock()
	s.moved.Broadcast()
}
