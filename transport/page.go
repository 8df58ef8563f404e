package transport

import (
	"context"
	"net"
	"net/http"

	"github.com/rs/zerolog"
)

// ServePage serves a page without an MCP endpoint until ctx ends, and closes the listener.
// The page does its own authentication.
func ServePage(ctx context.Context, listener net.Listener, page http.Handler, log zerolog.Logger) error {
	return serve(ctx, listener, guarded(page), log, func(context.Context) {})
}

// guarded gives a page on a port of its own the MCP endpoint's checks of Host, Origin and size.
func guarded(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refused := checkSource(r); refused != nil {
			refuse(w, r, refused)
			return
		}
		http.MaxBytesHandler(page, maxBody).ServeHTTP(w, r)
	})
}
