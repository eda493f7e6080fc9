package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/harness/harness/harness/internal/text"
)

const (
	requestTimeout = 20 * time.Second
	maxDocument    = 1 << 20
)

// A challenge is what a server said when it refused a request.
type challenge struct {
	Metadata   string   `json:"metadata,omitempty"` // the URL of its RFC 9728 document
	Scopes     []string `json:"scopes,omitempty"`
	lacksScope bool     // the token was good, but not for this
}

// challengeOf reports whether a response is a refusal that signing in could
// lift. If so, it closes the body.
func challengeOf(resp *http.Response) (c challenge, refused bool) {
	if resp == nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return c, false
	}
	offers, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // discovery works without
	for _, offer := range offers {
		if offer.Scheme == "bearer" {
			c = challenge{offer.Params["resource_metadata"], strings.Fields(offer.Params["scope"]), offer.Params["error"] == "insufficient_scope"}
		}
	}
	if resp.StatusCode == http.StatusForbidden && !c.lacksScope {
		return c, false
	}
	_ = resp.Body.Close() // the headers say all
	return c, true
}

func (c challenge) refusal() error {
	if c.lacksScope {
		return fmt.Errorf("%w: the server wants more access (%s)", ErrNeedsLogin, quote(strings.Join(c.Scopes, " ")))
	}
	return ErrNeedsLogin
}

// quote makes a server's words fit for a message.
func quote(s string) string { return text.Cut(text.Line(s), 200) }

// An authority is the authorization server of one MCP server.
type authority struct {
	*oauthex.AuthServerMeta
	resource string   // the MCP server, as tokens are to name it
	scopes   []string // all that the MCP server knows
	guessed  bool     // it publishes no metadata
}

// discover finds a server's authority as the MCP specification says, in the way
// of 2025-03-26 if the server has no metadata.
func discover(ctx context.Context, home *url.URL, asked challenge) (authority, error) {
	if err := checkURL(home.String(), home); err != nil {
		return authority{}, err
	}
	meta, err := resourceMetadata(ctx, home, asked)
	if err != nil {
		return authority{}, err
	}
	a, issuer := authority{resource: meta.Resource, scopes: meta.ScopesSupported}, meta.AuthorizationServers[0]
	if err := checkURL(issuer, home); err != nil {
		return a, err
	}
	if a.AuthServerMeta, err = auth.GetAuthServerMetadata(ctx, issuer, httpClient()); err != nil {
		return a, fmt.Errorf("read the authorization server's metadata: %w", err)
	}
	if a.guessed = a.AuthServerMeta == nil; a.guessed {
		base := strings.TrimSuffix(issuer, "/")
		a.AuthServerMeta = &oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: base + "/authorize", TokenEndpoint: base + "/token", RegistrationEndpoint: base + "/register",
		}
	}
	for _, endpoint := range []string{a.AuthorizationEndpoint, a.TokenEndpoint, a.RegistrationEndpoint, a.RevocationEndpoint} {
		if endpoint != "" {
			err = cmp.Or(err, checkURL(endpoint, home))
		}
	}
	return a, err
}

func resourceMetadata(ctx context.Context, home *url.URL, asked challenge) (*oauthex.ProtectedResourceMetadata, error) {
	origin := home.Scheme + "://" + home.Host
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	for _, place := range slices.Compact([]string{asked.Metadata, wellKnown + strings.TrimSuffix(home.EscapedPath(), "/"), wellKnown}) {
		if place == "" {
			continue
		}
		if err := checkURL(place, home); err != nil {
			return nil, err
		}
		meta, err := fetchMetadata(ctx, place)
		switch {
		case err != nil:
			return nil, fmt.Errorf("read the server's OAuth metadata: %w", err)
		case meta == nil:
			continue
		case !covers(meta.Resource, home): // else a server could get tokens that are meant for another
			return nil, fmt.Errorf("the server's OAuth metadata is about another resource, %s", quote(meta.Resource))
		case len(meta.AuthorizationServers) == 0:
			return nil, errors.New("the server's OAuth metadata names no authorization server")
		}
		return meta, nil
	}
	return &oauthex.ProtectedResourceMetadata{Resource: origin + home.EscapedPath(), AuthorizationServers: []string{origin}}, nil
}

// fetchMetadata returns nil if there is no document. The SDK's own function
// insists on the exact URL as resource, where many servers give their origin.
func fetchMetadata(ctx context.Context, place string) (*oauthex.ProtectedResourceMetadata, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return nil, err
	}
	resp, err := httpClient().Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= 500 {
		return nil, fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	var meta oauthex.ProtectedResourceMetadata
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, maxDocument)).Decode(&meta) != nil || meta.Resource == "" {
		return nil, nil // some sites answer every path with a page
	}
	return &meta, nil
}

// covers reports whether resource is the server's URL, or a folder above it.
func covers(resource string, home *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && sameOrigin(u, home) && strings.HasPrefix(home.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

func sameOrigin(a, b *url.URL) bool {
	usual := map[string]string{"http": "80", "https": "443"}[a.Scheme]
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), usual) == cmp.Or(b.Port(), usual)
}

// checkURL admits a URL that a server has named. It must be HTTPS; only a
// server on this machine may point to this machine, and then over HTTP too.
func checkURL(raw string, home *url.URL) error {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Host == "":
		return fmt.Errorf("the server named %q, which is not a URL", quote(raw))
	case isLoopback(u) && !isLoopback(home):
		return fmt.Errorf("the server points to %s, on this machine", quote(u.Host))
	case u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u)):
		return fmt.Errorf("signing in needs HTTPS, but %s is reached by %s", quote(u.Host), u.Scheme)
	}
	return nil
}

func isLoopback(u *url.URL) bool {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (ip.Unmap().IsLoopback() || ip.IsUnspecified())
}

// httpClient returns a client that follows redirects only within an origin, so
// that checkURL holds. With a transport of ours, the SDK does not refuse names
// that lead to a private network, where a company's own servers are.
func httpClient() *http.Client {
	return &http.Client{
		Timeout: requestTimeout, Transport: oneShot{},
		CheckRedirect: func(req *http.Request, via []*http.Request) error {
			if len(via) > 5 || !sameOrigin(req.URL, via[0].URL) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// oneShot keeps no connection open, since these requests are rare.
type oneShot struct{}

func (oneShot) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Close = true
	return http.DefaultTransport.RoundTrip(req)
}
