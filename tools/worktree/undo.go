package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/journal"
)

// ErrNothingToUndo is Undo's answer if none of the task's changes is in the checkout, or was.
var ErrNothingToUndo = errors.New("there is nothing to undo")

// Undone is what Undo did.
type Undone struct {
	Files  []File // of the checkout, as the undo changed them
	Redone bool   // an earlier undo was taken back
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
	return t.undoSets(ctx, sets)
}

// toUndo returns the sets that the next undo takes back, the newest first.
func (t *Tree) toUndo(ctx context.Context) ([]*journal.Set, error) {
	if !t.Isolated {
		return t.toUndoInPlace(ctx)
	}
	sets, err := t.doneEditSets()
	if i := slices.IndexFunc(sets, func(s *journal.Set) bool { return s.Kind != kindApply }); i >= 0 {
		sets = sets[:i]
	}
	return sets, err
}

// IsInCheckout reports whether the checkout holds the task's changes, or some of them.
func (t *Tree) IsInCheckout() bool {
	sets, _ := t.doneEditSets()
	if t.Isolated {
		return len(sets) > 0 && sets[0].Kind == kindApply
	}
	return len(sets) == 0 || sets[0].Kind != kindUndo || sets[0].Name < t.lastTurn().Name
}

func (t *Tree) undoSets(ctx context.Context, sets []*journal.Set) (undone Undone, err error) {
	for _, s := range sets {
		defer s.Close()
	}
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
	if undone.Redone = sets[0].Kind == kindUndo; undone.Redone {
		kind = kindRedo
	}
	set, conflicts, err := t.reverse(ctx, target, kind, sets...)
	if err != nil {
		return undone, err
	}
	defer set.Close()
	if len(conflicts.Files) > 0 {
		return undone, conflicts
	}
	if undone.Files, err = t.counted(ctx, set); err == nil {
		err = t.writeCheckout(ctx, target, set)
	}
	return undone, nothingWas("undone", err)
}

// counted lists what a set changes, with counts of lines.
func (t *Tree) counted(ctx context.Context, set *journal.Set) ([]File, error) {
	files := filesOf(set)
	if len(files) == 0 {
		return files, nil
	}
	c, err := t.compareAt(t.Root)
	if err != nil {
		return nil, err
	}
	defer c.close()
	g, err := c.emptyGitDir("counted", false)
	if err != nil {
		return nil, err
	}
	i, err := g.ImportTo(ctx, "HEAD", "", "dshbridge <> 0 +0000")
	if err != nil {
		return nil, err
	}
	for _, side := range []func(journal.Edit) journal.Stored{func(e journal.Edit) journal.Stored { return e.Before }, func(e journal.Edit) journal.Stored { return e.After }} {
		i.Commit("", "")
		for n, e := range set.Edits {
			c, failed := set.Load(side(e))
			err = errors.Join(err, failed)
			i.SetData(fmt.Sprint(n), git.ModeFile, c.Data)
		}
	}
	if _, err := i.Finish(err); err != nil {
		return nil, err
	}
	out, err := g.Run(ctx, "diff-tree", "-z", "--numstat", "--no-renames", "HEAD^", "HEAD")
	counts := parseNumstat(git.Fields(out))
	for n := range files {
		count := counts[fmt.Sprint(n)]
		files[n].Added, files[n].Removed, files[n].Binary = count.Added, count.Removed, count.Binary
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}
