package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"dshbridge/dsh"
)

// probeCommand is the only command that the probe allows.
const probeCommand = "echo APPROVAL_OK"

type probeCmd struct{}

// A probeStep is one line of output.
type probeStep struct {
	OK              bool   `json:"ok"`
	Step            string `json:"step"`
	Error           string `json:"error,omitempty"`
	SessionID       string `json:"sessionId,omitempty"`
	ReplyContains   string `json:"reply_contains,omitempty"`
	CacheReadTokens *int   `json:"cacheReadTokens,omitempty"`
	Accepted        *bool  `json:"accepted,omitempty"`
}

type probe struct {
	ctx     context.Context
	tools   toolCaller
	session string
	failed  bool
}

func (probeCmd) Run(a *app) error {
	fmt.Fprintln(stderr, "The probe runs two short turns on your DSH in a scratch folder, and so spends a few real tokens.")
	folder, err := os.MkdirTemp("", "dshbridge-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	a.Approvals = "caller" // the probe decides its own approval, which no model can widen
	a.Brief = false
	p := &probe{ctx: a.ctx, tools: newToolCaller(a)}
	p.run(folder)
	if p.session != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(a.ctx), 10*time.Second)
		defer cancel()
		p.tools.call(ctx, "dsh_close_session", toolArgs{SessionID: p.session})
		if err := a.dsh.ForgetWorkspace(ctx, folder); err != nil {
			a.log.Warn().Err(err).Msg("the scratch folder is still listed as a workspace in DSH")
		}
	}
	if p.failed {
		return errReported
	}
	return nil
}

func (p *probe) run(folder string) {
	timeoutS := new(180.0)
	p.step("list_workspaces", "dsh_list_workspaces", toolArgs{}, func(r toolResult, line *probeStep) {
		line.OK = r.OK || r.Code == dsh.CodeUnsupported // sessions do without workspaces
	})
	p.session = p.step("create_session", "dsh_create_session", toolArgs{WorkspacePath: folder, Title: "dshbridge probe"}, nil).SessionID
	session := toolArgs{SessionID: p.session}
	p.step("send_message", "dsh_send_message", toolArgs{SessionID: p.session, Prompt: script(`{"text":"TASK_OK"}`), TimeoutS: timeoutS}, replies("TASK_OK"))
	p.step("get_session_stats", "dsh_get_session_stats", session, nil)
	p.step("resume_session", "dsh_resume_session", session, nil)
	p.step("list_pending_approvals", "dsh_list_pending_approvals", session, nil)

	shellTool := "bash"
	if runtime.GOOS == "windows" {
		shellTool = "pwsh"
	}
	escalate := fmt.Sprintf(`{"tool":%q,"args":{"command":%q,"description":"Test the approval flow",`+
		`"sandbox_permissions":"danger-full-access","justification":"The user is testing approvals."}}`, shellTool, probeCommand)
	ask := toolArgs{SessionID: p.session, Prompt: script(escalate, `{"text":"APPROVAL_OK"}`), TimeoutS: timeoutS}
	awaiting := p.step("send_message_awaiting_approval", "dsh_send_message", ask, awaitsProbeCommand)
	if p.failed {
		return
	}
	allow := toolArgs{SessionID: p.session, ApprovalID: awaiting.PendingApprovals[0].ID, Outcome: "allowed-once"}
	p.step("respond_approval", "dsh_respond_approval", allow, func(r toolResult, line *probeStep) { line.Accepted = &r.Accepted })
	p.step("wait_turn_after_approval", "dsh_wait_turn", toolArgs{SessionID: p.session, PromptID: awaiting.PromptID, TimeoutS: timeoutS}, replies("APPROVAL_OK"))
}

// script spells the steps out, so that a real model and a scripted one both follow them.
func script(steps ...string) string {
	return "This is a connection test. Play the steps below in order and do nothing else. For a step with text, reply with exactly that text. " +
		"For a step with tool, call that tool at once with exactly those args, escalation included.\nSCRIPT:[" + strings.Join(steps, ",") + "]"
}

// step calls a tool and prints its line, unless an earlier step has failed.
func (p *probe) step(name, tool string, args toolArgs, judge func(toolResult, *probeStep)) (result toolResult) {
	if p.failed {
		return result
	}
	result = p.tools.call(p.ctx, tool, args)
	line := probeStep{OK: result.OK, Step: name, Error: result.Error, SessionID: result.SessionID}
	if judge != nil {
		judge(result, &line)
	}
	p.failed = json.NewEncoder(stdout).Encode(line) != nil || !line.OK
	return result
}

func replies(wanted string) func(toolResult, *probeStep) {
	return func(r toolResult, line *probeStep) {
		line.CacheReadTokens = &r.Usage.CacheRead
		if strings.Contains(r.AssistantText, wanted) {
			line.ReplyContains = wanted
		} else if line.OK {
			line.OK, line.Error = false, fmt.Sprintf("the model did not say %s, but: %.200s", wanted, r.AssistantText)
		}
	}
}

func awaitsProbeCommand(r toolResult, line *probeStep) {
	if len(r.PendingApprovals) == 0 {
		if r.OK {
			line.OK, line.Error = false, fmt.Sprintf("the turn ended without asking for an approval. The model said: %.200s", r.AssistantText)
		}
		return
	}
	var asked struct {
		Command string `json:"command"`
	}
	line.OK, line.Error = true, ""
	if arguments := r.PendingApprovals[0].Arguments; json.Unmarshal(arguments, &asked) != nil || asked.Command != probeCommand {
		line.OK, line.Error = false, fmt.Sprintf("the model asked for something else, which was not allowed: %.200s", arguments)
	}
}
