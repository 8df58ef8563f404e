package chain

import (
	"context"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/limit"
)

const (
	// lookAgainWithin bounds a wait for a change that DSH may not announce, such as the end of a job.
	lookAgainWithin = 5 * time.Minute
	// wakesWithin is how long after its end background work may still start a turn.
	wakesWithin = 5 * time.Second
)

func (s span) used(prices price.Table) limit.Used {
	return limit.Measure(s.withSubagents(s.from, s.to), prices, time.Now())
}

// running is the turns of the span and of its subagents that have not ended.
func (s span) running() []dsh.TurnLog {
	return slices.DeleteFunc(s.withSubagents(s.from, s.to), func(turn dsh.TurnLog) bool { return !isRunning(turn) })
}

// enforceLimits stops a span that is over a limit, and reports whether it had to.
func (s *session) enforceLimits(ctx context.Context, w *dsh.Waiter, at span, prices price.Table) (stopped bool, err error) {
	r, err := s.file.read()
	prompt, running := at.prompt(), at.running()
	why := r.limitsOf(prompt.PromptID).Exceeded(at.used(prices))
	if err != nil || !prompt.Ours || why == "" || len(running) == 0 && r.Prompts[prompt.PromptID].OverLimit != "" {
		return false, err
	}
	if isRunning(at.Turns[at.to-1]) && at.isLatest() {
		// First of all, since each moment costs. Whoever finds the turn cancelled finds it over its limit too.
		if err := w.Interrupt(ctx); err != nil {
			return false, err
		}
	}
	var stopErr error
	err = s.file.update(ctx, func(r *record) error {
		state := r.Prompts[prompt.PromptID]
		first := state.OverLimit == ""
		if first {
			state.OverLimit = why
			r.Prompts[prompt.PromptID] = state
		}
		stopped = first && len(running) > 0
		// Under the lock, so that no result says over-limit before the work has stopped.
		switch {
		case !at.isLatest(): // the session is a later prompt's by now
			stopErr = w.InterruptSubagents(ctx, running)
		case len(running) > 0, first && !at.hasSuccessor():
			_, stopErr = s.DSH.StopBackground(ctx, s.id)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	return stopped, stopErr
}

// guard keeps a prompt within its limits until the next one has begun and its own subagents have ended,
// or with untilQuiet until nothing is left running. It wakes when a log grows, and when the time is up.
func (s *session) guard(ctx context.Context, promptID string, untilQuiet bool, subagentRuns *bool) error {
	w, err := s.DSH.Await(ctx, s.id, promptID)
	if err != nil {
		return err
	}
	defer w.Close()
	turn, err := w.Wait(ctx, ctx, func(turn dsh.Turn) bool { return turn.Number > 0 })
	if err != nil || turn.Number == 0 {
		return err
	}
	r, err := s.file.read()
	if err != nil {
		return err
	}
	prices, _ := price.Load(s.PricesPath) // without them, a limit on cost stops the prompt
	var wasBusy bool
	var quietAt time.Time // from when no further turn is to be expected
	for {
		at, err := readSpan(ctx, w, turn.Number, false)
		if err != nil {
			return err
		}
		limits, used := r.limitsOf(at.prompt().PromptID), at.used(prices)
		if limits == (limit.Limits{}) || !at.prompt().Ours {
			return nil
		}
		*subagentRuns = slices.ContainsFunc(at.running(), func(turn dsh.TurnLog) bool { return turn.Session != s.id })
		if !at.isLatest() && !*subagentRuns {
			s.tryUpdate(ctx, func(r *record) { r.addCosts(at, prices) })
			return nil
		}
		if limits.Exceeded(used) != "" {
			if _, err := s.enforceLimits(ctx, w, at, prices); err != nil || !at.isLatest() {
				return err
			}
		}
		pause := limits.Left(used, lookAgainWithin)
		if untilQuiet {
			switch busy, err := isBusy(ctx, w, at); {
			case err != nil:
				return err
			case busy:
				wasBusy = true
			case wasBusy:
				wasBusy, quietAt, pause = false, time.Now().Add(wakesWithin), wakesWithin
			case time.Now().Before(quietAt):
				pause = time.Until(quietAt)
			default:
				s.tryUpdate(ctx, func(r *record) { r.addCosts(at, prices) })
				return nil
			}
		}
		if err := w.AwaitChange(ctx, at.Timeline, time.Now().Add(pause)); err != nil {
			return err
		}
	}
}

func isBusy(ctx context.Context, w *dsh.Waiter, at span) (bool, error) {
	if len(at.running()) > 0 {
		return true, nil
	}
	around, err := w.Surroundings(ctx)
	return len(around.Background) > 0, err
}
