package tools

import (
	"cmp"
	"errors"
	"fmt"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/mcp"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/task"
	"dshbridge/tools/turn"
)

// A failure is an error as a result. A handler returns one itself to say more than its text.
type failure struct {
	OK      bool   `json:"ok"`
	Message string `json:"error"`
	Code    string `json:"code"`

	SessionID string   `json:"sessionId,omitempty"`
	PromptID  string   `json:"promptId,omitempty"`
	Next      string   `json:"next,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
}

func (f *failure) Error() string { return f.Message }

func failureOf(err error) *failure {
	if f, is := errors.AsType[*failure](err); is {
		return f
	}
	f := &failure{Message: err.Error() + remedy(err), Code: cmp.Or(dsh.CodeOf(err), "failed")}
	if _, is := errors.AsType[*mcp.ArgumentError](err); is {
		f.Code = dsh.CodeInvalid
	} else if e, is := errors.AsType[*companion.Error](err); is {
		f.Code = e.Code
	}
	if unknown, is := errors.AsType[*turn.UnknownStateError](err); is {
		f.SessionID, f.PromptID = unknown.Session, unknown.PromptID
		f.Next = fmt.Sprintf("The turn may still be running, so do not resend the prompt. Once the link is back, call %s.", waitCall(f.SessionID, f.PromptID))
	}
	return f
}

// remedy ends an error with the tools that mend it, which the packages below do not know.
func remedy(err error) string {
	switch code := dsh.CodeOf(err); {
	case dsh.IsUnknownSession(err):
		return ". dsh_sessions with all: true lists the sessions."
	case errors.Is(err, dsh.ErrUnconfirmed):
		return " dsh_wait_turn shows whether it took effect."
	case code == dsh.CodeNotPending:
		return " dsh_list_pending_approvals shows what is pending, and dsh_wait_turn how the turn goes on."
	case code == dsh.CodeNoTurn:
		return " Send a prompt with dsh_send_message."
	case code == dsh.CodePromptNotFound:
		return " Check the id, or send it with dsh_send_message under this same prompt_id."
	case code == dsh.CodePromptIDTaken:
		return " Give this prompt a new prompt_id, or call dsh_wait_turn for that one's result."
	case code == dsh.CodeArchived:
		return " dsh_delegate with fork_from makes one."
	case code == task.CodeNotTracked:
		return " Look at the files, or read the tool calls with dsh_read_history."
	case code == task.CodeNoTask:
		return " Changes are tracked from dsh_delegate until some days after dsh_close_session."
	case errors.Is(err, task.ErrDiscarded):
		return " Call dsh_delegate with a new prompt_id to do the work again, or dsh_undo_task to get the copy back."
	case errors.Is(err, task.ErrAlreadyClosed):
		return " dsh_undo_task takes the close back."
	case code == task.CodeClosed:
		return " Start a new task with dsh_delegate; dsh_wait_turn still has this one's results."
	case errors.Is(err, task.ErrTurnRunning):
		return " Call dsh_wait_turn or dsh_cancel_turn, then try again."
	case errors.Is(err, task.ErrBackground):
		return " Wait for it, or call dsh_cancel_turn with background: true, then try again."
	case errors.Is(err, chain.ErrNotPassed):
		return " Have the agent make it pass with dsh_send_message, or give force: true to take the work as it is."
	case errors.Is(err, task.ErrChanged):
		return " Review them with dsh_get_changes, then give changes: apply, branch, discard or keep."
	}
	return ""
}

func invalid(format string, args ...any) error { return dsh.Errorf(dsh.CodeInvalid, format, args...) }
