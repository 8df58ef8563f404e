package tools

import (
	"context"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/task"
)

const mostSessionIDs = 1000

func (b *bridge) addTurnTools() {
	addWithCaller(b, mcp.Tool{
		Name: "dsh_send_message", Title: "Send a prompt", Destructive: true, OpenWorld: true,
		Description: "Send a prompt to a session and wait for that turn's answer. The agent can edit files and run commands. " +
			"ok is true only for status completed; otherwise do what `next` says. Never resend a prompt that is running.",
	}, b.sendMessage)
	addWithCaller(b, mcp.Tool{
		Name: "dsh_wait_turn", Title: "Wait for a turn", Idempotent: true,
		Description: "Get the result of a prompt's turn, else of the running turn, else of the last one. Sends nothing.",
	}, b.waitTurn)
	add(b, mcp.Tool{
		Name: "dsh_cancel_turn", Title: "Cancel a turn", Destructive: true, Idempotent: true,
		Description: "End a session's running turn and drop its queued prompts. Edits made so far stay.",
	}, b.cancelTurn)
}

type promptArgs struct {
	Prompt   string `json:"prompt"`
	PromptID string `json:"prompt_id,omitempty" help:"Your name for this prompt: a repeat joins the first and sends nothing"`
}

type sendArgs struct {
	sessionArgs
	promptArgs
	Mode    string `json:"mode,omitempty" enum:"queue,steer" help:"steer joins the running turn"`
	Refresh bool   `json:"refresh,omitempty" help:"First merge the checkout into the task's copy"`
	limitArgs
	waitArgs
}

func (b *bridge) sendMessage(ctx context.Context, caller mcp.Caller, args sendArgs) (mcp.Result, error) {
	start := time.Now()
	r, _ := b.Store.FindTask(args.SessionID) // Send reports one that cannot be read
	limits, err := args.limits(r != nil)
	if err != nil {
		return mcp.Result{}, err
	}
	waiter, err := b.Tasks.Send(ctx, task.Prompt{
		Session: args.SessionID, Text: args.Prompt, ID: args.PromptID, Steer: args.Mode == "steer", Refresh: args.Refresh, Limits: limits,
	})
	if err != nil {
		return mcp.Result{}, err
	}
	return b.waitResult(ctx, b.newWait(caller, args.waitArgs, start), args.Verbose, waiter)
}

type waitTurnArgs struct {
	SessionID  string   `json:"session_id,omitempty"`
	SessionIDs []string `json:"session_ids,omitempty" help:"Wait for the first of these that is not running"`
	PromptID   string   `json:"prompt_id,omitempty" help:"A result's promptId"`
	Resumed    bool     `json:"resumed,omitempty" hidden:""` // for an MCP task whose first bridge is gone
	waitArgs
}

func (a *waitTurnArgs) taskIDs() []*string { return append(each(a.SessionIDs), &a.SessionID) }

func (a *waitTurnArgs) sessions() (ids []string, err error) {
	if len(a.SessionIDs) > mostSessionIDs {
		return nil, invalid("session_ids has %d ids. Wait for at most %d at a time.", len(a.SessionIDs), mostSessionIDs)
	}
	for _, id := range append([]string{a.SessionID}, a.SessionIDs...) {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil, invalid("session_id is missing. Give session_id, or session_ids to wait for the first of several.")
	}
	return ids, nil
}

func (b *bridge) waitTurn(ctx context.Context, caller mcp.Caller, args waitTurnArgs) (mcp.Result, error) {
	sessions, err := args.sessions()
	if err != nil {
		return mcp.Result{}, err
	}
	if args.Resumed {
		b.awaitDSH(ctx, caller)
	}
	wait := b.newWait(caller, args.waitArgs, time.Now())
	wait.Many = len(args.SessionIDs) > 0
	reading, cancel := wait.RequestContext(ctx)
	defer cancel()
	waiters, err := b.Tasks.AwaitAll(reading, sessions, args.PromptID)
	if err != nil {
		return mcp.Result{}, err
	}
	return b.waitResult(ctx, wait, args.Verbose, waiters...)
}

type cancelArgs struct {
	sessionArgs
	PromptID   string `json:"prompt_id,omitempty" help:"Only if this prompt's turn is running; if it is queued, drop it alone"`
	Background bool   `json:"background,omitempty" help:"Stop subagents, goals and jobs too"`
}

type cancelResult struct {
	success
	SessionID      string     `json:"sessionId"`
	WasRunning     bool       `json:"wasRunning"`
	RemovedPrompts int        `json:"removedPrompts"`
	Background     []dsh.Work `json:"background"`
}

func (b *bridge) cancelTurn(ctx context.Context, args cancelArgs) (cancelResult, error) {
	ended, err := b.Tasks.Cancel(ctx, args.SessionID, args.PromptID, args.Background)
	return cancelResult{ok, args.SessionID, ended.Running, ended.Queued, orEmpty(ended.Background)}, err
}
