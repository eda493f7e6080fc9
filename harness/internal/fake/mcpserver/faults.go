package mcpserver

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// faultTools make a server go wrong at a moment that the test chooses.
func faultTools() []tool {
	return []tool{
		{"rpc_error", "Answer with a protocol error.", "code:integer message:string", false, func(_ *server, r *request, a arguments) {
			r.refuse(cmp.Or(a.Code, -32603), cmp.Or(a.Message, "internal error"))
		}},
		{"flood", "Make noise.", "stderr:integer notifications:integer list_changed:integer", false, flood},
		{"freeze", "Stop answering.", "", false, func(s *server, r *request, _ arguments) {
			s.frozen.Store(true)
			r.say("frozen")
		}},
		{"stop_reading", "Stop reading.", "", false, func(_ *server, r *request, _ arguments) { r.say("stopped") }},
		{"exit", "Exit between calls.", "ms:integer", false, func(s *server, r *request, a arguments) {
			if s.die == nil {
				r.fail("this server is not a process of its own")
				return
			}
			r.say("exiting")
			time.AfterFunc(time.Duration(a.MS)*time.Millisecond, func() { s.crash(r, "exiting on request") })
		}},
		{"cut", "Cut the response stream.", "", false, func(_ *server, r *request, _ arguments) {
			if r.drop == nil {
				r.fail("there is no response stream")
				return
			}
			r.drop(true)
		}},
		{"expire", "Forget all sessions.", "", false, func(s *server, r *request, _ arguments) {
			s.mu.Lock()
			clear(s.sessions)
			s.mu.Unlock()
			r.say("expired")
		}},
		{"drop_streams", "End all standing streams.", "", false, func(s *server, r *request, _ arguments) {
			s.mu.Lock()
			for st := range s.streams {
				st.end()
				delete(s.streams, st)
			}
			s.mu.Unlock()
			r.say("dropped")
		}},
		{"refuse", "Refuse the next requests.", "status:integer count:integer", false, func(s *server, r *request, a arguments) {
			s.mu.Lock()
			s.refusals = slices.Repeat([]int{cmp.Or(a.Status, 503)}, cmp.Or(a.Count, 1))
			s.mu.Unlock()
			r.say("refusing")
		}},
	}
}

func flood(s *server, r *request, a arguments) {
	for i := range a.Stderr {
		fmt.Fprintf(os.Stderr, "noise %d %s\n", i+1, strings.Repeat("x", 100))
	}
	for i := range a.Notifications {
		r.notify("notifications/message", object{"level": "info", "data": fmt.Sprint("noise ", i+1)})
	}
	for range a.ListChanged {
		s.announce(r)
	}
	r.say("flooded")
}
