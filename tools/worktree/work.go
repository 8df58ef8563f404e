package worktree

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/git"
)

// A tally is changes, sorted by path, with their counts of lines.
type tally struct {
	changes []git.Change
	counts  map[string]File
}

var tallyOptions = []string{"-z", "--raw", "--numstat"}

func parseTally(out string) tally {
	changes, stats := git.ParseRaw(git.Fields(out))
	return tally{changes, parseNumstat(stats)}
}

// differences lists how the working tree differs from the starting point, whoever wrote it.
// The name is as for Diff.
func (c *comparison) differences(ctx context.Context, name string) (tally, error) {
	candidates, err := c.candidates(ctx)
	if err != nil {
		return tally{}, err
	}
	candidates, err = named(c.task, name, candidates, func(e git.Entry) string { return e.Path })
	if err != nil {
		return tally{}, err
	}
	out, err := c.diff(ctx, c.git.Tree, candidates, tallyOptions...)
	found := parseTally(out)
	c.differing = slices.Clone(found.changes)
	return found, err
}

// work lists the task's own changes. All that is shown, checked or taken comes from here.
func (c *comparison) work(ctx context.Context, name string) (tally, error) {
	if !c.task.Isolated {
		return c.workInPlace(ctx, name)
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		c.past, err = c.history(ctx)
		return err
	})
	var found tally
	group.Go(func() (err error) {
		found, err = c.differences(ctx, name)
		return err
	})
	group.Go(func() (err error) {
		c.commands, err = c.task.commandLog()
		return err
	})
	if err := group.Wait(); err != nil {
		return tally{}, err
	}
	found.changes = slices.DeleteFunc(found.changes, c.isStillOutput)
	return c.withoutDropped(ctx, found)
}

// count is for changes whose versions are already stored.
func (c *comparison) count(ctx context.Context, changes []git.Change) (tally, error) {
	out, err := c.render(ctx, changes, tallyOptions...)
	return parseTally(out), err
}

// render runs git diff-index between the two versions of each change.
func (c *comparison) render(ctx context.Context, changes []git.Change, options ...string) (string, error) {
	befores := make([]git.Entry, len(changes))
	for i, change := range changes {
		befores[i] = git.Entry{Path: change.Path, Version: change.Before}
	}
	return c.diffAfter(ctx, c.git.Tree, befores, options, func(g git.Repo) error { return g.Set(ctx, git.Afters(changes)) })
}

// diff runs git diff-index between entries and the same paths in a working tree.
func (c *comparison) diff(ctx context.Context, tree string, entries []git.Entry, options ...string) (string, error) {
	return c.diffAfter(ctx, tree, entries, options, func(g git.Repo) error {
		return retry(ctx, func() error { return capture(ctx, g, entries, c.from) })
	})
}

// diffAfter shows what update does to an index of the entries alone, so its cost follows their number.
func (c *comparison) diffAfter(ctx context.Context, tree string, entries []git.Entry, options []string, update func(git.Repo) error) (string, error) {
	if len(entries) == 0 {
		return "", nil
	}
	g := c.git
	g.Tree = tree
	g.Index = filepath.Join(c.scratch, "index")
	defer os.Remove(g.Index)
	if err := g.Set(ctx, slices.DeleteFunc(slices.Clone(entries), func(e git.Entry) bool { return !e.Present() })); err != nil {
		return "", err
	}
	before, err := g.Writer().Run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	if err := update(g); err != nil {
		return "", err
	}
	args := []string{"diff-index", "--cached", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules"}
	return g.Run(ctx, slices.Concat(args, options, []string{strings.TrimSpace(before), "--"})...)
}

// changesBetween lists the paths at which two sets of files differ, sorted.
func changesBetween(before, after map[string]git.Version) (changes []git.Change) {
	for path, version := range before {
		if after[path] != version {
			changes = append(changes, git.Change{Path: path, Before: version, After: after[path]})
		}
	}
	for path, version := range after {
		if !before[path].Present() {
			changes = append(changes, git.Change{Path: path, After: version})
		}
	}
	slices.SortFunc(changes, byPath)
	return changes
}

func byPath(a, b git.Change) int { return strings.Compare(a.Path, b.Path) }

// sortedChanges leaves out those that change nothing.
func sortedChanges(changes map[string]git.Change) []git.Change {
	sorted := slices.SortedFunc(maps.Values(changes), byPath)
	return slices.DeleteFunc(sorted, func(c git.Change) bool { return c.Before == c.After })
}

// pathsOf names changes as File.Path does.
func (t *Tree) pathsOf(changes []git.Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, t.relative(change.Path))
	}
	return paths
}
