package task

import (
	"context"
	"errors"

	"dshbridge/tools/remedy"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

// Tried is how a project's own settings fare in a fresh copy.
type Tried struct {
	Settings  store.Settings
	Failure   *store.Verdict // of setup or the check; nil if they passed
	NotCopied []string
	Warning   string
}

// Try runs a checkout's setup and check in a copy, with no model and no task, and deletes the copy.
// Progress is told of each command before it runs.
func (m *Manager) Try(ctx context.Context, top, checkPermission string, progress func(what, command string)) (tried Tried, err error) {
	r := &store.Record{Bridge: m.Bridge}
	r.Settings, err = projectSettings(top)
	tried.Settings = r.Settings
	if err != nil || r.Settings.Setup == "" && r.Settings.Check == "" {
		return tried, err
	}
	if !m.Sessions.Allows(session.WorkspaceWrite) {
		return tried, remedy.New("permission-refused", "", "setup and the check write in their copy, which --max-permission %s does not allow.", m.Sessions.MaxPermission)
	}
	if err := m.allowCheckPermission(Request{CheckPermission: checkPermission}, r); err != nil {
		return tried, err
	}
	if _, err := m.DSH.Reach(ctx); err != nil {
		return tried, err
	}
	installed, err := m.Runner().Prepare(ctx)
	if err != nil {
		return tried, err
	}
	if installed {
		tried.Warning = installedWarning
	}

	// The folder is always the same, since it has a session, which DSH cannot delete.
	dir := m.Store.TryDir(top)
	lock, err := m.DSH.Lock(ctx, dir)
	if err != nil {
		return tried, err
	}
	defer lock.Release()
	if err := worktree.RemoveTrial(dir); err != nil { // which a kill has left
		return tried, err
	}
	defer func() { err = errors.Join(err, worktree.RemoveTrial(dir)) }()
	tree, err := worktree.Plan(ctx, dir, m.Store.LocksDir(), top, true, r.Settings.Copy)
	if err != nil {
		return tried, err
	}
	if err := tree.Start(ctx, r.Settings.Copy, nil); err != nil {
		return tried, err
	}
	r.Tree = *tree
	tried.NotCopied = tree.NotCopied
	tried.Failure, err = m.TryCommands(ctx, r, progress)
	return tried, err
}
