package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost:1"+target, nil))
	return w
}

func TestDefaultPolicyIsAHeader(t *testing.T) {
	o := Origins{Page: 1, Sandbox: 2}
	const want = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src data:; font-src data:; " +
		"connect-src 'none'; frame-src 'none'; base-uri 'none'; object-src 'none'; form-action 'none'; frame-ancestors http://localhost:1"
	for _, meta := range []string{"", "{}", `{"ui": {"csp": {"connectDomains": "https://example.com"}}}`} {
		if got := get(o.Proxy(), "/?"+o.Frame(json.RawMessage(meta)).Query).Header().Get("Content-Security-Policy"); got != want {
			t.Errorf("with %q the policy is %s", meta, got)
		}
	}
}

func TestOnlyValidDomainsWidenThePolicy(t *testing.T) {
	var o Origins
	bad := []string{"'unsafe-eval'", "*", "data:", "example.com", "https:", "https://*", "https://*.com", "https://a.example b.example", "https://a.example\n", "https://a.example; script-src *"}
	quoted, err := json.Marshal(append(bad, "wss://live.example:8443"))
	if err != nil {
		t.Fatal(err)
	}
	frame := o.Frame(fmt.Appendf(nil, `{"ui": {"permissions": {"clipboardWrite": {}, "camera": {}}, "csp": {"connectDomains": %s,
		"resourceDomains": ["https://*.cdn.example"], "frameDomains": ["https://maps.example"], "baseUriDomains": ["https://base.example/app/"]}}}`, quoted))
	if want := slices.Sorted(slices.Values(append(bad, "camera"))); !slices.Equal(frame.Ignored, want) || frame.Allow != "clipboard-write *" {
		t.Errorf("the frame is %+v", frame)
	}
	policy := get(o.Proxy(), "/?connect=*&"+frame.Query).Header().Get("Content-Security-Policy")
	for _, directive := range []string{
		"connect-src wss://live.example:8443;", "script-src 'unsafe-inline' https://*.cdn.example;", "img-src data: https://*.cdn.example;",
		"frame-src https://maps.example;", "base-uri https://base.example/app/;",
	} {
		if !strings.Contains(policy, directive) {
			t.Errorf("%s is missing from %s", directive, policy)
		}
	}
}

func TestEachOriginServesOnlyItsOwn(t *testing.T) {
	o := Origins{Page: 1, Sandbox: 2}
	for _, w := range []*httptest.ResponseRecorder{get(o.Site(), "/sandbox.html"), get(o.Site(), "/../sandbox.html"), get(o.Proxy(), "/main.js")} {
		if w.Code != http.StatusNotFound {
			t.Errorf("status %d, with %.100s", w.Code, w.Body)
		}
	}
	header := get(o.Site(), "/main.js").Header()
	if policy := header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-src http://localhost:2;") || !strings.Contains(header.Get("Content-Type"), "javascript") {
		t.Errorf("the page's script comes with %v", header)
	}
}
