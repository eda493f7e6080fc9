package secret

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/api"
)

func TestMaskHidesSecretsWhereverTheyStand(t *testing.T) {
	for _, launch := range []api.Launch{
		{Args: []string{"--token", "hunter2"}},
		{Args: []string{"--api-key=hunter2"}},
		{Args: []string{"-e", "GITHUB_TOKEN=hunter2"}},
		{Args: []string{"--env=DB_PASSWORD=hunter2"}},
		{Args: []string{"--header", "Authorization: Bearer hunter2"}},
		{Args: []string{"-c", "serve --password hunter2 --port 1"}},
		{Args: []string{`{"apiKey":"hunter2"}`}},
		{Args: []string{"postgres://me:hunter2@db/app"}},
		{Args: []string{"ghp_hunter2hunter2hunter2"}},
		{URL: "https://example.com/mcp?x=1&api_key=hunter2"},
		{Env: map[string]string{"ANYTHING": "hunter2"}},
		{Headers: map[string]string{"X-Team": "hunter2"}},
		{OAuth: api.OAuth{ClientSecret: "hunter2"}},
	} {
		server := api.Server{Launch: launch}
		if got := fmt.Sprint(Mask(server)); strings.Contains(got, "hunter2") {
			t.Errorf("got %s", got)
		}
		if !strings.Contains(fmt.Sprint(server), "hunter2") {
			t.Errorf("masking changed the original: %v", server)
		}
	}
}

func TestMaskLeavesOrdinaryArguments(t *testing.T) {
	args := []string{"-y", "@scope/server", "--keyboard", "us", "--author", "ann", "--no-auth", "--port=80", "https://example.com/a?page=2"}
	if got := Mask(api.Server{Launch: api.Launch{Args: args}}).Args; fmt.Sprint(got) != fmt.Sprint(args) {
		t.Errorf("got %v", got)
	}
}

func TestSet(t *testing.T) {
	var s Set
	s.Add("hunter2", "hunter2-longer", "abc", "123456", "nsecret")
	if got := s.Redact("hunter2-longer, hunter2, abc"); got != "***, ***, abc" {
		t.Errorf("got %q", got)
	}
	if got := string(s.RedactJSON([]byte(`{"a":"hunter\u0032","n":123456,"b":"\nsecret"}`))); got != `{"a":"***","n":123456,"b":"\nsecret"}` {
		t.Errorf("got %s", got)
	}
}

func TestEachLineOfASecretIsOne(t *testing.T) {
	var s Set
	s.Add("{\r\n  MIIEvQIBADANBgkqhkiG9w0B\r\n}")
	if got := s.Redact("{ bad key MIIEvQIBADANBgkqhkiG9w0B }"); got != "{ bad key *** }" {
		t.Errorf("got %q", got)
	}
}

func TestSecretThatComesInPieces(t *testing.T) {
	var s Set
	s.Add("hunter2", "2secret")
	const whole = "a hunt, hhunter2, 2secret and hun"
	for size := 1; size <= len(whole); size++ {
		var got, held string
		for piece := range slices.Chunk([]byte(whole), size) {
			var shown string
			shown, held = s.RedactStart(held + string(piece))
			got += shown
		}
		if got != "a hunt, h***, *** and " || held != "hun" {
			t.Errorf("in pieces of %d: %q, then %q", size, got, held)
		}
	}
}
