package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// callLimit is far above the longest timeout_s and the grace that the bridge adds to it.
const callLimit = 90 * time.Second

const promptNotFound = "prompt-not-found"

type arguments struct {
	WorkspacePath string   `json:"workspace_path,omitempty"`
	SessionID     string   `json:"session_id,omitempty"`
	SessionIDs    []string `json:"session_ids,omitempty"`
	Changes       string   `json:"changes,omitempty"`
	Prompt        string   `json:"prompt,omitempty"`
	PromptID      string   `json:"prompt_id,omitempty"`
	TimeoutS      *float64 `json:"timeout_s,omitempty"`
	AutoRespond   *bool    `json:"auto_respond_approvals,omitempty"`
	ApprovalID    string   `json:"approval_id,omitempty"`
	Outcome       decision `json:"outcome,omitempty"`
	Check         string   `json:"check,omitempty"`
	CheckRounds   int      `json:"check_rounds,omitempty"`
	MaxSteps      int      `json:"max_steps,omitempty"`
}

type result struct {
	OK, TurnPending           bool
	Status, Code, Error, Next string
	SessionID, PromptID       string
	Turn                      int
	WorkspacePath             string
	AssistantText             string
	PendingApprovals, Pending []approval
	Check                     struct {
		Status string
		Rounds int
	}
}

type approval struct {
	SessionID, ApprovalID string
	Arguments             json.RawMessage
}

func (r result) sessionIsLost() bool {
	return r.Code == "session-not-found" || r.Code == "session/not-found"
}

// saysNothingRan is for a prompt's last result.
func (r result) saysNothingRan() bool {
	return r.Status != "" && r.Turn == 0 || r.Code == promptNotFound || r.sessionIsLost()
}

func (r result) String() string {
	if !r.OK && r.Code == "" {
		return "no result"
	}
	var commands []string
	for _, asked := range append(r.PendingApprovals, r.Pending...) {
		commands = append(commands, asked.ApprovalID+" of "+namePattern.FindString(string(asked.Arguments)))
	}
	return fmt.Sprintf("ok %t, code %q, %s %s turn %d, text %.50q, pending [%s], check %v, %.200s",
		r.OK, r.Code, r.SessionID, r.PromptID, r.Turn, r.AssistantText, strings.Join(commands, ", "), r.Check, r.Error)
}

func (r *run) call(b bridge, tool string, args arguments) (reply result, answered bool) {
	return r.callUntil(r.t.Context(), b, tool, args)
}

// callUntil lets a call go unanswered only if its caller abandoned it, or its bridge was killed.
func (r *run) callUntil(abandoned context.Context, b bridge, tool string, args arguments) (reply result, answered bool) {
	ctx, cancel := context.WithTimeout(abandoned, callLimit)
	defer cancel()
	err := b.call(ctx, tool, args, &reply)
	switch {
	case abandoned.Err() != nil:
		r.count(callAbandoned)
	case errors.Is(err, errKilled):
		r.count(callKilled)
	case err != nil || ctx.Err() != nil:
		r.giveUp("a call did not return", fmt.Sprintf("%s of %T: %v", tool, b, errors.Join(err, ctx.Err())))
	default:
		if reply.Status == "" && !reply.OK && r.count(event("failure "+reply.Code)) == 1 {
			r.t.Logf("the first failure as %s: %s", reply.Code, reply.Error)
		}
		return reply, true
	}
	return result{}, false
}
