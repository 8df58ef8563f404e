package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/tools/git"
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

// A MovedError means that nothing was written, because the checkout is no longer the one that was tried.
type MovedError struct {
	Files []string // as in File.Path
}

func (e *MovedError) Error() string {
	return "the checkout has changed since the work was tried on it, in " + someOf(e.Files)
}

func someOf(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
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
		return trial, fresh.startUnderLock(ctx, options)
	}
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return nil, err
	}
	defer c.close()
	trial.work = picked.id
	trial.taken = idOf(picked.changes)
	fill := c.tryApply
	if take.Branch != nil {
		fill = c.tryBranch
	}
	if err := fill(ctx, trial, picked, options); err != nil {
		return nil, err
	}
	trial.marks, err = marksOf(trial.Workdir, t.pathsOf(picked.changes))
	if err != nil {
		return nil, err
	}
	trial.Differs, err = c.differencesFrom(ctx, fresh, picked, take)
	return trial, err
}

// RemoveTrial deletes all that Try has made below dir.
func RemoveTrial(dir string) error { return disk.RemoveAll(dir) }

// startUnderLock keeps half of another task's apply out of the copy.
func (t *Tree) startUnderLock(ctx context.Context, options CopyOptions) error {
	unlock, err := t.lockCheckout(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return t.Start(ctx, options, nil)
}

// tryApply plans the very apply against the checkout, and writes the result to the fresh copy.
func (c *comparison) tryApply(ctx context.Context, trial *Trial, picked *selection, options CopyOptions) error {
	if err := picked.history.refuseUnmerged(); err != nil {
		return nothingWas("applied", err)
	}
	target, err := c.task.openTarget()
	if err != nil {
		return err
	}
	defer target.Close()
	set, err := journal.Journal{Dir: filepath.Join(c.scratch, editsDir)}.New(kindApply)
	if err != nil {
		return err
	}
	defer set.Close()
	if err := c.planApply(ctx, target, set, picked.changes); err != nil {
		return err
	}
	trial.result, err = resultOf(set)
	if err != nil {
		return err
	}
	return trial.fill(ctx, options, set)
}

// tryBranch puts the chosen files on the commit that the task began from.
func (c *comparison) tryBranch(ctx context.Context, trial *Trial, picked *selection, options CopyOptions) (err error) {
	t := c.task
	options.Base, err = c.baseCommit(ctx, picked.history)
	if err != nil {
		return err
	}
	source, err := t.openCopy()
	if err != nil {
		return err
	}
	defer source.Close()
	set, err := journal.Journal{Dir: filepath.Join(c.scratch, editsDir)}.New(kindApply)
	if err != nil {
		return err
	}
	defer set.Close()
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
	if options.Base == "" { // before the first commit, the branch has no other file
		return trial.fillEmpty(ctx, options, set)
	}
	return trial.fill(ctx, options, set)
}

func (trial *Trial) fill(ctx context.Context, options CopyOptions, set *journal.Set) error {
	if err := trial.base.startUnderLock(ctx, options); err != nil {
		return err
	}
	return writeAfters(ctx, trial.Workdir, set)
}

func (trial *Trial) fillEmpty(ctx context.Context, options CopyOptions, set *journal.Set) error {
	if err := trial.base.startUnderLock(ctx, options); err != nil {
		return err
	}
	g := trial.base.git(trial.Top)
	entries, err := g.Entries(ctx)
	for _, e := range entries {
		err = errors.Join(err, os.Remove(filepath.Join(trial.Top, e.Path)))
	}
	if err := errors.Join(err, os.Remove(g.Index)); err != nil {
		return err
	}
	return writeAfters(ctx, trial.Workdir, set)
}

// differencesFrom says in a few phrases why a check may end otherwise in the fresh copy.
func (c *comparison) differencesFrom(ctx context.Context, fresh *Tree, picked *selection, take Take) (phrases []string, err error) {
	then, err1 := c.git.Versions(ctx)
	now, err2 := fresh.git(fresh.tree()).Versions(ctx)
	moved := changesBetween(then, now)
	add := func(phrase string, names []string) {
		if len(names) > 0 {
			phrases = append(phrases, phrase+" "+someOf(names))
		}
	}
	if take.Branch == nil {
		add("the checkout has changed in", c.task.pathsOf(moved))
	} else {
		moved = slices.DeleteFunc(moved, func(change git.Change) bool { return isListed(picked.changes, change.Path) })
		add("it lacks the uncommitted work in", c.task.pathsOf(moved))
	}
	add("it has what the agent's checkout of another commit took away in", picked.dropped)
	add("it lacks the changes to", picked.skipped)
	add("it lacks what the task wrote in a submodule or nested repository:", picked.nested)
	add("it lacks the task's changes to the included", picked.included)
	add("it lacks the ignored", picked.ignored)
	output := slices.Clone(c.commands.Ignored)
	for _, path := range slices.Sorted(maps.Keys(c.commands.Output)) {
		output = append(output, c.task.relative(string(path)))
	}
	add("it has only what setup and the check make anew of", output)
	return phrases, errors.Join(err1, err2)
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

// Unchanged returns a trial without a copy if what would result from take is provably what the last
// command in the task's copy began on. Otherwise it returns nil.
func (t *Tree) Unchanged(ctx context.Context, take Take, options CopyOptions) (*Trial, error) {
	log, err := t.commandLog()
	if err != nil || log.BeganOn == "" || log.Running != nil {
		return nil, err
	}
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if len(picked.skipped)+len(c.dropped) > 0 || c.fingerprintOf(picked.changes) != log.BeganOn {
		return nil, nil
	}
	isSame, err := c.isStartUnchanged(ctx, take, options)
	if !isSame || err != nil {
		return nil, err
	}
	return &Trial{base: t, work: picked.id, taken: picked.id}, nil
}

// isStartUnchanged reports whether a fresh copy for take would be the task's starting point.
func (c *comparison) isStartUnchanged(ctx context.Context, take Take, options CopyOptions) (bool, error) {
	now, moved, err := c.movesOfCheckout(ctx)
	if err != nil {
		return false, err
	}
	if take.Branch != nil {
		uncommitted, err := c.git.Uncommitted(ctx, c.from.Commit)
		if err != nil || len(uncommitted)+len(c.from.Nested) > 0 {
			return false, err
		}
	} else if len(moved) > 0 || options.Base != "" && len(c.from.Nested) > 0 {
		return false, nil
	}
	generated := now.Included
	now.Included = nil
	task := *c.task
	task.options = options
	now.task = &task
	if err := errors.Join(now.listIgnored(ctx), now.chooseIncluded(ctx)); err != nil {
		return false, err
	}
	if !slices.Equal(union(generated, now.Included), union(c.from.Included, nil)) {
		return false, nil
	}
	return !slices.ContainsFunc(c.from.Included, func(path disk.RawPath) bool { return c.isWrittenInCheckout(ctx, string(path)) }), nil
}

// movesOfCheckout names the files, other than ignored ones, in which the checkout differs from the starting point.
func (c *comparison) movesOfCheckout(ctx context.Context) (now *snapshot, moved []string, err error) {
	now, err = c.snapshotCheckout(ctx, false, nil)
	if err != nil {
		return nil, nil, err
	}
	before, err1 := c.git.Versions(ctx)
	after, err2 := now.git.Versions(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return nil, nil, err
	}
	moved = c.task.pathsOf(changesBetween(before, after))
	for _, path := range union(c.from.Nested, now.Nested) {
		isNewOrGone := slices.Contains(c.from.Nested, path) != slices.Contains(now.Nested, path)
		if isNewOrGone || covers(c.from.Submodules, string(path)) && c.hasSubmoduleMoved(ctx, string(path)) {
			moved = append(moved, c.task.relative(string(path)))
		}
	}
	return now, moved, ctx.Err()
}

// hasSubmoduleMoved is true, too, where that cannot be told.
func (c *comparison) hasSubmoduleMoved(ctx context.Context, path string) bool {
	submodule := c.task.submodule(path)
	if repositoryAt(submodule.Root) == nil { // it is not checked out
		return c.isWrittenInCheckout(ctx, path)
	}
	inner, err := submodule.compareAt(submodule.Root)
	if err != nil {
		return true
	}
	defer inner.close()
	_, moved, err := inner.movesOfCheckout(ctx)
	return err != nil || len(moved) > 0
}

func (c *comparison) isWrittenInCheckout(ctx context.Context, path string) bool {
	return isWrittenIn(ctx, c.task.Root, path, func(written time.Time) bool { return !written.Before(c.from.Began) })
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
	c, err := trial.base.compareAt(trial.base.Root)
	if err != nil {
		return err
	}
	defer c.close()
	_, moved, err := c.movesOfCheckout(ctx)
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
