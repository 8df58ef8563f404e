package remote

import (
	"cmp"
	"context"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
	"dshbridge/internal/pause"
)

// address names a log. A subagent's is read through its parent, and under the mode it runs in.
type address struct {
	Kind    string `json:"kind"`
	Session string `json:"sessionId,omitempty"`
	Parent  string `json:"parentSessionId,omitempty"`
	Child   string `json:"childSessionId,omitempty"`
	Mode    string `json:"mode,omitempty"`
}

// keptAddresses bounds what a long connection remembers. One that was forgotten is looked up again.
const keptAddresses = 1024

func (w *wire) noteSubagent(child, parent string) {
	w.mu.Lock()
	_, known := w.subagents[child]
	w.mu.Unlock()
	if !known {
		w.remember(address{Kind: "subagent", Parent: parent, Child: child})
	}
}

func (w *wire) remember(subagent address) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.subagents) >= keptAddresses {
		clear(w.subagents)
	}
	w.subagents[subagent.Child] = subagent
}

// locate calls read until it has the address that DSH takes for a session's log.
func (w *wire) locate(ctx context.Context, session string, read func(address) error) error {
	w.mu.Lock()
	at, known := w.subagents[session]
	w.mu.Unlock()
	if !known {
		busy := read(address{Kind: "session", Session: session})
		if dsh.CodeOf(busy) != "session/agent-busy" {
			return busy
		}
		at = address{Kind: "subagent", Child: session}
		if err := w.eachRow(ctx, func(r row) {
			if r.SessionID == session {
				at.Parent = r.ParentSessionID
			}
		}); err != nil || at.Parent == "" {
			return cmp.Or(err, busy)
		}
	}
	if at.Mode != "" {
		return read(at)
	}
	return w.awaitMode(ctx, at, read)
}

// DSH announces a subagent a moment before its log says how it was started, and calls the log corrupt until then.
const (
	undescribed     = "subagent/catalog-diagnostic"
	describedWithin = time.Second
	describedPoll   = 20 * time.Millisecond
)

// awaitMode takes a subagent that is never described for one that does not exist, since it has run no step.
func (w *wire) awaitMode(ctx context.Context, at address, read func(address) error) error {
	for until := time.Now().Add(describedWithin); time.Now().Before(until); {
		if err := w.findMode(at, read); dsh.CodeOf(err) != undescribed {
			return err
		}
		if err := pause.For(ctx, describedPoll); err != nil {
			return err
		}
	}
	return link.Fault{Code: "session/not-found", Message: "the log of subagent " + at.Child + " cannot be read"}.Err()
}

// findMode tries each mode. From 0.1.7 "unknown" stands for any.
func (w *wire) findMode(at address, read func(address) error) (refusal error) {
	for _, at.Mode = range []string{"continuable", "one-shot", "unknown"} {
		switch err := read(at); dsh.CodeOf(err) {
		case "subagent/unauthorized":
			refusal = err
		case "gateway/input-invalid":
			refusal = cmp.Or(refusal, err)
		default:
			if err == nil {
				w.remember(at)
			}
			return err
		}
	}
	return refusal
}
