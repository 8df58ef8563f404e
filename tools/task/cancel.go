package task

import (
	"context"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

// stopsWithin bounds the wait for the supervisor to record that a cancelled prompt has ended.
const stopsWithin = 30 * time.Second

// Cancelled is what a cancel ended, and the background work that goes on.
type Cancelled struct {
	dsh.Activity
	Dropped []string // the texts of the task's prompts that had not been sent
}

// Cancel ends a session's work, its landing and its queued prompts, or only one prompt.
// With background it also stops the subagents, goals and jobs.
func (m *Manager) Cancel(ctx context.Context, id, promptID string, background bool) (Cancelled, error) {
	r, _ := m.Store.FindTask(id) // an unreadable record must not stop a cancel
	if r == nil || promptID != "" && r.Prompt(promptID) == nil {
		ended, err := m.cancelInDSH(ctx, id, promptID, background)
		return Cancelled{Activity: ended}, err
	}
	// The lock is kept until DSH has stopped, or the supervisor could send the next prompt into the cancel.
	waiting, stop := m.DSH.UntilFrozen(ctx)
	defer stop()
	held, err := m.Store.Hold(waiting, r)
	if err != nil {
		return Cancelled{}, err
	}
	defer held.Release()
	r = held.Record
	cancelled, err := markCancelled(held, promptID)
	isRecorded := err == nil
	if err != nil && !worktree.IsDiskFull(err) {
		return cancelled, err
	}
	// A task has one prompt in DSH at a time, whose running turn may be a follow-up's.
	if promptID == "" || cancelled.Running {
		ended, err := m.cancelInDSH(ctx, id, "", background)
		if err != nil && !dsh.IsUnknownSession(err) {
			return cancelled, err
		}
		cancelled.Running = cancelled.Running || ended.Running
		cancelled.Queued += ended.Queued
		cancelled.Background = ended.Background
	} else if r.OpenPrompt() == nil {
		if cancelled.Activity, err = m.cancelInDSH(ctx, id, promptID, background); err != nil {
			return cancelled, err
		}
	}
	held.Release()
	if !isRecorded {
		return cancelled, nil
	}
	if err := m.awaitStopped(ctx, r); err != nil || len(cancelled.Background) == 0 {
		return cancelled, err
	}
	now, err := m.DSH.Activity(ctx, id) // the supervisor has stopped the subagents since
	cancelled.Background = slices.DeleteFunc(cancelled.Background, func(work dsh.Work) bool {
		return work.Kind != dsh.WorkShell && !slices.ContainsFunc(now.Background, func(left dsh.Work) bool { return left.ID == work.ID })
	})
	return cancelled, err
}

// markCancelled records the cancel, so that the supervisor sends nothing more.
func markCancelled(held *store.Held, promptID string) (cancelled Cancelled, err error) {
	for i := range held.Prompts {
		prompt := &held.Prompts[i]
		if prompt.Ending != nil || promptID != "" && !prompt.Has(promptID) {
			continue
		}
		prompt.Cancelled = true
		if prompt.WasSent() || prompt.Command != "" {
			cancelled.Running = true
		} else {
			cancelled.Queued++
			cancelled.Dropped = append(cancelled.Dropped, prompt.Messages[0].Text)
		}
	}
	isMarked := cancelled.Running || cancelled.Queued > 0
	if held.IsLanding() && (promptID == "" || isMarked) {
		held.Landing.Cancelled = true
		cancelled.Running = cancelled.Running || !isMarked
		isMarked = true
	}
	if !isMarked {
		return cancelled, nil
	}
	return cancelled, held.SaveWork()
}

func (m *Manager) cancelInDSH(ctx context.Context, id, promptID string, background bool) (dsh.Activity, error) {
	ended, err := m.DSH.Cancel(ctx, id, promptID)
	if err != nil || !background {
		return ended, err
	}
	if promptID != "" && !ended.Running {
		if now, err := m.DSH.Activity(ctx, id); err != nil || now.Running {
			return ended, err // the work is another prompt's
		}
	}
	ended.Background, err = m.DSH.StopBackground(ctx, id)
	return ended, err
}

// awaitStopped returns once all that was cancelled has ended, so that the next call sees it so.
func (m *Manager) awaitStopped(ctx context.Context, r *store.Record) error {
	if err := m.resume(ctx, r); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, stopsWithin)
	defer cancel()
	_, err := m.awaitRecord(waiting, r, func(r *store.Record) bool {
		isStopping := slices.ContainsFunc(r.Prompts, func(p store.Prompt) bool { return p.Cancelled && p.Ending == nil })
		isLandingStopping := r.IsLanding() && r.Landing.Cancelled && r.OpenPrompt() == nil
		return !isStopping && !isLandingStopping
	})
	return err
}
