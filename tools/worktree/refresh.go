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
	"strings"
	"time"

	"dshbridge/internal/atomicfile"
	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// Refresh merges the checkout's present files into the copy, all or none, and makes them the
// starting point, with the work of after as for Start. It returns the files that clash, now or still.
func (t *Tree) Refresh(ctx context.Context, after []*Tree) ([]Clash, error) {
	if !t.Isolated {
		return nil, errors.New("the task has no private copy: it already works on the checkout's present files")
	}
	ctx, cancel := context.WithTimeout(ctx, planWithin)
	defer cancel()
	unlock, err := t.lockCheckout(ctx) // or half of another task's apply could come in
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := t.recoverLocked(ctx); err != nil {
		return nil, err
	}
	// That work would become part of the starting point, and an undo would then look like the user's deletion of it.
	if t.IsInCheckout() {
		return nil, fmt.Errorf("nothing was refreshed: an earlier apply has put the task's changes into %s. Undo the task first, which keeps them in its copy", t.Source)
	}
	c, err := t.compare(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if _, err := c.work(ctx, ""); err != nil {
		return nil, nothingWas("refreshed", err)
	}
	next, changes, err := c.checkoutNow(ctx, after)
	if err != nil {
		return nil, nothingWas("refreshed", err)
	}
	target, err := t.openCopy()
	if err != nil {
		return nil, err
	}
	defer target.Close()
	set, err := t.journal().New(kindRefresh)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	if err := c.planRefresh(ctx, target, set, next, changes); err != nil {
		return nil, nothingWas("refreshed", err)
	}
	gitFiles := c.commitRefresh(ctx, next, changes)
	err = t.journal().WriteAndForget(ctx, target, set, func() error {
		if err := c.prepareStart(context.WithoutCancel(ctx), next, changes); err != nil {
			return err
		}
		// Before the starting point moves: after a kill, a copy's HEAD may be ahead of it, but never behind.
		gitFiles.writeTo(target)
		return journal.BeforeStep()
	})
	if err != nil {
		return nil, nothingWas("refreshed", errors.Join(err, os.RemoveAll(t.path(nextStartFile))))
	}
	if err := errors.Join(journal.BeforeStep(), t.moveStart()); err != nil {
		return nil, err
	}
	return c.unresolved(target), nil
}

// openCopy opens the copy, which confines every write of Refresh.
func (t *Tree) openCopy() (*os.Root, error) {
	if info, err := os.Lstat(t.tree()); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the copy at %s is no longer a folder", t.tree())
	}
	return os.OpenRoot(t.tree())
}

