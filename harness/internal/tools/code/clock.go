package code

import (
	"sync"
	"time"
)

// A Clock ends a context once it has run for a time. It stands still while a
// person is being asked, and is safe for concurrent use.
type Clock struct {
	mu     sync.Mutex
	timer  *time.Timer
	left   time.Duration
	since  time.Time
	pauses int
}

// NewClock returns a running clock that calls expire after limit.
func NewClock(limit time.Duration, expire func()) *Clock {
	return &Clock{timer: time.AfterFunc(limit, expire), left: limit, since: time.Now()}
}

// Pause stops the clock until every pause has been ended by its Resume.
func (c *Clock) Pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
}

// Resume ends one Pause.
func (c *Clock) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses == 0 {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}
