package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/harness/harness/harness/internal/api"
)

// The ways in which a client proves itself to the token endpoint.
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
	methodKey   = "private_key_jwt"
)

// A client is who we are to one authority, and what we ask it about. It is
// stored with the tokens, so that they only ever go back to their issuer.
type client struct {
	Issuer    string `json:"issuer"`
	TokenURL  string `json:"token_url"`
	RevokeURL string `json:"revoke_url,omitempty"`
	Resource  string `json:"resource"`
	ID        string `json:"client_id"`
	Secret    string `json:"client_secret,omitempty"`
	Method    string `json:"method"`
}

// A grant is one set of tokens. It is never changed once it is shared.
type grant struct {
	client
	Access  string    `json:"access_token"`
	Refresh string    `json:"refresh_token,omitempty"`
	RenewAt time.Time `json:"renew_at,omitzero"` // a little before Access expires
	Scopes  []string  `json:"scopes,omitempty"`
}

func (g *grant) access() string {
	if g == nil {
		return ""
	}
	return g.Access
}

func (g *grant) due(now time.Time) bool { return !g.RenewAt.IsZero() && now.After(g.RenewAt) }

// client returns a client that the authority knows already.
func (a authority) client(id, secret string) client {
	c := client{Issuer: a.Issuer, TokenURL: a.TokenEndpoint, RevokeURL: a.RevocationEndpoint, Resource: a.resource, ID: id, Secret: secret}
	switch methods := a.TokenEndpointAuthMethodsSupported; {
	case secret == "":
		c.Method = methodNone
	case isPrivateKey(secret):
		c.Method = methodKey
	case slices.Contains(methods, methodPost) && !slices.Contains(methods, methodBasic):
		c.Method = methodPost
	default:
		c.Method = methodBasic
	}
	return c
}

// sign adds the client's proof to a form, unless that belongs in a header.
func (c client) sign(form url.Values) (inHeader bool, err error) {
	if c.Method == methodBasic {
		return true, nil
	}
	form.Set("client_id", c.ID)
	switch c.Method {
	case methodPost:
		form.Set("client_secret", c.Secret)
	case methodKey:
		jwt, err := assertion(c, time.Now())
		if err != nil {
			return false, fmt.Errorf("%w: the private key in the entry's client secret: %w", ErrNeedsLogin, err)
		}
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", jwt)
	}
	return false, nil
}

// token makes a token request of any grant type. A refusal is ErrNeedsLogin;
// any other failure may pass. Scopes are those to assume if the answer names none.
func (c client) token(ctx context.Context, form url.Values, scopes []string) (*grant, error) {
	form.Set("resource", c.Resource)
	inHeader, err := c.sign(form)
	if err != nil {
		return nil, err
	}
	// Unlike oauth2.Config, this type sends any form, and so the resource of a refresh.
	config := clientcredentials.Config{TokenURL: c.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if inHeader {
		config.ClientID, config.ClientSecret, config.AuthStyle = c.ID, c.Secret, oauth2.AuthStyleInHeader
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, httpClient()))
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text holds the whole body
		status := e.Response.StatusCode
		reason := cmp.Or(quote(e.ErrorCode+" "+e.ErrorDescription), fmt.Sprint("HTTP status ", status))
		if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			return nil, fmt.Errorf("the authorization server failed: %s", reason)
		}
		return nil, fmt.Errorf("%w: the authorization server refused: %s", ErrNeedsLogin, reason)
	}
	if err != nil {
		return nil, fmt.Errorf("get a token: %w", err)
	}
	g := &grant{client: c, Access: token.AccessToken, Refresh: token.RefreshToken, Scopes: scopes}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		g.Scopes = strings.Fields(granted)
	}
	if !token.Expiry.IsZero() {
		g.RenewAt = token.Expiry.Add(-min(time.Minute, time.Until(token.Expiry)/10)).Round(0)
	}
	return g, nil
}

func (g *grant) refreshed(ctx context.Context) (*grant, error) {
	fresh, err := g.token(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}}, g.Scopes)
	if err == nil {
		fresh.Refresh = cmp.Or(fresh.Refresh, g.Refresh)
	}
	return fresh, err
}

// revoke tells the authority that the tokens are no longer wanted (RFC 7009), if it has a place for that.
func (g *grant) revoke(ctx context.Context) error {
	if g.RevokeURL == "" {
		return nil
	}
	form := url.Values{"token": {cmp.Or(g.Refresh, g.Access)}}
	inHeader, err := g.sign(form)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if inHeader {
		req.SetBasicAuth(url.QueryEscape(g.ID), url.QueryEscape(g.Secret))
	}
	resp, err := httpClient().Do(req)
	if err != nil {
		return err
	}
	if resp.StatusCode >= 300 {
		err = fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	return errors.Join(err, resp.Body.Close())
}

// scopesFor returns what to ask for: the entry's scopes, else those of the
// challenge, else all. Asking for more never gives up what was granted before.
func (a authority) scopesFor(config api.OAuth, old *grant, asked challenge) []string {
	if len(config.Scopes) > 0 {
		return slices.Clone(config.Scopes)
	}
	scopes := asked.Scopes
	if len(scopes) == 0 {
		scopes = a.scopes
	}
	if old != nil && old.Issuer == a.Issuer {
		return union(old.Scopes, scopes)
	}
	return slices.Clone(scopes)
}

func union(a, b []string) []string {
	all := slices.Clone(a)
	for _, s := range b {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}

// unattendedGrant gets a token with the entry's own credentials.
func unattendedGrant(ctx context.Context, home *url.URL, config api.OAuth, old *grant, asked challenge) (*grant, error) {
	if config.ClientID == "" || config.ClientSecret == "" {
		return nil, fmt.Errorf("%w: the client_credentials grant needs a clientId and a clientSecret in the entry's `oauth`", ErrNeedsLogin)
	}
	var c client
	var scopes []string
	if old != nil && asked.Metadata == "" && len(asked.Scopes) == 0 {
		c, scopes = old.client, old.Scopes
	} else {
		a, err := discover(ctx, home, asked)
		if err != nil {
			return nil, err
		}
		c, scopes = a.client(config.ClientID, config.ClientSecret), a.scopesFor(config, old, asked)
	}
	form := url.Values{"grant_type": {clientCredentials}}
	if len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
	return c.token(ctx, form, scopes)
}
