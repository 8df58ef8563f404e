package dshtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gorilla/websocket"
)

const wholeLog = 1_000_000 // messages in a page

// An Event is a line of a session's log.
type Event struct {
	Type            string          `json:"type"`
	Seq             int             `json:"seq"`
	Time            int64           `json:"time"`
	Data            json.RawMessage `json:"data"`
	SourceEventSeqs []int           `json:"sourceEventSeqs,omitzero"`
	SurfaceOp       json.RawMessage `json:"surfaceOp,omitempty"`
}

type record struct{ Event Event }

// Log reads a session's whole log from DSH itself.
func (h *Host) Log(ctx context.Context, session string) ([]Event, error) {
	read := h.classicLog
	if h.Remote {
		read = h.remoteLog
	}
	records, err := read(ctx, session)
	var events []Event
	for _, r := range records {
		events = append(events, r.Event)
	}
	return events, err
}

// Logged returns the data of each event of one type, such as turn/end, in a session's Log.
func (h *Host) Logged(ctx context.Context, session, eventType string) ([]json.RawMessage, error) {
	events, err := h.Log(ctx, session)
	var data []json.RawMessage
	for _, event := range events {
		if event.Type == eventType {
			data = append(data, event.Data)
		}
	}
	return data, err
}

func (h *Host) classicLog(ctx context.Context, session string) ([]record, error) {
	var page struct{ Events []record }
	err := h.RPC(ctx, "session.history", object{"sessionId": session, "maxMessages": wholeLog}, &page)
	return page.Events, err
}

func (h *Host) remoteLog(ctx context.Context, session string) ([]record, error) {
	address, err := h.addressOf(ctx, session)
	if err != nil {
		return nil, err
	}
	request := object{"address": address, "maxMessages": wholeLog}
	var head struct{ AsOfSeq *int }
	var page struct{ Records []record }
	err = h.RPC(ctx, "session.projections", object{"sessionId": session}, &head)
	if err == nil && head.AsOfSeq != nil {
		err = h.RPC(ctx, "session.page", object{"address": address, "maxMessages": wholeLog, "throughSeq": *head.AsOfSeq}, &page)
	}
	if errors.Is(err, errNoMethod) || err == nil && head.AsOfSeq == nil {
		return h.snapshot(ctx, request) // Every version has this, but most load the session for it.
	}
	return page.Records, err
}

// addressOf takes a subagent to be one that runs in the background.
func (h *Host) addressOf(ctx context.Context, session string) (object, error) {
	var list struct {
		Items []struct{ SessionID, ParentSessionID, Origin string }
	}
	err := h.RPC(ctx, "session.list", nil, &list)
	for _, row := range list.Items {
		if row.SessionID == session && row.Origin == "subagent" {
			return object{"kind": "subagent", "parentSessionId": row.ParentSessionID, "childSessionId": session, "mode": "continuable"}, nil
		}
	}
	return object{"kind": "session", "sessionId": session}, err
}

// Dial opens the socket on which DSH sends its events.
func (h *Host) Dial(ctx context.Context) (*websocket.Conn, error) {
	path := "/api/events.mux"
	if h.Remote {
		path = "/api/remote.mux"
	}
	socket, response, err := websocket.DefaultDialer.DialContext(ctx, "ws"+strings.TrimPrefix(h.URL, "http")+path, h.header())
	if err != nil {
		return nil, err
	}
	return socket, response.Body.Close()
}

// snapshot is the first item of a session/follow stream.
func (h *Host) snapshot(ctx context.Context, request object) ([]record, error) {
	socket, err := h.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	open := object{"type": "open", "streamId": "log", "endpoint": "session/follow", "payload": object{"args": object{"request": request}}}
	if err := socket.WriteJSON(open); err != nil {
		return nil, err
	}
	var frame struct {
		Type  string
		Value struct{ Records []record }
		Error json.RawMessage
	}
	if err := socket.ReadJSON(&frame); err != nil {
		return nil, err
	}
	if frame.Type != "item" {
		return nil, fmt.Errorf("session/follow: %s %s", frame.Type, frame.Error)
	}
	return frame.Value.Records, nil
}
