package conn

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// codeUnreadable marks the error that stands in for a response we cannot take.
const codeUnreadable = -39001

// readLine returns the next line with its newline, valid until the next read.
// Of a line longer than limit it returns only the outline.
func readLine(r *bufio.Reader, limit int) (line []byte, long *outline, err error) {
	for {
		part, err := r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case long != nil:
			long.add(part)
		case len(line)+len(part) > limit:
			long = &outline{}
			long.add(line)
			long.add(part)
			line = nil
		case line == nil && !more:
			line = part
		default:
			if need := len(line) + len(part); need > cap(line) {
				line = append(make([]byte, 0, min(2*need, limit)), line...)
			}
			line = append(line, part...)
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

func tooLarge(limit int) string {
	return fmt.Sprintf("its answer was larger than the limit of %.4g MiB", float64(limit)/(1<<20))
}
