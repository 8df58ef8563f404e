package tools

import (
	"context"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/internal/task"
	"dshbridge/tools/worktree"
)

func (b *bridge) addDelegationTools() {
	mcp.AddTool(b.server, mcp.Tool{
		Name: "dsh_delegate", Title: "Delegate a task", Destructive: true, OpenWorld: true,
		Description: "Hand a whole task to DSH: starts a session, sends the prompt, and returns the answer and the files changed. " +
			"The agent sees none of your context, so give the goal and the files. With isolate, check and a limit it can be left alone. " +
			"For tasks side by side use isolate and timeout_s 0, then dsh_wait_turn with session_ids. " +
			"Review with dsh_get_changes and finish with dsh_close_session.",
	}, b.delegate)
	add(b, mcp.Tool{
		Name: "dsh_get_changes", Title: "Review a task's changes", ReadOnly: true, Idempotent: true,
		Description: "Get the diff of all that changed since a delegated task began, in pages.",
	}, b.getChanges)
	add(b, mcp.Tool{
		Name: "dsh_close_session", Title: "Close a session", Destructive: true,
		Description: "End any turn and archive the session. An isolated task with changes needs `changes`: " +
			"apply merges them into the original folder, whole or not at all; branch commits them to a new branch; discard drops them; keep leaves the copy.",
	}, b.closeSession)
	add(b, mcp.Tool{
		Name: "dsh_undo_task", Title: "Undo a task", Destructive: true,
		Description: "Take a task's changes back out of the folder, and bring back its closed copy.",
	}, b.undoTask)
	b.addTaskListTool()
}

type delegateArgs struct {
	promptArgs
	WorkspacePath string `json:"workspace_path,omitempty" help:"An existing folder"`
	ForkFrom      string `json:"fork_from,omitempty" help:"Instead: a session whose folder and cached history the task starts from"`
	Isolate       bool   `json:"isolate,omitempty" help:"Work in a private copy of the git checkout, uncommitted work included"`
	copyArgs
	checkArgs
	limitArgs
	newSessionArgs
	waitArgs
}

type copyArgs struct {
	Include []string `json:"include,omitempty" help:"Ignored files to copy too, such as node_modules"`
	Setup   string   `json:"setup,omitempty" help:"A command to run first in the copy"`
	Base    string   `json:"base,omitempty" help:"A branch or commit to copy instead"`
}

func (b *bridge) delegate(ctx context.Context, caller mcp.Caller, args delegateArgs) (_ mcp.Result, err error) {
	start := time.Now()
	if err := args.check(); err != nil {
		return mcp.Result{}, err
	}
	request := task.Request{ForkFrom: args.ForkFrom, Isolate: args.Isolate, PromptID: args.PromptID, Settings: args.settings(), Preset: args.Preset}
	request.Copy = worktree.CopyOptions{Include: args.Include, Base: strings.TrimSpace(args.Base)}
	request.Given = project.Settings{
		Setup: strings.TrimSpace(args.Setup), Check: args.Check, CheckRounds: args.CheckRounds, Protect: args.Protect,
		MaxSteps: args.MaxSteps, MaxMinutes: args.MaxMinutes, MaxCostUSD: args.MaxCostUSD,
	}
	if args.WorkspacePath != "" {
		if request.Folder, err = b.folder(args.WorkspacePath); err != nil {
			return mcp.Result{}, err
		}
	}
	session, err := b.tasks.Begin(ctx, request)
	if err != nil {
		return mcp.Result{}, err
	}
	wait := b.newWait(caller, args.waitArgs, start)
	sending, cancel := wait.RequestContext(ctx)
	defer cancel()
	waiter, err := b.tasks.SendFirst(sending, dsh.Prompt{Session: session, Text: args.Prompt, ID: args.PromptID})
	if err != nil {
		return mcp.Result{}, err
	}
	return b.waitResult(ctx, wait, args.Verbose, waiter)
}
