package task

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dshbridge/tools/internal/folder"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

const (
	// mostBytes is what the closed tasks and the build caches may take together.
	mostBytes = 5 << 30
	// cleanUpWithin bounds a request that goes on after its call was cancelled.
	cleanUpWithin = 5 * time.Second
)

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
		start := time.Now()
		if start.Before(m.expiry.notBefore) {
			return
		}
		closedBytes := m.Store.Expire(ctx, mostBytes)
		m.Pool().Trim(ctx, max(0, mostBytes-closedBytes))
		m.expiry.notBefore = time.Now().Add(100 * time.Since(start))
	})
}

// Pruned is what Prune deleted.
type Pruned struct {
	Tasks int
	Bytes int64 // of the disk, with the caches
}

// Prune deletes the closed tasks at or below a folder that no call is using, and that project's
// build caches. An empty folder stands for all.
func (m *Manager) Prune(ctx context.Context, within string) (pruned Pruned, err error) {
	within = m.sourceOf(within)
	tasks, _ := m.Store.List() // what cannot be read is never deleted
	for _, r := range tasks {
		if !r.IsClosed() || within != "" && !folder.Contains(within, m.sourceOf(r.Tree.Source)) || ctx.Err() != nil {
			continue
		}
		bytes := r.Tree.Size(ctx)
		removed, failure := m.Store.RemoveIf(r, (*store.Record).IsClosed)
		err = errors.Join(err, failure)
		if removed {
			pruned.Tasks++
			pruned.Bytes += bytes
		}
	}
	if within != "" {
		within = worktree.Top(within)
	}
	pruned.Bytes += m.Pool().Prune(ctx, within)
	return pruned, errors.Join(err, ctx.Err())
}

// sourceOf returns the user's folder for one that lies in a task's copy, and any other as it is.
func (m *Manager) sourceOf(path string) string {
	if owner := m.Store.Owner(path); owner != nil {
		return owner.Tree.Source
	}
	return path
}

// abandon removes a new task of which no prompt has run, and frees its name.
func (m *Manager) abandon(ctx context.Context, id string, name store.Name) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpWithin)
	defer cancel()
	r, _ := m.Store.FindTask(id)
	if r == nil {
		return
	}
	held, err := m.Store.Hold(ctx, r)
	if err != nil {
		return
	}
	defer held.Release()
	mayRun := slices.ContainsFunc(held.Prompts, func(p store.Prompt) bool { return p.Ending == nil || !p.Ending.Lost })
	if mayRun {
		return
	}
	if name != "" {
		name.Forget()
	}
	m.Unequip(ctx, held.Record)
	m.leaveDSH(ctx, held.Record)
	m.logLeft(r, held.Remove())
}

// remove deletes what there is of a task that could not be made.
func (m *Manager) remove(ctx context.Context, r *store.Record) {
	m.leaveDSH(ctx, r)
	m.logLeft(r, r.Tree.Remove())
}

func (m *Manager) leaveDSH(ctx context.Context, r *store.Record) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpWithin)
	defer cancel()
	if r.Session != "" {
		m.Sessions.Abandon(ctx, r.Session)
	}
	if r.Tree.Isolated && r.Tree.Workdir != "" {
		_ = m.DSH.ForgetWorkspace(ctx, r.Tree.Workdir) // or else DSH lists a folder that is gone
	}
}

func (m *Manager) logLeft(r *store.Record, err error) {
	if err != nil {
		m.Log.Warn().Err(err).Str("folder", r.Tree.Dir).Msg("a task's files are left")
	}
}
