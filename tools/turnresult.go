package tools

import (
	"cmp"
	"math"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/turn"
)

const (
	usageSteps    = 20
	activityCalls = 5
)

// turnResult puts what a caller acts on first, because some clients cut a result's end.
type turnResult struct {
	OK     bool       `json:"ok"`
	Status dsh.Status `json:"status"`
	Error  string     `json:"error,omitempty"`
	Code   dsh.Status `json:"code,omitempty"`
	Next   string     `json:"next,omitempty"`

	SessionID  string `json:"sessionId"`
	PromptID   string `json:"promptId,omitempty"`
	WaitingFor string `json:"waitingFor,omitempty"`
	Turn       int    `json:"turn"`
	Step       int    `json:"step"`
	Title      string `json:"title"`
	Permission string `json:"permission"`

	TurnPending      bool                `json:"turnPending"`
	AwaitingApproval bool                `json:"awaitingApproval"`
	PendingApprovals []dsh.Approval      `json:"pendingApprovals"`
	PendingQuestions []dsh.Questionnaire `json:"pendingQuestions"`
	ApprovalsHandled int                 `json:"approvalsHandled"`
	Others           []otherSession      `json:"others,omitzero"`

	Check   *checkResult `json:"check,omitempty"`
	CostUSD *float64     `json:"costUsd,omitempty"`

	Usage         dsh.Usage   `json:"usage"`
	CacheHitRate  float64     `json:"cacheHitRate"`
	UsageChunks   []dsh.Usage `json:"usageChunks"`
	SubagentUsage dsh.Usage   `json:"subagentUsage,omitzero"`
	totals
	ToolCalls  map[string]int `json:"toolCalls"`
	Activity   []string       `json:"activity,omitzero"`
	Background []dsh.Work     `json:"background"`
	Warning    string         `json:"warning,omitempty"`
	taskReport

	OmittedChars  int    `json:"omittedChars,omitempty"`
	AssistantText string `json:"assistantText"`

	brief bool // shown as a briefResult, and AssistantText is the last step's alone
}

type otherSession struct {
	SessionID string     `json:"sessionId"`
	Status    dsh.Status `json:"status"`
}

// turnResultOf is all of a result but what a delegated task adds.
func (b *bridge) turnResultOf(report turn.Report, isTask bool) *turnResult {
	r := resultOf(report.Turn)
	if report.Others != nil {
		r.Others = []otherSession{}
	}
	for _, other := range report.Others {
		r.Others = append(r.Others, otherSession{other.Session, other.Status})
	}
	r.Next, r.ApprovalsHandled = b.next(report.Turn, r.Others), report.ApprovalsHandled
	// Return the answer even if the totals cannot be read.
	if report.SessionErr != nil {
		r.Warning = "The session's totals and background work are unknown: " + report.SessionErr.Error()
		return r
	}
	session := report.Session
	r.Title, r.Permission, r.totals = session.Projections.Title(), session.Projections.Permission(), totalsOf(session.Projections)
	r.Background, r.SubagentUsage = session.Background, session.SubagentUsage
	if r.OK && len(r.Background) > 0 {
		r.advise("Background work goes on. When it ends DSH starts another turn, which a later dsh_wait_turn without prompt_id returns; until then that returns this turn at once, so do not poll it.")
	}
	if r.Status.Ended() && r.ToolCalls["schedule_create"] > 0 && !isTask { // a task's is deleted
		r.advise("The agent may have set a schedule, which starts turns until the session is closed.")
	}
	return r
}

// resultOf is the part of a result that the turn alone gives.
func resultOf(t dsh.Turn) *turnResult {
	r := &turnResult{
		OK: t.Status == dsh.Completed, Status: t.Status,
		SessionID: t.Session, PromptID: t.PromptID, Turn: t.Number, Step: t.Step,
		TurnPending: !t.Status.Ended(), AwaitingApproval: t.Status == dsh.AwaitingApproval,
		PendingApprovals: orEmpty(t.Pending.Approvals), PendingQuestions: orEmpty(t.Pending.Questions),
		Usage: t.Usage, CacheHitRate: math.Round(t.Usage.CacheHitRate()*1e4) / 1e4,
		UsageChunks: orEmpty(clip.Last(t.StepUsage, usageSteps)),
		ToolCalls:   map[string]int{}, AssistantText: t.Text(),
	}
	if !r.OK {
		r.Error, r.Code = cmp.Or(t.Reason, whyPending(t)), t.Status
	}
	for _, call := range t.Calls {
		r.ToolCalls[call.Name]++
	}
	if t.Status == dsh.Running {
		r.Activity = []string{}
		for _, call := range clip.Last(t.Calls, activityCalls) {
			r.Activity = append(r.Activity, turn.CallLine(call))
		}
	}
	return r
}
