package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"
)

const (
	maxEventBytes  = 16 << 20
	maxStreamBytes = 256 << 20 // each token comes in some 300 bytes of JSON
	maxErrorBytes  = 1 << 20
	drainTime      = 200 * time.Millisecond
)

var (
	errStalled = errors.New("stalled")
	errNoStop  = errors.New("the stream ended without a stop reason")
)

// watched puts off a watchdog whenever bytes arrive.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
	patience time.Duration
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.watchdog.Reset(w.patience)
	return n, err
}

// receive tells a stream from a refusal, which some servers send with status 200.
func receive(response *http.Response, body io.Reader, format Format, reply *Builder) error {
	buffered := bufio.NewReader(body)
	if response.StatusCode == http.StatusOK && !startsDocument(buffered) {
		return decode(buffered, format, reply)
	}
	data, err := io.ReadAll(io.LimitReader(buffered, maxErrorBytes))
	if response.StatusCode == http.StatusOK && err != nil {
		return err
	}
	return classify(response.StatusCode, response.Header, data) // a status says enough without its body
}

// startsDocument looks for JSON or HTML, after the blank lines that keep a connection alive.
func startsDocument(r *bufio.Reader) bool {
	for n := 1; ; n++ {
		start, err := r.Peek(n)
		if err != nil {
			return false // the next read meets the end again
		}
		if c := rune(start[n-1]); !strings.ContainsRune(" \t\r\n", c) {
			return strings.ContainsRune("{[<", c)
		}
	}
}

func decode(stream io.Reader, format Format, reply *Builder) error {
	take := format.Decoder(reply)
	limited := &io.LimitedReader{R: stream, N: maxStreamBytes}
	// Some servers leave out the blank line after their last event.
	closed := io.MultiReader(limited, strings.NewReader("\n\n"))
	for event, err := range sse.Read(closed, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
		data := strings.TrimSpace(event.Data)
		switch {
		case limited.N == 0:
			return fmt.Errorf("the stream is over %d MiB", maxStreamBytes>>20)
		case errors.Is(err, bufio.ErrTooLong):
			return fmt.Errorf("an event is over %d MiB", maxEventBytes>>20)
		case err != nil:
			return fmt.Errorf("the stream was cut: %w", err)
		case event.Type == "error":
			return Refusal([]byte(data))
		case data == "[DONE]":
			reply.Ended = true
		case data != "":
			if err := take([]byte(data)); err != nil {
				return err
			}
		}
		if reply.Ended {
			break
		}
	}
	if reply.Finish == "" {
		return errNoStop
	}
	return nil
}
