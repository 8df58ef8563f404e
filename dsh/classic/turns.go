package classic

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// Prompt sends the key as the envelope's id, which is what the log repeats.
func (w *wire) Prompt(ctx context.Context, session, key, text string, steer bool) error {
	return w.Call(ctx, link.Request{Method: "session.prompt", ID: key, Payload: link.NewPrompt(session, text, steer)}, nil)
}

func (w *wire) Withdraw(ctx context.Context, session, messageID string) (bool, error) {
	err := w.write(ctx, "session.updateQueue", link.NewRemoval(session, messageID), nil)
	if dsh.CodeOf(err) == "queue-item-not-found" {
		return false, nil
	}
	return err == nil, err
}

func (w *wire) Cancel(ctx context.Context, session string) error {
	if err := w.write(ctx, "session.cancel", inSession{session}, nil); dsh.CodeOf(err) != "session-not-found" {
		return err
	}
	return nil
}

// replyResult is the result inside a response to an ask.
type replyResult struct {
	OK    bool        `json:"ok"`
	Value any         `json:"value,omitempty"`
	Error *link.Fault `json:"error,omitempty"`
}

func (w *wire) Decide(ctx context.Context, ask dsh.Ask, outcome dsh.Outcome) error {
	return w.respond(ctx, ask, replyResult{OK: true, Value: struct {
		inSession
		ApprovalID string      `json:"approvalId"`
		Outcome    dsh.Outcome `json:"outcome"`
	}{inSession{ask.Session}, ask.ApprovalID, outcome}})
}

func (w *wire) Answer(ctx context.Context, ask dsh.Ask, answers []dsh.Answer) error {
	if answers == nil {
		return w.respond(ctx, ask, replyResult{Error: &link.Fault{Code: "cancelled", Details: []byte("{}")}})
	}
	return w.respond(ctx, ask, replyResult{OK: true, Value: struct {
		inSession
		Answer link.Answers `json:"answer"`
	}{inSession{ask.Session}, link.Answers{Answers: answers}}})
}

func (w *wire) respond(ctx context.Context, ask dsh.Ask, result replyResult) error {
	var receipt struct {
		Accepted bool
		Reason   string
	}
	err := w.Post(ctx, "respond", struct {
		Type   string      `json:"type"`
		RPCID  string      `json:"rpcId"`
		Result replyResult `json:"result"`
	}{"client-response", ask.ID, result}, &receipt)
	switch {
	case err != nil || receipt.Accepted:
		return err
	case receipt.Reason == dsh.CodeNotPending:
		return link.NotPending()
	}
	return link.Fault{Code: receipt.Reason, Message: "DSH did not take the reply, and still waits for one"}.Err()
}
