package chain

import (
	"context"
	"errors"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/limit"
	"dshbridge/tools/worktree"
)

// A Waiter follows a chain as a dsh.Waiter follows a turn, and moves it on. It is for one
// goroutine, and must be closed.
type Waiter struct {
	*session
	current  *dsh.Waiter
	promptID string        // as the caller knows it
	earlier  []dsh.TurnLog // the chain's turns before the current one
	dropped  string        // the id of a follow-up that left DSH's queue without a turn
	began    time.Time
	checked  bool
	// supervised says that the session has a check or limits, without which a result needs no record.
	supervised bool
	passive    bool // it sends no follow-up
	watching   bool // it is a watcher's, and no call's

	outcome Outcome
}

// An Outcome is what a chain adds to the result of a turn.
type Outcome struct {
	CostUSD *float64 // nil if unknown
	Check   *Checked // nil without a check, and until the chain has ended
	Warning string
	Files   *worktree.Inspection // the task's, if they were looked at just now
}

// Checked is how a chain's check stands.
type Checked struct {
	check.Verdict
	Command string // as the caller gave it
	Rounds  int
}

func (s *session) waiter(current *dsh.Waiter, r record) *Waiter {
	checked := r.Settings.IsChecked()
	return &Waiter{
		session: s, current: current, promptID: promptOf(current.PromptID()), began: time.Now(),
		checked: checked, supervised: checked || len(r.Prompts) > 0 || r.Settings.Limits != (limit.Limits{}),
	}
}

// newWaiter also leaves a watcher on the chain, since the caller may stop waiting at any time.
func (s *session) newWaiter(current *dsh.Waiter, r record) *Waiter {
	w := s.waiter(current, r)
	if w.supervised {
		s.watch(w.promptID, r.isLimited(w.promptID))
	}
	return w
}

// Session is the one that the chain is in.
func (w *Waiter) Session() string { return w.id }

// PromptID names the prompt, never a follow-up.
func (w *Waiter) PromptID() string { return w.promptID }

// Surroundings reads the session as it is now.
func (w *Waiter) Surroundings(ctx context.Context) (dsh.Surroundings, error) {
	return w.current.Surroundings(ctx)
}

// Close ends the waiting, never the chain.
func (w *Waiter) Close() { w.current.Close() }

// Outcome goes with the turn that Wait last returned.
func (w *Waiter) Outcome() Outcome { return w.outcome }

// Wait is dsh.Waiter's, with the chain's turns shown as one.
func (w *Waiter) Wait(ctx, waitCtx context.Context, enough func(dsh.Turn) bool) (dsh.Turn, error) {
	for {
		turn, err := w.current.Wait(ctx, waitCtx, func(turn dsh.Turn) bool { return !turn.Status.Ended() && enough(w.merged(turn)) })
		if err != nil {
			return turn, err
		}
		again, err := w.advance(ctx, &turn)
		switch {
		case again && err == nil:
		case err == nil, !w.supervised: // which lacks only its cost
			return w.merged(turn), nil
		case ctx.Err() == nil && waitCtx.Err() == nil && dsh.CodeOf(err) == dsh.CodeUnreachable:
			// The connection broke. The turn's own waiter knows how long to try for another.
			sleep(ctx, firstRetry)
		case ctx.Err() != nil && dsh.CodeOf(err) == "" && errors.Is(err, context.DeadlineExceeded):
			// The time ran out on a lock or on the files. The watcher finishes the verdict.
			turn.Status, turn.Reason, w.outcome = dsh.Running, "", Outcome{CostUSD: w.outcome.CostUSD}
			return w.merged(turn), nil
		default:
			return turn, err
		}
	}
}

func (w *Waiter) merged(turn dsh.Turn) dsh.Turn {
	turn = merge(w.earlier, turn)
	turn.PromptID = w.promptID
	return turn
}

// advance does what the state of the current turn calls for. Unless there is more to wait for, it
// gives the turn the chain's status.
func (w *Waiter) advance(ctx context.Context, turn *dsh.Turn) (again bool, err error) {
	w.outcome = Outcome{}
	if w.taskErr != nil {
		w.outcome.Warning = "The task's record cannot be read, so any check or limit of it was not seen to."
	}
	if turn.Number == 0 || turn.Status == dsh.Interrupted && len(turn.StepUsage) == 0 && turn.Step == 0 {
		return w.notInLog(ctx, turn)
	}
	s, err := readSpan(ctx, w.current, turn.Number, w.checked && turn.Status.Ended())
	if err != nil {
		return false, err
	}
	prices, err := price.Load(w.PricesPath)
	if err != nil {
		w.outcome.Warning = "costUsd is unknown: " + err.Error() + "."
	}
	if w.supervised {
		stopped, err := w.enforceLimits(ctx, w.current, s, prices)
		if err != nil || stopped && !turn.Status.Ended() {
			return true, err
		}
	}
	if !turn.Status.Ended() || !w.supervised && w.task == nil {
		r, err := w.file.read()
		from, _ := s.chain(r)
		w.earlier, w.outcome.CostUSD = s.Turns[from:s.at], cost(prices, s.withSubagents(from, s.at+1))
		return false, err
	}
	return w.conclude(ctx, turn, s, prices)
}

// notInLog deals with a prompt or a follow-up that no turn has taken, or whose turn a crash has lost.
func (w *Waiter) notInLog(ctx context.Context, turn *dsh.Turn) (again bool, err error) {
	if turn.Lost && len(w.earlier) > 0 {
		// It did not run, so the turn before it still calls for it.
		last := len(w.earlier) - 1
		w.current.MoveTo(w.earlier[last])
		w.earlier = w.earlier[:last]
		return true, nil
	}
	if turn.Number == 0 && turn.Status.Ended() && !turn.Lost && isFollowUp(turn.PromptID) {
		// Its result says that the prompt did not run, but the caller's did. The chain ends with the turn before.
		first, err := w.DSH.Await(ctx, w.id, w.promptID)
		if err != nil {
			return false, err
		}
		w.current.Close()
		w.current, w.earlier, w.dropped = first, nil, turn.PromptID
		return true, nil
	}
	prices, _ := price.Load(w.PricesPath)
	w.outcome.CostUSD = cost(prices, w.earlier)
	if turn.Status.Ended() && w.task != nil {
		w.tryUpdate(ctx, func(r *record) {
			if r.Last.PromptID == w.promptID && r.Last.Status != turn.Status {
				r.Last = Summary{PromptID: w.promptID, Status: turn.Status, UpdatedAt: time.Now()}
			}
		})
	}
	return false, nil
}

func cost(prices price.Table, turns []dsh.TurnLog) *float64 {
	if dollars, known := prices.Cost(turns); known {
		return new(price.Round(dollars))
	}
	return nil
}
