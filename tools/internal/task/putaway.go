package task

import (
	"context"
	"sync"
	"time"

	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// cleanUpWithin bounds a request that goes on after its call was cancelled.
const cleanUpWithin = 5 * time.Second

// putAway archives a task's session and records how it was closed. On a full disk a discarded copy
// is deleted first, since DSH too may have to write there.
func (m *Manager) putAway(ctx context.Context, t *oldstore.Task, how oldstore.Closing, archive bool, closed *Closed) error {
	leaves := t.Isolated && how.State.Closed()
	deleteIfFull := func(err error) error {
		if !worktree.IsDiskFull(err) || how.State != oldstore.Discarded || how.Unchanged {
			return err
		}
		closed.warn("The disk is full, so the task was deleted at once, and cannot be undone.")
		err = t.Remove()
		_ = m.noteClosedCopy(t.Session, how) // if there is room now
		return err
	}
	if leaves {
		m.forgetWorkspace(ctx, t)
		if err := deleteIfFull(m.noteClosedCopy(t.Session, how)); err != nil {
			return err
		}
	}
	if archive {
		if err := m.DSH.Archive(ctx, t.Session); err != nil {
			return err
		}
	}
	if t.IsRemoved() {
		return nil
	}
	return deleteIfFull(t.Close(how))
}

// removeUnlessKept deletes a closed task that is to be kept for no time. Windows cannot while it is locked.
func (m *Manager) removeUnlessKept(t *oldstore.Task) {
	if t != nil {
		m.logLeft(t, t.RemoveIfExpired())
	}
}

// abandon archives a session that no caller knows of, and deletes its task.
func (m *Manager) abandon(ctx context.Context, session string) {
	m.Sessions.Abandon(ctx, session)
	if t, _ := m.Store.Find(session); t != nil {
		m.remove(ctx, t)
	}
}

// remove deletes a task that never got to work.
func (m *Manager) remove(ctx context.Context, t *oldstore.Task) {
	if t.Isolated {
		m.forgetWorkspace(ctx, t)
	}
	m.logLeft(t, t.Remove())
}

func (m *Manager) logLeft(t *oldstore.Task, err error) {
	if err != nil {
		m.Log.Warn().Err(err).Str("folder", t.Workdir).Msg("a task's files are left; dshbridge doctor lists them")
	}
}

func (m *Manager) forgetWorkspace(ctx context.Context, t *oldstore.Task) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpWithin)
	defer cancel()
	if err := m.DSH.ForgetWorkspace(ctx, t.Workdir); err != nil {
		m.Log.Warn().Err(err).Str("folder", t.Workdir).Msg("a closed copy may still be listed as a workspace in DSH")
	}
}

// expiry keeps the search for expired tasks to a hundredth of a bridge's time, however many there are.
type expiry struct {
	sync.Mutex
	notBefore time.Time
}

// expireSoon deletes what has expired, without holding up the call.
func (m *Manager) expireSoon() {
	m.DSH.Go(func(ctx context.Context) {
		if !m.expiry.TryLock() {
			return
		}
		defer m.expiry.Unlock()
		if start := time.Now(); start.After(m.expiry.notBefore) {
			m.Store.Expire(ctx)
			m.expireNames(ctx)
			m.expiry.notBefore = time.Now().Add(100 * time.Since(start))
		}
	})
}
