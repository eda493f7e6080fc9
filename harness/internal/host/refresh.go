package host

import "context"

// Refresh takes up any change in the sources. Unlike Reload, it starts no fleet
// that has not started, and waits for no server.
func (h *Host) Refresh(ctx context.Context) error { return h.refresh(ctx) }
