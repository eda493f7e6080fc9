package pool

import (
	"context"
	"sync"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/projection"
)

// FleetStopped is sent when a folder's servers have stopped for lack of use. The
// next request that needs them starts them again.
type FleetStopped struct{}

// EventType implements api.EventData.
func (FleetStopped) EventType() string { return "fleet_stopped" }

// A folder outlives its hosts, and hands on what lasts for the process.
type folder struct {
	pool *Pool
	dir  string
	feed *Feed

	mu           sync.Mutex
	options      host.Options
	host         *host.Host
	events       *host.Subscription
	started      bool
	disconnected []string // when the last host closed
	idler
}

// An idler counts the users of something, and calls stop when there has been none
// for a while. Its owner's lock guards it.
type idler struct {
	users int
	due   time.Time
	timer *time.Timer
}

func (i *idler) watch(after time.Duration, stop func()) {
	if i.disarm(); i.users == 0 {
		i.due, i.timer = time.Now().Add(after), time.AfterFunc(after, stop)
	}
}

func (i *idler) disarm() {
	if i.timer != nil {
		i.timer.Stop()
	}
}

// idle is for stop to ask, since a user may have come while it waited for the lock.
func (i *idler) idle() bool { return i.users == 0 && !time.Now().Before(i.due) }

// hold returns the folder's host, which stays open until release. It starts no server.
func (f *folder) hold(ctx context.Context) (*host.Host, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.host == nil {
		h, err := host.Open(ctx, f.options)
		if err != nil {
			return nil, err
		}
		f.host, f.events = h, h.Events.Subscribe(f.publish)
		for _, p := range h.Config().Problems {
			if p.Code == projection.ServerRemoved { // no later view has it
				h.Emit("", p)
				f.pool.o.Report(p)
			}
		}
	}
	f.users++
	return f.host, nil
}

func (f *folder) publish(e api.Event) {
	// A turn's end is told by the pool, once the session can take the next.
	if _, early := e.Data.(api.Outcome); !early {
		f.pool.report(e.Type, f.feed.add(e))
	}
}

// emit adds an event in order with the host's, if there is one.
func (f *folder) emit(session string, data api.EventData) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.host != nil {
		f.host.Emit(session, data)
	} else {
		f.publish(api.Event{Type: data.EventType(), Session: session, Data: data})
	}
}

// start lets the servers of a held host run.
func (f *folder) start(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.started {
		return
	}
	for _, name := range f.disconnected {
		if f.host.Fleet.Identity(name) != "" {
			f.pool.report(name, f.host.Disconnect(ctx, name))
		}
	}
	f.started, f.disconnected = true, nil
	f.host.Fleet.Start()
	if f.pool.o.Started != nil {
		f.pool.o.Started(f.host)
	}
}

func (f *folder) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users--
	f.watch(fleetIdle, f.expire)
}

func (f *folder) expire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.host == nil || !f.idle() {
		return
	}
	f.pool.report(f.dir, f.stop())
	f.publish(api.Event{Type: FleetStopped{}.EventType(), Data: FleetStopped{}})
	f.feed.trim()
}

func (f *folder) stop() error {
	if f.host == nil {
		return nil
	}
	for _, s := range f.host.Fleet.Snapshot().Servers {
		if s.State == api.Stopped {
			f.disconnected = append(f.disconnected, s.Name)
		}
	}
	f.events.Close() // first, or a client that looks after each change would start the fleet again
	err := f.host.Close()
	f.options.Kept = f.host.Projection.Keep()
	f.host, f.events, f.started = nil, nil, false
	return err
}

func (f *folder) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.feed.close()
	f.disarm()
	return f.stop()
}
