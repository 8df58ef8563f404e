// Package remedy gives an error a typed way out, which the tools, the shell and the board each word
// for their own reader.
package remedy

import (
	"errors"

	"dshbridge/dsh"
)

// A Remedy is what mends an error. The empty one means that the error's own text says it.
type Remedy string

// Remedies for sessions and prompts.
const (
	ListSessions   Remedy = "list-sessions"   // the session is unknown
	SeeIfDecided   Remedy = "see-if-decided"  // a decision may or may not have arrived
	ListPending    Remedy = "list-pending"    // the decision is no longer open
	SendPrompt     Remedy = "send-prompt"     // the session has no turn yet
	CheckPromptID  Remedy = "check-prompt-id" // no prompt has that id
	NewPromptID    Remedy = "new-prompt-id"   // another prompt has that id
	Fork           Remedy = "fork"            // the session is archived
	WaitOrCancel   Remedy = "wait-or-cancel"  // a prompt or a landing is under way
	StopBackground Remedy = "stop-background" // a job or a subagent is
)

// Remedies for tasks.
const (
	ListTasks     Remedy = "list-tasks"      // the task is unknown, or has been deleted
	ReadHistory   Remedy = "read-history"    // its changes are not tracked
	RedoOrUndo    Remedy = "redo-or-undo"    // it was discarded, and can still be undone
	Redo          Remedy = "redo"            // it was discarded, and has been deleted
	UndoClose     Remedy = "undo-close"      // it is closed already
	NewTask       Remedy = "new-task"        // its folder is gone
	ChooseClose   Remedy = "choose-close"    // it has changes, and the close does not say what becomes of them
	ReviewAgain   Remedy = "review-again"    // its changes are no longer those that were shown
	MendOrForce   Remedy = "mend-or-force"   // its check fails
	RefreshToMend Remedy = "refresh-to-mend" // its check fails together with what the checkout has gained
	MendCheckout  Remedy = "mend-checkout"   // the checkout fails the check without the task
	GrantCheck    Remedy = "grant-check"     // the sandbox denied the check something
	Refresh       Remedy = "refresh"         // its changes conflict with the checkout's
	FinishMerge   Remedy = "finish-merge"    // the clashes of a refresh are not resolved
	OtherPaths    Remedy = "other-paths"     // some of its changes cannot go on a branch
	TakeOutEdits  Remedy = "take-out-edits"  // later edits are in the way of an undo
	TryAgain      Remedy = "try-again"       // the checkout kept changing
	LandParent    Remedy = "land-parent"     // it builds on Error.Other, which has not landed
	UndoChild     Remedy = "undo-child"      // Error.Other builds on it, and has landed
)

// Of returns the remedy for any error.
func Of(err error) Remedy {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Remedy
	}
	if dsh.IsUnknownSession(err) {
		return ListSessions
	}
	if errors.Is(err, dsh.ErrUnconfirmed) {
		return SeeIfDecided
	}
	switch dsh.CodeOf(err) {
	case dsh.CodeNotPending:
		return ListPending
	case dsh.CodeNoTurn:
		return SendPrompt
	case dsh.CodePromptNotFound:
		return CheckPromptID
	case dsh.CodePromptIDTaken:
		return NewPromptID
	case dsh.CodeArchived:
		return Fork
	}
	return ""
}
