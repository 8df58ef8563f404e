package task

import (
	"cmp"
	"context"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// A Report is what a task adds to the result of a turn.
type Report struct {
	Workdir   string // empty if the task is closed
	Isolated  bool
	NotCopied []string
	Changes
}

// Changes are the files that a task changed.
type Changes struct {
	Files   []worktree.File
	LeftOut []string
	Warning string
}

// Report is empty for a session that is no task. One that comes with an error lacks its Files.
// EndedTurn is the result's turn if that has ended, or 0. A copy's files are not read again if a
// check has just seen them.
func (m *Manager) Report(ctx context.Context, session string, endedTurn int, seen *worktree.Inspection) (r Report, err error) {
	t, unlock, err := m.share(ctx, session)
	if err != nil {
		return r, err
	}
	defer unlock()
	if m.wasDiscarded(session, t) {
		r.Warning = "The task was discarded: its work is not in the user's folder."
	} else if t != nil && !t.Isolated && !t.IsInCheckout() && endedTurn > 0 && endedTurn <= t.LastTurn() {
		r.Warning = "The task's changes were undone."
	}
	if t == nil || t.State().Closed() {
		return r, nil
	}
	r.Workdir, r.Isolated, r.NotCopied = t.Workdir, t.Isolated, t.NotCopied
	r.Warning = strings.TrimSpace(r.Warning + " " + t.TakeWarning())
	if seen != nil && t.Isolated {
		r.Files, r.LeftOut = seen.Files, seen.LeftOut
	} else {
		var review worktree.Review
		review, err = reviewOf(ctx, t, endedTurn)
		r.Files, r.LeftOut = review.Files, review.LeftOut
	}
	if t.Isolated && endedTurn > 0 && err == nil {
		rememberLeftOut(t, r.LeftOut)
	}
	return r, err
}

// Changes lists what a task changed, open or closed: all, or the files at a path.
func (m *Manager) Changes(ctx context.Context, session, path string) (c Changes, err error) {
	err = m.read(ctx, session, func(ctx context.Context, t *oldstore.Task) (err error) {
		if c.Warning = t.TakeWarning(); path != "" {
			c.Files, err = t.Changes(ctx, path)
			return err
		}
		review, err := reviewOf(ctx, t, 0)
		c.Files, c.LeftOut = review.Files, review.LeftOut
		return err
	})
	return c, err
}

// Diff is Changes as a unified diff.
func (m *Manager) Diff(ctx context.Context, session, path string) (diff string, err error) {
	err = m.read(ctx, session, func(ctx context.Context, t *oldstore.Task) (err error) {
		diff, err = t.Diff(ctx, path)
		return err
	})
	return diff, err
}

func (m *Manager) read(ctx context.Context, session string, look func(context.Context, *oldstore.Task) error) error {
	t, unlock, err := m.share(ctx, session)
	if err != nil {
		return err
	}
	defer unlock()
	if err := requireTracked(t, session); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, worktree.ReadWithin)
	defer cancel()
	return look(ctx, t)
}

// IsTracked reports whether a session is an open task whose changes can be shown.
func (m *Manager) IsTracked(session string) bool {
	t, _ := m.Store.Find(session)
	return t != nil && t.Tracked
}

func requireTracked(t *oldstore.Task, session string) error {
	switch {
	case t == nil:
		return dsh.Errorf(CodeNoTask, "session %s is no task, or one that has been deleted, so its starting point is unknown.", session)
	case !t.Tracked:
		return dsh.Errorf(CodeNotTracked, "changes are not tracked: %s.", t.Reason)
	}
	return nil
}

// reviewOf fails rather than list nothing for a copy whose work is all in a stash or on another branch.
func reviewOf(ctx context.Context, t *oldstore.Task, endedTurn int) (worktree.Review, error) {
	if err := requireTracked(t, t.Session); err != nil {
		return worktree.Review{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, worktree.ReadWithin)
	defer cancel()
	review, err := t.Review(ctx, endedTurn)
	if t.State().Closed() { // there is no agent to ask, and LeftOut names that work
		return review, err
	}
	return review, cmp.Or(err, review.Unmerged)
}

func changesOf(ctx context.Context, t *oldstore.Task, path string) ([]worktree.File, error) {
	if err := requireTracked(t, t.Session); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, worktree.ReadWithin)
	defer cancel()
	return t.Changes(ctx, path)
}
