package wasm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/harness/harness/harness/internal/fake/guest"
	"github.com/harness/harness/sdk"
)

// If this test fails, the host has broken version 1 of the ABI.
func TestFrozenGuest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Say")) }))
	defer server.Close()
	w := newWorld(t, "FROZEN=yes")
	w.write("home/.frozen/a.toml", "[server]\ncommand = 'run'\n")
	w.write("home/.frozen/b.txt", "text")
	w.configure("frozen", `{"url": "`+server.URL+`"}`)
	p, ctx := w.install(guest.Build(t, "testdata/frozen-v1")), t.Context()
	same := func(got any, err error, want any) {
		t.Helper()
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}

	source := w.path("home/.frozen/a.toml")
	resolution := p.Resolve(ctx, true)
	same(resolution.Answer, resolution.Err, sdk.ResolveAnswer{
		Servers: []sdk.Server{{Name: "frozen", Source: source, Scope: "user", Command: "run",
			Args: []string{"b.txt", "text", "yes", "pong", "not_found", "denied", "unsupported"}}},
		Mentions: []sdk.Mention{{Name: "other", Tool: "search", Source: source}},
	})

	retry, err := p.Retry(ctx, sdk.RetryRequest{Subject: "a", Name: "b", Attempt: 1, ElapsedMS: 20, State: json.RawMessage("7"),
		Error: sdk.Failure{Class: "c", Message: "d", RetryAfterMS: 300}})
	same(retry, err, sdk.RetryAnswer{Retry: true, AfterMS: 321, Reason: "abcd", State: json.RawMessage("[7]")})

	repair, err := p.Repair(ctx,
		sdk.RepairRequest{Target: sdk.Target{Wire: "a"}, Outline: []sdk.Message{{ID: "m"}}, Violations: []sdk.Violation{{Message: "m", CallID: "c"}}},
		func(id string) (sdk.Message, bool) { return sdk.Message{Blocks: []sdk.Block{{Body: "b"}}}, id == "m" })
	same(repair, err, sdk.RepairAnswer{Edits: []sdk.Edit{{Op: "add_result", Message: "m", CallID: "c", Text: "ab"}}})

	verdicts, err := p.PolicyServers(ctx, sdk.ServersRequest{Servers: []sdk.Server{{Name: "a", Command: "b"}}})
	same(verdicts.Verdicts, err, map[string]sdk.Verdict{"a": {Reason: "b"}})

	call := sdk.CallRequest{Kind: "a", Origin: "b", Session: "c", Root: "d", Server: "e", Tool: "f", Arguments: json.RawMessage(`{"path":"g"}`)}
	decision, err := p.PolicyCall(ctx, call)
	same(decision, err, sdk.CallAnswer{Decision: sdk.Ask, Reason: "abcdefg"})

	result, err := p.PolicyResult(ctx, sdk.ResultRequest{CallRequest: call, Result: sdk.Result{Content: []sdk.Content{{Type: "text", Text: "g"}}}})
	same(result.Result, err, &sdk.Result{Content: []sdk.Content{{Type: "text", Text: "fg"}}})
}
