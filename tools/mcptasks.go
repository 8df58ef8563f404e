package tools

import (
	"context"
	"time"

	"dshbridge/dsh"
	"dshbridge/jsonrpc/rawjson"
	"dshbridge/mcp"
	"dshbridge/tools/turn"
)

// An MCP task is a call that waits in the background. It is no delegated task, though it may wait for one.
const (
	// mcpTaskAfter lets a quick turn answer in the call itself, which costs the caller less.
	mcpTaskAfter = 3 * time.Second
	// mcpTaskWait replaces --wait, which is there for the client's limit on a request.
	mcpTaskWait = 24 * time.Hour
	// dshReturnsWithin is how long a resumed task waits for a DSH that is away.
	dshReturnsWithin = time.Minute
)

// offerMCPTask lets a wait go on as an MCP task, if the client takes those and has not said how long to wait.
func (b *bridge) offerMCPTask(options *turn.Options, args waitArgs) {
	caller, takesTasks := options.Caller.(mcp.TaskCaller)
	if !takesTasks || args.TimeoutS != nil || b.Wait == 0 {
		return
	}
	options.Timeout = mcpTaskWait
	options.OnStart = func(wait *turn.Wait, waiters []turn.Waiter) {
		// Whichever tool began it, dsh_wait_turn resumes it, so a stored task holds no prompt to send again.
		resume := sameWait(waiters, wait.Many, args)
		caller.AllowTask(mcp.Task{
			Label: resume.SessionID, After: min(mcpTaskAfter, b.Wait),
			ResumeTool: "dsh_wait_turn", ResumeArguments: rawjson.Must(resume),
		})
	}
}

// sameWait returns the arguments with which dsh_wait_turn waits for the same turns.
func sameWait(waiters []turn.Waiter, many bool, args waitArgs) waitTurnArgs {
	same := waitTurnArgs{SessionID: waiters[0].Session(), PromptID: waiters[0].PromptID(), Resumed: true, waitArgs: args}
	for _, waiter := range waiters {
		if many {
			same.SessionIDs = append(same.SessionIDs, waiter.Session())
		}
		if waiter.PromptID() != same.PromptID {
			same.PromptID = ""
		}
	}
	return same
}

// awaitDSH keeps a task from ending for good because DSH, restarted with the bridge, is not back yet.
func (b *bridge) awaitDSH(ctx context.Context, caller mcp.Caller) {
	ctx, cancel := context.WithTimeout(ctx, dshReturnsWithin)
	defer cancel()
	for {
		if _, err := b.DSH.Reach(ctx); dsh.CodeOf(err) != dsh.CodeUnreachable {
			return
		}
		caller.Progress("waiting for DSH")
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
}
