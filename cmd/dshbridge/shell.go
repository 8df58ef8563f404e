package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/worktree"
)

// A shell calls tools for a command, through the very code that serves MCP clients.
type shell struct {
	server *mcp.Server
	caller mcp.Caller
}

// newShell has every toolset and whole results, whatever the flags spare a model.
func newShell(a *app, caller mcp.Caller) shell {
	a.Toolsets, a.MaxResult = allToolsets(), math.MaxInt32
	return shell{a.server(""), caller}
}

// toolArgs are the arguments that commands give to tools.
type toolArgs struct {
	WorkspacePath string   `json:"workspace_path,omitempty"`
	Title         string   `json:"title,omitempty"`
	SessionID     string   `json:"session_id,omitempty"`
	Prompt        string   `json:"prompt,omitempty"`
	PromptID      string   `json:"prompt_id,omitempty"`
	TimeoutS      *float64 `json:"timeout_s,omitempty"`
	ApprovalID    string   `json:"approval_id,omitempty"`
	Verbose       bool     `json:"verbose,omitempty"`
	Outcome       string   `json:"outcome,omitempty"`
}

// toolResult is the keys that commands read in tools' results.
type toolResult struct {
	OK, Accepted, TurnPending    bool
	WasRunning                   bool
	Status, Error, Code, Next    string
	Warning, Branch, FinalText   string
	CostUSD                      *float64
	Check                        *struct{ Status, Output string }
	LeftOut                      []string
	Background                   []dsh.Work
	SessionID, PromptID          string
	AssistantText, WorkspacePath string
	Turn                         int
	NotCopied                    []string // not nil for an isolated task
	CacheHitRate                 float64
	Usage                        struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens int }
	PendingApprovals             []dsh.Approval
	PendingQuestions             []dsh.Questionnaire
	Changes, Applied             *fileList
	Files                        []worktree.File
	Tasks                        []listedTask
	PluginID, PackageID          string
	Host                         struct{ WaitingFor []string }
	Sessions                     []struct {
		ID       string
		Archived bool
	}

	text string
}

type fileList struct {
	Files []worktree.File
	Note  string
}

// id is what a person types for the result's session. Only a task's id can be shortened.
func (r toolResult) id() string {
	if r.Changes == nil {
		return r.SessionID
	}
	return shortID(r.SessionID)
}

// failure words a failed result for a shell, where commands and flags stand for tools and arguments.
func (r toolResult) failure(session string) error {
	id := cmp.Or(shortID(session), "ID")
	return errors.New(strings.TrimSpace(strings.NewReplacer(
		"workspace_path", "--dir", "fork_from", "--fork-from", "force: true", "--force",
		"dsh_get_changes", "`dshbridge diff "+id+"`", "dsh_undo_task", "`dshbridge undo "+id+"`",
		"dsh_delegate", "`dshbridge run`", "dsh_send_message", "`dshbridge run --session "+id+"`",
		"dsh_wait_turn with", "dsh_wait_turn with", "dsh_wait_turn", "`dshbridge wait "+id+"`",
		"changes is for an open isolated task, and this one is", "the task is",
	).Replace(r.Error + " " + r.Next)))
}

func (s shell) call(ctx context.Context, tool string, args any) (r toolResult) {
	encoded, err := json.Marshal(args)
	var result mcp.Result
	if err == nil {
		result, err = s.server.Call(ctx, s.caller, tool, encoded)
	}
	if err == nil {
		r.text = result.Text()
		err = json.Unmarshal([]byte(r.text), &r)
	}
	if err != nil {
		r.OK, r.Error = false, err.Error()
	}
	return r
}
