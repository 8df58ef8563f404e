package worktree

import (
	"context"
	"fmt"
	"slices"

	"dshbridge/tools/git"
)

// maxNames bounds a list of names in a result.
const maxNames = 20

// A review is all that a task has made.
type review struct {
	changes []git.Change
	files   []File // one for each change
	history history

	// What is no change, named from the task's folder.
	ignored  []string
	nested   []string
	included []string
	dropped  []string // see withoutDropped
}

// look reviews a task. The caller closes the comparison.
func (t *Tree) look(ctx context.Context) (*comparison, review, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return nil, review{}, err
	}
	r, err := c.review(ctx)
	if err != nil {
		c.close()
		return nil, review{}, err
	}
	return c, r, nil
}

func (c *comparison) review(ctx context.Context) (review, error) {
	work, err := c.work(ctx, "")
	if err != nil {
		return review{}, err
	}
	r := review{changes: work.changes, files: c.task.filesIn(work), history: c.past, ignored: c.turns.Ignored, nested: c.turns.Nested}
	if !c.task.Isolated && !c.turns.isInTurn() {
		return r, nil
	}
	ignored := c.madeIgnored(c.differing)
	own := without(ignored, c.commands.Ignored)
	c.hasUnlistedOutput = len(own) < len(ignored)
	r.ignored = union(r.ignored, own)
	r.nested = union(r.nested, c.editsInNested(ctx, c.differing))
	r.included = c.editsInIncluded(ctx)
	r.dropped = c.task.pathsOf(c.dropped)
	return r, ctx.Err()
}

// leftOut shares its places fairly among the kinds, so that a thousand of one hide no other.
func (r *review) leftOut(flattened bool, skipped []string) (names []string) {
	type kind struct {
		reason string
		names  []string
	}
	kinds := []kind{
		{"commits that HEAD lacks", slices.Concat(r.history.unmerged, r.history.detached)},
		{"outside paths", skipped},
		{"in a submodule or nested repository", r.nested},
		{"included", r.included},
		{"the agent moved to a commit without the user's work in it, which stays", r.dropped},
		{"ignored", r.ignored},
	}
	commits := len(r.history.commits)
	if flattened && commits > 0 {
		kinds = append(kinds, kind{"apply takes only the files", []string{fmt.Sprintf("%d commit(s)", commits)}})
	}
	for share := maxNames; ; share-- {
		names = nil
		for _, k := range kinds {
			if len(k.names) > share {
				k.names = append(slices.Clone(k.names[:share-1]), fmt.Sprintf("%d more", len(k.names)-share+1))
			}
			for _, name := range k.names {
				names = append(names, fmt.Sprintf("%s (%s)", name, k.reason))
			}
		}
		if len(names) <= maxNames {
			return names
		}
	}
}

func isListed(sorted []git.Change, path string) bool {
	_, found := findChange(sorted, path)
	return found
}

func findChange(sorted []git.Change, path string) (int, bool) {
	return slices.BinarySearchFunc(sorted, git.Change{Path: path}, byPath)
}
