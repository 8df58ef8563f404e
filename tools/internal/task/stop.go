package task

import (
	"context"
	"fmt"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// ErrTurnRunning is wrapped by the refusal to touch files that a turn may be changing.
var ErrTurnRunning = dsh.Errorf(CodeBusy, "a turn is still running, so the task's changes may be half made.")

// ErrBackground is the same for background work.
var ErrBackground = dsh.Errorf(CodeBusy, "background work is still running and may change more")

// Cancel ends a session's turn, or only a given prompt's, and with background also the subagents,
// goals and jobs that DSH can stop. It returns what it ended, and the work that goes on.
func (m *Manager) Cancel(ctx context.Context, session, promptID string, background bool) (dsh.Activity, error) {
	ended, err := m.Chains.Cancel(ctx, session, promptID)
	if worktree.IsDiskFull(err) { // the turn has ended, and a follow-up could not be recorded either
		err = nil
	}
	if err != nil || !background || !ended.Running && len(ended.Background) == 0 {
		return ended, err
	}
	if promptID != "" && !ended.Running {
		if now, err := m.DSH.Activity(ctx, session); err != nil || now.Running {
			return ended, err // the work is another prompt's
		}
	}
	ended.Background, err = m.DSH.StopBackground(ctx, session)
	return ended, err
}

func (m *Manager) stop(ctx context.Context, session string, background bool, closed *Closed) error {
	ended, err := m.Cancel(ctx, session, "", background)
	closed.WasRunning, closed.Background = ended.Running, append(closed.Background, ended.Background...)
	return err
}

// stopForks stops the background work of the other sessions in a task's copy, but none of their turns.
func (m *Manager) stopForks(ctx context.Context, t *oldstore.Task, closed *Closed) error {
	return m.eachFork(ctx, t, func(session string, activity dsh.Activity) error {
		if err := requireIdle(dsh.Activity{Running: activity.Running, Queued: activity.Queued}); err != nil || len(activity.Background) == 0 {
			return err
		}
		left, err := m.DSH.StopBackground(ctx, session)
		closed.Background = append(closed.Background, left...)
		return err
	})
}

// requireCopyIdle refuses while anything runs in a task's session, or anywhere in its copy.
func (m *Manager) requireCopyIdle(ctx context.Context, t *oldstore.Task) error {
	activity, err := m.DSH.Activity(ctx, t.Session)
	if err != nil && !dsh.IsUnknownSession(err) {
		return err
	}
	if err := requireIdle(activity); err != nil || !t.Isolated {
		return err
	}
	return m.eachFork(ctx, t, func(_ string, activity dsh.Activity) error { return requireIdle(activity) })
}

func requireIdle(activity dsh.Activity) error {
	if activity.Running || activity.Queued > 0 {
		return ErrTurnRunning
	}
	if len(activity.Background) > 0 {
		work := activity.Background[0]
		return fmt.Errorf("%w: %s %s (%s).", ErrBackground, work.Kind, work.ID, clip.OneLine(work.Label))
	}
	return nil
}

// eachFork visits the other live sessions that work in a task's copy.
func (m *Manager) eachFork(ctx context.Context, t *oldstore.Task, visit func(session string, activity dsh.Activity) error) error {
	sessions, err := m.DSH.Sessions(ctx)
	for _, s := range sessions {
		if s.ID == t.Session || !s.Live || !t.Holds(s.Cwd) {
			continue
		}
		activity, err := m.DSH.Activity(ctx, s.ID)
		if err != nil {
			return err
		}
		if err := visit(s.ID, activity); err != nil {
			return fmt.Errorf("session %s works in this task's copy, and there %w", s.ID, err)
		}
	}
	return err
}

// copyAround returns the task whose copy another task works in, or nil.
func (m *Manager) copyAround(t *oldstore.Task) *oldstore.Task {
	if t == nil || t.Isolated {
		return nil
	}
	return m.Store.Owner(t.Workdir)
}
