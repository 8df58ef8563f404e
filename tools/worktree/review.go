package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// maxNames bounds a list of names in a result.
const maxNames = 20

// A Review is all that a task has made.
type Review struct {
	Files   []File   // as for Changes
	LeftOut []string // what Files does not list, and Apply does not take
	// Unmerged is set if a copy has no Files, but work in its stash or on another branch.
	Unmerged error
}

// Review lists the task's changes. Given the number of a turn that has ended, a task without a copy
// also records them for Undo, the first time.
func (t *Tree) Review(ctx context.Context, endedTurn int) (Review, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return Review{}, err
	}
	defer c.close()
	r, err := c.review(ctx)
	if err != nil {
		return Review{}, err
	}
	result := Review{Files: r.files, LeftOut: r.leftOut(true, nil)}
	if len(r.files) == 0 {
		result.Unmerged = r.history.refuseUnmerged()
	}
	if !t.Isolated && endedTurn > 0 {
		if err := c.recordTurn(ctx, endedTurn, r.changes); err != nil {
			return result, fmt.Errorf("the changes cannot be recorded for an undo: %w", err)
		}
	}
	return result, nil
}

type review struct {
	changes []git.Change
	files   []File // one for each change
	ignored []string
	nested  []string
	history history
}

func (c *comparison) review(ctx context.Context) (r review, err error) {
	var group errgroup.Group
	group.Go(func() (err error) {
		r.history, err = c.history(ctx)
		return err
	})
	group.Go(func() (err error) {
		r.changes, r.files, err = c.changes(ctx, "")
		r.nested = c.editsInNested(ctx, r.changes)
		return err
	})
	if err := group.Wait(); err != nil {
		return r, err
	}
	ignored := c.ignored
	for _, link := range c.links {
		ignored = append(ignored, disk.RawPath(link))
	}
	for _, path := range ignored {
		r.ignored = append(r.ignored, c.newIgnored(string(path), r.changes)...)
	}
	return r, nil
}

// leftOut shares its places fairly among the kinds, so that a thousand of one hide no other.
func (r *review) leftOut(flattened bool, skipped []string) (names []string) {
	type kind struct {
		reason string
		names  []string
	}
	kinds := []kind{
		{"commits that HEAD lacks", slices.Concat(r.history.unmerged, r.history.detached)},
		{"outside paths", skipped}, {"in a submodule or nested repository", r.nested}, {"ignored", r.ignored},
	}
	if n := len(r.history.commits); flattened && n > 0 {
		kinds = append(kinds, kind{"apply takes only the files", []string{fmt.Sprintf("%d commit(s)", n)}})
	}
	share := maxNames
	for taken := maxNames + 1; taken > maxNames; share-- {
		names = nil
		for _, k := range kinds {
			if len(k.names) > share {
				k.names = append(slices.Clone(k.names[:share-1]), fmt.Sprintf("%d more", len(k.names)-share+1))
			}
			for _, name := range k.names {
				names = append(names, fmt.Sprintf("%s (%s)", name, k.reason))
			}
		}
		taken = len(names)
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

func isListed(sorted []git.Change, path string) bool {
	_, found := findChange(sorted, path)
	return found
}

func findChange(sorted []git.Change, path string) (int, bool) {
	return slices.BinarySearchFunc(sorted, path, func(c git.Change, path string) int { return strings.Compare(c.Path, path) })
}

// editsInNested goes by times, since the starting point has no files of other repositories.
func (c *comparison) editsInNested(ctx context.Context, changes []git.Change) (names []string) {
	root, err := os.OpenRoot(c.git.Tree)
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, nested := range c.from.Nested {
		top := string(nested)
		if info, _, _ := disk.Look(root, top); info == nil || !info.IsDir() || !within(top, c.git.Only) {
			if covers(c.from.Submodules, top) { // the task has removed it
				names = append(names, c.task.relative(top))
			}
			continue
		}
		var written []string
		_ = fs.WalkDir(root.FS(), top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() && (entry.Name() == ".git" || c.from.isScaffolding(path)) {
				return fs.SkipDir
			}
			if info, err := entry.Info(); err == nil && info.ModTime().After(c.from.Time) {
				if last := len(written) - 1; last >= 0 && within(path, written[last]) {
					written = written[:last] // a folder is named only if a deletion is all that explains its time
				}
				written = append(written, path)
			}
			return ctx.Err()
		})
		for _, path := range written {
			if !isListed(changes, path) {
				names = append(names, c.task.relative(path))
			}
		}
	}
	return names
}
