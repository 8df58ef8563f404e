package tools

import (
	"context"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/task"
	"dshbridge/tools/turn"
)

const defaultSamplingWait = 25 * time.Second

type waitArgs struct {
	TimeoutS         *float64 `json:"timeout_s,omitempty" min:"0" max:"3600" help:"Seconds to wait; the turn goes on after"`
	AutoRespond      *bool    `json:"auto_respond_approvals,omitempty" help:"false: return approvals instead of asking the client"`
	ApprovalTimeoutS *float64 `json:"approval_timeout_s,omitempty" min:"0" help:"Seconds for the client to decide"`
	PollIntervalS    *float64 `json:"poll_interval_s,omitempty" hidden:""` // does nothing, but callers of the replaced bridge give it
	Verbose          bool     `json:"verbose,omitempty" help:"Full result: all text, usage"`
}

func seconds(given *float64, otherwise time.Duration) time.Duration {
	if given == nil {
		return otherwise
	}
	return time.Duration(min(*given, 1e6) * float64(time.Second))
}

// newWait counts the time since start against timeout_s.
func (b *bridge) newWait(caller mcp.Caller, args waitArgs, start time.Time) *turn.Wait {
	options := turn.Options{
		DSH: b.DSH, Caller: caller, Log: b.Log, Approvals: b.Approvals,
		Start: start, Timeout: seconds(args.TimeoutS, b.Wait), SamplingTimeout: seconds(args.ApprovalTimeoutS, defaultSamplingWait),
	}
	if args.AutoRespond != nil && !*args.AutoRespond {
		options.Approvals = turn.ByCaller
	}
	b.offerMCPTask(&options, args)
	return turn.NewWait(options)
}

// waitResult waits until one of the prompts needs the caller or the time is up, and closes the waiters.
func (b *bridge) waitResult(ctx context.Context, wait *turn.Wait, verbose bool, waiters ...*task.Waiter) (mcp.Result, error) {
	report, outcome, err := task.WaitFor(ctx, wait, !b.Brief || verbose, waiters...)
	if err != nil {
		return mcp.Result{}, err
	}
	return b.turnAsResult(report, outcome, verbose), nil
}

func (b *bridge) turnAsResult(report turn.Report, outcome task.Outcome, verbose bool) mcp.Result {
	r := b.turnResultOf(report, outcome.Task != nil)
	r.addOutcome(outcome)
	if b.Brief && !verbose {
		r.makeBrief(report.Turn.FinalText)
	}
	r.truncate(b.MaxResult)
	return mcp.Object(r.shown(), !b.SoftErrors && (r.Status == dsh.Failed || r.Status == dsh.Interrupted))
}
