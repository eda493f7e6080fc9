// Package web is the page of `harness serve`, and the sandbox in which it shows
// MCP App cards. Its files are served as they are written.
package web

import (
	"embed"
	"fmt"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
)

//go:embed page sandbox.html
var files embed.FS

// Origins are the ports of the page and of its sandbox, which share a host name.
// The handlers trust a request's Host, which the caller must have checked.
type Origins struct{ Page, Sandbox int }

func origin(r *http.Request, port int) string {
	return "http://" + net.JoinHostPort((&url.URL{Host: r.Host}).Hostname(), strconv.Itoa(port))
}

// Site serves the page, which holds no data and so needs no token. Trusted Types
// make the browser refuse any string that a script would put in as markup.
func (o Origins) Site() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", fmt.Sprintf("default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "+
			"img-src 'self' data:; frame-src %s; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; "+
			"require-trusted-types-for 'script'; trusted-types 'none'", origin(r, o.Sandbox)))
		name := r.URL.Path
		if name == "/" {
			name = "/index.html"
		}
		send(w, r, "page"+name)
	})
}

// Proxy serves the frame that holds a card, under the policy that its query asks for.
func (o Origins) Proxy() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", policy(r.URL.Query())+"; frame-ancestors "+origin(r, o.Page))
		send(w, r, "sandbox.html")
	})
}

func send(w http.ResponseWriter, r *http.Request, name string) {
	data, err := fs.ReadFile(files, name)
	if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	w.Header().Set("Referrer-Policy", "no-referrer")
	fmt.Fprintf(w, "%s", data)
}
