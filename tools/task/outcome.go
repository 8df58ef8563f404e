package task

import (
	"context"
	"slices"

	"dshbridge/dsh"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/turn"
)

// An Outcome is what the bridge knows of a prompt beside its turns.
type Outcome struct {
	WaitingFor supervise.Waiting
	CostUSD    *float64 // nil if unknown
	Check      *Checked // nil without a check, and until the prompt has ended
	Warnings   []string

	Task *store.Record // nil for a session that is no task
	// Changes are nil for a task that is closed or has not started, and unless they were asked for.
	Changes    *Changes
	ChangesErr error // why Changes may not be all
}

// Checked is how a prompt's check stands.
type Checked struct {
	store.Verdict
	Command string // as the caller gave it
	Rounds  int
}

// WaitFor waits until one of the prompts needs the caller or the time is up, and closes the waiters.
// The outcome has a task's changes once its prompt has ended, and sooner with withChanges.
func WaitFor(ctx context.Context, wait *turn.Wait, withChanges bool, waiters ...*Waiter) (turn.Report, Outcome, error) {
	turns := make([]turn.Waiter, len(waiters))
	for i, waiter := range waiters {
		turns[i] = waiter
		defer waiter.Close()
	}
	report, err := wait.For(ctx, turns...)
	if err != nil {
		return report, Outcome{}, err
	}
	// Git gets what is left of the call's time, so that a slow checkout cannot cost the result.
	ctx, cancel := context.WithTimeout(ctx, wait.TimeLeft())
	defer cancel()
	first := slices.IndexFunc(waiters, func(w *Waiter) bool { return w.Session() == report.Turn.Session })
	outcome := waiters[first].outcome(ctx, withChanges || report.Turn.Status.Ended())
	now := report.Session.Projections.WorkingDirectory()
	if r := outcome.Task; r != nil && !r.IsClosed() && now != "" && !folder.Same(now, r.Tree.Workdir) {
		outcome.Warnings = append(outcome.Warnings, "The agent moved to "+now+
			". Work outside the task's folder, or in a git worktree, is not among its changes and is never applied.")
	}
	return report, outcome, nil
}

// outcome goes with the turn that Wait last returned.
func (w *Waiter) outcome(ctx context.Context, withChanges bool) Outcome {
	m := w.manager
	f := w.facts
	var outcome Outcome
	if f.Record != nil && !f.Record.LimitsOnly {
		outcome.Task = f.Record
	}
	r := outcome.Task
	if r != nil && r.Started && !r.IsClosed() && withChanges {
		f.Files = m.inspect(ctx, r)
		changes, err := changesOf(r, f.Files)
		outcome.Changes = &changes
		outcome.ChangesErr = err
	}
	d := supervise.Decide(f)
	outcome.CostUSD = d.CostUSD
	if d.Status == dsh.Running || d.Status == supervise.Blocked {
		outcome.WaitingFor = d.WaitingFor
	}
	if d.Check != nil {
		outcome.Check = &Checked{Verdict: *d.Check, Command: r.Settings.Check}
		if f.Prompt != nil {
			outcome.Check.Rounds = f.Prompt.Rounds()
		}
	}
	outcome.Warnings = m.warningsFor(w.Session(), r, f.Prompt)
	return outcome
}

func (m *Manager) warningsFor(id string, r *store.Record, prompt *store.Prompt) (warnings []string) {
	if _, err := price.Load(m.PricesPath()); err != nil {
		warnings = append(warnings, "costUsd is unknown: "+err.Error()+".")
	}
	if prompt != nil {
		warnings = slices.Concat(warnings, prompt.Warnings)
	}
	const wasDiscardedWarning = "The task was discarded: its work is not in the user's folder."
	switch {
	case r == nil:
		if state, _ := m.Store.DeletedCopy(id); state == store.Discarded {
			warnings = append(warnings, wasDiscardedWarning)
		}
	case wasDiscarded(r):
		warnings = append(warnings, wasDiscardedWarning)
	case !r.Tree.Isolated && r.Tree.Tracked && !r.Tree.IsInCheckout() && r.OpenPrompt() == nil:
		warnings = append(warnings, "The task's changes were undone.")
	case m.IsInterrupted(r):
		warnings = append(warnings, supervise.InterruptedWarning)
	}
	return warnings
}
