// Package turn waits for DSH's turns on behalf of one call, puts their approvals and questions to
// the client meanwhile, and reports how they stand.
package turn

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/mcp"
)

const (
	// However short a wait is, DSH has this long to take the prompt or show its log.
	shortestCall = 10 * time.Second
	// reportWithin is the time, after a wait, for reading what its report holds.
	reportWithin = 5 * time.Second
	// blockedGrace lets whoever waits for a turn decide for it, before the prompt behind it is told.
	blockedGrace = 5 * time.Second
)

// DSH is what a wait needs of a dsh.Client.
type DSH interface {
	Reach(ctx context.Context) (string, error)
	Decide(ctx context.Context, session, approvalID string, outcome dsh.Outcome) error
	Answer(ctx context.Context, session, questionID string, answers []dsh.Answer) error
}

// A Waiter follows one prompt's turn, as a dsh.Waiter does.
type Waiter interface {
	Session() string
	PromptID() string
	WaitingFor() string // what holds the prompt up, other than its model
	Wait(ctx, waitCtx context.Context, enough func(dsh.Turn) bool) (dsh.Turn, error)
	Surroundings(ctx context.Context) (dsh.Surroundings, error)
	Close()
}

// Options say how long a call waits, and who may decide for its turns.
type Options struct {
	DSH    DSH
	Caller mcp.Caller
	Log    zerolog.Logger

	Start           time.Time     // when the call began
	Timeout         time.Duration // counted from Start
	Approvals       string        // ByCaller, ByHuman, or anything else for whoever the client offers
	SamplingTimeout time.Duration
	Many            bool // the caller gave a list of sessions

	OnStart func(*Wait, []Waiter) // if set, is told which turns the wait is for
	// Show, if set, is given each state of a running turn, in place of the caller's progress.
	Show func(turn dsh.Turn, waitingFor string)
}

// A Wait is one call's waiting.
type Wait struct {
	Options
	requestDeadline time.Time
	asked           []string // each decision is put to the client once
	handled         int
}

// NewWait starts the clock for requests to DSH.
func NewWait(options Options) *Wait {
	left := time.Until(options.Start.Add(options.Timeout))
	return &Wait{Options: options, requestDeadline: time.Now().Add(max(left, shortestCall) + reportWithin)}
}

// RequestContext bounds the call's requests to a DSH that has gone silent.
func (w *Wait) RequestContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, w.requestDeadline)
}

// TimeLeft is how long the call may still spend on its result.
func (w *Wait) TimeLeft() time.Duration { return max(time.Until(w.requestDeadline), reportWithin) }

// For waits until one of the turns needs the caller, or the time is up. Its errors are *UnknownStateError.
func (w *Wait) For(ctx context.Context, waiters ...Waiter) (report Report, err error) {
	if w.OnStart != nil {
		w.OnStart(w, waiters)
	}
	turns, first, err := w.untilNeeded(ctx, waiters)
	if err == nil {
		report, err = w.report(ctx, waiters[first], turns, first)
	}
	if err != nil {
		return Report{}, &UnknownStateError{waiters[first].Session(), waiters[first].PromptID(), cmp.Or(context.Cause(ctx), err)}
	}
	return report, nil
}

func (w *Wait) untilNeeded(ctx context.Context, waiters []Waiter) (turns []dsh.Turn, first int, err error) {
	ctx, cancel := w.RequestContext(ctx)
	defer cancel()
	// Only ctx cuts a request short. The end of waitCtx lets it finish.
	waitCtx, stop := context.WithDeadline(ctx, w.Start.Add(w.Timeout))
	defer stop()
	for {
		turns, first, err = w.firstToStop(ctx, waitCtx, waiters)
		switch {
		case err != nil, waitCtx.Err() != nil:
			return turns, first, err
		case turns[first].Status == dsh.Running: // a blocked prompt came free just as its grace ran out
		case !w.askClient(ctx, waitCtx, waiters[first], turns[first]):
			return turns, first, nil
		}
	}
}

// firstToStop returns the state of every turn once one is no longer running, and which one that is.
func (w *Wait) firstToStop(ctx, waitCtx context.Context, waiters []Waiter) (turns []dsh.Turn, first int, err error) {
	waitCtx, stop := context.WithCancel(waitCtx)
	defer stop()
	turns, errs := make([]dsh.Turn, len(waiters)), make([]error, len(waiters))
	var followers sync.WaitGroup
	for i, waiter := range waiters {
		followers.Go(func() {
			defer stop()
			turns[i], errs[i] = w.follow(ctx, waitCtx, waiter, stop)
		})
	}
	followers.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, i, errs[i]
	}
	return turns, max(0, slices.IndexFunc(turns, func(turn dsh.Turn) bool { return turn.Status != dsh.Running })), nil
}

// follow waits until a turn is no longer running. A queued prompt whose way has long been blocked
// by another turn's decision takes on that turn's status, since waiting will not move it.
func (w *Wait) follow(ctx, waitCtx context.Context, waiter Waiter, stop func()) (dsh.Turn, error) {
	progress := progress{send: w.Caller.Progress}
	if w.Many {
		progress.prefix = waiter.Session() + ": "
	}
	show := progress.show
	if w.Show != nil {
		show = w.Show
	}
	var blocked *time.Timer
	turn, err := waiter.Wait(ctx, waitCtx, func(turn dsh.Turn) bool {
		if turn.Status == dsh.Running && waitCtx.Err() == nil {
			show(turn, waiter.WaitingFor())
		}
		if isBlocked := turn.Pending.Status() != dsh.Running; isBlocked && blocked == nil {
			blocked = time.AfterFunc(blockedGrace, stop)
		} else if !isBlocked && blocked != nil {
			blocked.Stop()
			blocked = nil
		}
		return turn.Status != dsh.Running
	})
	if blocked != nil {
		blocked.Stop()
	}
	if turn.Status == dsh.Running && w.Timeout > 0 {
		turn.Status = turn.Pending.Status()
	}
	return turn, err
}
