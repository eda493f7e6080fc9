package conn

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

// Doubt asks Watch for a health check now.
func (c *Conn) Doubt() { signal(c.doubts) }

func (c *Conn) dropDoubt() {
	select {
	case <-c.doubts:
	default:
	}
}

// Watch checks the server at intervals and after each Doubt, until ctx ends. It
// does so only between requests, as many servers answer nothing else during one.
func (c *Conn) Watch(ctx context.Context, every time.Duration) {
	for ctx.Err() == nil {
		doubted := pause(ctx, c.doubts, every)
		c.Drain(ctx, 50*time.Millisecond) // the call that raised a doubt is about to end
		if ctx.Err() == nil && c.quiet() {
			c.check(ctx, doubted)
		}
	}
}

func (c *Conn) quiet() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.active) == 0
}

// check fails the connection if the server answers nothing.
func (c *Conn) check(ctx context.Context, doubted bool) {
	defer c.dropDoubt() // one that this check raised
	heard := c.heard.Load()
	alive := func(_ json.RawMessage, err error) bool {
		_, refused := errors.AsType[*Refusal](err)
		return err == nil || refused || AsFailure(err).status == http.StatusTooManyRequests || c.heard.Load() != heard || ctx.Err() != nil
	}
	method := "ping"
	if c.modern() {
		method = "server/discover"
	}
	if alive(c.request(ctx, method, Caller{Timeout: c.o.Limits.Ping}, func(x *exchange) error {
		if c.modern() {
			return second(c.session.Discover(x.ctx, nil))
		}
		return c.session.Ping(x.ctx, nil)
	})) {
		return
	}
	// Some servers ignore ping. A call that has begun meanwhile would explain any
	// further silence, unless there was cause for doubt before it.
	if !doubted && c.Busy() {
		return
	}
	result, err := c.request(ctx, "tools/list", Caller{Timeout: c.o.Limits.Silence}, func(x *exchange) error {
		return second(c.session.ListTools(x.ctx, nil))
	})
	if !alive(result, err) {
		cause := AsFailure(err)
		c.fail(&Failure{Class: cause.Class, Message: "it failed a health check: " + cause.Message, RetryAfter: cause.RetryAfter})
	}
}
