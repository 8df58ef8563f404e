package worktree

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// An agent that moves to another commit, as by git checkout -b fix origin/main, drops whatever the
// starting point has beyond that commit: the user's uncommitted work, and commits not yet pushed.
// It has not meant to delete them. So those files are compared with the commit that it moved to.

// head is the commit of a copy's repository that has all of the starting point.
func (s *start) head() string { return cmp.Or(s.RefreshCommit, s.Head) }

// isAt reads HEAD without starting git. It is false where that cannot tell.
func (r *repository) isAt(commit string) bool {
	head := strings.TrimSpace(disk.ReadSmall(filepath.Join(r.dir, "HEAD")))
	ref, isBranch := strings.CutPrefix(head, "ref: ")
	if isBranch && git.SafePath(ref) {
		head = strings.TrimSpace(disk.ReadSmall(filepath.Join(r.common, ref)))
	}
	return head == commit
}

// forkPoint returns the last commit that the copy's HEAD shares with the starting point, or nothing
// if it has all of that.
func (h *history) forkPoint(ctx context.Context, from *start) string {
	if from.Head == "" {
		return ""
	}
	if _, err := h.git.Run(ctx, "merge-base", "--is-ancestor", from.head(), "HEAD"); err == nil {
		return ""
	}
	shared, _ := h.git.Run(ctx, "merge-base", from.Head, "HEAD") // an orphan branch shares none
	return cmp.Or(strings.TrimSpace(shared), from.Commit)
}

// withoutDropped gives each file that the agent has dropped the version from which it went on.
// Apply then merges its edit with the user's, as it does any two.
func (c *comparison) withoutDropped(ctx context.Context, found tally) (tally, error) {
	if c.past.forkedAt == "" {
		return found, nil
	}
	beyond, err := c.git.Uncommitted(ctx, c.past.forkedAt)
	if err != nil {
		return tally{}, err
	}
	var rebased []git.Change
	for _, change := range beyond {
		i, isChanged := findChange(found.changes, change.Path)
		if isChanged && change.Before.Mode != git.ModeSubmodule {
			rebased = append(rebased, git.Change{Path: change.Path, Before: change.Before, After: found.changes[i].After})
		}
	}
	other, err := c.count(ctx, rebased)
	if err != nil {
		return tally{}, err
	}
	for _, change := range rebased {
		// After git commit --amend or reset --soft, the file is still nearer to the starting point.
		fromStart := found.counts[change.Path]
		fromFork := other.counts[change.Path]
		if change.After.Present() && fromStart.Added+fromStart.Removed < fromFork.Added+fromFork.Removed {
			continue
		}
		i, _ := findChange(found.changes, change.Path)
		c.dropped = append(c.dropped, git.Change{Path: change.Path, Before: change.Before, After: found.changes[i].Before})
		found.changes[i] = change
		found.counts[change.Path] = fromFork
	}
	found.changes = slices.DeleteFunc(found.changes, func(c git.Change) bool { return c.Before == c.After })
	return found, nil
}

// refuseDropped is for a branch, which takes files as they are, and would so take the user's work out of them.
func (c *comparison) refuseDropped(changes []git.Change) error {
	conflicts := ConflictError{outcome: "put on a branch"}
	for _, change := range changes {
		if isListed(c.dropped, change.Path) {
			_ = conflicts.collect(c.task.relative(change.Path), conflict("the agent moved to a commit without the user's work in it; refresh the task"))
		}
	}
	return conflicts.orNil()
}
