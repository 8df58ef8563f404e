// Package settings serves the page that manages the HTTP token.
// It admits the token, or a tab that opened a one-time link.
package settings

import (
	"context"
	"crypto/rand"
	_ "embed"
	"net/http"
	"net/url"
	"time"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/cmd/dshbridge/internal/web/board"
	"dshbridge/transport"
	"dshbridge/transport/token"
)

const (
	// Path is where the page is served.
	Path = "/settings"
	// LinkLifetime is how long an unused link lasts.
	LinkLifetime = web.LinkLifetime
	keyLifetime  = time.Hour
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// Options are what a Page shows and manages.
type Options struct {
	Endpoint *url.URL // the MCP endpoint, on the page's own host and port
	Tokens   token.Store
	Version  string
	DSH      func(context.Context) DSHState
	Program  string // the bridge's path in the commands to paste; by default dshbridge
}

// DSHState is the state of the link to DSH.
type DSHState struct {
	URL   string `json:"url"`
	Wire  string `json:"wire,omitempty"`
	Error string `json:"error,omitempty"` // empty if DSH answers
}

// A Page is the handler of /settings and all below it. It authenticates its
// callers, and leaves the checks of Host, Origin and size to the server.
type Page struct {
	options      Options
	web          *web.Page
	recordSecret string // lets a reader of the state folder ask for a link
	hasBoard     bool
}

// New makes a Page.
func New(options Options) *Page {
	p := &Page{options: options, recordSecret: rand.Text()}
	p.web = web.New(web.Options{
		Path: Path, KeyLifetime: keyLifetime, Authorize: p.checkToken,
		Document: web.Document{HTML: pageHTML, Style: pageCSS, Script: pageJS},
	})
	p.web.HandlePublic(http.MethodPost, "link", p.newLink)
	p.web.Handle(http.MethodGet, "state", p.state)
	p.web.Handle(http.MethodGet, "dsh", p.dsh)
	p.web.Handle(http.MethodPost, "set", p.set)
	p.web.Handle(http.MethodPost, "rotate", p.rotate)
	p.web.Handle(http.MethodPost, "reset", p.reset)
	return p
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.web.ServeHTTP(w, r) }

// Link returns an address that opens the page once.
func (p *Page) Link() string {
	return web.Link(p.options.Endpoint.Host, Path, p.web.NewLinkSecret())
}

// AddBoard returns the board, for transport.HTTPOptions. A tab that is logged in to either page
// is logged in to both. Call it before the page is served.
func (p *Page) AddBoard(options board.Options) *board.Page {
	p.hasBoard = true
	return board.New(options, p.web)
}

func (p *Page) checkToken(r *http.Request) *web.Error {
	current, err := p.options.Tokens.Current()
	if err != nil {
		return &web.Error{Status: http.StatusServiceUnavailable, Message: "auth-not-configured"}
	}
	return requireBearer(r, current.Value)
}

func requireBearer(r *http.Request, secret string) *web.Error {
	if !transport.Authorized(r, secret) {
		return &web.Error{Status: http.StatusUnauthorized, Message: "missing or invalid bearer token"}
	}
	return nil
}
