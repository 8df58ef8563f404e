package tools

import (
	"context"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/turn"
)

func (b *bridge) addDecisionTools() {
	add(b, mcp.Tool{
		Name: "dsh_list_pending_approvals", Title: "List pending decisions", ReadOnly: true, Idempotent: true,
		Description: "List the approvals, with their commands, and the questions that wait in one session or in all.",
	}, b.listPending)
	add(b, mcp.Tool{
		Name: "dsh_respond_approval", Title: "Decide an approval", Destructive: true, OpenWorld: true, Idempotent: true,
		Description: "Allow or reject a pending tool call, then call dsh_wait_turn. Read its arguments first: once allowed, it can run outside the sandbox.",
	}, b.respondApproval)
	add(b, mcp.Tool{
		Name: "dsh_answer_question", Title: "Answer a question", Destructive: true, OpenWorld: true, Idempotent: true,
		Description: "Answer or dismiss the agent's pending questions or plan review, then call dsh_wait_turn.",
	}, b.answerQuestion)
}

type pendingArgs struct {
	SessionID    string  `json:"session_id,omitempty"`
	ScanTimeoutS float64 `json:"scan_timeout_s,omitempty" min:"0" help:"Seconds to look"`
}

func (a *pendingArgs) taskIDs() []*string { return []*string{&a.SessionID} }

type pendingResult struct {
	success
	SessionID *string `json:"sessionId"`
	Count     int     `json:"count"`
	omittedRows
	Pending   []dsh.Approval      `json:"pending"`
	Questions []dsh.Questionnaire `json:"questions"`
}

func (b *bridge) listPending(ctx context.Context, args pendingArgs) (pendingResult, error) {
	if args.ScanTimeoutS > 0 {
		var cancel context.CancelFunc
		// Callers that knew it as a time to listen give tiny values, which are not meant to fail.
		ctx, cancel = context.WithTimeout(ctx, max(seconds(&args.ScanTimeoutS, 0), time.Second))
		defer cancel()
	}
	pending, err := b.DSH.Pending(ctx, args.SessionID)
	r := pendingResult{
		success: ok, SessionID: orNull(args.SessionID), Count: len(pending.Approvals),
		Pending: orEmpty(pending.Approvals), Questions: orEmpty(pending.Questions),
	}
	if args.SessionID == "" { // a turn's result sends its reader here for all that one session has
		r.keepWithin(b.MaxResult)
	}
	return r, err
}

type respondArgs struct {
	sessionArgs
	ApprovalID string `json:"approval_id"`
	Outcome    string `json:"outcome" enum:"allowed-once,rejected"`
	RPCID      string `json:"rpc_id,omitempty" help:"Unused"`
}

type receipt struct {
	Accepted bool `json:"accepted"`
}

type respondResult struct {
	success
	receipt
	SessionID  string  `json:"sessionId"`
	ApprovalID string  `json:"approvalId"`
	Outcome    string  `json:"outcome"`
	Receipt    receipt `json:"receipt"`
}

func (b *bridge) onlyPeopleAllow() bool { return b.Approvals == turn.ByHuman }

func (b *bridge) respondApproval(ctx context.Context, args respondArgs) (respondResult, error) {
	outcome := dsh.Outcome(args.Outcome)
	if b.onlyPeopleAllow() && outcome != dsh.Rejected {
		return respondResult{}, dsh.Errorf("human-only", "this bridge runs with --approvals human, so a tool call can only reject. "+
			"Ask the user to allow it in DSH's page at %s, then call dsh_wait_turn.", b.DSH.URL())
	}
	err := b.DSH.Decide(ctx, args.SessionID, args.ApprovalID, outcome)
	return respondResult{ok, receipt{true}, args.SessionID, args.ApprovalID, args.Outcome, receipt{true}}, err
}

type answerArgs struct {
	sessionArgs
	QuestionID string `json:"question_id"`
	Answers    []struct {
		ID       string   `json:"id"`
		Selected []string `json:"selected,omitempty" help:"Offered labels"`
		Custom   string   `json:"custom,omitempty" help:"Other words"`
	} `json:"answers,omitempty" help:"One for each question"`
	Dismiss bool `json:"dismiss,omitempty" help:"Give no answer"`
}

type answerResult struct {
	success
	receipt
	SessionID  string `json:"sessionId"`
	QuestionID string `json:"questionId"`
}

func (b *bridge) answerQuestion(ctx context.Context, args answerArgs) (answerResult, error) {
	if args.Dismiss == (len(args.Answers) > 0) {
		return answerResult{}, invalid("give either answers or dismiss: true.")
	}
	var answers []dsh.Answer
	for _, answer := range args.Answers {
		answers = append(answers, dsh.Answer(answer))
	}
	err := b.DSH.Answer(ctx, args.SessionID, args.QuestionID, answers)
	return answerResult{ok, receipt{true}, args.SessionID, args.QuestionID}, err
}
