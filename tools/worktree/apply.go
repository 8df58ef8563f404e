package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/journal"
)

// Bounds on the part of a call that only reads: the agent can leave things that git is slow on.
const (
	// ReadWithin bounds a look at a task's changes.
	ReadWithin = 45 * time.Second
	// planWithin bounds the merging, during which the checkout is locked.
	planWithin = 2 * time.Minute
)

// Taken is what Apply or Branch took of a task's work.
type Taken struct {
	Files    []File
	LeftOut  []string
	Branch   string
	Warnings []string
}

// A Take says which of a task's changes to take, and how.
type Take struct {
	Paths  []string       // as for Diff; none for all
	Expect string         // if set, the Inspection.ID that the changes must still have
	Branch *BranchRequest // nil for an apply
}

// Apply merges the private copy's changes into the original folder as it is now, all or none.
// Calling it again does what is left. The copy stays.
func (t *Tree) Apply(ctx context.Context, take Take, trial *Trial) (Taken, error) {
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return Taken{}, err
	}
	defer c.close()
	if err := trial.requireWork(picked); err != nil {
		return Taken{}, err
	}
	if err := picked.history.refuseUnmerged(); err != nil {
		return Taken{}, nothingWas("applied", err)
	}
	taken := Taken{Files: picked.files, LeftOut: picked.leftOut(true)}
	branch := c.currentBranch(ctx)
	hasSwitched := c.from.Branch != "" && branch != "" && branch != c.from.Branch
	if hasSwitched {
		taken.Warnings = append(taken.Warnings, fmt.Sprintf("The task began on %s, and was applied on %s.", c.from.Branch, branch))
	}

	unlock, err := t.lockCheckout(ctx)
	if err != nil {
		return Taken{}, err
	}
	defer unlock()
	if _, err := t.recoverLocked(ctx); err != nil {
		return Taken{}, err
	}
	if err := trial.requireCheckout(ctx); err != nil {
		return Taken{}, err
	}
	target, err := t.openTarget()
	if err != nil {
		return Taken{}, err
	}
	defer target.Close()
	set, err := t.journal().New(kindApply)
	if err != nil {
		return Taken{}, err
	}
	defer set.Close()
	if err := c.planApply(ctx, target, set, picked.changes); err != nil {
		return Taken{}, err
	}
	if err := trial.requireResult(set); err != nil {
		return Taken{}, err
	}
	if len(set.Edits) == 0 {
		return taken, nil
	}
	return taken, nothingWas("applied", t.journal().Write(ctx, target, set))
}

// planApply decides every edit, and changes nothing in target.
func (c *comparison) planApply(ctx context.Context, target *os.Root, set *journal.Set, changes []git.Change) error {
	ctx, cancel := context.WithTimeout(ctx, planWithin)
	defer cancel()
	m, err := c.newMerger(ctx, set, c.git.Tree, folderIn{target, c.task.Root, c.task.Prefix}, changes)
	if err != nil {
		return err
	}
	defer m.close()
	if err := readJSON(c.task.path(resultsFile), &m.earlierResults); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := m.findMoves(ctx, changes); err != nil {
		return err
	}
	var conflicts ConflictError
	for _, change := range changes {
		if err := conflicts.collect(c.task.relative(change.Path), errors.Join(ctx.Err(), m.plan(ctx, change))); err != nil {
			return err
		}
	}
	if err := conflicts.orNil(); err != nil {
		return err
	}
	return writeJSON(c.task.path(resultsFile), m.earlierResults)
}

func (t *Tree) targetFolder() string { return filepath.Join(t.Root, t.Prefix) }

// openTarget opens the original folder, which confines every write of Apply and Undo.
func (t *Tree) openTarget() (*os.Root, error) {
	folder := t.targetFolder()
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, fmt.Errorf("the original folder is gone; put it back first: %w", err)
	}
	if resolved != folder {
		return nil, fmt.Errorf("the original folder %s has become a link to %s; put it back first", folder, resolved)
	}
	return os.OpenRoot(folder)
}
