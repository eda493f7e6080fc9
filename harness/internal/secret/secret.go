// Package secret keeps credentials out of output, logs and journals.
package secret

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/harness/harness/harness/internal/api"
)

// Hidden stands in for a secret.
const Hidden = "***"

// The shortest secret, and the shortest line of one, that are sought in free text,
// where shorter ones would match ordinary words.
const (
	minLength = 6
	minLine   = 16
)

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|authoriz|bearer|cookie|signature|apikey|` +
			`(^|[^a-z])(key|auth|pat|pwd|pass|sig|dsn)($|[^a-z])|(?-i:[a-z](Key|Auth)($|[^a-z]))`)
	})
	// Each pattern's last group is the secret; in a pair, the group before it is its name.
	pair = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w.-]+)"?(?:=|:\s+|:")"?(?:(?i:bearer|basic|token)\s+)?([^\s&;"?]+)`)
	})
	shaped = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@|://([^/\s:@]{16,})@|(?i:bearer)\s+([\w.~+/=-]+)|` +
			`\b((?:sk-|[rs]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|eyJ)[\w.-]{12,})`)
	})
	flagPair = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)(--?[\w.-]+)\s+"?([^\s"-][^\s"]*)`) })
)

// Named reports whether a variable, flag, header or parameter of this name
// usually holds a secret.
func Named(name string) bool { return secretName().MatchString(name) }

// Of returns the secrets in a server's entry: those that expansion marked, and
// those that their name or shape gives away.
func Of(s api.Server) []string {
	found := append(slices.Clone(s.Secrets), s.OAuth.ClientSecret)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			if Named(name) {
				_, credential, _ := strings.Cut(value, " ") // after a scheme such as Bearer
				found = append(found, value, credential)
			}
			found = append(found, inText(value)...)
		}
	}
	for i, arg := range s.Args {
		if i > 0 && isSecretFlag(s.Args[i-1]) && !strings.HasPrefix(arg, "-") {
			found = append(found, arg)
		}
		found = append(found, inText(arg)...)
	}
	found = slices.Concat(found, inText(s.URL), inText(s.Command))
	return slices.DeleteFunc(found, func(v string) bool { return v == "" })
}

func isSecretFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && Named(arg)
}

func inText(s string) []string {
	if !strings.ContainsAny(s, "=: ") && len(s) < 16 {
		return nil
	}
	var found []string
	for _, m := range append(pair().FindAllStringSubmatch(s, -1), flagPair().FindAllStringSubmatch(s, -1)...) {
		if Named(m[1]) {
			found = append(found, m[2])
		} else if strings.ContainsAny(m[2], "=:") {
			found = append(found, inText(m[2])...) // as in --env=TOKEN=x
		}
	}
	for _, m := range shaped().FindAllStringSubmatch(s, -1) {
		found = append(found, m[1:]...)
	}
	return found
}

// Mask returns a copy of s that is fit to show. All values of Env and Headers
// are hidden, since a name need not say what it holds.
func Mask(s api.Server) api.Server {
	hide := replacer(Of(s)).Replace
	s.Command, s.URL, s.Cwd, s.Reason = hide(s.Command), hide(s.URL), hide(s.Cwd), hide(s.Reason)
	s.Args = api.List(slices.Clone(s.Args))
	for i, arg := range s.Args {
		s.Args[i] = hide(arg)
	}
	s.Env, s.Headers, s.Secrets = hideAll(s.Env), hideAll(s.Headers), nil
	if s.OAuth.ClientSecret != "" {
		s.OAuth.ClientSecret = Hidden
	}
	return s
}

func hideAll(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name := range values {
		values[name] = Hidden
	}
	return values
}

// replacer tries longer secrets first, so that one which holds another goes whole.
func replacer(secrets []string) *strings.Replacer {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(secrets))
	for _, s := range secrets {
		pairs = append(pairs, s, Hidden)
	}
	return strings.NewReplacer(pairs...)
}

// A Set hides the secrets that it was given in any text. Its zero value is
// ready, and it is safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	values map[string]bool
	list   []string          // the values that hide knows
	hide   *strings.Replacer // nil after a change
}

// Add makes more secrets known. Each long line of one counts too, since logs and
// servers' output are redacted a line at a time.
func (s *Set) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range secrets {
		s.add(v, minLength)
		for line := range strings.Lines(v) {
			s.add(strings.TrimSpace(line), minLine)
		}
	}
}

func (s *Set) add(v string, least int) {
	if len(v) < least || s.values[v] {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	s.values[v], s.hide = true, nil
}

func (s *Set) known() ([]string, *strings.Replacer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hide == nil && len(s.values) > 0 {
		s.list = slices.Collect(maps.Keys(s.values))
		s.hide = replacer(s.list)
	}
	return s.list, s.hide
}

// Redact returns text with every known secret hidden.
func (s *Set) Redact(text string) string {
	list, hide := s.known()
	// Looking is many times faster than replacing, and most text holds none.
	if !slices.ContainsFunc(list, func(v string) bool { return strings.Contains(text, v) }) {
		return text
	}
	return hide.Replace(text)
}

// RedactStart is Redact for text of which more may come. It holds back an end
// that could be the start of a secret, for the caller to put before the next piece.
func (s *Set) RedactStart(text string) (shown, held string) {
	text = s.Redact(text)
	list, _ := s.known()
	cut := len(text)
	for _, v := range list {
		for at := max(0, len(text)-len(v)); at < cut; at++ {
			if text[at] == v[0] && strings.HasPrefix(v, text[at:]) {
				cut = at
			}
		}
	}
	return text[:cut], text[cut:]
}
