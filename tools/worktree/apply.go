package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// A Trial is what taking some changes would result in.
type Trial struct{}

// Apply merges the private copy's changes into the original folder as it is now, all or none.
// Calling it again does what is left. The copy stays.
func (t *Tree) Apply(ctx context.Context, take Take, _ *Trial) (Taken, error) {
	c, picked, err := t.pick(ctx, take.Paths)
	if err != nil {
		return Taken{}, err
	}
	defer c.close()
	if err := picked.history.refuseUnmerged(); err != nil {
		return Taken{}, nothingWas("applied", err)
	}
	taken := Taken{Files: picked.files, LeftOut: picked.leftOut(true)}
	if branch := c.currentBranch(ctx); c.from.Branch != "" && branch != "" && branch != c.from.Branch {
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

// A selection is the part of a copy's work that is to be taken.
type selection struct {
	review
	folders []string // below the top of the checkout; none for all
	skipped []string // the changed files outside them
}

func (s *selection) has(path string) bool {
	return len(s.folders) == 0 || slices.ContainsFunc(s.folders, func(folder string) bool { return folder == "." || within(path, folder) })
}

// pick reads all that Apply and Branch need of the copy, before anything is locked.
func (t *Tree) pick(ctx context.Context, names []string) (*comparison, *selection, error) {
	if !t.Isolated {
		return nil, nil, errors.New("the task has no private copy: its changes are already in place")
	}
	ctx, cancel := context.WithTimeout(ctx, ReadWithin)
	defer cancel()
	c, err := t.compare(ctx)
	if err != nil {
		return nil, nil, err
	}
	s := &selection{}
	if s.review, err = c.review(ctx); err == nil {
		err = s.narrow(t, names)
	}
	if err == nil {
		err = c.refuseOtherRepository(ctx)
	}
	if err == nil {
		err = c.refuseUnresolved(ctx, s)
	}
	if err != nil {
		c.close()
		return nil, nil, err
	}
	return c, s, nil
}

// ErrNoSuchChange is wrapped by the error for a name at which the task changed nothing.
var ErrNoSuchChange = errors.New("the task changed nothing at")

func (s *selection) narrow(t *Tree, names []string) error {
	for _, name := range names {
		readings := t.readings(name)
		i := slices.IndexFunc(readings, func(folder string) bool {
			return name != "" && slices.ContainsFunc(s.changes, func(c git.Change) bool { return folder == "." || within(c.Path, folder) })
		})
		if i < 0 {
			return fmt.Errorf("%w %q", ErrNoSuchChange, name)
		}
		s.folders = append(s.folders, readings[i])
	}
	changes, files := s.changes, s.files
	s.changes, s.files = nil, []File{}
	for i, c := range changes {
		if s.has(c.Path) {
			s.changes, s.files = append(s.changes, c), append(s.files, files[i])
		} else {
			s.skipped = append(s.skipped, files[i].Path)
		}
	}
	return nil
}

func (s *selection) leftOut(flattened bool) []string { return s.review.leftOut(flattened, s.skipped) }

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
