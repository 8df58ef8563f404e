package transport

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/jsonrpc"
	"dshbridge/mcp"
)

const (
	pagePath  = "/settings"
	boardPath = "/board"

	maxHeader     = 64 << 10
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second // for a whole request
	writeTimeout  = 30 * time.Second // for one message
	idleTimeout   = 5 * time.Minute

	stopGrace = 500 * time.Millisecond  // for calls to end by themselves
	stopLimit = 1500 * time.Millisecond // for the rest to be told that the server is stopping
)

// HTTPOptions configure ServeHTTP.
type HTTPOptions struct {
	// Path is where MCP is served. The default is /mcp.
	Path string
	// Token is asked on every request, so a change holds at once. An error is answered with 503.
	Token func() (string, error)
	// Page, if not nil, gets /settings and every path under it, after the checks of Host, Origin
	// and size. It does its own authentication.
	Page http.Handler
	// Board is the same for /board, except that Path comes first.
	Board http.Handler
	Log   zerolog.Logger
}

// ServeHTTP serves Streamable HTTP until ctx ends, which is not an error, and closes the listener.
// Calls that are still running then get a failure as their reply.
func ServeHTTP(ctx context.Context, listener net.Listener, server *mcp.Server, options HTTPOptions) error {
	h, err := newHandler(server, options)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	return serve(ctx, listener, h, options.Log, h.endpoint.Close)
}

// serve serves until ctx ends. Then endCalls ends the requests that do not finish by themselves.
func serve(ctx context.Context, listener net.Listener, h http.Handler, logger zerolog.Logger, endCalls func(context.Context)) error {
	web := &http.Server{
		Handler: h, ErrorLog: log.New(logger, "", 0), DisableGeneralOptionsHandler: true,
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
	}
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer stop()
		served <- web.Serve(listener)
	}()
	<-ctx.Done()

	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	grace, cancel := context.WithTimeout(limit, stopGrace)
	defer cancel()
	_ = web.Shutdown(grace) // an error only says that requests remain
	endCalls(limit)
	_ = web.Shutdown(limit)
	_ = web.Close()
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type handler struct {
	HTTPOptions
	endpoint *mcp.Endpoint
	sessions *sessions
	uploads  *jsonrpc.Pool // large bodies that are being read
}

func newHandler(server *mcp.Server, options HTTPOptions) (*handler, error) {
	if options.Path == "" {
		options.Path = "/mcp"
	}
	options.Path = "/" + strings.Trim(options.Path, "/")
	switch {
	case options.Token == nil:
		return nil, errors.New("HTTP cannot be served without a token")
	case options.Page != nil && isUnder(options.Path, pagePath):
		return nil, fmt.Errorf("the path %s belongs to the settings page: choose another, such as /mcp", options.Path)
	}
	return &handler{options, server.Open(), newSessions(), jsonrpc.NewPool(math.MaxInt, maxUploadBytes)}, nil
}

func isUnder(path, page string) bool { return path == page || strings.HasPrefix(path, page+"/") }

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if refused := h.route(w, r); refused != nil {
		h.Log.Debug().Int("status", refused.status).Str("reason", refused.reason).Msg("HTTP request refused")
		refuse(w, r, refused)
	}
}

func (h *handler) route(w http.ResponseWriter, r *http.Request) *refusal {
	if refused := checkSource(r); refused != nil {
		return refused
	}
	switch path := r.URL.Path; {
	case path == h.Path, path == h.Path+"/":
	case h.Page != nil && isUnder(path, pagePath):
		http.MaxBytesHandler(h.Page, maxBody).ServeHTTP(w, r)
		return nil
	case h.Board != nil && isUnder(path, boardPath):
		http.MaxBytesHandler(h.Board, maxBody).ServeHTTP(w, r)
		return nil
	default:
		return &refusal{http.StatusNotFound, "nothing is served here: the MCP endpoint is " + h.Path}
	}
	if refused := h.checkToken(r); refused != nil {
		return refused
	}
	switch {
	case r.Method == http.MethodPost:
		return h.post(w, r)
	case r.Method == http.MethodDelete && r.Header.Get(headerRevision) != mcp.Stateless:
		return h.endSession(w, r)
	}
	w.Header().Set("Allow", "POST, DELETE")
	return &refusal{http.StatusMethodNotAllowed, "send MCP messages with POST: this server has no stream of its own"}
}
