package fleet

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fake/authserver"
	"github.com/harness/harness/harness/internal/fake/mcpserver"
	"github.com/harness/harness/harness/internal/fleet/oauth"
)

// behind returns the entry of a fake server with front before it. front reports whether it has answered.
func (w *world) behind(front func(http.ResponseWriter, *http.Request, string) bool, flags ...string) api.Server {
	inner := mcpserver.Handler(w.t, append([]string{"--name", "a", "--log", w.log, "--all-tools"}, flags...)...)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(strings.NewReader(string(body))); err == nil && !front(rw, r, string(body)) {
			inner.ServeHTTP(rw, r)
		}
	}))
	w.t.Cleanup(func() {
		w.must(w.Close())
		server.Close()
	})
	return at("a", server.URL+"/mcp")
}

func TestExpiredSessionIsRenewedAndItsCallsRepeated(t *testing.T) {
	for _, flags := range []string{"--get refuse", "--expired-status 400", "--expired-error", "--expired-error --expired-status 400"} {
		t.Run(flags, func(t *testing.T) {
			w := newWorld(t)
			entry, _ := w.remote("a", strings.Fields(flags)...)
			w.run(entry)
			w.call("a", "expire", "{}")
			var waits []func() (string, error)
			for range 5 {
				waits = append(waits, w.background(w.ctx(), "echo", "{}"))
			}
			for _, wait := range waits {
				_, err := wait()
				w.must(err)
			}
			equal(t, "calls", len(w.seen().Calls("echo")), 5)
			equal(t, "sessions", len(w.seen().Named("initialize")), 2)
		})
	}
}

func TestCallWaitsForARestartedHTTPServer(t *testing.T) {
	w := newWorld(t)
	entry, server := w.remote("a")
	w.run(entry)
	server.Close()
	w.eventually("the drop", func() bool { return w.row("a").State == api.Retrying })
	wait := w.background(w.ctx(), "echo", "{}")
	w.remote("a", "--http", strings.Split(entry.URL, "/")[2])
	_, err := wait()
	w.must(err)
}

func TestHTTPServerWithoutAStreamIsChecked(t *testing.T) {
	w := newWorld(t)
	w.limits.health = 20 * time.Millisecond
	entry, server := w.remote("a", "--get", "refuse")
	w.run(entry)
	server.Close()
	w.eventually("the drop", func() bool { return w.row("a").State == api.Retrying })
}

func TestBrokenResponsesAreNeverRepeated(t *testing.T) {
	for _, flag := range []string{"--tools-only", "--modern-only", "--json"} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t)
			entry, _ := w.remote("a", flag)
			w.run(entry)
			for _, tool := range []string{"cut", "crash"} {
				w.fails("a", tool, "{}", true)
				w.works("a")
				equal(t, tool+" calls", len(w.seen().Calls(tool)), 1)
			}
		})
	}
}

func TestMalformedAnswerCostsOnlyItsCall(t *testing.T) {
	const stream, plain = "text/event-stream", "application/json"
	const good = `{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"fine"}]}}`
	for name, c := range map[string]struct{ kind, body, failure string }{
		"junk, then the answer": {stream, ": hi\r\ndata: keep-alive\r\n\r\nevent: message\r\ndata: " + good + "\r\n\r\n", ""},
		"an answer in lines":    {stream, "data: " + strings.ReplaceAll(good, ",", ",\ndata:"), ""},
		"NaN in an event":       {stream, `data: {"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}` + "\n\n", "not valid JSON-RPC"},
		"half an event":         {stream, `data: {"jsonrpc":"2.0","id":ID,"res`, "broke off"},
		"too many lines":        {stream, `data: {"jsonrpc":"2.0","id":ID,"result":[` + strings.Repeat("\ndata: 1,", 50_000) + "1]}\n\n", "larger than"},
		"NaN in JSON":           {plain, `{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}`, "not valid JSON-RPC"},
		"another's answer":      {plain, `{"jsonrpc":"2.0","id":999,"result":{}}`, "not valid JSON-RPC"},
		"a proxy's page":        {"text/html", "<html>", "text/html"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.limits.Message = 100_000
			w.run(w.behind(func(rw http.ResponseWriter, _ *http.Request, body string) bool {
				var request struct{ ID json.RawMessage }
				if !strings.Contains(body, `"append"`) || json.Unmarshal([]byte(body), &request) != nil {
					return false
				}
				rw.Header().Set("Content-Type", c.kind)
				fmt.Fprint(rw, strings.Replace(c.body, "ID", string(request.ID), 1))
				return true
			}))
			if c.failure == "" {
				equal(t, "result", w.call("a", "append", "{}"), "fine")
			} else {
				w.fails("a", "append", "{}", true, c.failure)
			}
			w.works("a")
			equal(t, "sessions", len(w.seen().Named("initialize")), 1)
		})
	}
}

