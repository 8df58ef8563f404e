package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/gorilla/websocket"
)

// A wire does the least that any client of DSH must: one request, and a look at each frame.
// On the remote wire it must also follow each session, once.
type wire struct {
	bench   *bench
	socket  *websocket.Conn
	notices sync.Map // by session, the chan notice that waits for its next one
	gone    chan struct{}

	writing  sync.Mutex
	followed sync.Map // by session
}

// A notice is the kind of a turn's end, or one of the constants.
type notice string

const (
	completed     notice = "completed"
	approvalAsked notice = "approval asked"
	following     notice = "following"
)

// A frame has the keys of both wires.
type frame struct {
	Payload struct { // classic
		Type, SessionID string
		Event           json.RawMessage
	}
	StreamID string // remote
	Value    struct {
		Type, AgentID string
		Event         json.RawMessage
	}
}

// notice gives what the frame says of a session, if anything.
func (f frame) notice() (session string, s notice) {
	switch {
	case f.Payload.Type == "approval/requested":
		return f.Payload.SessionID, approvalAsked
	case f.Payload.Event != nil:
		return f.Payload.SessionID, endOf(f.Payload.Event)
	case f.Value.Type == "waterfall":
		return f.Value.AgentID, approvalAsked
	case f.Value.Type == "snapshot":
		return f.StreamID, following
	case f.Value.Type == "event":
		return f.StreamID, endOf(f.Value.Event)
	}
	return "", ""
}

// endOf is empty unless the event ends a turn.
func endOf(encoded json.RawMessage) notice {
	var event struct {
		Type string
		Data struct{ Reason struct{ Kind notice } }
	}
	if json.Unmarshal(encoded, &event) != nil || event.Type != "turn/end" {
		return ""
	}
	return event.Data.Reason.Kind
}

func (b *bench) openWire(ctx context.Context) (*wire, error) {
	socket, err := b.host.Dial(ctx)
	if err != nil {
		return nil, err
	}
	w := &wire{bench: b, socket: socket, gone: make(chan struct{})}
	go w.read()
	if b.host.Remote {
		if err := w.openStream("approvals", "$events", object{}); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

func (w *wire) openStream(id, endpoint string, args object) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.socket.WriteJSON(object{"type": "open", "streamId": id, "endpoint": endpoint, "payload": object{"args": args}})
}

func (w *wire) read() {
	defer close(w.gone)
	for {
		var f frame
		if w.socket.ReadJSON(&f) != nil {
			return
		}
		session, s := f.notice()
		if s == "" {
			continue
		}
		if waiter, found := w.notices.LoadAndDelete(session); found {
			waiter.(chan notice) <- s
		}
	}
}

// noticeAfter makes a request, and returns the session's next notice.
func (w *wire) noticeAfter(ctx context.Context, session string, request func() error) (notice, error) {
	next := make(chan notice, 1)
	w.notices.Store(session, next)
	if err := request(); err != nil {
		return "", err
	}
	select {
	case s := <-next:
		return s, nil
	case <-w.gone:
		return "", fmt.Errorf("the event socket closed. DSH printed:\n%s", w.bench.host.Output())
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// follow has DSH send a session's events, which the classic wire does unasked.
func (w *wire) follow(ctx context.Context, session string) error {
	_, already := w.followed.LoadOrStore(session, true)
	if already || !w.bench.host.Remote {
		return nil
	}
	request := object{"address": object{"kind": "session", "sessionId": session}, "maxMessages": 1}
	_, err := w.noticeAfter(ctx, session, func() error { return w.openStream(session, "session/follow", object{"request": request}) })
	return err
}

func (w *wire) create(ctx context.Context) (string, error) {
	var created struct{ SessionID string }
	err := w.bench.host.RPC(ctx, "session.create", object{"workspaceId": w.bench.workspace}, &created)
	return created.SessionID, err
}

func (w *wire) turn(ctx context.Context, session, prompt string) (blocked bool, err error) {
	if err := w.follow(ctx, session); err != nil {
		return false, err
	}
	request := object{"sessionId": session, "mode": "queue", "content": []object{{"type": "text", "text": prompt}}}
	s, err := w.noticeAfter(ctx, session, func() error { return w.bench.host.RPC(ctx, "session.prompt", request, nil) })
	switch {
	case err != nil:
		return false, err
	case s == approvalAsked:
		w.bench.noteBlocked(session)
		return true, nil
	case s != completed:
		return false, fmt.Errorf("a turn ended as %q", s)
	}
	return false, nil
}

func (w *wire) Close() {
	w.socket.Close()
	<-w.gone
}
