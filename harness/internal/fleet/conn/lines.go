package conn

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/harness/harness/harness/internal/api"
)

// codeUnreadable marks the error that stands in for a response we cannot take.
const codeUnreadable = -39001

// readLine returns the next line with its newline, valid until the next read.
// Of a line longer than limit it returns only the outline.
func readLine(r *bufio.Reader, limit int) (line []byte, long *outline, err error) {
	var parts [][]byte // joined only if the line fits, which a growing slice could not wait for
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		switch size += len(part); {
		case long != nil:
			long.add(part)
		case size > limit:
			long = &outline{}
			for _, p := range append(parts, part) {
				long.add(p)
			}
			parts = nil
		case more:
			parts = append(parts, bytes.Clone(part))
		case parts == nil:
			line = part
		default:
			line = bytes.Join(append(parts, part), nil)
		}
		if !more {
			return line, long, err
		}
	}
}

// An outline is a JSON object with everything nested left out, as in
// {"result":{},"id":7}. It tells whose answer a message of any size was.
type outline struct {
	kept            []byte
	depth           int
	quoted, escaped bool
}

func (o *outline) add(data []byte) {
	for _, b := range data {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.quoted:
			o.escaped, o.quoted = b == '\\', b != '"'
		case b == '"':
			o.quoted = true
		case b == '{' || b == '[':
			o.depth++
		case b == '}' || b == ']':
			o.depth--
		}
		if min(before, o.depth) <= 1 && max(before, o.depth) >= 1 && len(o.kept) < 4096 {
			o.kept = append(o.kept, b)
		}
	}
}

// refusal returns an error to stand in for the message, or nil if the message
// was no response.
func (o *outline) refusal(why string) *jsonrpc.Response {
	msg, err := jsonrpc.DecodeMessage(o.kept)
	r, ok := msg.(*jsonrpc.Response)
	if err != nil || !ok {
		return nil
	}
	return &jsonrpc.Response{ID: r.ID, Error: &jsonrpc.Error{Code: codeUnreadable, Message: why}}
}

// malformed is refusal for a message that did not decode.
func malformed(data []byte) *jsonrpc.Response {
	var o outline
	o.add(data)
	return o.refusal("its answer was not valid JSON-RPC")
}

// oversized notes a message that was skipped, and returns the error for its request, if it had one.
func (c *Conn) oversized(long *outline) *jsonrpc.Response {
	c.warn(api.LevelWarning, "message_too_large", "sent a message that was skipped: "+tooLarge(c.o.Limits.Message))
	return long.refusal(tooLarge(c.o.Limits.Message))
}

// junk notes something that came where a message should.
func (c *Conn) junk(where string, data []byte) {
	c.note(where, data)
	what := "sends data that is not MCP; it is skipped"
	if c.o.Server.Transport == api.Stdio {
		what = "prints lines on stdout that are not MCP; they are skipped"
	}
	c.warn(api.LevelNotice, "server_noise", what)
}

func (c *Conn) note(where string, data []byte) {
	c.o.Output.Note(where + ": " + string(data[:min(len(data), outputWidth)]))
}

func tooLarge(limit int) string {
	return fmt.Sprintf("its answer was larger than the limit of %.4g MiB", float64(limit)/(1<<20))
}
