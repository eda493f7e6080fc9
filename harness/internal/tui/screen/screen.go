// Package screen is a terminal used inline: finished rows go into its scrollback,
// and a few live rows below them are redrawn.
//
// Keys are decoded by ultraviolet, the layer under Bubble Tea. Bubble Tea's own
// renderer is not used: it inserts printed rows by moving up over them, which
// fails for more than a screenful, and it does not allow for rewrapping on a resize.
package screen

import (
	"context"
	"errors"
	"fmt"
	"os"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/tui/style"
)

// Pastes are marked, and keys such as Shift-Enter told apart where the terminal can.
const (
	enterModes = ansi.SetModeBracketedPaste + "\x1b[>1u"
	leaveModes = "\x1b[<u" + ansi.ResetModeBracketedPaste + ansi.ShowCursor
)

// A Screen is a terminal in raw mode. One goroutine uses it.
type Screen struct {
	// Events brings keys and pastes, and is closed when the terminal has gone.
	Events <-chan uv.Event
	// Resized fires when the size may have changed.
	Resized <-chan os.Signal

	in, out   *os.File
	colour    bool
	cooked    *term.State
	painter   painter
	stopInput func() error
}

// Open takes over a terminal until Close. It asks the terminal nothing.
func Open(in, out *os.File, env dirs.Env) (*Screen, error) {
	s := &Screen{in: in, out: out, colour: env.Get("NO_COLOR") == ""}
	if err := s.enter(); err != nil {
		return nil, err
	}
	reader, err := uv.NewCancelReader(in)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the terminal: %w", err), s.leave())
	}
	ctx, cancel := context.WithCancel(context.Background())
	events := make(chan uv.Event, 256)
	var lost error
	go func() {
		defer close(events)
		lost = uv.NewTerminalReader(reader, env.Get("TERM")).StreamEvents(ctx, events)
	}()
	s.Events, s.Resized = events, resizes(ctx)
	s.stopInput = func() error {
		cancel()
		if !reader.Cancel() {
			return nil // the read ends with the process
		}
		for range events {
		}
		return errors.Join(lost, reader.Close())
	}
	return s, nil
}

func (s *Screen) enter() (err error) {
	if err := interpretEscapes(s.out); err != nil {
		return fmt.Errorf("set up the terminal: %w", err)
	}
	if s.cooked, err = term.MakeRaw(int(s.in.Fd())); err != nil {
		return fmt.Errorf("set up the terminal: %w", err)
	}
	return s.write(enterModes)
}

func (s *Screen) leave() error {
	return errors.Join(s.Draw(Frame{}), s.write(leaveModes), term.Restore(int(s.in.Fd()), s.cooked))
}

// Close erases the live rows, and gives the terminal back as it was.
func (s *Screen) Close() error { return errors.Join(s.stopInput(), s.leave()) }

// Size returns the terminal's columns and rows: 80 by 24 if it has none.
func (s *Screen) Size() (width, height int) {
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Draw shows a frame, in one write.
func (s *Screen) Draw(f Frame) error {
	width, height := s.Size()
	return s.write(s.painter.paint(f, width, height))
}

// Clear empties the screen. The next frame starts at its top.
func (s *Screen) Clear() error {
	return errors.Join(s.Draw(Frame{}), s.write(ansi.CursorHomePosition+ansi.EraseEntireScreen))
}

// Suspend hands the terminal to the shell, and returns when that hands it back.
func (s *Screen) Suspend() error {
	if err := s.leave(); err != nil {
		return err
	}
	return errors.Join(stop(), s.enter())
}

func (s *Screen) write(bytes string) error {
	if bytes == "" {
		return nil
	}
	if !s.colour {
		bytes = style.Colourless(bytes)
	}
	_, err := s.out.WriteString(bytes)
	return err
}
