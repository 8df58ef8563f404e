package tools

import (
	"context"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/turn"
)

const defaultSamplingWait = 25 * time.Second

type waitArgs struct {
	TimeoutS         *float64 `json:"timeout_s,omitempty" min:"0" max:"3600" help:"Seconds to wait, after which the turn goes on; 0: no wait"`
	AutoRespond      *bool    `json:"auto_respond_approvals,omitempty" help:"false: return approvals instead of asking the client"`
	ApprovalTimeoutS *float64 `json:"approval_timeout_s,omitempty" min:"0" help:"Seconds for the client to decide"`
	PollIntervalS    *float64 `json:"poll_interval_s,omitempty" help:"Unused"`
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

// waitResult waits until one of the turns needs the caller or the time is up, and closes the waiters.
func (b *bridge) waitResult(ctx context.Context, wait *turn.Wait, verbose bool, waiters ...turn.Waiter) (mcp.Result, error) {
	defer turn.CloseAll(waiters)
	report, err := wait.For(ctx, waiters...)
	if err != nil {
		return mcp.Result{}, err
	}
	r := b.turnResultOf(report)
	outcome := outcomeOf(waiters, r.SessionID)
	r.addOutcome(outcome)
	if b.Brief && !verbose {
		r.makeBrief(report.Turn.FinalText)
		r.uncut = b.BriefUncut
	}
	if !r.brief || r.Status.Ended() {
		// Git gets what is left of the call's time, so that a slow checkout cannot cost the result.
		ctx, cancel := context.WithTimeout(ctx, wait.TimeLeft())
		defer cancel()
		b.addTask(ctx, r, outcome.Files)
		if r.Status.Ended() && r.Changes != nil && r.Changes.Note == "" {
			b.tasks.CacheRow(r.SessionID, r.Title, r.Turn, r.Changes.Files)
		}
	}
	r.warnIfMoved(report.Session.Projections.WorkingDirectory())
	r.truncate(b.MaxResult)
	return mcp.Object(r.shown(), !b.SoftErrors && (r.Status == dsh.Failed || r.Status == dsh.Interrupted)), nil
}
