package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A comparison holds a working tree against the starting point. All that it
// writes goes to a scratch folder of its own, so any number can run at once.
type comparison struct {
	task    *Tree
	from    *start
	git     git.Repo
	scratch string
	stop    func()         // ends releasePipes
	links   []string       // set by candidates: the ignoredLinks that it passed over
	ignored []disk.RawPath // likewise, the ignored files and folders

	lfs *lfsContents // once that is needed
}

func (t *Tree) compare(ctx context.Context) (*comparison, error) {
	switch {
	case !t.Tracked && t.Reason == "":
		return nil, errors.New("the task has not started yet")
	case !t.Tracked:
		return nil, fmt.Errorf("changes in %s are not tracked: %s", t.Source, t.Reason)
	case !disk.Exists(t.path(startFile)):
		return nil, errors.New("the task has been removed")
	case !disk.Exists(filepath.Join(t.tree(), t.Prefix)):
		return nil, fmt.Errorf("the task's folder %s is gone. Put it back, or close the task (an isolated one with discard)", t.Workdir)
	}
	c, err := t.compareAt(t.tree())
	if err == nil {
		c.settleIndex(ctx)
	}
	return c, err
}

func (t *Tree) compareAt(tree string) (*comparison, error) {
	c := &comparison{task: t, from: &start{}, git: t.git(tree)}
	err := readJSON(t.path(startFile), c.from)
	if err != nil {
		return nil, err
	}
	if c.scratch, err = os.MkdirTemp(t.path(), "scratch"); err != nil {
		return nil, err
	}
	c.git.Alternates = append(c.git.Alternates, c.git.Objects)
	c.git.Objects, c.stop = c.scratch, releasePipes(tree)
	if err := os.Mkdir(filepath.Join(c.scratch, "pack"), 0o700); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *comparison) close() {
	c.stop()
	_ = os.RemoveAll(c.scratch)
}

// settleIndex rewrites the index once its files are old enough. Until then git
// must read each file that is as young as the index, which in a copy is most.
func (c *comparison) settleIndex(ctx context.Context) {
	settled := c.from.Time.Truncate(time.Second).Add(time.Second)
	info, err := os.Stat(c.git.Index)
	if err != nil || !info.ModTime().Before(settled) || time.Now().Before(settled) {
		return
	}
	lock := flock.New(c.task.path(startLockFile))
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	defer func() { _ = lock.Unlock() }()
	g := c.git
	g.Index = filepath.Join(c.scratch, "settled")
	if disk.CopyFile(c.git.Index, g.Index) != nil {
		return
	}
	if _, err := g.Run(ctx, "update-index", "-q", "--refresh", "--force-write-index"); err == nil {
		_ = os.Rename(g.Index, c.git.Index) // a failure only costs time
	}
}

// candidates returns the starting point's entries for the files that may have changed, sorted.
func (c *comparison) candidates(ctx context.Context) ([]git.Entry, error) {
	var forced []git.Entry
	var group errgroup.Group
	group.Go(func() error {
		forced = c.task.forced(ctx, c.git, c.scratch, c.from)
		return nil
	})
	candidates, nested, ignored, err := c.task.scan(ctx, c.git)
	if err := errors.Join(err, group.Wait()); err != nil {
		return nil, err
	}
	candidates, err = c.withoutStandIns(ctx, candidates)
	if err != nil {
		return nil, err
	}
	inside, err := c.task.insideNested(ctx, c.git, c.scratch, nested, c.from)
	candidates = slices.DeleteFunc(slices.Concat(candidates, inside, forced), c.onlyUnignored)
	candidates = slices.DeleteFunc(candidates, func(e git.Entry) bool { return !e.Present() && c.from.isScaffolding(e.Path) })
	c.links, c.ignored = c.ignoredLinks(ctx, candidates), ignored
	candidates = slices.DeleteFunc(candidates, func(e git.Entry) bool {
		_, found := slices.BinarySearch(c.links, e.Path)
		return found
	})
	slices.SortStableFunc(candidates, func(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(candidates, func(a, b git.Entry) bool { return a.Path == b.Path }), err
}

// onlyUnignored reports whether a file that looks new was there all along,
// under an ignore rule that has since been dropped.
func (c *comparison) onlyUnignored(e git.Entry) bool {
	if c.task.Isolated || e.Present() || !covers(c.from.Ignored, e.Path) {
		return false
	}
	info, err := os.Lstat(filepath.Join(c.git.Tree, e.Path))
	return err == nil && info.ModTime().Before(c.from.Time)
}

// diff runs git diff-index between entries and the same paths in a working
// tree. It uses an index of those alone, so its cost follows their number.
func (c *comparison) diff(ctx context.Context, tree string, entries []git.Entry, options ...string) (string, error) {
	if len(entries) == 0 {
		return "", nil
	}
	g := c.git
	g.Tree, g.Index = tree, filepath.Join(c.scratch, "index")
	g.Throwaway = true
	defer os.Remove(g.Index)
	if err := g.Set(ctx, slices.DeleteFunc(slices.Clone(entries), func(e git.Entry) bool { return !e.Present() })); err != nil {
		return "", err
	}
	before, err := g.Writer().Run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	if err := retry(ctx, func() error { return capture(ctx, g, entries, c.from) }); err != nil {
		return "", err
	}
	args := []string{"diff-index", "--cached", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules"}
	return g.Run(ctx, slices.Concat(args, options, []string{strings.TrimSpace(before), "--"})...)
}
