package task

import (
	"context"
	"errors"
	"time"

	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/worktree"
)

// Undone is what an undo did.
type Undone struct {
	worktree.Undone
	KeptAt  string // where a copy is again
	Branch  string // that the task had made, which stays
	Warning string
}

// Undo takes a task's changes out of the user's folder, and brings a closed copy back. For a task
// without a copy, a second undo puts them back.
func (m *Manager) Undo(ctx context.Context, id string) (undone Undone, err error) {
	r, err := m.Find(id)
	if err != nil {
		return undone, err
	}
	held, err := m.hold(ctx, r)
	if err != nil {
		return undone, err
	}
	defer held.Release()
	if err := m.refuseUndo(ctx, held.Record); err != nil {
		return undone, err
	}
	before := held.Closing
	undone.Branch = before.Branch
	undone.Warning = held.Warning
	held.Warning = ""
	held.Landing = nil
	if held.Tree.Isolated && before.State.IsClosed() {
		// Recorded first, so that a kill cannot leave a task to expire whose work is nowhere else.
		held.Closing = store.Closing{State: store.Kept, At: time.Now()}
		if err := held.Save(); err != nil {
			return undone, err
		}
	}

	undone.Undone, err = held.Tree.Undo(ctx)
	hasDoneSomething := undone.Warning != "" || held.Closing.State != before.State
	if errors.Is(err, worktree.ErrNothingToUndo) && !hasDoneSomething {
		return undone, nothingToUndo(held.Record)
	}
	if err != nil && !errors.Is(err, worktree.ErrNothingToUndo) {
		held.Closing = before
		return undone, errors.Join(supervise.Explain(err, held.Record, ""), held.Save())
	}
	if held.Tree.Isolated {
		undone.KeptAt = held.Tree.Workdir
		m.WakeFollowers(held.Record)
		return undone, errors.Join(held.Tree.Reopen(), held.Save())
	}
	if held.IsClosed() {
		held.Closing = closingInPlace(held.Record)
	}
	return undone, held.Save()
}

// PlanUndo names the files that Undo would change, or refuses as that would.
func (m *Manager) PlanUndo(ctx context.Context, id string) (plan worktree.UndoPlan, err error) {
	r, err := m.Find(id)
	if err != nil {
		return plan, err
	}
	held, err := m.hold(ctx, r)
	if err != nil {
		return plan, err
	}
	defer held.Release()
	if err := m.refuseUndo(ctx, held.Record); err != nil {
		return plan, err
	}
	return held.Tree.PlanUndo(ctx)
}

func (m *Manager) refuseUndo(ctx context.Context, r *store.Record) error {
	if err := requireTracked(r); err != nil {
		return err
	}
	if r.IsLanding() {
		return errBeingLanded
	}
	if !r.Tree.Isolated {
		return m.RequireIdle(ctx, r)
	}
	for _, id := range r.Children {
		child, _ := m.Store.FindTask(id)
		if child != nil && child.Tree.IsInCheckout() && r.Tree.IsInCheckout() {
			err := remedy.New(remedy.CodeParent, remedy.UndoChild, "task %s builds on this one, and is applied. Nothing was undone.", supervise.ShortID(id))
			err.Other = id
			return err
		}
	}
	return nil
}

func nothingToUndo(r *store.Record) error {
	if r.Tree.Isolated {
		return remedy.Invalid("there is nothing to undo: the task's copy is open at %s, and none of it is applied.", r.Tree.Workdir)
	}
	return remedy.Invalid("there is nothing to undo: the task changed no file.")
}

// closingInPlace is the state of a closed task without a copy, after an undo or its reverse.
func closingInPlace(r *store.Record) store.Closing {
	how := store.Closing{State: store.Discarded, At: time.Now(), KeepDays: r.Closing.KeepDays}
	if r.Tree.IsInCheckout() {
		how.State = store.Applied
	}
	if r.Closing.Verdict != nil {
		how.Verdict = &store.Verdict{Status: store.NotRun, Reason: "an undo has changed the files since the check ran"}
	}
	return how
}
