package task

import (
	"context"
	"fmt"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// An Action is what closing does with a private copy's changes. Without one, there must be none.
type Action string

const (
	Apply   Action = "apply"
	Branch  Action = "branch"
	Discard Action = "discard"
	Keep    Action = "keep"
)

func (a Action) takes() bool { return a == Apply || a == Branch }

// finishWithin bounds the rest of a close whose work has been taken, which outlives a cancelled call.
const finishWithin = time.Minute

// ErrChanged is wrapped by the refusal to close a changed copy without an Action.
var ErrChanged = dsh.Errorf(dsh.CodeInvalid, "the task changed")

// A CloseRequest says what is to become of a session's task.
type CloseRequest struct {
	Session string
	Action  Action
	Branch  string   // its name, if not one made of the title
	Paths   []string // the part to take, if not all
	Force   bool     // take work whose check has not passed
}

// Closed is what a close did, also when it then failed.
type Closed struct {
	worktree.Taken
	Applied    bool
	WasRunning bool
	Background []dsh.Work // that goes on
	KeptAt     string
}

func (c *Closed) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// Close takes a task's work if asked to, ends its session's turn, archives the session, and puts
// the task away. A session that is no open task is only ended and archived.
func (m *Manager) Close(ctx context.Context, r CloseRequest) (closed Closed, err error) {
	t, unlock, err := m.lock(ctx, r.Session)
	if err != nil {
		return closed, err
	}
	defer m.expireSoon()
	defer m.removeUnlessKept(t)
	defer unlock()
	if err := m.refuseRequest(t, r); err != nil {
		return closed, err
	}
	if t == nil || t.State().Closed() {
		if err := m.stop(ctx, r.Session, false, &closed); err != nil {
			return closed, err
		}
		return closed, m.DSH.Archive(ctx, r.Session)
	}

	switch {
	case r.Action.takes():
		if closed.Taken, err = m.take(ctx, t, r); err == nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), finishWithin)
			defer cancel()
			closed.Applied = r.Action == Apply
		}
	case r.Action == Discard:
		err = m.stopForks(ctx, t, &closed)
	case r.Action == "" && t.Isolated:
		err = m.requireNothingToDecide(ctx, t, &closed)
	}
	if err != nil {
		return closed, err
	}

	err = m.stop(ctx, r.Session, r.Action == Discard || r.Action == Keep, &closed)
	gone := dsh.IsUnknownSession(err) // a task can outlive its session
	if err != nil && !gone {
		return closed, err
	}
	switch {
	case !t.Isolated:
		_ = m.recordLastTurn(ctx, t) // an undo tries again
	case r.Action.takes() && closed.WasRunning:
		closed.warn("A turn began from outside the bridge meanwhile, and was cancelled. Its work was not taken.")
	case r.Action == Discard, r.Action == Keep:
		closed.LeftOut = leftOutOf(ctx, t, closed.WasRunning)
	case r.Action == "" && closed.WasRunning:
		if err := m.requireNothingToDecide(ctx, t, &closed); err != nil {
			return closed, err
		}
	}
	return closed, m.putAway(ctx, t, m.closingOf(t, r.Action, &closed), !gone, &closed)
}

func (m *Manager) refuseRequest(t *oldstore.Task, r CloseRequest) error {
	switch {
	case r.Branch != "" && r.Action != Branch:
		return invalid("branch names the branch that changes: branch makes. Give that too, or leave branch out.")
	case len(r.Paths) > 0 && !r.Action.takes():
		return invalid("paths is for changes: apply or branch. Give one of them, or leave paths out.")
	case r.Action == "":
		return nil
	case t != nil && t.Isolated && t.State().Closed():
		return fmt.Errorf("%w: it was %s. This call changed nothing.", ErrAlreadyClosed, t.State())
	case t != nil && t.Isolated:
		return nil
	}
	if owner := m.copyAround(t); owner != nil {
		return invalid("session %s is a fork that works in the private copy of session %s. Close it without changes, then apply or discard that task.", r.Session, owner.Session)
	}
	if state, _ := m.closedCopy(r.Session); state != "" {
		return invalid("changes is for an open isolated task, and session %s was %s and has been deleted. Leave changes out.", r.Session, state)
	}
	return invalid("changes is for an open isolated task, and session %s is none: what it changed is already in its folder. Leave changes out.", r.Session)
}

// ErrAlreadyClosed is wrapped by the refusal to close a copy in a second way.
var ErrAlreadyClosed = dsh.Errorf(dsh.CodeInvalid, "changes is for an open isolated task, and this one is closed")

// take applies a task's work, or puts it on a branch.
func (m *Manager) take(ctx context.Context, t *oldstore.Task, r CloseRequest) (taken worktree.Taken, err error) {
	if err := m.requireCopyIdle(ctx, t); err != nil {
		return taken, err
	}
	if !r.Force {
		if err := m.Chains.RequirePassed(ctx, t); err != nil {
			return taken, err
		}
	}
	if r.Action == Apply {
		taken, err = t.Apply(ctx, worktree.Take{Paths: r.Paths}, nil)
	} else {
		projections, _ := m.DSH.Projections(ctx, t.Session) // a branch can do without a title
		taken, err = t.Branch(ctx, worktree.Take{Paths: r.Paths, Branch: &worktree.BranchRequest{Name: r.Branch, Title: projections.Title()}}, nil)
	}
	if err != nil {
		return worktree.Taken{}, explained(err, t)
	}
	return taken, nil
}

// requireNothingToDecide refuses to close a copy that has changes, or may yet get some.
func (m *Manager) requireNothingToDecide(ctx context.Context, t *oldstore.Task, closed *Closed) error {
	review, err := reviewOf(ctx, t, 0)
	if err != nil {
		return err
	}
	if closed.LeftOut = review.LeftOut; len(review.Files) > 0 {
		return fmt.Errorf("%w %d file(s) in its private copy.", ErrChanged, len(review.Files))
	}
	activity, err := m.DSH.Activity(ctx, t.Session)
	if err != nil && !dsh.IsUnknownSession(err) {
		return err
	}
	// A turn is ended by the close, with some of its background work, and then this is asked again.
	if err := requireIdle(dsh.Activity{Background: activity.Background}); err != nil && !activity.Running {
		return err
	}
	return m.eachFork(ctx, t, func(_ string, activity dsh.Activity) error { return requireIdle(activity) })
}

// closingOf is the state that a close leaves a task in.
func (m *Manager) closingOf(t *oldstore.Task, action Action, closed *Closed) oldstore.Closing {
	how := oldstore.Closing{State: oldstore.Discarded, Branch: closed.Branch, KeepDays: m.KeepDays}
	inCheckout := t.IsInCheckout()
	switch {
	case action == Keep:
		how.State, closed.KeptAt = oldstore.Kept, t.Workdir
	case action == Branch:
		how.State = oldstore.Branched
	case action == Apply, inCheckout:
		how.State = oldstore.Applied
	case action == "" && t.Isolated:
		how.Unchanged = true
	}
	if warning := t.TakeWarning(); warning != "" {
		closed.warn("%s", warning)
	}
	if inCheckout && t.Isolated && action != Apply {
		closed.warn("An earlier apply had already put the task's changes into %s, and they stay there until the task is undone.", t.Source)
	}
	return how
}
