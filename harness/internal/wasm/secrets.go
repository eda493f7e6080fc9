package wasm

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/harness/harness/harness/internal/secret"
	"github.com/harness/harness/sdk"
)

// minSecret is the shortest value that is sought in a plugin's words.
const minSecret = 6

// hide puts ${NAME} in place of each secret variable that the plugin has read. In
// a server's entry the core expands that again, after the entry has been stored.
func (a *access) hide(s string) string {
	for _, name := range a.env {
		if value := a.grants.Env(name); len(value) >= minSecret && secret.Named(name) {
			s = strings.ReplaceAll(s, value, "${"+name+"}")
		}
	}
	return s
}

// hideInReply is hide for every string of a reply. One that is not JSON is left
// for its decoding to refuse.
func (a *access) hideInReply(reply []byte) []byte {
	if !slices.ContainsFunc(a.env, secret.Named) {
		return reply
	}
	decoder := json.NewDecoder(bytes.NewReader(reply))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) == nil {
		if hidden, err := json.Marshal(a.hideIn(value)); err == nil {
			return hidden
		}
	}
	return reply
}

func (a *access) hideIn(value any) any {
	switch v := value.(type) {
	case string:
		return a.hide(v)
	case []any:
		for i := range v {
			v[i] = a.hideIn(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = a.hideIn(v[key])
		}
	}
	return value
}

// mayLeak reports whether a recording of this call could hold a secret of the
// environment, in whatever encoding the plugin gave it.
func (a *access) mayLeak(reply []byte) bool {
	if slices.ContainsFunc(a.env, func(name string) bool { return sensitive(name, a.grants.Env(name)) }) {
		return true
	}
	// A policy is shown expanded arguments and URLs, which its reasons may quote.
	return a.hook == sdk.HookPolicyServers && slices.ContainsFunc(a.plugin.runtime.options.Dirs.Env, func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return len(value) >= minSecret && sensitive(name, value) && bytes.Contains(reply, []byte(value))
	})
}

// sensitive passes only what is plainly a path, a switch or a number such as a timeout.
func sensitive(name, value string) bool {
	if value != "" && secret.Named(name) {
		return true
	}
	_, err := strconv.ParseInt(value, 10, 32)
	return len(value) >= minSecret && err != nil && !filepath.IsAbs(value)
}
