package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// A Trial is what taking some of a task's changes would result in. Given one, Apply and Branch write
// exactly that, or nothing.
type Trial struct {
	Top     string   // of the copy in which to run the check; empty if Unchanged has shown that to be needless
	Workdir string   // the task's folder in it
	Differs []string // how it differs from the task's copy

	base   *Tree             // whose starting point is what the changes were put on
	work   string            // the id of all of the task's changes
	taken  string            // the id of those that were tried
	result map[string]string // what each edit of an apply wrote
	marks  map[string]string // the files of the work before the run, from the task's folder
}

// Try makes a fresh copy below dir of what would result from take: the checkout as it is now with the
// chosen changes, or the branch's files. Nothing else of the task's copy gets there. For one dir, the
// copy is always in the same place. WithoutTask leaves the changes out.
func (t *Tree) Try(ctx context.Context, dir string, take Take, options CopyOptions, withoutTask bool) (*Trial, error) {
	if err := RemoveTrial(dir); err != nil {
		return nil, err
	}
	fresh := &Tree{
		Dir: dir, Locks: t.Locks, Source: t.Source, Isolated: true,
		Root: t.Root, Prefix: t.Prefix, Name: folderName(t.Root, filepath.Base(dir)), owner: t,
	}
	trial := &Trial{base: fresh, Top: fresh.tree(), Workdir: fresh.CopyPath()}
	options.Base = ""
	if withoutTask {
		return trial, fresh.Start(ctx, options, nil)
	}
	if err := t.fillTrial(ctx, trial, take, options); err != nil {
		return nil, err
	}
	return trial, nil
}

func (t *Tree) fillTrial(ctx context.Context, trial *Trial, take Take, options CopyOptions) error {
	// The checkout is copied while the work is read.
	var copying errgroup.Group
	copyCtx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		_ = copying.Wait()
	}()
	if take.Branch == nil {
		copying.Go(func() error { return trial.base.Start(copyCtx, options, nil) })
	}
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return err
	}
	defer c.close()
	trial.work = picked.id
	trial.taken = idOf(picked.changes)
	set, err := journal.Journal{Dir: filepath.Join(c.scratch, editsDir)}.New(kindApply)
	if err != nil {
		return err
	}
	defer set.Close()
	if take.Branch == nil {
		trial.result, err = c.tryApply(ctx, set, picked)
	} else {
		err = c.tryBranch(ctx, set, picked, trial.base, options)
	}
	if err != nil {
		return err
	}
	if err := copying.Wait(); err != nil {
		return err
	}
	if err := trial.base.writeToCopy(ctx, set); err != nil {
		return err
	}
	trial.marks, err = marksOf(trial.Workdir, t.pathsOf(picked.changes))
	if err != nil {
		return err
	}
	trial.Differs, err = c.differencesFrom(ctx, trial.base, picked, take)
	return err
}

// RemoveTrial deletes all that Try has made below dir.
func RemoveTrial(dir string) error { return disk.RemoveAll(dir) }

// SetTrialAside frees dir at once, by a rename within the same folder. It returns what to give RemoveTrial.
func SetTrialAside(dir string) (aside string, err error) {
	aside = fmt.Sprint(dir, "-done-", time.Now().UnixNano())
	err = disk.WhileBusy(func() error { return os.Rename(dir, aside) })
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return aside, err
}

// tryApply plans the very apply against the checkout, and returns its result.
func (c *comparison) tryApply(ctx context.Context, set *journal.Set, picked *selection) (map[string]string, error) {
	if err := picked.history.refuseUnmerged(); err != nil {
		return nil, nothingWas("applied", err)
	}
	target, err := c.task.openTarget()
	if err != nil {
		return nil, err
	}
	defer target.Close()
	if err := c.planApply(ctx, target, set, picked.changes); err != nil {
		return nil, err
	}
	return resultOf(set)
}

