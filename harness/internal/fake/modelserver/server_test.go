package modelserver

import (
	"net/http"
	"strings"
	"testing"
)

// A fake that accepted everything would let every other test pass.
func TestRefusals(t *testing.T) {
	const (
		user   = `{"role":"user","content":[{"type":"text","text":"hi"}]}`
		use    = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
		result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"ok"}]}]}`
		call   = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		tool   = `{"role":"tool","tool_call_id":"a","content":"ok"}`
		input  = `{"type":"message","role":"user","content":[{"type":"input_text","text":"hi"}]}`
		said   = `{"role":"user","parts":[{"text":"hi"}]}`
	)
	body := func(path, head string) func(...string) [2]string {
		return func(turns ...string) [2]string { return [2]string{path, head + strings.Join(turns, ",") + "]}"} }
	}
	anthropic := body("/v1/messages", `{"model":"m","stream":true,"max_tokens":9,"messages":[`)
	chat := func(model string, turns ...string) [2]string {
		return body("/v1/chat/completions", `{"model":"`+model+`","stream":true,"messages":[`)(turns...)
	}
	responses := body("/v1/responses", `{"model":"m","stream":true,"store":false,"input":[`)
	gemini := body("/v1beta/models/m:streamGenerateContent?alt=sse", `{"contents":[`)

	server := Start(t)
	server.ExpectRefusals()
	for want, request := range map[string][2]string{
		"":                    anthropic(user, use, result),
		"one result each":     anthropic(user, use, user),
		"found [a]":           anthropic(result),
		"before any text":     anthropic(user, use, user, result),
		"must be unique":      anthropic(user, use, result, use, result),
		"end with the user":   anthropic(user, use),
		"non-whitespace":      anthropic(strings.Replace(user, "hi", " ", 1)),
		"lone surrogate":      anthropic(strings.Replace(user, "hi", `\ud800`, 1)),
		"`signature`":         anthropic(user, `{"role":"assistant","content":[{"type":"thinking","thinking":"x","signature":"y"}]}`, user),
		"not an object":       chat("m", user, strings.Replace(call, "{}", "{", 1), tool),
		"{9}":                 chat("mistral", user, call, tool),
		"`reasoning_content`": chat("deepseek", user, call, tool),
		"may not be empty":    chat("doubao", user, call, tool),
		"invalid_encrypted":   responses(input, `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}`),
		"required 'reasoning": responses(input, `{"type":"function_call","id":"fc_1~rs_1"}`),
		"thought_signature":   gemini(said, `{"role":"model","parts":[{"functionCall":{"name":"f","args":{}}}]}`),
		"process image":       gemini(`{"role":"user","parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]}`),
	} {
		server.Play()
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+request[0], strings.NewReader(request[1]))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Anthropic-Version", "2023-06-01")
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if err := response.Body.Close(); err != nil {
			t.Fatal(err)
		}
		if got := server.Requests()[0].Refusal; !strings.Contains(got, want) || (want == "") != (response.StatusCode == http.StatusOK) {
			t.Errorf("%s: status %d, refusal %q; want %q", request[1], response.StatusCode, got, want)
		}
	}
}
