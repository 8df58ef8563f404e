package task

import (
	"cmp"
	"context"

	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/worktree"
)

// Changes are the files that a task changed.
type Changes struct {
	ID      string // of all of them, for a close's Expect
	Files   []worktree.File
	LeftOut []string
	Warning string
}

// Changes lists what a task changed, open or closed: all, or the files at a path.
func (m *Manager) Changes(ctx context.Context, id, path string) (changes Changes, err error) {
	err = m.read(ctx, id, func(ctx context.Context, r *store.Record) (err error) {
		if changes, err = changesOf(r, supervise.InspectFiles(ctx, r)); err != nil {
			return err
		}
		if r.Tree.IsInterrupted() {
			changes.Warning = supervise.InterruptedWarning
		}
		if path != "" {
			changes.LeftOut = nil
			changes.Files, err = r.Tree.Changes(ctx, path)
		}
		return err
	})
	return changes, err
}

// Diff is Changes as a unified diff.
func (m *Manager) Diff(ctx context.Context, id, path string) (diff string, err error) {
	err = m.read(ctx, id, func(ctx context.Context, r *store.Record) (err error) {
		diff, err = r.Tree.Diff(ctx, path)
		return err
	})
	return diff, err
}

// DiffByFile is Diff in parts, with renames found. The id is as in Changes.
func (m *Manager) DiffByFile(ctx context.Context, id string) (changesID string, files []worktree.FileDiff, err error) {
	err = m.read(ctx, id, func(ctx context.Context, r *store.Record) (err error) {
		changesID, files, err = r.Tree.DiffByFile(ctx)
		return err
	})
	return changesID, files, err
}

// Patch is Diff as git apply takes it.
func (m *Manager) Patch(ctx context.Context, id, path string) (patch string, err error) {
	err = m.read(ctx, id, func(ctx context.Context, r *store.Record) (err error) {
		patch, err = r.Tree.Patch(ctx, path)
		return err
	})
	return patch, err
}

// IsTracked reports whether a session is an open task whose changes can be shown.
func (m *Manager) IsTracked(id string) bool {
	r, _ := m.Store.FindTask(id)
	return r != nil && r.Tree.Tracked && !r.IsClosed()
}

// read looks at a task's files while no close, undo or refresh changes them. A task that has not started has none.
func (m *Manager) read(ctx context.Context, id string, look func(context.Context, *store.Record) error) error {
	r, err := m.Find(id)
	if err != nil {
		return err
	}
	release, err := m.share(ctx, r)
	if err != nil {
		return err
	}
	defer release()
	if r, err = m.Find(r.Session); err != nil || !r.Started {
		return err
	}
	if err := requireTracked(r); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, worktree.ReadWithin)
	defer cancel()
	return look(ctx, r)
}

func (m *Manager) share(ctx context.Context, r *store.Record) (release func(), err error) {
	waiting, stop := m.DSH.UntilFrozen(ctx)
	defer stop()
	release, err = m.Store.Share(waiting, r)
	if err != nil {
		return nil, cmp.Or(context.Cause(waiting), err)
	}
	return release, nil
}

func (m *Manager) inspect(ctx context.Context, r *store.Record) *supervise.Files {
	release, err := m.share(ctx, r)
	if err != nil {
		return &supervise.Files{Err: err}
	}
	defer release()
	return supervise.InspectFiles(ctx, r)
}

// changesOf fails rather than list nothing for a copy whose work is all in a stash or on another branch.
func changesOf(r *store.Record, files *supervise.Files) (Changes, error) {
	changes := Changes{ID: files.ID, Files: files.Files, LeftOut: files.LeftOut}
	if r.IsClosed() { // there is no agent to ask, and LeftOut names that work
		return changes, files.Err
	}
	return changes, cmp.Or(requireTracked(r), files.Err, files.Unmerged)
}

func requireTracked(r *store.Record) error {
	if r.Started && !r.Tree.Tracked {
		return remedy.New(remedy.CodeNotTracked, remedy.ReadHistory, "changes are not tracked: %s.", r.Tree.Reason)
	}
	return nil
}
