// Package classic speaks the web API of DSH 0.1.0 and 0.1.1: dotted methods over HTTP, and two
// sockets that broadcast every session.
package classic

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

type wire struct {
	*link.Link
	listener dsh.Listener
	mux      *link.Socket
	replayed atomic.Int64 // frames on the mux before its first live event
	streamed bool         // a live event has come, so the replay is over; the mux's reader owns it

	mu       sync.Mutex
	live     map[string]bool
	jobs     map[string][]dsh.Job
	followed map[string]projections
}

func newWire(l *link.Link, listener dsh.Listener) *wire {
	return &wire{
		Link: l, listener: listener,
		live: map[string]bool{}, jobs: map[string][]dsh.Job{}, followed: map[string]projections{},
	}
}

// Dial opens the sockets of a classic DSH. The wire takes the link over, unless it fails.
func Dial(ctx context.Context, l *link.Link, listener dsh.Listener) (dsh.Wire, error) {
	w := newWire(l, listener)
	var sockets errgroup.Group
	sockets.Go(func() error {
		_, err := l.Open(ctx, "events.host", w.onHostFrame)
		return err
	})
	sockets.Go(func() (err error) {
		if w.mux, err = l.Open(ctx, "events.mux", w.onMuxFrame); err != nil {
			return err
		}
		return w.mux.Drain(ctx, w.replayed.Load)
	})
	if err := sockets.Wait(); err != nil {
		return nil, err
	}
	return w, nil
}

// Detect fails unless a classic DSH answers.
func Detect(ctx context.Context, l *link.Link) error {
	return l.Call(ctx, link.Request{Method: "host.describe", Payload: nothing, Repeatable: true}, nil)
}

func (w *wire) Name() string { return "classic" }

func (w *wire) Ping(ctx context.Context) error { return w.mux.Ping(ctx) }

var nothing struct{}

type inSession struct {
	SessionID string `json:"sessionId"`
}

// read makes a call that may safely happen twice.
func (w *wire) read(ctx context.Context, method string, payload, value any) error {
	return w.Call(ctx, link.Request{Method: method, Payload: payload, Repeatable: true}, value)
}

func (w *wire) write(ctx context.Context, method string, payload, value any) error {
	return w.Call(ctx, link.Request{Method: method, Payload: payload}, value)
}
