// Package web serves a page that is embedded in the binary, and the JSON behind it.
//
// A one-time link is traded for a key, which logs one tab in. The key travels in a header and
// never in a cookie, because a browser sends its cookies to every port of 127.0.0.1, where DSH's
// agent may be listening.
package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"
)

const (
	// LinkLifetime is how long an unused link lasts.
	LinkLifetime = 5 * time.Minute
	// MaxKeyLifetime is the longest that a tab stays logged in.
	MaxKeyLifetime = 7 * 24 * time.Hour
	// KeyHeader carries a tab's key.
	KeyHeader = "X-Page-Key"
)

// Options describe a Page.
type Options struct {
	Path        string // of the document, such as /settings; its routes are below it
	Document    Document
	KeyLifetime time.Duration // how long a tab stays logged in
	// Authorize decides on a request without a key: nil lets it in. By default none gets in.
	Authorize func(*http.Request) *Error
	// LoginOf, if set, is a page on the same port whose links, keys and Authorize hold for this one too.
	LoginOf *Page
}

// An Error is a failure with an HTTP status of its own.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	Detail  any    `json:"detail,omitempty"` // for the page's script
}

func (e *Error) Error() string { return e.Message }

// A Page authenticates its callers. It leaves the checks of Host, Origin and size to the server.
type Page struct {
	options     Options
	routes      *http.ServeMux
	links, keys *secrets
}

// New makes a Page that serves its document.
func New(options Options) *Page {
	p := &Page{options, http.NewServeMux(), newSecrets(LinkLifetime), newSecrets(MaxKeyLifetime)}
	if other := options.LoginOf; other != nil {
		p.links, p.keys, p.options.Authorize = other.links, other.keys, other.options.Authorize
	}
	p.routes.HandleFunc("GET "+options.Path, p.serveDocument)
	p.routes.HandleFunc("GET "+options.Path+"/{$}", p.serveDocument)
	return p
}

// A Handler returns what is sent as JSON. An error that is no *Error gets status 500.
type Handler func(*http.Request) (any, error)

// Handle serves Path/name to callers that are logged in. The page's script reaches it with call(name).
func (p *Page) Handle(method, name string, handle Handler) {
	p.HandlePublic(method, name, func(r *http.Request) (any, error) {
		if refused := p.authorize(r); refused != nil {
			return nil, refused
		}
		return handle(r)
	})
}

// HandlePublic serves Path/name to anyone, so handle must authenticate by itself.
func (p *Page) HandlePublic(method, name string, handle Handler) {
	p.routes.HandleFunc(method+" "+p.options.Path+"/"+name, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		result, err := handle(r)
		if err != nil {
			failure, ok := errors.AsType[*Error](err)
			if !ok {
				failure = &Error{Status: http.StatusInternalServerError, Message: err.Error()}
			}
			w.WriteHeader(failure.Status)
			result = failure
		}
		_ = json.NewEncoder(w).Encode(result) // It fails only when the client has gone.
	})
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	p.routes.ServeHTTP(w, r)
}

// NewLinkSecret returns a secret that opens the page once, in a Link.
func (p *Page) NewLinkSecret() string { return p.links.issue() }

// Link is the address that spends a link's secret on the page at host and path.
func Link(host, path, secret string) string {
	return (&url.URL{Scheme: "http", Host: host, Path: path, RawQuery: url.Values{"link": {secret}}.Encode()}).String()
}

// OpenedByLink reports whether a request comes from a tab that spent a link.
func (p *Page) OpenedByLink(r *http.Request) bool {
	return p.keys.younger(r.Header.Get(KeyHeader), p.options.KeyLifetime)
}

func (p *Page) authorize(r *http.Request) *Error {
	switch {
	case p.OpenedByLink(r):
		return nil
	case p.options.Authorize != nil:
		return p.options.Authorize(r)
	}
	return &Error{Status: http.StatusUnauthorized, Message: "this tab is not logged in: open a new link"}
}
