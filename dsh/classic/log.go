package classic

import (
	"context"
	"encoding/json"
	"math"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// projections are a followed session's, kept current by frames so that a result needs no call.
type projections map[string]projection

type projection struct {
	value json.RawMessage
	seq   int
}

type history struct {
	Events      []link.Record
	HasMore     bool
	Projections struct {
		AsOfSeq int
		Values  dsh.Projections
	}
}

func (w *wire) history(ctx context.Context, session string, before, messages int) (*history, error) {
	request := struct {
		inSession
		MaxMessages int  `json:"maxMessages"`
		BeforeSeq   *int `json:"beforeSeq,omitempty"`
	}{inSession: inSession{session}, MaxMessages: messages}
	if before != dsh.Newest {
		request.BeforeSeq = &before
	}
	h := new(history)
	err := w.read(ctx, "session.history", request, h)
	// A page can be ahead of the frames, and projections must not lag behind its events.
	w.project(session, h.Projections.AsOfSeq, h.Projections.Values)
	return h, err
}

func (w *wire) Page(ctx context.Context, session string, before, messages int) (dsh.Page, error) {
	w.mu.Lock()
	if before == dsh.Newest && w.followed[session] == nil {
		before = math.MaxInt32 // the same events, without the projections that are a third of DSH's work
	}
	w.mu.Unlock()
	h, err := w.history(ctx, session, before, messages)
	return link.Page(h.Events, h.HasMore), err
}

// Follow only reads: the mux already carries every session's events.
func (w *wire) Follow(ctx context.Context, session string) (dsh.Page, error) {
	w.mu.Lock()
	if w.followed[session] == nil {
		w.followed[session] = projections{}
	}
	w.mu.Unlock()
	return w.Page(ctx, session, dsh.Newest, 1)
}

func (w *wire) Unfollow(session string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.followed, session)
}

// project keeps the newer of each value, since a frame can pass a page of history either way.
func (w *wire) project(session string, seq int, values dsh.Projections) {
	w.mu.Lock()
	defer w.mu.Unlock()
	kept := w.followed[session]
	if kept == nil {
		return
	}
	for key, value := range values {
		if old, ok := kept[key]; !ok || old.seq <= seq {
			kept[key] = projection{value, seq}
		}
	}
}

func (w *wire) Projections(ctx context.Context, session string) (dsh.Projections, error) {
	values := dsh.Projections{}
	w.mu.Lock()
	for key, kept := range w.followed[session] {
		values[key] = kept.value
	}
	w.mu.Unlock()
	// Until the first page is in, frames have filled in only the keys that changed.
	if values["permissions"] != nil && values["tokenUsage"] != nil && values["title"] != nil {
		return values, nil
	}
	h, err := w.history(ctx, session, dsh.Newest, 1)
	return h.Projections.Values, err
}
