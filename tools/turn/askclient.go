package turn

import (
	"context"
	"errors"
	"slices"

	"dshbridge/dsh"
	"dshbridge/mcp"
)

// Who decides approvals, if not whoever the client offers.
const (
	ByCaller = "caller" // by a later tool call; the client is asked nothing
	ByHuman  = "human"  // never a model
)

// A reply is the client's decision on an approval or on questions. The zero reply decides nothing.
type reply struct {
	outcome dsh.Outcome
	answers []dsh.Answer
}

// askClient puts a turn's oldest open decision to the client, if it may, and reports whether it did.
func (w *Wait) askClient(ctx, waitCtx context.Context, waiter Waiter, turn dsh.Turn) bool {
	id := w.askable(turn)
	if id == "" || slices.Contains(w.asked, id) {
		return false
	}
	w.asked = append(w.asked, id)

	// The question is withdrawn when the time is up, or when a person answers in DSH's page first.
	open, withdraw := context.WithCancel(waitCtx)
	replies := make(chan reply, 1)
	go func() {
		defer withdraw()
		replies <- w.ask(open, turn)
	}()
	// What comes of this wait, an error too, shows again in the next one.
	_, _ = waiter.Wait(ctx, open, func(turn dsh.Turn) bool { return !turn.Pending.Has(id) })
	withdraw()
	if err := w.deliver(ctx, turn, <-replies); err != nil {
		w.Log.Info().Err(err).Msg("the client's decision was not taken")
	}
	return true
}

// askable is the id of the decision that the client may be asked for, if there is one.
func (w *Wait) askable(turn dsh.Turn) string {
	switch {
	case w.Approvals == ByCaller, turn.Number == 0:
	case turn.Status == dsh.AwaitingApproval && (w.modelDecides() || w.Caller.CanElicit()):
		return turn.Pending.Approvals[0].ID
	case turn.Status == dsh.AwaitingAnswer && w.Caller.CanElicit():
		return turn.Pending.Questions[0].ID
	}
	return ""
}

func (w *Wait) modelDecides() bool { return w.Approvals != ByHuman && w.Caller.CanSample() }

func (w *Wait) ask(ctx context.Context, turn dsh.Turn) reply {
	switch {
	case turn.Status == dsh.AwaitingAnswer:
		return reply{answers: w.elicitAnswers(ctx, turn.Pending.Questions[0].Questions)}
	case w.Caller.CanElicit(): // A person comes before a model.
		return reply{outcome: w.elicitOutcome(ctx, turn.Pending.Approvals[0])}
	}
	return reply{outcome: w.sampleOutcome(ctx, turn.Pending.Approvals[0])}
}

func (w *Wait) sampleOutcome(ctx context.Context, approval dsh.Approval) dsh.Outcome {
	ctx, cancel := context.WithTimeout(ctx, w.SamplingTimeout)
	defer cancel()
	text, err := w.Caller.Sample(ctx, judgeInstructions, judgePrompt(approval))
	if err != nil {
		return ""
	}
	return outcomeOf(text)
}

func (w *Wait) elicitOutcome(ctx context.Context, approval dsh.Approval) dsh.Outcome {
	filled, err := w.Caller.Elicit(ctx, approvalForm(approval))
	// Hermes shows a form as yes or no, and sends a yes without the field. That allows nothing, so the model must.
	if errors.Is(err, mcp.ErrEmptyForm) && w.modelDecides() {
		return w.sampleOutcome(ctx, approval)
	}
	if err != nil || len(filled[decisionField]) != 1 {
		return ""
	}
	return outcomeOf(filled[decisionField][0])
}

func (w *Wait) elicitAnswers(ctx context.Context, questions []dsh.Question) []dsh.Answer {
	filled, err := w.Caller.Elicit(ctx, questionForm(questions))
	if err != nil {
		return nil
	}
	return answersOf(questions, filled)
}

// deliver passes a reply on to DSH, unless the call has ended.
func (w *Wait) deliver(ctx context.Context, turn dsh.Turn, r reply) error {
	switch {
	case ctx.Err() != nil:
	case r.answers != nil:
		asked := turn.Pending.Questions[0]
		return w.DSH.Answer(ctx, asked.Session, asked.ID, r.answers)
	case r.outcome != "":
		approval := turn.Pending.Approvals[0]
		if err := w.DSH.Decide(ctx, approval.Session, approval.ID, r.outcome); err != nil {
			return err
		}
		w.handled++
	}
	return nil
}
