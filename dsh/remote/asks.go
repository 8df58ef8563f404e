package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// notice has the fields of every item of $events that the bridge reads.
type notice struct {
	Type, Event      string
	Args             []json.RawMessage
	EventID, AgentID string
	Request          struct {
		ToolName, CallID, Reason string
		Questions                []dsh.Question
	}
}

// pendingAsk is a request that DSH waits on. The bridge holds it and never passes it on with
// "next": if no page were open, that would refuse it.
type pendingAsk struct {
	questions []dsh.Question // none for a tool's approval
	answering atomic.Bool
}

func (w *wire) onNotice(item json.RawMessage) {
	w.notices.Add(1)
	switch n := parse[notice](item); n.Type {
	case "waterfall":
		w.onAsk(n)
	case "cancel":
		w.settle(n.EventID)
	case "emit":
		w.onEmit(n.Event, append(n.Args, nil, nil))
	}
}

func (w *wire) onEmit(event string, args []json.RawMessage) {
	switch event {
	case "api-session/status":
		w.listener.Running(parse[string](args[0]), parse[bool](args[1]))
	case "api-session/removed":
		w.listener.Running(parse[string](args[0]), false)
	case "api-session/added":
		if session := parse[link.Row](args[0]).Session(true); session.Parent != "" {
			w.noteSubagent(session.ID, session.Parent)
			w.listener.Spawned(session.Parent, session.ID)
		}
	}
}

func (w *wire) onAsk(n notice) {
	ask, held := dsh.Ask{ID: n.EventID, Session: n.AgentID}, new(pendingAsk)
	switch r := n.Request; {
	case n.Event == "approval/request":
		ask.ToolName, ask.CallID, ask.Reason = r.ToolName, r.CallID, r.Reason
	case n.Event != "user-questions/request" || len(r.Questions) == 0:
		return
	case grantsPermission(r.Questions):
		held.questions = r.Questions
		ask.ApprovalID, ask.Unlogged = n.EventID, true
		ask.ToolName, ask.Reason = describePermission(r.Questions)
	default:
		held.questions, ask.Questions = r.Questions, r.Questions
	}
	w.mu.Lock()
	w.pending[ask.ID] = held
	w.mu.Unlock()
	w.listener.Asked(ask)
}

// settle reports whether the ask was still pending.
func (w *wire) settle(id string) bool {
	w.mu.Lock()
	held := w.pending[id]
	delete(w.pending, id)
	w.mu.Unlock()
	if held != nil {
		w.listener.Settled(id)
	}
	return held != nil
}

// outcome is a reply to an ask.
type outcome struct {
	Kind  string     `json:"kind"`
	Value any        `json:"value,omitempty"`
	Error *dismissal `json:"error,omitempty"`
}

type dismissal struct {
	Name    string `json:"name"`
	Message string `json:"message"`
	Code    string `json:"code"`
}

func result(value any) outcome { return outcome{Kind: "result", Value: value} }

func dismissed() outcome {
	return outcome{Kind: "rejected", Error: &dismissal{"UserQuestionError", "the user dismissed the question", "ASK_CANCELLED"}}
}

func (w *wire) Decide(ctx context.Context, ask dsh.Ask, decision dsh.Outcome) error {
	return w.reply(ctx, ask.ID, func(questions []dsh.Question) (outcome, error) {
		switch {
		case questions == nil:
			return result(decision), nil
		case grantsPermission(questions):
			return decidePermission(questions, decision)
		}
		return outcome{}, dsh.Errorf(dsh.CodeInvalid, "that is a question, not an approval.").
			WithRemedy("Answer it instead.")
	})
}

func (w *wire) Answer(ctx context.Context, ask dsh.Ask, answers []dsh.Answer) error {
	return w.reply(ctx, ask.ID, func(questions []dsh.Question) (outcome, error) {
		switch {
		case questions == nil || grantsPermission(questions):
			return outcome{}, dsh.Errorf(dsh.CodeInvalid, "that asks for a permission, which an answer never grants.").
				WithRemedy("Decide it as an approval.")
		case answers == nil:
			return dismissed(), nil
		}
		return result(link.Answers{Answers: answers}), nil
	})
}

// reply sends what compose makes of an ask as DSH put it, whatever the caller takes it for.
func (w *wire) reply(ctx context.Context, id string, compose func([]dsh.Question) (outcome, error)) error {
	w.mu.Lock()
	held := w.pending[id]
	w.mu.Unlock()
	if held == nil {
		return link.NotPending()
	}
	reply, err := compose(held.questions)
	if err != nil {
		return err
	}
	// DSH would say ok to a second reply from this stream, and tell neither that it lost.
	if !held.answering.CompareAndSwap(false, true) {
		return link.NotPending()
	}
	err = w.write(ctx, "$events/result", struct {
		ClientID string  `json:"clientId"`
		EventID  string  `json:"eventId"`
		Outcome  outcome `json:"outcome"`
	}{w.clientID, id, reply}, nil)
	if failure, ok := errors.AsType[*dsh.Error](err); ok && !failure.InDoubt {
		held.answering.Store(false)
		if failure.Code == "gateway/internal" { // which is all that DSH says if our stream has closed
			return cmp.Or(w.Ping(ctx), err)
		}
		return err
	}
	if err == nil {
		err = w.confirm(ctx, id)
	}
	if err != nil && dsh.CodeOf(err) != dsh.CodeNotPending {
		w.Lose() // only a new stream's replay can tell whether the ask still waits
	}
	return err
}

// confirm tells a reply that won from one that came late, since DSH says ok to both. The winner
// hears nothing. To the others DSH sent a cancel before it said ok, so a Ping brings it in.
func (w *wire) confirm(ctx context.Context, id string) error {
	err := w.Ping(ctx)
	if err == nil && !w.addTask() {
		err = w.Interrupted(ctx)
	}
	if err != nil {
		if failure, ok := errors.AsType[*dsh.Error](err); ok {
			failure.InDoubt = true
		}
		return err
	}
	defer w.tasks.Done()
	if !w.settle(id) {
		return link.NotPending()
	}
	return nil
}
