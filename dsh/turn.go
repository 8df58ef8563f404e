package dsh

import (
	"cmp"
	"fmt"
	"strings"
)

// Status is where a turn stands.
type Status string

// The first three are a turn's that has not ended.
const (
	Running          Status = "running"
	AwaitingApproval Status = "awaiting-approval"
	AwaitingAnswer   Status = "awaiting-answer"
	Completed        Status = "completed"
	Truncated        Status = "truncated"
	Failed           Status = "failed"
	Cancelled        Status = "cancelled"
	Interrupted      Status = "interrupted"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Running && !s.NeedsDecision() }

// NeedsDecision reports whether the turn waits for an approval or an answer.
func (s Status) NeedsDecision() bool { return s == AwaitingApproval || s == AwaitingAnswer }

// Turn is what is known of a turn at one moment. Its slices are shared and must not be changed.
type Turn struct {
	Session  string
	PromptID string // empty for a turn that DSH started by itself
	Number   int    // 0 while no turn has taken the prompt
	Step     int
	Status   Status
	Reason   string // why it ended, unless it completed
	Lost     bool   // the prompt is not in DSH's log, so its id is still free

	Texts     []string // what the assistant said, a step each
	FinalText string   // what it said in the last step, which may be nothing
	Usage     Usage
	StepUsage []Usage
	Calls     []ToolCall

	// Pending holds the session's open asks. While the prompt is queued they are another turn's.
	Pending Pending
}

// Text is all that the assistant said.
func (t Turn) Text() string { return strings.Join(t.Texts, "\n\n") }

// ending is the status and the reason that a turn/end stands for.
func (e turnEnded) ending() (Status, string) {
	reason := e.Reason
	switch {
	case reason.Kind == "completed":
		return Completed, ""
	case reason.Kind == "max-tokens":
		return Truncated, "the model reached its output limit, so the answer is cut off"
	case reason.Kind == "error":
		return Failed, fmt.Sprintf("the turn failed (%s): %s", cmp.Or(reason.Error.Code, "UNKNOWN"), reason.Error.Message)
	case reason.Kind == "interrupted", reason.Kind == "aborted" && reason.Reason.Kind == "disposed":
		return Interrupted, stoppedUnderTurn
	case reason.Kind == "aborted":
		return Cancelled, fmt.Sprintf("%s (by: %s)", cancelledTurn, cmp.Or(reason.Reason.Kind, "unknown"))
	case reason.Kind == "blocked":
		return Failed, "DSH blocked the turn: the session is archived, or a plugin refused the step"
	}
	return Failed, fmt.Sprintf("the turn ended as %q", reason.Kind)
}

const (
	cancelledTurn    = "the turn was cancelled"
	stoppedUnderTurn = "DSH stopped before the turn ended"
)
