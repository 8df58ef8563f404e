// Package mcp is the server side of the Model Context Protocol, in its five revisions.
//
// A Server holds tools, prompts and resources. A handler is written once: it reports progress and
// asks the client through its Caller, whichever revision the client speaks. A transport opens an
// Endpoint on the server, and a Conn on the endpoint for each client.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"dshbridge/jsonrpc"
	"dshbridge/jsonrpc/rawjson"
)

// Options describe a server.
type Options struct {
	Name, Version, Instructions string
	Log                         zerolog.Logger

	// TextOnly leaves structuredContent out of results, for a client that gives its model both forms.
	TextOnly bool

	// Failure shapes every error of a tool, *ArgumentError and panics included.
	// Without it, the result is the error's text.
	Failure func(error) Result
}

// A Server is a registry. Fill it first; it may then be used concurrently.
type Server struct {
	options      Options
	tools        []*tool
	prompts      []*prompt
	templates    []*template
	resources    []resourceList
	completers   map[string]Completer
	methods      map[string]method
	capabilities map[string]struct{}
	callRate     *rate.Limiter
	taskDir      string
}

// A method answers one kind of request, with a result that it does not keep.
type method struct {
	run       func(context.Context, Caller, *params) (json.RawMessage, error)
	cacheable bool // its stateless result carries cache hints
	asks      bool // it may ask the client, so a stateless call of it may take rounds
	legacy    bool // the stateless revision dropped it
}

// listMethod returns the method that gives a list. A list is always whole, so no cursor is valid.
// An empty one counts as none, as some clients send it for the first page.
func listMethod(list func(context.Context, *params) (json.RawMessage, error)) method {
	return method{cacheable: true, run: func(ctx context.Context, _ Caller, p *params) (json.RawMessage, error) {
		if !rawjson.IsNull(p.cursor) && string(p.cursor) != `""` {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the cursor is invalid: %s has one page, so leave it out", p.method)
		}
		return list(ctx, p)
	}}
}

// NewServer returns a server that offers nothing yet.
func NewServer(options Options) *Server {
	if options.Failure == nil {
		options.Failure = func(err error) Result { return Result{IsError: true, content: []Content{Text(err.Error())}} }
	}
	return &Server{
		options: options, completers: map[string]Completer{}, methods: map[string]method{}, capabilities: map[string]struct{}{},
		callRate: rate.NewLimiter(callsPerSecond, callBurst),
	}
}

// Acknowledge declares a capability, and answers these requests of the revisions with a handshake
// with an empty result. It is for a test fixture, which has to accept such calls as logging/setLevel.
func (s *Server) Acknowledge(capability string, methods ...string) {
	s.capabilities[capability] = struct{}{}
	for _, name := range methods {
		s.methods[name] = method{legacy: true, run: func(context.Context, Caller, *params) (json.RawMessage, error) {
			return json.RawMessage("{}"), nil
		}}
	}
}

func (s *Server) info() rawjson.Object {
	return rawjson.Object{}.With("name", s.options.Name).With("version", s.options.Version)
}

// withCapabilities adds what initialize and server/discover have in common.
func (s *Server) withCapabilities(result rawjson.Object, revision string) rawjson.Object {
	capabilities := rawjson.Object(rawjson.Must(s.capabilities))
	if revision == Stateless && s.taskDir != "" {
		capabilities = capabilities.WithRaw("extensions", tasksExtension())
	}
	result = result.WithRaw("capabilities", capabilities)
	if s.options.Instructions != "" {
		result = result.With("instructions", s.options.Instructions)
	}
	return result
}

// find returns the item of this name, or an error that lists the names.
func find[T any](items []*T, kind, name string, nameOf func(*T) string) (*T, error) {
	names := make([]string, len(items))
	for i, item := range items {
		if names[i] = nameOf(item); names[i] == name {
			return item, nil
		}
	}
	return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "unknown %s %.80q; the %ss are %s", kind, name, kind, strings.Join(names, ", "))
}

// run calls a method and turns its panic into an error.
func (s *Server) run(ctx context.Context, m method, caller Caller, p *params) (result json.RawMessage, err error) {
	defer s.recoverPanic(p.method, &err)
	return m.run(ctx, caller, p)
}

// recoverPanic, when deferred, turns a panic into an error, so that one bug does not end every call.
func (s *Server) recoverPanic(what string, err *error) {
	if cause := recover(); cause != nil {
		s.options.Log.Error().Str("in", what).Str("stack", string(debug.Stack())).Msgf("panic: %v", cause)
		*err = fmt.Errorf("internal error in %s: this is a bug in %s, and its log has the details", what, s.options.Name)
	}
}
