package bash

import (
	"fmt"
	"strings"
	"sync"
)

// output keeps the start and the end of a stream, in bounded memory.
type output struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(p))
	n := min(len(p), halfOutput-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	if len(o.tail) > 2*halfOutput {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-halfOutput:]...)
	}
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	tail, gap := o.tail[max(len(o.tail)-halfOutput, 0):], ""
	if lost := o.total - int64(len(o.head)+len(tail)); lost > 0 {
		gap = fmt.Sprintf("\n[%d bytes of output are left out here.]\n", lost)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(tail), "?")
}
