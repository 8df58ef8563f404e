// Package board serves the page on which a person reviews and steers tasks. Each of its routes is a
// typed call of package task, so the page has that package's rules, and words them for its own reader.
package board

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/mcp"
	"dshbridge/tools/task"
)

// Path is where the page is served.
const Path = "/board"

//go:embed page
var files embed.FS

// Options are what a Page works with.
type Options struct {
	Tasks *task.Manager // whose client must never start DSH, since the page asks every second
	// OnlyLinksAllow keeps a tab that came by the token from allowing, since a model may hold the token.
	OnlyLinksAllow bool
	// DSHProblem says why DSH does not answer, or nothing if it does.
	DSHProblem func(context.Context) string
	// Tools are served at Path/tools/NAME. Unless mayAllow is set, they must refuse to allow an approval.
	Tools func(mayAllow bool) *mcp.Server
}

// A Page is the handler of Path and all below it. It authenticates its callers, and leaves the
// checks of Host, Origin and size to the server.
type Page struct {
	options     Options
	tasks       *task.Manager
	web         *web.Page
	hasSettings bool
	looks       looks
	lastSeen    lastSeen
	calls       sync.RWMutex // held for reading by each call
}

// New makes a Page with the login of a settings page. Without one, only its own links get in.
func New(options Options, settings *web.Page) *Page {
	p := &Page{options: options, tasks: options.Tasks, hasSettings: settings != nil}
	p.web = web.New(web.Options{
		Path: Path, KeyLifetime: web.MaxKeyLifetime, LoginOf: settings,
		Document: web.Document{
			HTML:  join("page.html"),
			Style: join("page.css"),
			Script: join("types.js", "dom.js", "drafts.js", "state.js", "outcome.js", "actions.js", "land.js",
				"list.js", "decisions.js", "diff.js", "files.js", "turn.js", "task.js", "page.js"),
		},
	})
	p.web.HandlePublic(http.MethodGet, "login", func(*http.Request) (any, error) { return login{p.hasSettings}, nil })
	p.web.Handle(http.MethodGet, "state", p.state)
	p.web.Handle(http.MethodGet, "tasks", p.list)
	p.web.Handle(http.MethodGet, "needed", p.countNeeded)

	route(p, "turn", p.turn)
	route(p, "transcript", p.transcript)
	route(p, "changes", p.changes)
	route(p, "undo-plan", p.planUndo)

	route(p, "decide", p.decide)
	route(p, "answer", p.answer)
	route(p, "send", p.send)
	route(p, "stop", p.stop)
	route(p, "close", p.closeTask)
	route(p, "land", p.land)
	route(p, "undo", p.undo)
	p.serveTools()
	return p
}

// route serves a POST of JSON. An error is sent with its remedy.
func route[Request, Reply any](p *Page, name string, handle func(*http.Request, Request) (Reply, error)) {
	p.web.Handle(http.MethodPost, name, func(r *http.Request) (any, error) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil && !errors.Is(err, io.EOF) {
			return nil, &web.Error{Status: http.StatusBadRequest, Message: "the request is not the JSON that this route takes: " + err.Error()}
		}
		p.calls.RLock()
		defer p.calls.RUnlock()
		reply, err := handle(r, request)
		if err != nil {
			failed := failureOf(err)
			return nil, &web.Error{Status: http.StatusConflict, Message: failed.Message, Detail: failed}
		}
		return reply, nil
	})
}

func join(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		text, err := files.ReadFile("page/" + name)
		if err != nil {
			panic(err)
		}
		joined.Write(text)
	}
	return joined.String()
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.web.ServeHTTP(w, r) }

// Link returns an address that opens the page once.
func (p *Page) Link(host string) string { return web.Link(host, Path, p.web.NewLinkSecret()) }

// Close waits for the calls that outlive the server, so that no exit cuts an apply short.
func (p *Page) Close() {
	p.calls.Lock()
	defer p.calls.Unlock()
}

// login tells a locked page which ways in to offer.
type login struct {
	Settings bool `json:"settings"` // there is a settings page, and the token gets in
}

type state struct {
	MayAllow   bool   `json:"mayAllow"`
	DSHProblem string `json:"dshProblem"`
}

func (p *Page) state(r *http.Request) (any, error) {
	return state{p.mayAllow(r), p.options.DSHProblem(r.Context())}, nil
}

func (p *Page) mayAllow(r *http.Request) bool {
	return !p.options.OnlyLinksAllow || p.web.OpenedByLink(r)
}
