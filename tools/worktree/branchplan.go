package worktree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A plannedCommit is one commit of a new branch.
type plannedCommit struct {
	author, message string
	entries         []entry
	users           bool // it holds the user's uncommitted work
}

// planBranch rebuilds the agent's commits on the commit that the task began from. Whatever they
// hold, the last one leaves exactly the changes that Apply would take.
func (c *comparison) planBranch(ctx context.Context, picked *selection, title string) (base string, commits []plannedCommit, err error) {
	conflicts := ConflictError{outcome: "put on a branch"}
	for _, change := range picked.changes {
		if !within(change.path, c.task.prefix) {
			_ = conflicts.collect(c.task.relative(change.path), errOutside)
		}
	}
	if err := conflicts.orNil(); err != nil {
		return "", nil, err
	}
	if base, err = c.baseCommit(ctx, picked.history); err != nil {
		return "", nil, err
	}
	start, err1 := c.git.versions(ctx)
	uncommitted, err2 := c.git.uncommitted(ctx, base)
	if err := errors.Join(err1, err2); err != nil {
		return "", nil, err
	}

	now := maps.Clone(start) // the branch's files so far
	add := func(commit plannedCommit, keepEmpty bool) {
		commit.entries = slices.DeleteFunc(commit.entries, func(e entry) bool { return now[e.path] == e.version })
		for _, e := range commit.entries {
			now[e.path] = e.version
		}
		if keepEmpty || len(commit.entries) > 0 {
			commits = append(commits, commit)
		}
	}
	first, usersOnly := plannedCommit{message: uncommittedMessage, users: true}, map[string]bool{}
	for _, change := range uncommitted {
		if usersOnly[change.path] = !isListed(picked.changes, change.path); !usersOnly[change.path] {
			now[change.path], first.entries = change.before, append(first.entries, entry{change.path, change.after})
		}
	}
	add(first, false)

	last := map[string]version{}
	for i, id := range picked.history.commits {
		commit, err := picked.history.git.readCommit(ctx, id)
		if err != nil {
			return "", nil, err
		}
		wasEmpty := len(commit.entries) == 0
		commit.entries = slices.DeleteFunc(commit.entries, func(e entry) bool {
			// Before a refresh, the agent's version lacks what the user has done to the file since.
			outdated := i < picked.history.earlier && slices.Contains(c.from.Refreshed, rawPath(e.path))
			return !safePath(e.path) || !within(e.path, c.task.prefix) || !picked.has(e.path) || e.mode == modeSubmodule ||
				usersOnly[e.path] || outdated || !start[e.path].present() && (c.from.isScaffolding(e.path) || slices.Contains(c.links, e.path))
		})
		for _, e := range commit.entries {
			last[e.path] = start[e.path]
		}
		add(commit, wasEmpty)
	}

	for _, change := range picked.changes {
		last[change.path] = change.after
	}
	rest := plannedCommit{message: cmp.Or(strings.TrimSpace(title), "Work of a delegated task") + "\n"}
	for _, path := range slices.Sorted(maps.Keys(last)) {
		rest.entries = append(rest.entries, entry{path, last[path]})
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
		id, _ := h.git.run(ctx, "rev-parse", "-q", "--verify", h.commits[0]+"^")
		return strings.TrimSpace(id), ctx.Err()
	}
	r := c.copyRepository()
	if r == nil {
		return "", errors.New("no branch was made: the copy's .git is gone, and with it the commit that the task began from. Apply it instead")
	}
	g, err := c.withRefsOf(r, "base")
	return g.head(ctx), err
}

// readCommit returns a commit with the files in which it differs from its first parent.
func (g git) readCommit(ctx context.Context, id string) (commit plannedCommit, err error) {
	text, err := g.run(ctx, "cat-file", "commit", id)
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
	out, err := g.run(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-commit-id"}, trees, []string{"--"})...)
	changes, _ := parseRaw(fields(out))
	commit.entries = afters(changes)
	return commit, err
}