func TestRefusedCallIsNotSentThoughNoNewTokenCanBeHad(t *testing.T) {
	w := newWorld(t)
	w.policy = never
	authority := authserver.Start(t, authserver.Options{}, mcpserver.Handler(t, "--log", w.log))
	entry := at("a", authority.URL)
	w.must(oauth.Login(w.ctx(), w.o.Dirs, entry, oauth.Prompt{Open: authserver.Browse}))
	w.run(entry)
	authority.FailTokens(http.StatusServiceUnavailable)
	authority.Expire()
	w.fails("a", "echo", "{}", false, "authorization server")
	equal(t, "calls", len(w.seen().Calls("echo")), 0)
}

func TestStatuses(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		offered    int32
		failure    string
	}{
		{429, "", 2, ""}, {429, "3600", 1, "not sent"}, {403, "", 1, "not sent"}, {413, "", 1, "not sent"},
		{500, "", 1, "outcome unknown"}, {503, "", 1, "outcome unknown"}, {400, "", 2, ""}, {401, "", 1, "not sent"},
	} {
		t.Run(fmt.Sprint(c.status, c.retryAfter), func(t *testing.T) {
			w := newWorld(t)
			var offered atomic.Int32
			entry := w.behind(func(rw http.ResponseWriter, _ *http.Request, body string) bool {
				if !strings.Contains(body, "tools/call") || offered.Add(1) > 1 {
					return false
				}
				rw.Header().Set("Retry-After", c.retryAfter)
				http.Error(rw, "not now", c.status)
				return true
			})
			entry.OAuth.Disabled = true
			w.run(entry)
			if _, err := w.try("a", "echo", "{}"); c.failure == "" {
				w.must(err)
			} else {
				w.contains(fmt.Sprint(err), c.failure, fmt.Sprint(c.status))
			}
			equal(t, "offers", offered.Load(), c.offered)
			if c.status == 401 {
				w.is("a", api.NeedsAuth)
			}
			w.works("a")
		})
	}
}

func TestSignInIsAskedForOnlyWhenItIsNeeded(t *testing.T) {
	w := newWorld(t)
	w.run(w.behind(func(rw http.ResponseWriter, _ *http.Request, body string) bool {
		guarded := strings.Contains(body, "server/discover") || strings.Contains(body, `"append"`)
		if guarded {
			rw.Header().Set("WWW-Authenticate", "Bearer")
			rw.WriteHeader(http.StatusUnauthorized)
		}
		return guarded
	}))
	w.works("a")
	w.fails("a", "append", "{}", false, "sign-in")
	w.contains(w.problem("server_needs_auth", api.LevelError), "server a")
	w.works("a")
}

func TestModernServerThatWantsASignInSaysSo(t *testing.T) {
	w := newWorld(t)
	w.run(w.behind(func(rw http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Header.Get("Mcp-Protocol-Version") == "" {
			rw.WriteHeader(http.StatusBadRequest)
		} else {
			rw.Header().Set("WWW-Authenticate", "Bearer")
			rw.WriteHeader(http.StatusUnauthorized)
		}
		return true
	}))
	w.is("a", api.NeedsAuth)
}

