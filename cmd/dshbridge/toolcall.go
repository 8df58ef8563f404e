package main

import (
	"context"
	"encoding/json"
	"math"

	"dshbridge/dsh"
	"dshbridge/mcp"
)

// A toolCaller calls tools as an MCP client does, for the commands that are about tools: probe and plugin.
type toolCaller struct{ server *mcp.Server }

// newToolCaller has every toolset and whole results, whatever the flags spare a model.
func newToolCaller(a *app) toolCaller {
	a.Toolsets = allToolsets()
	a.MaxResult = math.MaxInt32
	return toolCaller{a.server("")}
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
	Outcome       string   `json:"outcome,omitempty"`
}

// toolResult is the keys that those commands read in tools' results.
type toolResult struct {
	OK, Accepted              bool
	Status, Error, Code, Next string
	Warning, AssistantText    string
	SessionID, PromptID       string
	Usage                     dsh.Usage
	PendingApprovals          []dsh.Approval
	PluginID, PackageID       string
	Host                      struct{ WaitingFor []string }
	Sessions                  []struct {
		ID       string
		Archived bool
	}
}

func (c toolCaller) call(ctx context.Context, tool string, args any) (r toolResult) {
	encoded, err := json.Marshal(args)
	var result mcp.Result
	if err == nil {
		result, err = c.server.Call(ctx, nil, tool, encoded)
	}
	if err == nil {
		err = json.Unmarshal([]byte(result.Text()), &r)
	}
	if err != nil {
		r.OK = false
		r.Error = err.Error()
	}
	return r
}
