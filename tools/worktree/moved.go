package worktree

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"dshbridge/tools/internal/disk"
)

// A MovedError means that nothing was written, because the checkout is no longer the one that was tried.
type MovedError struct {
	Files []string // as in File.Path
}

func (e *MovedError) Error() string {
	return "the checkout has changed since the work was tried on it, in " + someOf(e.Files)
}

// checkoutIndex, in a copy's git directory, is the first starting point with the times of the checkout's files.
const checkoutIndex = "checkout-index"

// keepCheckoutIndex comes before the index gets the times of the copy's files.
func (s *snapshot) keepCheckoutIndex(context.Context) error {
	if s.baseCommit == "" && len(s.inherited) == 0 {
		_ = os.Link(s.git.Index, s.task.path(gitDir, checkoutIndex)) // a failure only costs time
	}
	return nil
}

// movesOfCheckout names the files, other than ignored ones, in which the checkout differs from the starting point.
func (t *Tree) movesOfCheckout(ctx context.Context) ([]string, error) {
	c, err := t.compareAt(t.Root)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if c.isUntouched(ctx) {
		return c.movedSubmodules(ctx), ctx.Err()
	}
	_, moved, err := c.compareCheckout(ctx)
	return moved, err
}

// isUntouched is the quick way to tell that the checkout has not moved.
func (c *comparison) isUntouched(ctx context.Context) bool {
	g := c.git
	g.Index = c.task.path(gitDir, checkoutIndex)
	if !disk.Exists(g.Index) || !c.from.RefreshedAt.IsZero() || isHome(c.task.Root) {
		return false
	}
	candidates, nested, _, err := c.task.scan(ctx, g, listModified)
	isNew := func(path string) bool { return !slices.Contains(c.from.Nested, disk.RawPath(path)) }
	return err == nil && len(candidates) == 0 && len(nested) == len(c.from.Nested) && !slices.ContainsFunc(nested, isNew)
}

// compareCheckout is movesOfCheckout by a new snapshot.
func (c *comparison) compareCheckout(ctx context.Context) (now *snapshot, moved []string, err error) {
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
		if slices.Contains(c.from.Nested, path) != slices.Contains(now.Nested, path) {
			moved = append(moved, c.task.relative(string(path)))
		}
	}
	return now, union(moved, c.movedSubmodules(ctx)), ctx.Err()
}

func (c *comparison) movedSubmodules(ctx context.Context) (names []string) {
	for _, path := range c.from.Submodules {
		if c.hasSubmoduleMoved(ctx, string(path)) {
			names = append(names, c.task.relative(string(path)))
		}
	}
	return names
}

// hasSubmoduleMoved is true, too, where that cannot be told.
func (c *comparison) hasSubmoduleMoved(ctx context.Context, path string) bool {
	submodule := c.task.submodule(path)
	if repositoryAt(submodule.Root) == nil { // it is not checked out
		return c.isWrittenInCheckout(ctx, path)
	}
	moved, err := submodule.movesOfCheckout(ctx)
	return err != nil || len(moved) > 0
}

func (c *comparison) isWrittenInCheckout(ctx context.Context, path string) bool {
	return isWrittenIn(ctx, c.task.Root, path, func(written time.Time) bool { return !written.Before(c.from.Began) })
}
