package screen

import (
	"context"
	"os"

	"golang.org/x/sys/windows"
)

func interpretEscapes(out *os.File) error {
	var mode uint32
	if err := windows.GetConsoleMode(windows.Handle(out.Fd()), &mode); err != nil {
		return err
	}
	return windows.SetConsoleMode(windows.Handle(out.Fd()), mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}

// resizes never fires: a console reports its size among the input events.
func resizes(context.Context) <-chan os.Signal { return nil }

// stop returns at once, as Windows has no job control.
func stop() error { return nil }
