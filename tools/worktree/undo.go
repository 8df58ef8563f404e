package worktree

import (
	"context"
	"errors"
	"slices"

	"dshbridge/tools/journal"
)

// ErrNothingToUndo is Undo's answer if none of the task's changes is in the checkout, or was.
var ErrNothingToUndo = errors.New("there is nothing to undo")

// Undone is what Undo did.
type Undone struct {
	Files  []File // of the checkout, as the undo changed them
	Redone bool   // an earlier undo was taken back
	// Earlier is how many other undos of a task in place have taken work out that is still out.
	// Each further two undos bring back the next.
	Earlier int
}

// Undo takes the task's changes out of the checkout, three ways and all or none. For a task without
// a copy, a second Undo puts them back.
func (t *Tree) Undo(ctx context.Context) (Undone, error) {
	if _, err := t.Recover(ctx); err != nil {
		return Undone{}, err
	}
	sets, err := t.toUndo(ctx)
	if err != nil {
		return Undone{}, err
	}
	if len(sets) == 0 {
		return Undone{}, ErrNothingToUndo
	}
	undone, err := t.undoSets(ctx, sets)
	if err == nil && !t.Isolated {
		undone.Earlier = t.earlierUndos(ctx)
	}
	return undone, err
}

// toUndo returns the sets that the next undo takes back, the newest first.
func (t *Tree) toUndo(ctx context.Context) ([]*journal.Set, error) {
	if !t.Isolated {
		return t.toUndoInPlace(ctx)
	}
	sets, err := t.journal().Done()
	lastUndo := slices.IndexFunc(sets, func(s *journal.Set) bool { return s.Kind != kindApply })
	if lastUndo >= 0 {
		sets = sets[:lastUndo]
	}
	return sets, err
}

// IsInCheckout reports whether the checkout holds the task's changes, or some of them.
func (t *Tree) IsInCheckout() bool {
	if !t.Isolated {
		return !t.isUndoneInPlace()
	}
	sets, _ := t.journal().Done()
	return len(sets) > 0 && sets[0].Kind == kindApply
}

func (t *Tree) undoSets(ctx context.Context, sets []*journal.Set) (undone Undone, err error) {
	unlock, err := t.lockCheckout(ctx)
	if err != nil {
		return undone, err
	}
	defer unlock()
	target, err := t.openTarget()
	if err != nil {
		return undone, err
	}
	defer target.Close()
	if err := t.refuseUndoElsewhere(ctx); err != nil {
		return undone, nothingWas("undone", err)
	}
	kind := kindUndo
	undone.Redone = sets[0].Kind == kindUndo
	if undone.Redone {
		kind = kindRedo
	}
	set, conflicts, err := t.journal().Reverse(ctx, target, kind, t.mergeOnDisk, sets...)
	if err != nil {
		return undone, err
	}
	defer set.Close()
	refusal := ConflictError{outcome: "undone"}
	for _, c := range conflicts {
		_ = refusal.collect(c.Path, c.Reason)
	}
	if err := refusal.orNil(); err != nil {
		return undone, err
	}
	undone.Files, err = t.counted(ctx, set)
	if err == nil {
		err = t.journal().Write(ctx, target, set)
	}
	return undone, nothingWas("undone", err)
}
