package remote

import (
	"context"
	"encoding/json"
	"strconv"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// stream is one of the socket's streams. The socket's reader calls its functions, so they must not
// block. Any of them may be nil.
type stream struct {
	began func(item json.RawMessage) // in place of wire.first; a stream that fails has no item
	next  func(item json.RawMessage) // after the first
	ended func()                     // by DSH, after the first item

	id, endpoint string
	opening      chan frame
	begun        bool // the reader owns it
}

type frame struct {
	Type     string
	StreamID string
	Value    json.RawMessage
	Error    link.Fault
}

// parse keeps what it can: an unknown message may use one of our keys for a value of another type.
func parse[T any](text []byte) T {
	var value T
	_ = json.Unmarshal(text, &value)
	return value
}

func (w *wire) onFrame(text []byte) {
	f := parse[frame](text)
	last := f.Type == "end" || f.Type == "error"
	if !last && f.Type != "item" {
		return
	}
	w.mu.Lock()
	s := w.streams[f.StreamID]
	if last {
		delete(w.streams, f.StreamID)
	}
	w.mu.Unlock()
	switch {
	case s == nil: // items may follow a cancel
	case !s.begun:
		s.begun = true
		if s.began != nil {
			s.began(f.Value)
		} else {
			s.opening <- f
		}
	case last && s.ended != nil:
		s.ended()
	case !last && s.next != nil:
		s.next(f.Value)
	}
}

func (w *wire) open(endpoint string, args any, s *stream) error {
	w.mu.Lock()
	w.opened++
	s.id, s.endpoint, s.opening = strconv.Itoa(w.opened), endpoint, make(chan frame, 1)
	w.streams[s.id] = s
	w.mu.Unlock()
	return w.socket.Send(struct {
		Type     string  `json:"type"`
		StreamID string  `json:"streamId"`
		Endpoint string  `json:"endpoint"`
		Payload  payload `json:"payload"`
	}{"open", s.id, endpoint, payload{args}})
}

// first waits for a stream's first item.
func (w *wire) first(ctx context.Context, s *stream, value any) error {
	ctx, cancel := w.Bound(ctx)
	defer cancel()
	var f frame
	select {
	case f = <-s.opening:
	case <-ctx.Done():
		return w.Interrupted(ctx)
	case <-w.Lost():
		return w.Interrupted(ctx)
	}
	if f.Error.Code == "gateway/invocation-unavailable" {
		return link.Unsupported(s.endpoint)
	}
	if f.Type == "error" {
		return f.Error.Err()
	}
	if f.Type == "end" || json.Unmarshal(f.Value, value) != nil {
		return dsh.Errorf(dsh.CodeProtocol, "DSH's stream %s did not start as expected.", s.endpoint).
			WithRemedy("Try again; if DSH at %s is newer than dshbridge, upgrade dshbridge.", w.URL())
	}
	return nil
}

// cancel ends a stream without blocking.
func (w *wire) cancel(s *stream) {
	w.mu.Lock()
	open := w.streams[s.id] == s
	delete(w.streams, s.id)
	w.mu.Unlock()
	if !open || !w.addTask() {
		return
	}
	go func() {
		defer w.tasks.Done()
		// A failure loses the link, and the stream with it.
		_ = w.socket.Send(struct {
			Type     string `json:"type"`
			StreamID string `json:"streamId"`
		}{"cancel", s.id})
	}()
}

// peek takes a stream's first item, which stands in for many a call that DSH lacks.
func (w *wire) peek(ctx context.Context, name string, args, value any) error {
	return w.route(name, func(path string) error {
		s := new(stream)
		defer w.cancel(s)
		if err := w.open(path, args, s); err != nil {
			return err
		}
		return w.first(ctx, s, value)
	})
}
