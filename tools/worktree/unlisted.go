package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// This file finds what a task has written that its changes do not list. The starting point has none
// of those files, so it goes by names and by times.

// madeIgnored names the ignored files and folders that are new since the starting point.
func (c *comparison) madeIgnored(changes []git.Change) (names []string) {
	for _, path := range c.ignored {
		names = append(names, c.newIgnored(string(path), changes)...)
	}
	for _, link := range c.links {
		names = append(names, c.newIgnored(link, changes)...)
	}
	return names
}

// newIgnored names an ignored file or folder if the task made it, or else what the task made in it.
func (c *comparison) newIgnored(path string, changes []git.Change) (names []string) {
	isState := func(folder string) bool { return within(path, folder) }
	if c.from.isScaffolding(path) || isListed(changes, path) ||
		!c.task.Isolated && (covers(c.from.Ignored, path) || slices.ContainsFunc(c.task.stateFolders(), isState)) {
		return nil
	}
	old := c.from.Included
	if !c.task.Isolated {
		old = c.from.Ignored
	}
	i, _ := slices.BinarySearch(old, disk.RawPath(path))
	j, _ := findChange(changes, path)
	holdsMore := i < len(old) && within(string(old[i]), path) || j < len(changes) && within(changes[j].Path, path)
	if !strings.HasSuffix(path, "/") || !holdsMore {
		return []string{c.task.relative(path)}
	}
	entries, _ := os.ReadDir(filepath.Join(c.git.Tree, path))
	for _, entry := range entries {
		inner := path + entry.Name()
		if entry.IsDir() {
			inner += "/"
		}
		names = append(names, c.newIgnored(inner, changes)...)
	}
	return names
}

// editsInNested names what the task has written in submodules and other repositories.
func (c *comparison) editsInNested(ctx context.Context, changes []git.Change) (names []string) {
	for _, nested := range c.from.Nested {
		top := string(nested)
		if !isFolderIn(c.git.Tree, top) || !within(top, c.git.Only) {
			if covers(c.from.Submodules, top) { // the task has removed it
				names = append(names, c.task.relative(top))
			}
			continue
		}
		var written []string
		for path := range writtenIn(ctx, c.git.Tree, top, c.isTasksTime) {
			last := len(written) - 1
			if last >= 0 && within(path, written[last]) {
				written = written[:last] // a folder is named only if a deletion is all that explains its time
			}
			written = append(written, path)
		}
		for _, path := range written {
			if !isListed(changes, path) {
				names = append(names, c.task.relative(path))
			}
		}
	}
	return names
}

// editsInIncluded names each included file or folder that the task has changed or removed.
func (c *comparison) editsInIncluded(ctx context.Context) (names []string) {
	for _, included := range c.from.Included {
		name := c.task.relative(string(included))
		wasBrought := !slices.ContainsFunc(c.task.NotCopied, func(lack string) bool { return strings.HasPrefix(lack, strings.TrimSuffix(name, "/")) })
		isRemoved := wasBrought && changeTime(filepath.Join(c.git.Tree, string(included))).IsZero()
		if isRemoved || isWrittenIn(ctx, c.git.Tree, string(included), c.isTasksTime) {
			names = append(names, name)
		}
	}
	return names
}

// isTasksTime reports whether a file of that time was written by the task. It notes one that a command wrote.
func (c *comparison) isTasksTime(written time.Time) bool {
	if !written.After(c.from.Time) {
		return false
	}
	isOutput := c.commands.ranAt(written)
	c.hasUnlistedOutput = c.hasUnlistedOutput || isOutput
	return !isOutput
}

// writtenIn yields the files and folders at or below top whose last change counts, a folder before its content.
// It follows no link below top, and passes over .git and the bridge's own folders.
func writtenIn(ctx context.Context, tree, top string, counts func(time.Time) bool) func(yield func(path string) bool) {
	return func(yield func(string) bool) {
		_ = filepath.WalkDir(filepath.Join(tree, top), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() && (entry.Name() == ".git" || isOwnFolder(entry.Name())) {
				return fs.SkipDir
			}
			if !counts(changeTime(name)) {
				return ctx.Err()
			}
			path, _ := below(tree, name)
			if !yield(path) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

func isWrittenIn(ctx context.Context, tree, top string, counts func(time.Time) bool) bool {
	for range writtenIn(ctx, tree, top, counts) {
		return true
	}
	return false
}
