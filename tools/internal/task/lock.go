package task

import (
	"cmp"
	"context"

	"dshbridge/tools/internal/folder"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// lock returns a session's task in any state, or nil, with every other call kept out of it. A write
// that a kill cut short has been taken back.
func (m *Manager) lock(ctx context.Context, session string) (*oldstore.Task, func(), error) {
	t, unlock, err := m.hold(ctx, session, (*oldstore.Task).Lock)
	if t == nil {
		return nil, unlock, err
	}
	// Where the folder is gone, nothing is half written, and the task can still be discarded.
	if err := t.Recover(ctx); err != nil && folder.Exists(t.Source) {
		unlock()
		return nil, nil, err
	}
	return t, unlock, nil
}

// share is lock for a call that keeps out only closes, undos and refreshes.
func (m *Manager) share(ctx context.Context, session string) (*oldstore.Task, func(), error) {
	t, unlock, err := m.hold(ctx, session, (*oldstore.Task).LockShared)
	if t == nil || !t.IsInterrupted() {
		return t, unlock, err
	}
	unlock()
	return m.lock(ctx, session)
}

func (m *Manager) hold(ctx context.Context, session string, lock func(*oldstore.Task, context.Context) (func(), error)) (*oldstore.Task, func(), error) {
	t, err := m.Store.FindAny(session)
	if t == nil {
		return nil, func() {}, err
	}
	ctx, stop := m.DSH.UntilFrozen(ctx)
	defer stop()
	unlock, err := lock(t, ctx)
	if t.IsRemoved() { // by the call that had the lock
		return nil, unlock, nil
	}
	if err != nil && !worktree.IsDiskFull(err) { // then nobody else has the lock's file either
		return nil, unlock, cmp.Or(context.Cause(ctx), err)
	}
	return t, unlock, nil
}
