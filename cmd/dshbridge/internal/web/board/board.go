// Package board serves the page on which a person reviews and steers tasks. The page calls the
// MCP tools, so it can do nothing that they cannot, and breaks none of their rules.
package board

import (
	"context"
	"embed"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/mcp"
)

// Path is where the page is served.
const Path = "/board"

// tools are those that the page can call, each at Path/tools/NAME.
var tools = []string{
	"dsh_tasks", "dsh_wait_turn", "dsh_get_changes", "dsh_read_history",
	"dsh_list_pending_approvals", "dsh_respond_approval", "dsh_answer_question",
	"dsh_send_message", "dsh_cancel_turn", "dsh_close_session", "dsh_undo_task",
}

//go:embed page
var files embed.FS

// Options are what a Page works with.
type Options struct {
	Version string
	// Tools returns tools that cut no result. Unless mayAllow is set, they must refuse to allow an approval.
	Tools func(mayAllow bool) *mcp.Server
	// OnlyLinksAllow keeps a tab that came by the token from allowing, since a model may hold the token.
	OnlyLinksAllow bool
	// DSHProblem says why DSH does not answer, or nothing if it does.
	DSHProblem func(context.Context) string
}

// A Page is the handler of Path and all below it. It authenticates its callers, and leaves the
// checks of Host, Origin and size to the server.
type Page struct {
	options     Options
	web         *web.Page
	hasSettings bool
	servers     map[bool]func() *mcp.Server // by mayAllow; made at first use
	calls       sync.RWMutex                // held for reading by each call
}

// New makes a Page with the login of a settings page. Without one, only its own links get in.
func New(options Options, settings *web.Page) *Page {
	p := &Page{options: options, hasSettings: settings != nil, servers: map[bool]func() *mcp.Server{}}
	for _, mayAllow := range []bool{false, true} {
		p.servers[mayAllow] = sync.OnceValue(func() *mcp.Server { return options.Tools(mayAllow) })
	}
	p.web = web.New(web.Options{
		Path: Path, KeyLifetime: web.MaxKeyLifetime, LoginOf: settings,
		Document: web.Document{
			HTML:   join("page.html"),
			Style:  join("page.css"),
			Script: join("types.js", "dom.js", "state.js", "actions.js", "list.js", "decisions.js", "files.js", "task.js", "page.js"),
		},
	})
	p.web.HandlePublic(http.MethodGet, "login", func(*http.Request) (any, error) { return login{p.hasSettings}, nil })
	p.web.Handle(http.MethodGet, "state", p.state)
	for _, name := range tools {
		p.web.Handle(http.MethodPost, "tools/"+name, func(r *http.Request) (any, error) { return p.call(r, name) })
	}
	return p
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
	Version    string `json:"version"`
	MayAllow   bool   `json:"mayAllow"`
	DSHProblem string `json:"dshProblem"`
}

func (p *Page) state(r *http.Request) (any, error) {
	return state{p.options.Version, p.mayAllow(r), p.options.DSHProblem(r.Context())}, nil
}

func (p *Page) mayAllow(r *http.Request) bool {
	return !p.options.OnlyLinksAllow || p.web.OpenedByLink(r)
}

// call answers with the tool's own result, also if that is a failure.
func (p *Page) call(r *http.Request, tool string) (any, error) {
	args, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, &web.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	p.calls.RLock()
	defer p.calls.RUnlock()
	result, err := p.servers[p.mayAllow(r)]().Call(r.Context(), nil, tool, args)
	return json.RawMessage(result.Text()), err
}
