package tools

import (
	"fmt"
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/supervise"
)

func whyPending(turn dsh.Turn) string {
	subject := "the turn"
	if turn.Number == 0 {
		subject = "the prompt is queued, and the turn ahead of it"
	}
	switch turn.Status {
	case dsh.AwaitingApproval:
		return subject + " waits for an approval"
	case dsh.AwaitingAnswer:
		return subject + " waits for an answer"
	}
	if turn.Number == 0 { // also while a task's copy is made, with no turn ahead
		return "the prompt is queued, and its turn has not begun"
	}
	return "the turn is still running"
}

// next is what the caller should do about a turn, and about the others that it waits for.
func (b *bridge) next(turn dsh.Turn, others []otherSession) string {
	again := waitCall(turn.Session, turn.PromptID)
	if len(others) > 0 {
		again = "dsh_wait_turn with the same session_ids"
	}
	next := b.nextFor(turn, again)
	if turn.Status.Ended() && slices.ContainsFunc(others, func(o otherSession) bool { return !o.Status.Ended() }) {
		next = strings.TrimSpace(next + " For the others, call dsh_wait_turn with their session_ids, without this one.")
	}
	return next
}

func (b *bridge) nextFor(turn dsh.Turn, again string) string {
	switch turn.Status {
	case dsh.Running:
		return "Call " + again + ". Do not resend the prompt."
	case dsh.AwaitingApproval:
		if b.onlyPeopleAllow() {
			return fmt.Sprintf("Ask the user to decide in DSH's page at %s, or reject it with dsh_respond_approval. Then call %s.", b.DSH.URL(), again)
		}
		return "Read pendingApprovals and decide with dsh_respond_approval. Then call " + again + "."
	case dsh.AwaitingAnswer:
		return "Answer pendingQuestions with dsh_answer_question. Then call " + again + "."
	case dsh.Completed:
		if turn.Pending.Status() != dsh.Running {
			return "A subagent still waits: answer pendingQuestions with dsh_answer_question, or pendingApprovals with dsh_respond_approval."
		}
		return ""
	case supervise.CheckFailed:
		return "Say what to try next with dsh_send_message, or review with dsh_get_changes. Taking the work as it is needs force."
	case supervise.SetupFailed:
		return "No token was spent. Discard the task with dsh_close_session, and delegate again once setup is mended."
	case supervise.Blocked:
		return "It starts once waitingFor has ended ok: send that a correction with dsh_send_message, or discard this task."
	case supervise.OverLimit:
		return "The changes so far stay. To go on, call dsh_send_message, with a new prompt_id if it had one: each prompt has its own limits."
	case dsh.Truncated:
		return "Call dsh_send_message to ask for the rest."
	}
	if turn.Lost {
		return "Nothing ran. Send the prompt again with dsh_send_message and prompt_id " + turn.PromptID + ", so that it cannot run twice."
	}
	done, when := "Part of the work may be done: dsh_read_history shows it.", "To go on"
	if turn.Number == 0 {
		done = "Nothing ran."
	}
	switch turn.Status {
	case dsh.Failed:
		when = "Once the cause is mended, which may take the user"
	case dsh.Cancelled:
		when = "If the work is still wanted"
	}
	return done + " " + when + ", call dsh_send_message, with a new prompt_id if it had one."
}

func waitCall(session, promptID string) string {
	if promptID == "" {
		return "dsh_wait_turn with session_id " + session
	}
	return fmt.Sprintf("dsh_wait_turn with session_id %s and prompt_id %s", session, promptID)
}

func (r *turnResult) advise(advice string) {
	if !strings.Contains(r.Next, advice) {
		r.Next = strings.TrimSpace(r.Next + " " + advice)
	}
}
