package task

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/turn"
)

// Send sends a prompt at most once, to a task or to any other session.
// A repeat joins its first even where no new prompt is taken.
func (m *Manager) Send(ctx context.Context, prompt dsh.Prompt, limits limit.Limits) (turn.Waiter, error) {
	// A record that cannot be read stops no prompt.
	t, unlock, err := m.share(ctx, prompt.Session)
	if err == nil {
		defer unlock()
	} else if known, _ := m.Store.FindAny(prompt.Session); known != nil {
		return nil, err
	}
	defer m.Chains.LockCopyAround(ctx, t)()
	if prompt.Refusal = m.requireFolder(prompt.Session, t); prompt.Refusal != nil && m.wasDiscarded(prompt.Session, t) {
		return nil, fmt.Errorf("session %s %w Nothing was sent.", prompt.Session, ErrDiscarded)
	}
	if t != nil && t.Isolated && prompt.Refusal == nil {
		forgetLeftOut(t)
		if t.State() == oldstore.Kept {
			_ = m.DSH.Unarchive(ctx, t.Session) // or else the prompt is refused, with the remedy
		}
	}
	m.outdateCopyAround(t)
	waiter, err := m.Chains.Send(ctx, prompt, limits)
	if err != nil {
		return nil, err
	}
	return waiter, nil
}

// ErrDiscarded is wrapped by the refusal of any prompt to a discarded copy. A repeat would pass for work done.
var ErrDiscarded = dsh.Errorf(CodeClosed, "worked in a folder that is gone, since its task was closed with discard: its work is not in the user's folder.")

// SendFirst sends the prompt of a task that has just begun. If that fails and the prompt has no id,
// no repeat can find the task, so it is removed.
func (m *Manager) SendFirst(ctx context.Context, prompt dsh.Prompt) (turn.Waiter, error) {
	waiter, err := m.Send(ctx, prompt, limit.Limits{})
	if err != nil && prompt.ID == "" {
		m.abandon(ctx, prompt.Session)
	}
	return waiter, err
}

// requireFolder refuses work for a session whose private copy is gone. DSH would make the folder
// anew, where nobody would ever look.
func (m *Manager) requireFolder(session string, t *oldstore.Task) error {
	var gone bool
	if t == nil {
		_, gone = m.closedCopy(session)
	} else {
		gone = t.Isolated && t.State().Closed() || !folder.Exists(t.Workdir)
	}
	if gone {
		return dsh.Errorf(CodeClosed, "session %s worked in a folder that is gone, since its task was closed or the folder removed. Nothing was sent.", session)
	}
	return nil
}

// wasDiscarded reports whether a session's work was thrown away. Its task is nil once that is deleted.
func (m *Manager) wasDiscarded(session string, t *oldstore.Task) bool {
	if t == nil {
		state, _ := m.closedCopy(session)
		return state == oldstore.Discarded
	}
	how := t.Closing()
	return t.Isolated && how.State == oldstore.Discarded && !how.Unchanged
}

// Await returns the waiter for a prompt that was sent. Without a prompt id that is the running turn,
// or else the last one.
func (m *Manager) Await(ctx context.Context, session, promptID string) (turn.Waiter, error) {
	waiter, err := m.Chains.Await(ctx, session, promptID)
	if err != nil {
		return nil, err
	}
	return waiter, nil
}

// AwaitAll is Await for each session, or for none if one fails.
func (m *Manager) AwaitAll(ctx context.Context, sessions []string, promptID string) ([]turn.Waiter, error) {
	waiters := make([]turn.Waiter, len(sessions))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, session := range sessions {
		reads.Go(func() (err error) {
			waiters[i], err = m.Await(ctx, session, promptID)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		turn.CloseAll(waiters)
		return nil, err
	}
	return waiters, nil
}
