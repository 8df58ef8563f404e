package task

import (
	"context"
	"errors"

	"dshbridge/dsh"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// A ConflictError means that nothing was written, and the task is as it was.
type ConflictError struct {
	*worktree.ConflictError
	Task *oldstore.Task
	// Unresolved is set if the files are those of a refresh, which the agent has yet to merge.
	Unresolved bool
}

// explained gives the refusals of package repo their types and codes.
func explained(err error, t *oldstore.Task) error {
	if conflict, is := errors.AsType[*worktree.ConflictError](err); is {
		_, unresolved := errors.AsType[*worktree.UnresolvedError](err)
		return &ConflictError{conflict, t, unresolved}
	}
	if errors.Is(err, worktree.ErrNoSuchChange) {
		return invalid("%v. Each of paths is one changed file or its folder, and no pattern.", err)
	}
	if errors.Is(err, worktree.ErrBranchName) {
		return invalid("%v.", err)
	}
	return err
}

// Undone is what an undo did.
type Undone struct {
	worktree.Undone
	KeptAt  string // where a copy is again
	Branch  string // that the task had made, which stays
	Warning string
}

// Undo takes a task's changes out of the user's folder, and brings a closed copy back. For a task
// without a copy, a second undo puts them back.
func (m *Manager) Undo(ctx context.Context, session string) (undone Undone, err error) {
	t, unlock, err := m.lock(ctx, session)
	if err != nil {
		return undone, err
	}
	defer unlock()
	if err := requireTracked(t, session); err != nil {
		return undone, err
	}
	if !t.Isolated {
		if err := m.requireCopyIdle(ctx, t); err != nil {
			return undone, err
		}
		if err := m.recordLastTurn(ctx, t); err != nil {
			return undone, err
		}
	}
	undone.Branch = t.Closing().Branch
	undone.Undone, err = t.Undo(ctx)
	warning := t.TakeWarning()
	switch {
	case !errors.Is(err, worktree.ErrNothingToUndo):
	case warning != "":
		err = nil // taking back the write that was cut short was the undo
	case t.Isolated:
		return undone, invalid("there is nothing to undo: the task's copy is open at %s, and none of it is applied.", t.Workdir)
	default:
		return undone, invalid("there is nothing to undo: the task changed no file.")
	}
	if undone.Warning = warning; t.Isolated {
		undone.KeptAt = t.Workdir
	}
	return undone, explained(err, t)
}

// recordLastTurn notes what a task without a copy has changed, unless a bridge saw its last turn end.
func (m *Manager) recordLastTurn(ctx context.Context, t *oldstore.Task) error {
	if !t.Tracked {
		return nil
	}
	turn := dsh.Turn{Number: 1} // for a session that DSH has lost
	waiter, err := m.DSH.Await(ctx, t.Session, "")
	if err == nil {
		defer waiter.Close()
		turn, err = waiter.Wait(ctx, ctx, func(dsh.Turn) bool { return true })
	}
	switch {
	case dsh.CodeOf(err) == dsh.CodeNoTurn:
		return nil
	case err != nil && !dsh.IsUnknownSession(err):
		return err
	case turn.Number <= t.LastTurn():
		return nil
	}
	_, err = reviewOf(ctx, t, turn.Number)
	return err
}
