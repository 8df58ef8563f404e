package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	stop    func() // ends releasePipes

	// isTasksRepository, if set, says which new repositories candidates enters. The others join from.Nested.
	isTasksRepository func(folder string) bool

	// Set by candidates.
	links   []string       // the ignoredLinks that it passed over
	ignored []disk.RawPath // the ignored files and folders

	// Set by work.
	differing []git.Change // all differences, whoever wrote them
	dropped   []git.Change // see withoutDropped; from the agent's commit to the starting point
	past      history
	commands  commandLog
	turns     turnLog

	hasUnlistedOutput bool // set by review: whether a command wrote a file that git does not see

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
	return t.compareAt(t.tree())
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

// candidates returns the starting point's entries for the files that may have changed, sorted.
func (c *comparison) candidates(ctx context.Context) ([]git.Entry, error) {
	var forced []git.Entry
	var group errgroup.Group
	group.Go(func() error {
		forced = c.task.forced(ctx, c.git, c.scratch, c.from)
		return nil
	})
	candidates, nested, others, err := c.task.scan(ctx, c.git, c.listAndSettle)
	if err := errors.Join(err, group.Wait()); err != nil {
		return nil, err
	}
	candidates, err = c.withoutStandIns(ctx, candidates)
	if err != nil {
		return nil, err
	}
	for _, folder := range nested {
		if c.isTasksRepository != nil && !c.isTasksRepository(folder) {
			c.from.Nested = union(c.from.Nested, []disk.RawPath{disk.RawPath(folder)})
		}
	}
	inside, err := c.task.insideNested(ctx, c.git, c.scratch, nested, c.from)
	candidates = slices.DeleteFunc(slices.Concat(candidates, inside, forced), c.onlyUnignored)
	candidates = slices.DeleteFunc(candidates, func(e git.Entry) bool { return !e.Present() && c.from.isScaffolding(e.Path) })
	c.links = c.ignoredLinks(ctx, candidates)
	c.ignored = others.ignored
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
