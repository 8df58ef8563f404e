package supervise

import (
	"context"
	"fmt"
	"slices"

	"dshbridge/dsh"
	"dshbridge/tools/store"
)

// stop ends a prompt's turns and all that could start more.
func (w *worker) stop(ctx context.Context, f Facts) error {
	waiter := w.logs.lineOf
	var err error
	switch {
	case f.Log.Superseded: // the session is a later prompt's by now
		err = waiter.InterruptSubagents(ctx, f.Log.running())
	case f.Prompt.Cancelled && !f.Log.Last.Status.Ended():
		// Its jobs go on. If subagents do too, the next decision stops them.
		_, err = w.DSH.Cancel(ctx, w.record.Session, "")
		return err
	default:
		if !f.Log.Last.Status.Ended() {
			_ = waiter.Interrupt(ctx) // first of all, since each moment costs; what follows meets any error again
		}
		_, err = w.DSH.StopBackground(ctx, w.record.Session)
	}
	if err != nil {
		return err
	}
	w.stopped = f.Log.newestKey()
	return w.updatePrompt(ctx, f, func(_ *store.Record, prompt *store.Prompt) { prompt.Stopped = true })
}

// settle brings the task's folder to rest after the agent's last turn. It is safe to repeat.
func (w *worker) settle(ctx context.Context, f Facts) error {
	r := w.record
	if slices.ContainsFunc(f.Log.Turns, func(turn dsh.TurnLog) bool { return len(turn.Calls) > 0 }) {
		deleted, err := w.DSH.DeleteSchedules(ctx, r.Session)
		if err == nil && r.Settings.Check != "" {
			_, err = w.DSH.StopJobs(ctx, r.Session)
		}
		if deleted > 0 {
			w.warn("The agent's schedule was deleted, since nothing would watch the turns that it starts.")
		}
		if away := w.ifAway(ctx, err); away != nil {
			return away
		}
		if err != nil && !dsh.IsUnknownSession(err) {
			w.warn("A schedule or a job of the agent's may go on: %v", err)
		}
	}
	// A message that steers is sent under the lock, so none has begun a turn since the log was read.
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		if err := held.Tree.EndTurn(ctx); err != nil {
			w.warn("The folder could not be recorded, so later edits may count as the task's: %v", err)
		}
		w.settled = f.Log.lastKey()
		return ctx.Err()
	})
}

func (w *worker) warn(format string, values ...any) {
	if warning := fmt.Sprintf(format, values...); !slices.Contains(w.warnings, warning) {
		w.warnings = append(w.warnings, warning)
	}
}

func (w *worker) followUp(ctx context.Context, f Facts, d Decision) error {
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		check, _ := w.commandIn(held.Record, held.Settings.Check) // which has just been run
		prompt := held.Prompt(f.Prompt.ID())
		note := failureNote(d.Ending.Verdict, check)
		prompt.Messages = append(prompt.Messages, followUp(held.Record, prompt, "The task's check has not passed", note))
		prompt.CostUSD = d.CostUSD
		held.Verdict = d.Ending.Verdict
		return held.Save()
	})
}

// end records how a prompt ended. From then on every reader says so.
func (w *worker) end(ctx context.Context, f Facts, d Decision) error {
	title := w.record.Title
	if f.Log != nil && !w.record.LimitsOnly {
		if projections, err := w.DSH.Projections(ctx, w.record.Session); err == nil && projections.Title() != "" {
			title = projections.Title()
		}
	}
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		prompt := held.Prompt(f.Prompt.ID())
		prompt.Ending = &d.Ending
		prompt.Queued = false
		prompt.Command = ""
		prompt.Warnings = append(prompt.Warnings, w.warnings...)
		prompt.LastMessage().Text = ""
		prompt.LastMessage().Note = ""
		if d.Ending.Lost && len(held.Prompts) == 1 && held.Earlier == nil { // the note was lost with it
			held.Briefed = false
		}
		if d.CostUSD != nil || f.Log != nil {
			prompt.CostUSD = d.CostUSD
		}
		held.Title = title
		held.Seen.Status = ""
		if d.Ending.Verdict != nil {
			held.Verdict = d.Ending.Verdict
		}
		if f.Files != nil && f.Files.Err == nil {
			held.Seen.Totals = store.TotalsOf(f.Files.Files)
			held.Seen.LeftOut = f.Files.LeftOut
		}
		if dropsQueue(prompt) && !held.LimitsOnly {
			for i := range held.Prompts {
				held.Prompts[i].Cancelled = held.Prompts[i].Cancelled || held.Prompts[i].Ending == nil
			}
		}
		if f.Log == nil && held.Started {
			_ = held.Tree.EndTurn(ctx) // of a message that DSH refused
		}
		if held.OpenPrompt() == nil && !d.Ending.Watched {
			w.unequip(ctx, held.Record)
		}
		if err := held.Save(); err != nil {
			return err
		}
		w.warnings = nil
		w.logs.Close()
		w.WakeFollowers(held.Record)
		return nil
	})
}

// dropsQueue reports whether the prompts behind one that has ended would build on work that is not there.
func dropsQueue(prompt *store.Prompt) bool {
	switch prompt.Ending.Status {
	case dsh.Completed, dsh.Truncated, CheckFailed:
		return false
	case dsh.Cancelled:
		return !prompt.Cancelled // a cancel through a bridge has marked those that it means
	}
	return true
}

// reopen makes the turn that a job has woken part of the prompt that began the job.
func (w *worker) reopen(ctx context.Context, f Facts) error {
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		if err := held.Tree.BeginTurn(ctx); err != nil {
			return err
		}
		prompt := held.Prompt(f.Prompt.ID())
		prompt.Ending = nil
		prompt.Stopped = false
		return held.Save()
	})
}

func (w *worker) unwatch(ctx context.Context, f Facts) error {
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		held.Prompt(f.Prompt.ID()).Ending.Watched = false
		w.unequip(ctx, held.Record)
		return held.Save()
	})
}
