package tools

import (
	"context"
	"strings"
	"time"

	"dshbridge/mcp"
	"dshbridge/tools/task"
	"dshbridge/tools/toolchain"
)

func (b *bridge) addDelegationTools() {
	addWithCaller(b, mcp.Tool{
		Name: "dsh_delegate", Title: "Delegate a task", Destructive: true, OpenWorld: true,
		Description: "Hand a whole task to DSH, in a private copy of a git checkout; returns the answer and the files changed. " +
			"The agent sees none of your context, so give the goal and the files, and a check. " +
			"Review with dsh_get_changes and finish with dsh_close_session. " +
			"For many tasks, delegate each with timeout_s 0, then call dsh_land once.",
	}, b.delegate)
	addWithCaller(b, mcp.Tool{
		Name: "dsh_land", Title: "Land tasks", Destructive: true, OpenWorld: true,
		Description: "Wait for tasks, and apply each whose check passes on the result. One that clashes goes back to its agent.",
	}, b.land)
	add(b, mcp.Tool{
		Name: "dsh_get_changes", Title: "Review a task's changes", ReadOnly: true, Idempotent: true,
		Description: "Get the diff of a task's changes, in pages.",
	}, b.getChanges)
	addWithCaller(b, mcp.Tool{
		Name: "dsh_close_session", Title: "Close a session", Destructive: true,
		Description: "End any turn and archive the session. A copy with changes needs `changes`: " +
			"apply merges them into the original folder and branch commits them, if the result passes the check; keep leaves the copy.",
	}, b.closeSession)
	add(b, mcp.Tool{
		Name: "dsh_undo_task", Title: "Undo a task", Destructive: true,
		Description: "Take a task's changes back out of the folder, and bring back its closed copy.",
	}, b.undoTask)
	b.addTaskListTool()
}

type delegateArgs struct {
	promptArgs
	WorkspacePath string   `json:"workspace_path,omitempty" help:"An existing folder"`
	ForkFrom      string   `json:"fork_from,omitempty" help:"Instead: start from this session's folder and cached history"`
	Isolate       *bool    `json:"isolate,omitempty" help:"false: work in the folder itself"`
	After         []string `json:"after,omitempty" help:"Tasks whose work this one starts from"`
	copyArgs
	checkArgs
	limitArgs
	newSessionArgs
	waitArgs
}

func (a *delegateArgs) taskIDs() []*string { return []*string{&a.ForkFrom} }

type copyArgs struct {
	Include []string `json:"include,omitempty" help:"Ignored files to copy too, such as node_modules"`
	Setup   string   `json:"setup,omitempty" help:"A command to run first in the copy"`
	Base    string   `json:"base,omitempty" help:"A branch or commit to copy instead"`
}

func (b *bridge) delegate(ctx context.Context, caller mcp.Caller, args delegateArgs) (mcp.Result, error) {
	start := time.Now()
	limits, err := args.limits(true)
	if err != nil {
		return mcp.Result{}, err
	}
	request := task.Request{
		Prompt: args.Prompt, PromptID: args.PromptID,
		ForkFrom: args.ForkFrom, Isolate: args.Isolate, Base: strings.TrimSpace(args.Base), After: args.After,
		Session: args.settings(), Preset: args.Preset, CheckPermission: args.CheckPermission,
		Given: toolchain.Settings{
			Setup: args.Setup, Check: args.Check, CheckRounds: args.CheckRounds, Protect: args.Protect, Include: args.Include,
			MaxSteps: limits.Steps, MaxMinutes: limits.Minutes, MaxCostUSD: limits.CostUSD,
		},
	}
	if args.WorkspacePath != "" {
		if request.Folder, err = b.folder(args.WorkspacePath); err != nil {
			return mcp.Result{}, err
		}
	}
	waiter, err := b.Tasks.Delegate(ctx, request)
	if err != nil {
		return mcp.Result{}, err
	}
	return b.waitResult(ctx, b.newWait(caller, args.waitArgs, start), args.Verbose, waiter)
}
