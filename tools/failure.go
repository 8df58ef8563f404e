package tools

import (
	"errors"
	"fmt"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/remedy"
	"dshbridge/tools/supervise"
	"dshbridge/tools/turn"
)

// A failure is an error as a result. A handler returns one itself to say more than its text.
type failure struct {
	OK      bool   `json:"ok"`
	Message string `json:"error"`
	Code    string `json:"code"`

	SessionID string       `json:"sessionId,omitempty"`
	PromptID  string       `json:"promptId,omitempty"`
	Next      string       `json:"next,omitempty"`
	Conflicts []string     `json:"conflicts,omitempty"`
	Check     *checkResult `json:"check,omitempty"`
}

func (f *failure) Error() string { return f.Message }

func failureOf(err error) *failure {
	if f, is := errors.AsType[*failure](err); is {
		return f
	}
	cause := remedy.From(err)
	f := &failure{Message: cause.Message, Code: cause.Code, Next: nextAfter(cause)}
	if dsh.IsUnknownSession(err) { // which is in DSH's words, with no full stop
		f.Message += "."
	}
	if advice := adviceAfter(cause); advice != "" {
		f.Message += " " + advice
	}
	if cause.Code == remedy.CodeConflict {
		f.Conflicts = clip.List(cause.Files, 1000)
	}
	if _, is := errors.AsType[*mcp.ArgumentError](err); is {
		f.Code = dsh.CodeInvalid
	}
	if unknown, is := errors.AsType[*turn.UnknownStateError](err); is {
		f.SessionID = unknown.Session
		f.PromptID = unknown.PromptID
		f.Next = fmt.Sprintf("The turn may still be running, so do not resend the prompt. Once the link is back, call %s.", waitCall(f.SessionID, f.PromptID))
	}
	return f
}

// adviceAfter words a remedy for a model, as the end of an error.
func adviceAfter(e *remedy.Error) string {
	switch e.Remedy {
	case remedy.ListSessions:
		return "dsh_sessions with all: true lists the sessions."
	case remedy.SeeIfDecided:
		return "dsh_wait_turn shows whether it took effect."
	case remedy.ListPending:
		return "dsh_list_pending_approvals shows what is pending, and dsh_wait_turn how the turn goes on."
	case remedy.SendPrompt:
		return "Send a prompt with dsh_send_message."
	case remedy.CheckPromptID:
		return "Check the id, or send it with dsh_send_message under this same prompt_id."
	case remedy.NewPromptID:
		return "Give this prompt a new prompt_id, or call dsh_wait_turn for that one's result."
	case remedy.Fork:
		return "dsh_delegate with fork_from makes one."
	case remedy.WaitOrCancel:
		return "Call dsh_wait_turn or dsh_cancel_turn, then try again."
	case remedy.StopBackground:
		return "Wait for it, or call dsh_cancel_turn with background: true, then try again."
	case remedy.ListTasks:
		return "dsh_tasks with all: true lists the tasks of dsh_delegate, until some days after they are closed."
	case remedy.ReadHistory:
		return "Look at the files, or read the tool calls with dsh_read_history."
	case remedy.RedoOrUndo:
		return "Call dsh_delegate with a new prompt_id to do the work again, or dsh_undo_task to get the copy back."
	case remedy.Redo:
		return "Call dsh_delegate with a new prompt_id to do the work again."
	case remedy.UndoClose:
		return "dsh_undo_task takes the close back."
	case remedy.NewTask:
		return "Start a new task with dsh_delegate; dsh_wait_turn still has this one's results."
	case remedy.ChooseClose:
		return "Review them with dsh_get_changes, then give changes: apply, branch, discard or keep."
	case remedy.Refresh:
		return "The copy at " + e.Folder + " and the session stay. Have the agent merge, or apply other paths, make a branch, or discard."
	case remedy.FinishMerge:
		return "The copy and the session stay."
	case remedy.OtherPaths:
		return "Have the agent undo those changes, or give paths without them."
	case remedy.TakeOutEdits:
		if e.Folder == "" {
			return "Take the later edits out of those files, and undo again."
		}
		return "Take the later edits out of those files, and undo again. The task's own files can be read at " + e.Folder + "."
	}
	return ""
}

// nextAfter words the remedies of a close or an undo that did not go through.
func nextAfter(e *remedy.Error) string {
	switch e.Remedy {
	case remedy.Refresh:
		return "Call dsh_send_message with refresh: true and the prompt \"Resolve the conflicts.\", then apply again. dsh_land does both."
	case remedy.FinishMerge:
		return "Have the agent finish merging those files with dsh_send_message, then close again."
	case remedy.MendOrForce:
		return "Have the agent make it pass with dsh_send_message, or close with force: true to take the work as it is."
	case remedy.RefreshToMend:
		return "Call dsh_send_message with refresh: true and what fails, then apply again. dsh_land does both; force: true takes the work as it is."
	case remedy.MendCheckout:
		return "Make the check pass in the checkout, then try again."
	case remedy.GrantCheck:
		return grantCheckAdvice
	case remedy.ReviewAgain:
		return "Read dsh_get_changes again, and give its id as expect."
	case remedy.TryAgain:
		return "Try again once those files are left alone."
	case remedy.LandParent:
		return "Apply " + supervise.ShortID(e.Other) + " first, or call dsh_land with both."
	case remedy.UndoChild:
		return "Undo " + supervise.ShortID(e.Other) + " first."
	}
	return ""
}

func invalid(format string, args ...any) error { return dsh.Errorf(dsh.CodeInvalid, format, args...) }
