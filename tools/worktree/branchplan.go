package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A branchPlan is the commits of a new branch.
type branchPlan struct {
	base     string // the commit that they build on, if any
	commits  []plannedCommit
	warnings []string
	files    map[string]git.Version // as the commits so far leave them
}

type plannedCommit struct {
	author  string
	message string
	entries []git.Entry
}

// add takes a commit with those of its entries that change something, unless none of them does.
func (p *branchPlan) add(commit plannedCommit) {
	commit.entries = slices.DeleteFunc(commit.entries, func(e git.Entry) bool { return p.files[e.Path] == e.Version })
	for _, e := range commit.entries {
		p.files[e.Path] = e.Version
	}
	if len(commit.entries) > 0 {
		p.commits = append(p.commits, commit)
	}
}

// planBranch rebuilds the agent's commits on the commit that the task began from. Whatever they
// hold, the last one leaves exactly the changes that Apply would take.
func (c *comparison) planBranch(ctx context.Context, picked *selection, blobs workBlobs, request BranchRequest) (*branchPlan, error) {
	conflicts := ConflictError{outcome: "taken"}
	for _, change := range picked.changes {
		if !within(change.Path, c.task.Prefix) {
			_ = conflicts.collect(c.task.relative(change.Path), errOutside)
		}
	}
	if err := conflicts.orNil(); err != nil {
		return nil, err
	}
	base, err := c.baseCommit(ctx, picked.history)
	if err != nil {
		return nil, err
	}
	start, err1 := c.git.Versions(ctx)
	uncommitted, err2 := c.git.Uncommitted(ctx, base)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	plan := &branchPlan{base: base, files: maps.Clone(start)}
	usersOnly := plan.addUsersWork(uncommitted, picked.changes)
	canTake := func(e git.Entry) bool {
		isBrought := !start[e.Path].Present() && (c.from.isScaffolding(e.Path) || slices.Contains(c.links, e.Path))
		isInside := git.SafePath(e.Path) && within(e.Path, c.task.Prefix) && picked.has(e.Path)
		return isInside && !isBrought && !usersOnly[e.Path] && e.Mode != git.ModeSubmodule
	}
	if err := c.addAgentsCommits(ctx, plan, picked, blobs, canTake); err != nil {
		return nil, err
	}
	title := cmp.Or(strings.TrimSpace(request.Title), "Work of a delegated task")
	plan.add(plannedCommit{message: title + "\n", entries: git.Afters(picked.changes)})
	plan.addReport(request.Report)
	return plan, nil
}

// addUsersWork makes a commit of what the user had not committed in the files that the task changed too.
// It returns the other files with such work.
func (p *branchPlan) addUsersWork(uncommitted, changes []git.Change) (usersOnly map[string]bool) {
	usersOnly = map[string]bool{}
	var shared []git.Change
	for _, change := range uncommitted {
		if isListed(changes, change.Path) {
			shared = append(shared, change)
			p.files[change.Path] = change.Before
		} else {
			usersOnly[change.Path] = true
		}
	}
	if len(shared) > 0 {
		p.add(plannedCommit{message: uncommittedMessage, entries: git.Afters(shared)})
		p.warnings = append(p.warnings, fmt.Sprintf("The branch's first commit is uncommitted work of the user's, in %d file(s) that the task changed too.", len(shared)))
	}
	return usersOnly
}

// addAgentsCommits adds none if one of them holds something that the diff did not show, since nobody has looked at that.
func (c *comparison) addAgentsCommits(ctx context.Context, plan *branchPlan, picked *selection, blobs workBlobs, canTake func(git.Entry) bool) error {
	shown := map[string]git.Change{}
	for _, change := range picked.changes {
		shown[change.Path] = change
	}
	var commits []plannedCommit
	for i, id := range picked.history.commits {
		commit, err := readCommit(ctx, picked.history.git, id)
		if err != nil {
			return err
		}
		wasEmpty := len(commit.entries) == 0
		commit.entries = slices.DeleteFunc(commit.entries, func(e git.Entry) bool {
			// Before a refresh, the agent's version lacks what the user has done to the file since.
			isOutdated := i < picked.history.earlier && slices.Contains(c.from.Refreshed, disk.RawPath(e.Path))
			return isOutdated || !canTake(e)
		})
		for n, e := range commit.entries {
			change, isChanged := shown[e.Path]
			if c.isCommittedThroughLFS(ctx, picked.history, e.Version, change.After) {
				commit.entries[n].Version = change.After
				continue
			}
			isShown := e.Version == plan.files[e.Path] || isChanged && blobs.shows(change, e.Version)
			if !isShown {
				plan.warnings = append(plan.warnings, "The agent's commits became one: they held a version of "+c.task.relative(e.Path)+" that the diff does not show.")
				return ctx.Err()
			}
		}
		if wasEmpty || len(commit.entries) > 0 {
			commits = append(commits, commit)
		}
	}
	for _, commit := range commits {
		if len(commit.entries) == 0 {
			plan.commits = append(plan.commits, commit) // The agent meant it to be empty.
		}
		plan.add(commit)
	}
	return nil
}

// shows reports whether a version on the way through a change has no line but those of the change's two ends.
func (w workBlobs) shows(change git.Change, between git.Version) bool {
	if !between.Present() || between.ID == change.Before.ID || between.ID == change.After.ID {
		return true
	}
	known := map[string]bool{}
	for _, end := range []git.Version{change.Before, change.After} {
		text, _ := w.smallText(end)
		for line := range strings.Lines(text) {
			known[strings.TrimSpace(line)] = true
		}
	}
	text, isText := w.smallText(between)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !known[line] {
			return false
		}
	}
	return isText
}

// smallText is false for a version that is absent, binary, large or unreadable.
func (w workBlobs) smallText(version git.Version) (string, bool) {
	if !version.Present() {
		return "", false
	}
	data, err := w.data(version.ID)
	if err != nil || data.IsLarge() || isBinary(data.Small()) {
		return "", false
	}
	return string(data.Small()), true
}

// addReport ends the last commit's message with it.
func (p *branchPlan) addReport(report string) {
	report = strings.TrimSpace(strings.ReplaceAll(report, "\x00", "")) // Git allows no NUL there.
	if report == "" || len(p.commits) == 0 {
		return
	}
	last := &p.commits[len(p.commits)-1]
	last.message = strings.TrimRight(last.message, "\n") + "\n\n" + report + "\n"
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
		key, value, _ := strings.Cut(line, " ")
		isID := strings.Trim(value, "0123456789abcdef") == ""
		switch {
		case key == "author":
			commit.author = value
		case key == "parent" && trees[0] == "--root" && isID:
			trees[0] = value
		}
	}
	out, err := g.Run(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-commit-id"}, trees, []string{"--"})...)
	changes, _ := git.ParseRaw(git.Fields(out))
	commit.entries = git.Afters(changes)
	return commit, err
}