// tryBranch starts the fresh copy from the commit that the task began from, and plans to put the chosen files on it.
func (c *comparison) tryBranch(ctx context.Context, set *journal.Set, picked *selection, fresh *Tree, options CopyOptions) error {
	t := c.task
	source, err := t.openCopy()
	if err != nil {
		return err
	}
	defer source.Close()
	conflicts := ConflictError{outcome: "put on a branch"}
	for _, change := range picked.changes {
		if !within(change.Path, t.Prefix) {
			_ = conflicts.collect(t.relative(change.Path), errOutside)
			continue
		}
		content, err := readContent(source, change.Path)
		if err != nil {
			return err
		}
		if err := set.Add(t.relative(change.Path), nil, journal.Content{}, content); err != nil {
			return err
		}
	}
	if err := conflicts.orNil(); err != nil {
		return err
	}
	options.Base, err = c.baseCommit(ctx, picked.history)
	if err != nil {
		return err
	}
	if err := fresh.Start(ctx, options, nil); err != nil || options.Base != "" {
		return err
	}
	// Before the first commit, the branch has no other file.
	g := fresh.git(fresh.tree())
	entries, err := g.Entries(ctx)
	for _, e := range entries {
		err = errors.Join(err, os.Remove(filepath.Join(g.Tree, e.Path)))
	}
	return errors.Join(err, os.Remove(g.Index))
}

// Rewritten names the files of the work that have changed in the trial's copy since Try.
func (trial *Trial) Rewritten(ctx context.Context) ([]string, error) {
	if len(trial.marks) == 0 {
		return nil, nil
	}
	now, err := marksOf(trial.Workdir, slices.Collect(maps.Keys(trial.marks)))
	return differingKeys(trial.marks, now), errors.Join(err, ctx.Err())
}

// marksOf sums up each file's content and run bit.
func marksOf(folder string, paths []string) (map[string]string, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	marks := map[string]string{}
	for _, path := range paths {
		content, err := readContent(root, path)
		if err != nil {
			return nil, err
		}
		marks[path], err = markOf(content)
		if err != nil {
			return nil, err
		}
	}
	return marks, nil
}

func markOf(content journal.Content) (string, error) {
	sum, err := content.Data.Digest()
	return fmt.Sprint(content.Exists, content.IsLink(), content.Mode&0o100, sum), err
}

// resultOf has the mark of what each edit of a set leaves.
func resultOf(set *journal.Set) (map[string]string, error) {
	marks := map[string]string{}
	for _, e := range set.Edits {
		content, err := set.Load(e.After)
		if err != nil {
			return nil, err
		}
		marks[string(e.Path)], err = markOf(content)
		if err != nil {
			return nil, err
		}
	}
	return marks, nil
}

// differingKeys is sorted.
func differingKeys(a, b map[string]string) []string {
	keys := union(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	return slices.DeleteFunc(keys, func(key string) bool { return a[key] == b[key] })
}

// requireWork fails unless the chosen changes are those that were tried. Like the next two, it lets all pass without a trial.
func (trial *Trial) requireWork(picked *selection) error {
	if trial != nil && (trial.work != picked.id || trial.taken != idOf(picked.changes)) {
		return ErrNotExpected
	}
	return nil
}

// requireCheckout is called under the checkout's lock.
func (trial *Trial) requireCheckout(ctx context.Context) error {
	if trial == nil {
		return nil
	}
	moved, err := trial.base.movesOfCheckout(ctx)
	if len(moved) > 0 {
		return &MovedError{moved}
	}
	return err
}

// requireResult catches what git does not see: an edit that was taken back meanwhile, or other line ends.
func (trial *Trial) requireResult(set *journal.Set) error {
	if trial == nil || trial.result == nil {
		return nil
	}
	result, err := resultOf(set)
	moved := differingKeys(trial.result, result)
	if err == nil && len(moved) > 0 {
		return &MovedError{moved}
	}
	return err
}
