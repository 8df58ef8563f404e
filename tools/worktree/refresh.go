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
// starting point. It returns the files that clash, now or still.
func (t *Tree) Refresh(ctx context.Context, after []*Tree) ([]Clash, error) {
	if len(after) > 0 {
		return nil, errors.New("a task cannot build on another yet")
	}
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
	next, changes, err := c.checkoutNow(ctx)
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
	if err := c.planRefresh(ctx, target, set, changes); err != nil {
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

// checkoutNow takes a new snapshot, and returns how it differs from the starting point.
// It turns c.from into the next starting point's.
func (c *comparison) checkoutNow(ctx context.Context) (*snapshot, []git.Change, error) {
	t := c.task
	r, err := t.repository(ctx)
	if err := errors.Join(c.refuseOtherRepository(ctx), err); err != nil {
		return nil, nil, err
	}
	defer releasePipes(t.Root)()
	s := &snapshot{task: t, repo: r}
	s.setUp()
	s.git.Dir = filepath.Join(c.scratch, "now")
	s.git.Index = filepath.Join(s.git.Dir, "index")
	for _, step := range []func(context.Context) error{s.createGitDir, s.borrowObjects, s.cleanIndex, s.pinAttributes, s.addUncommitted} {
		if err := step(ctx); err != nil {
			return nil, nil, err
		}
	}
	refs, err := c.withRefsOf(r, "checkout")
	before, err1 := c.git.Versions(ctx)
	after, err2 := s.git.Versions(ctx)
	if err := errors.Join(err, err1, err2); err != nil {
		return nil, nil, err
	}
	paths := maps.Clone(before)
	maps.Copy(paths, after)
	var changes []git.Change
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if before[path] != after[path] {
			changes = append(changes, git.Change{Path: path, Before: before[path], After: after[path]})
			c.from.Refreshed = append(c.from.Refreshed, disk.RawPath(path))
		}
	}
	slices.Sort(c.from.Refreshed)
	c.from.Refreshed = slices.Compact(c.from.Refreshed)
	c.from.RefreshedAt, c.from.Converts = time.Now(), s.Converts
	c.from.LFS, c.from.Commit, c.from.Created, c.from.Branch = s.LFS, refs.Head(ctx), r.created(), branchOf(ctx, refs, r)
	return s, changes, nil
}

func (c *comparison) planRefresh(ctx context.Context, target *os.Root, set *journal.Set, changes []git.Change) error {
	changes, err := c.withLFSContent(ctx, changes)
	if err != nil {
		return err
	}
	m, err := c.newMerger(ctx, set, c.task.Root, folderIn{target, c.git.Tree, ""}, changes)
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
	_, _ = g.Run(ctx, "update-index", "-q", "--refresh") // a failure only costs time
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
