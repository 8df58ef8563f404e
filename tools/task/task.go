// Package task is the application's face: the tools, the shell and the board all call it to begin a
// task, prompt it, read its changes, land it, close it, undo it and list it.
//
// A call records what is wanted and reads what has come of it. The supervisor does the work.
package task

import (
	"context"
	"fmt"
	"sync"
	"time"

	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// A Manager works on the tasks of one state folder, which other processes may share.
type Manager struct {
	supervise.Services
	Sessions *session.Manager
	Launcher supervise.Launcher
	// Bridge is the user's settings, which each new task keeps.
	Bridge store.Bridge

	probed sync.Map // when the sandbox last ran a command, by permission
	expiry expiry
}

// hold is Services.HoldFiles, but gives up when DSH is frozen, since whoever has the lock may be waiting for that.
func (m *Manager) hold(ctx context.Context, r *store.Record) (*store.Held, error) {
	if err := m.catchUp(ctx, r); err != nil {
		return nil, err
	}
	waiting, stop := m.DSH.UntilFrozen(ctx)
	defer stop()
	held, err := m.HoldFiles(waiting, r)
	if err != nil && waiting.Err() != nil {
		return nil, context.Cause(waiting)
	}
	if err == nil && !held.IsAdopted() {
		m.adopt(held)
	}
	return held, err
}

const (
	// lookWithin is the longest that a caller takes to notice a change of a record.
	lookWithin = 50 * time.Millisecond
	// lookAtQueuedWithin is longer, since a caller may wait for a thousand queued tasks.
	lookAtQueuedWithin = 500 * time.Millisecond
	// ensureEvery is how often a waiting caller makes sure that the supervisor has not been killed.
	ensureEvery = time.Second
)

// awaitRecord returns a task's record once it meets a condition, or as it is when ctx ends.
func (m *Manager) awaitRecord(ctx context.Context, r *store.Record, condition func(*store.Record) bool) (*store.Record, error) {
	for {
		if condition(r) || ctx.Err() != nil {
			return r, nil
		}
		if err := m.Launcher.Ensure(ctx); err != nil && ctx.Err() == nil {
			return nil, err
		}
		looking, cancel := context.WithTimeout(ctx, ensureEvery)
		m.Store.AwaitChange(looking, r, lookWithin)
		cancel()
		now, err := m.Store.Reload(r)
		if err != nil {
			return nil, err
		}
		if now == nil {
			return nil, fmt.Errorf("%s: %w", r.Session, store.ErrDeleted)
		}
		r = now
	}
}

// resume makes sure that a task with work is being seen to, also after DSH has moved to another port.
func (m *Manager) resume(ctx context.Context, r *store.Record) error {
	if r.OpenPrompt() == nil && !r.IsLanding() {
		return nil
	}
	if _, err := m.adoptUnended(ctx, r); err != nil {
		return err
	}
	hasMoved := r.Seen.Away && r.Bridge.Address != m.Bridge.Address
	if hasMoved && m.DSH.Load(ctx, r.Session) == nil { // or else this bridge's DSH is not the task's
		return m.handOver(ctx, r)
	}
	if r.Seen.Away { // the supervisor may have given it up, and stayed for other tasks
		_ = m.Store.Wake(r)
	}
	return m.Launcher.Ensure(ctx)
}