// snapshotCheckout makes an index of the checkout as it is now. With keep, the objects that it needs
// outlive the comparison.
func (c *comparison) snapshotCheckout(ctx context.Context, keep bool, parents []*Tree) (*snapshot, error) {
	t := c.task
	r, err := t.repository(ctx)
	if err != nil {
		return nil, err
	}
	defer releasePipes(t.Root)()
	s := &snapshot{task: t, repo: r, parents: parents}
	s.setUp()
	s.git.Dir = filepath.Join(c.scratch, "now")
	s.git.Index = filepath.Join(s.git.Dir, "index")
	steps := []func(context.Context) error{s.createGitDir}
	if keep || r.enabled("index.sparse", false) {
		steps = append(steps, s.borrowObjects)
	} else {
		s.git.Objects = c.scratch
		s.git.Alternates = r.objectDirs()
	}
	for _, step := range append(steps, s.cleanIndex, s.pinAttributes, s.addUncommitted, s.addParents) {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// checkoutNow takes a new snapshot, and returns what it has that the copy was not given or has dropped.
// It turns c.from into the next starting point's.
func (c *comparison) checkoutNow(ctx context.Context, parents []*Tree) (*snapshot, []git.Change, error) {
	if err := c.refuseOtherRepository(ctx); err != nil {
		return nil, nil, err
	}
	s, err := c.snapshotCheckout(ctx, true, parents)
	if err != nil {
		return nil, nil, err
	}
	refs, err := c.withRefsOf(s.repo, "checkout")
	before, err1 := c.git.Versions(ctx)
	after, err2 := s.git.Versions(ctx)
	if err := errors.Join(err, err1, err2); err != nil {
		return nil, nil, err
	}
	changes := map[string]git.Change{}
	for _, change := range changesBetween(before, after) {
		i, differs := findChange(c.differing, change.Path)
		if differs && c.isStillOutput(c.differing[i]) { // which gives way
			change.Before = c.differing[i].After
		}
		changes[change.Path] = change
	}
	for _, change := range c.dropped {
		changes[change.Path] = git.Change{Path: change.Path, Before: change.Before, After: after[change.Path]}
	}
	for path := range changes {
		c.from.Refreshed = append(c.from.Refreshed, disk.RawPath(path))
	}
	c.from.Refreshed = union(c.from.Refreshed, nil)
	c.from.RefreshedAt = time.Now()
	c.from.Converts = s.Converts
	c.from.LFS = s.LFS
	c.from.identity = identity{Commit: refs.Head(ctx), Created: s.repo.created()}
	c.from.Branch = branchOf(ctx, refs, s.repo)
	return s, slices.SortedFunc(maps.Values(changes), byPath), nil
}

func (c *comparison) planRefresh(ctx context.Context, target *os.Root, set *journal.Set, next *snapshot, changes []git.Change) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool { return c.Before == c.After })
	source, err := next.folderWith(ctx, changes, c.scratch)
	if err != nil {
		return err
	}
	changes, err = c.withLFSContent(ctx, changes)
	if err != nil {
		return err
	}
	m, err := c.newMerger(ctx, set, source, folderIn{target, c.git.Tree, ""}, changes)
	if err != nil {
		return err
	}
	defer m.close()
	// Deletions come first, so that it is known which of them leave room for a new file.
	for _, change := range disk.DeletionsFirst(changes, func(c git.Change) bool { return c.After.Present() }) {
		err := m.plan(ctx, change)
		if _, clash := errors.AsType[conflict](err); clash {
			m.deleted[change.Path] = false
			err = m.markClash(ctx, change)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// ruleFiles, in a task's git directory, say how it sees files. They move with the starting point.
var ruleFiles = []string{"config", "info/exclude", "info/attributes", globalAttributesFile}

// rules returns what one of ruleFiles holds after a refresh. The settings stay those that the copy
// was made under, but core.autocrlf can be switched on: the checkout's files have CRLF from then on.
func (s *snapshot) rules(name string) string {
	if name != "config" {
		return disk.ReadSmall(filepath.Join(s.git.Dir, name))
	}
	config, autocrlf := disk.ReadSmall(s.task.path(gitDir, name)), s.repo.carried("core.autocrlf")
	if s.repo.enabled("core.autocrlf", false) && !strings.HasSuffix(config, autocrlf) {
		config += autocrlf
	}
	return config
}

// nextPath is where a file of the git directory waits for moveStart.
func (t *Tree) nextPath(name string) string { return t.path(gitDir, "next-"+filepath.Base(name)) }

// prepareStart stores the next starting point beside the present one.
func (c *comparison) prepareStart(ctx context.Context, next *snapshot, changes []git.Change) error {
	for _, name := range ruleFiles {
		if err := atomicfile.Write(c.task.nextPath(name), []byte(next.rules(name))); err != nil {
			return err
		}
	}
	g := c.git
	g.Index = c.task.nextPath("index")
	_ = os.Remove(g.Index + ".lock") // which a kill can leave
	if err := disk.CopyFile(c.git.Index, g.Index); err != nil {
		return err
	}
	if err := g.Set(ctx, git.Afters(changes)); err != nil {
		return err
	}
	_ = g.RefreshIndex(ctx) // a failure only costs time
	c.markRefreshedLFS(ctx, changes)
	return writeJSON(c.task.path(nextStartFile), c.from)
}

// moveStart makes a prepared starting point the present one. After a kill it does what is left.
func (t *Tree) moveStart() error {
	if !disk.Exists(t.path(nextStartFile)) {
		return nil
	}
	unlock, err := lockFileAt(context.Background(), t.path(startLockFile))
	if err != nil {
		return err
	}
	defer unlock()
	for _, name := range slices.Concat(ruleFiles, []string{"index"}) {
		err := disk.WhileBusy(func() error { return os.Rename(t.nextPath(name), t.path(gitDir, name)) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return disk.WhileBusy(func() error { return os.Rename(t.path(nextStartFile), t.path(startFile)) })
}
