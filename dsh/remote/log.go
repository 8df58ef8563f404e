package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// Older logs pack runs of events into single records, which leaves gaps between their seqs.
const oldestLogFormat = 2

// window is the request for a page or a snapshot.
type window struct {
	Address     address `json:"address"`
	MaxMessages int     `json:"maxMessages"`
	ThroughSeq  *int    `json:"throughSeq,omitempty"`
}

type projections struct {
	AsOfSeq *int // missing until DSH has migrated an old log
	Values  dsh.Projections
}

// history is a page, or the snapshot that a followed log starts with.
type history struct {
	Header      struct{ Version *int }
	Records     []link.Record
	HasMore     bool
	Projections projections
}

func (w *wire) events(h *history) (dsh.Page, error) {
	page := dsh.Page{Events: make([]dsh.Event, 0, len(h.Records)), More: h.HasMore}
	tooOld := h.Header.Version != nil && *h.Header.Version < oldestLogFormat
	for _, record := range h.Records {
		tooOld = tooOld || record.Type == "chunks"
		if record.Type == "event" {
			page.Events = append(page.Events, record.Event)
		}
	}
	if tooOld {
		return dsh.Page{}, dsh.Errorf(dsh.CodeUnsupported, "DSH at %s keeps its logs as 0.1.2 did, which dshbridge cannot follow.", w.URL()).
			WithRemedy("Please upgrade DSH to 0.1.5 or later.")
	}
	return page, nil
}

// Follow loads a session whose queue would change by being loaded, so that the log can be trusted.
func (w *wire) Follow(ctx context.Context, session string) (dsh.Page, error) {
	page, err := w.follow(ctx, session)
	if err != nil || !crashedBeforeStep(page) {
		return page, err
	}
	// A subagent cannot be loaded, and takes no prompts of the bridge's.
	if err := w.Load(ctx, session); err != nil && dsh.CodeOf(err) != "session/agent-busy" {
		w.Unfollow(session)
		return dsh.Page{}, err
	}
	return w.follow(ctx, session)
}

// crashedBeforeStep reports whether the log may end in a turn that took messages from the queue and
// was interrupted before a step had used them. From 0.2.3, loading the session queues them again.
func crashedBeforeStep(page dsh.Page) bool {
	interrupted := false
	for _, event := range slices.Backward(page.Events) {
		switch event.Type {
		case "turn/end":
			if interrupted || parse[struct{ Reason struct{ Kind string } }](event.Data).Reason.Kind != "interrupted" {
				return false
			}
			interrupted = true
		case "turn/start", "step/start", "assistant/message":
			return false
		case "user/message":
			if !bytes.HasPrefix(event.SurfaceOp, []byte("{")) { // else a summary, which is made between steps
				return false
			}
		case "agent/inbox/spliced":
			splice := parse[struct {
				RemovedCount int
				Outcome      string
			}](event.Data)
			if interrupted && splice.RemovedCount > 0 && splice.Outcome == "" {
				return true
			}
		}
	}
	return interrupted && page.More
}

func (w *wire) follow(ctx context.Context, session string) (page dsh.Page, err error) {
	w.Unfollow(session)
	err = w.locate(ctx, session, func(at address) error {
		return w.route("session/follow", func(path string) (err error) {
			page, err = w.followAt(ctx, session, path, at)
			if err != nil {
				w.Unfollow(session)
			}
			return err
		})
	})
	return page, err
}

func (w *wire) followAt(ctx context.Context, session, path string, at address) (dsh.Page, error) {
	s := &stream{
		next:  func(item json.RawMessage) { w.onEvent(session, item) },
		ended: func() { w.listener.Stale(session) },
	}
	w.mu.Lock()
	w.followed[session] = s
	w.mu.Unlock()
	if err := w.open(path, request{window{Address: at, MaxMessages: 1}}, s); err != nil {
		return dsh.Page{}, err
	}
	snapshot := new(history)
	if err := w.first(ctx, s, snapshot); err != nil {
		return dsh.Page{}, err
	}
	return w.events(snapshot)
}

func (w *wire) onEvent(session string, item json.RawMessage) {
	if record := parse[link.Record](item); record.Type == "event" && record.Event.Type != "" {
		w.listener.Event(session, record.Event)
	}
}

func (w *wire) Unfollow(session string) {
	w.mu.Lock()
	s := w.followed[session]
	delete(w.followed, session)
	w.mu.Unlock()
	if s != nil {
		w.cancel(s)
	}
}

// snapshot reads a log's end in one round trip, but before 0.2.2 it makes a stored session live.
func (w *wire) snapshot(ctx context.Context, session string, messages int) (*history, error) {
	h := new(history)
	return h, w.locate(ctx, session, func(at address) error {
		return w.peek(ctx, "session/follow", request{window{Address: at, MaxMessages: messages}}, h)
	})
}

func (w *wire) Page(ctx context.Context, session string, before, messages int) (dsh.Page, error) {
	if before != dsh.Newest {
		page, err := w.pageThrough(ctx, session, before-1, messages)
		// DSH refuses a seq past the log's end, below which lies the newest page.
		if dsh.CodeOf(err) != "gateway/bad-request" {
			return page, err
		}
	}
	current, err := w.projections(ctx, session)
	if err != nil {
		return dsh.Page{}, err
	}
	if current.AsOfSeq != nil {
		return w.pageThrough(ctx, session, *current.AsOfSeq, messages)
	}
	h, err := w.snapshot(ctx, session, messages)
	if err != nil {
		return dsh.Page{}, err
	}
	return w.events(h)
}

func (w *wire) pageThrough(ctx context.Context, session string, seq, messages int) (dsh.Page, error) {
	h := new(history)
	err := w.locate(ctx, session, func(at address) error {
		return w.read(ctx, "session/page", request{window{at, messages, &seq}}, h)
	})
	if err != nil {
		return dsh.Page{}, err
	}
	return w.events(h)
}

// projections leaves a stored session stored. They have no AsOfSeq where a snapshot must serve
// instead, or may as well, since it would load nothing that following has not.
func (w *wire) projections(ctx context.Context, session string) (projections, error) {
	w.mu.Lock()
	followed := w.followed[session] != nil
	w.mu.Unlock()
	if followed || w.lacksProjections.Load() {
		return projections{}, nil
	}
	var value *projections
	switch err := w.read(ctx, "session/projections", request{inSession{session}}, &value); {
	case dsh.IsMismatch(err):
		w.lacksProjections.Store(true)
		return projections{}, nil
	case err != nil:
		return projections{}, err
	case value == nil:
		return projections{}, link.Fault{Code: "session/not-found", Message: "session " + strconv.Quote(session) + " not found"}.Err()
	}
	return *value, nil
}

// Projections asks each time: a followed log does not carry them, and the stream that does is not
// ordered against it.
func (w *wire) Projections(ctx context.Context, session string) (dsh.Projections, error) {
	current, err := w.projections(ctx, session)
	if err != nil || current.AsOfSeq != nil {
		return current.Values, err
	}
	h, err := w.snapshot(ctx, session, 1)
	return h.Projections.Values, err
}
