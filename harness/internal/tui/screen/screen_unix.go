//go:build unix

package screen

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func interpretEscapes(*os.File) error { return nil }

func resizes(ctx context.Context) <-chan os.Signal {
	c := make(chan os.Signal, 1)
	signal.Notify(c, syscall.SIGWINCH)
	context.AfterFunc(ctx, func() { signal.Stop(c) })
	return c
}

// stop suspends our job, as Ctrl-Z does outside raw mode.
func stop() error {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if err := syscall.Kill(0, syscall.SIGTSTP); err != nil {
		return err
	}
	select {
	case <-continued:
	case <-time.After(time.Second): // with no shell to continue us, the kernel drops the signal
	}
	return nil
}