func TestRetryAfterReachesThePolicy(t *testing.T) {
	w := newWorld(t)
	w.run(w.behind(func(rw http.ResponseWriter, _ *http.Request, _ string) bool {
		rw.Header().Set("Retry-After", "120")
		rw.WriteHeader(http.StatusServiceUnavailable)
		return true
	}))
	failure := w.failures()[0].Error
	equal(t, "failure", fmt.Sprint(failure.Class, " ", failure.RetryAfterMS), "transient 120000")
}

func TestStreamThatNeverOpensHoldsNothingUp(t *testing.T) {
	w := newWorld(t)
	entry, _ := w.remote("a", "--get", "hang")
	w.run(entry)
	w.works("a")
}

func TestDroppedStreamsAreReopened(t *testing.T) {
	for flag, opening := range map[string]string{"--json": "GET", "--modern-only": "subscriptions/listen"} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t)
			entry, _ := w.remote("a", flag)
			w.run(entry)
			w.call("a", "add_tool", `{"name":"first"}`)
			w.eventually("the stream", func() bool { return w.has("mcp__a__first") })
			w.call("a", "drop_streams", "{}")
			w.call("a", "add_tool", `{"name":"missed"}`)
			w.eventually("the missed change", func() bool { return w.has("mcp__a__missed") })
			w.eventually("a new stream", func() bool { return len(w.seen().Named(opening)) == 2 })
			w.call("a", "add_tool", `{"name":"heard"}`)
			w.eventually("the next change", func() bool { return w.has("mcp__a__heard") })
			equal(t, "failures", len(w.failures()), 0)
		})
	}
}

func TestHeadersAndTheEndOfASession(t *testing.T) {
	w := newWorld(t)
	entry, _ := w.remote("a", "--bearer", "sesame")
	entry.Headers = map[string]string{"Authorization": "Bearer sesame"}
	w.run(entry)
	equal(t, "version", w.call("a", "header", `{"name":"Mcp-Protocol-Version"}`), "2025-11-25")
	w.must(w.Disconnect(w.ctx(), "a"))
	w.eventually("the DELETE", func() bool { return len(w.seen().Named("DELETE")) == 1 })
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	t.Cleanup(other.Close)
	for transport, front := range map[api.Transport]http.HandlerFunc{
		api.HTTP: http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP,
		api.SSE: func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(rw, "event: endpoint\ndata: %s\n\n", other.URL)
			rw.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		t.Run(string(transport), func(t *testing.T) {
			w := newWorld(t)
			w.policy = never
			entry := w.behind(func(rw http.ResponseWriter, r *http.Request, _ string) bool { front(rw, r); return true })
			entry.Transport = transport
			w.run(entry)
			w.is("a", api.GaveUp, "origin")
			equal(t, "reached", reached.Load(), false)
		})
	}
}

func TestArgumentsAreMirroredInHeaders(t *testing.T) {
	w := newWorld(t)
	var region atomic.Value
	entry := w.behind(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Header.Get("Mcp-Name") == "good" {
			region.Store(r.Header.Get("Mcp-Param-Region"))
		}
		return false
	}, "--modern-only",
		"--tool", `{"name":"good","inputSchema":{"type":"object","properties":{"text":{"type":"string","x-mcp-header":"Region"}}}}`,
		"--tool", `{"name":"bad","inputSchema":{"type":"object","properties":{"text":{"type":"array","x-mcp-header":"Region"}}}}`)
	w.run(entry)
	w.contains(w.problem("tool_invalid", api.LevelWarning), "bad", "x-mcp-header")
	w.call("a", "good", `{"text":"north"}`)
	equal(t, "header", region.Load(), any("north"))
}
