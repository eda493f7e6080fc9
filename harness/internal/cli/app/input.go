package app

import (
	"context"
	"io"
)

// ReadAll reads to the end, or to one byte over limit, so that the caller can tell
// too much. It gives up when ctx ends, since a terminal or a pipe may never.
func ReadAll(ctx context.Context, r io.Reader, limit int64) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		return data, err
	}
}
