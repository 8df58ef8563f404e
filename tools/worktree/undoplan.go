package worktree

import (
	"context"
	"slices"
)

// An UndoPlan is what the next Undo would do.
type UndoPlan struct {
	Paths  []string `json:"paths"`  // as in Undone.Files
	Redoes bool     `json:"redoes"` // it takes an earlier undo back
}

// PlanUndo writes nothing to the checkout. It may record a turn that is open, so it counts as changing the Tree.
func (t *Tree) PlanUndo(ctx context.Context) (plan UndoPlan, err error) {
	sets, err := t.toUndo(ctx)
	for _, set := range sets {
		for _, edit := range set.Edits {
			plan.Paths = append(plan.Paths, string(edit.Path))
		}
		set.Close()
	}
	slices.Sort(plan.Paths)
	plan.Paths = slices.Compact(plan.Paths)
	plan.Redoes = len(sets) > 0 && sets[0].Kind == kindUndo
	return plan, err
}
