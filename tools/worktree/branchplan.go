package worktree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A plannedCommit is one commit of a new branch.
type plannedCommit struct {
	author, message string
	entries         []git.Entry
	users           bool // it holds the user's uncommitted work
}

// planBranch rebuilds the agent's commits on the commit that the task began from. Whatever they
// hold, the last one leaves exactly the changes that Apply would take.
func (c *comparison) planBranch(ctx context.Context, picked *selection, title string) (base string, commits []plannedCommit, err error) {
	conflicts := ConflictError{outcome: "put on a branch"}
	for _, change := range picked.changes {
		if !within(change.Path, c.task.Prefix) {
			_ = conflicts.collect(c.task.relative(change.Path), errOutside)
		}
	}
	if err := conflicts.orNil(); err != nil {
		return "", nil, err
	}
	if base, err = c.baseCommit(ctx, picked.history); err != nil {
		return "", nil, err
	}
	start, err1 := c.git.Versions(ctx)
	uncommitted, err2 := c.git.Uncommitted(ctx, base)
	if err := errors.Join(err1, err2); err != nil {
		return "", nil, err
	}

	now := maps.Clone(start) // the branch's files so far
	add := func(commit plannedCommit, keepEmpty bool) {
		commit.entries = slices.DeleteFunc(commit.entries, func(e git.Entry) bool { return now[e.Path] == e.Version })
		for _, e := range commit.entries {
			now[e.Path] = e.Version
		}
		if keepEmpty || len(commit.entries) > 0 {
			commits = append(commits, commit)
		}
	}
	first, usersOnly := plannedCommit{message: uncommittedMessage, users: true}, map[string]bool{}
	for _, change := range uncommitted {
		if usersOnly[change.Path] = !isListed(picked.changes, change.Path); !usersOnly[change.Path] {
			now[change.Path], first.entries = change.Before, append(first.entries, git.Entry{Path: change.Path, Version: change.After})
		}
	}
	add(first, false)

	last := map[string]git.Version{}
	for i, id := range picked.history.commits {
		commit, err := readCommit(ctx, picked.history.git, id)
		if err != nil {
			return "", nil, err
		}
		wasEmpty := len(commit.entries) == 0
		commit.entries = slices.DeleteFunc(commit.entries, func(e git.Entry) bool {
			// Before a refresh, the agent's version lacks what the user has done to the file since.
			outdated := i < picked.history.earlier && slices.Contains(c.from.Refreshed, disk.RawPath(e.Path))
			return !git.SafePath(e.Path) || !within(e.Path, c.task.Prefix) || !picked.has(e.Path) || e.Mode == git.ModeSubmodule ||
				usersOnly[e.Path] || outdated || !start[e.Path].Present() && (c.from.isScaffolding(e.Path) || slices.Contains(c.links, e.Path))
		})
		for _, e := range commit.entries {
			last[e.Path] = start[e.Path]
		}
		add(commit, wasEmpty)
	}

	for _, change := range picked.changes {
		last[change.Path] = change.After
		if c.isCommittedThroughLFS(ctx, picked.history, now[change.Path], change.After) {
			delete(last, change.Path)
		}
	}
	rest := plannedCommit{message: cmp.Or(strings.TrimSpace(title), "Work of a delegated task") + "\n"}
	for _, path := range slices.Sorted(maps.Keys(last)) {
		rest.entries = append(rest.entries, git.Entry{Path: path, Version: last[path]})
	}
	add(rest, false)
	return base, commits, nil
}

// baseCommit is the commit that the task began from. An older dshbridge did not record it, and
// left it at the copy's HEAD.
func (c *comparison) baseCommit(ctx context.Context, h history) (string, error) {
	if c.from.Created != "" {
		return c.from.Commit, nil
	}
	if len(h.commits) > 0 {
		id, _ := h.git.Run(ctx, "rev-parse", "-q", "--verify", h.commits[0]+"^")
		return strings.TrimSpace(id), ctx.Err()
	}
	r := c.copyRepository()
	if r == nil {
		return "", errors.New("no branch was made: the copy's .git is gone, and with it the commit that the task began from. Apply it instead")
	}
	g, err := c.withRefsOf(r, "base")
	return g.Head(ctx), err
}

// readCommit returns a commit with the files in which it differs from its first parent.
func readCommit(ctx context.Context, g git.Repo, id string) (commit plannedCommit, err error) {
	text, err := g.Run(ctx, "cat-file", "commit", id)
	if err != nil {
		return commit, err
	}
	header, message, _ := strings.Cut(text, "\n\n")
	commit.message = message
	trees := []string{"--root", id}
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); {
		case key == "author":
			commit.author = value
		case key == "parent" && trees[0] == "--root" && strings.Trim(value, "0123456789abcdef") == "":
			trees[0] = value
		}
	}
	out, err := g.Run(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-commit-id"}, trees, []string{"--"})...)
	changes, _ := git.ParseRaw(git.Fields(out))
	commit.entries = git.Afters(changes)
	return commit, err
}
