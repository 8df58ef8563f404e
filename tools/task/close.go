package task

import (
	"context"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/worktree"
)

// leftOutWithin bounds a look that a close can do without.
const leftOutWithin = 3 * time.Second

// Closed is what a close did, also one that then failed.
type Closed struct {
	store.Closed
	// Pending says that the landing has outlasted the wait. It goes on, and the same request joins it.
	Pending bool
	Task    *store.Record // nil for a session that is no task
}

// Close takes a task's work if asked to, stops its session, archives that, and puts the task away.
// Checked work is taken only if what would result passes, and waitCtx bounds the wait for that.
// A session that is no open task is only stopped and archived.
func (m *Manager) Close(ctx, waitCtx context.Context, id string, request store.CloseRequest) (closed Closed, err error) {
	r, err := m.Store.FindTask(id)
	if err != nil {
		return closed, err
	}
	defer m.expireSoon()
	switch refusal := m.refuseRequest(id, r, request); {
	case r != nil && isJoinable(r.Landing, request):
		closed, err = m.awaitLanding(ctx, waitCtx, r)
	case refusal != nil:
		err = refusal
	case r != nil && r.Tree.Isolated && !r.IsClosed() && request.Action.Takes():
		closed, err = m.take(ctx, waitCtx, r, request)
	default:
		closed, err = m.closeWithoutTaking(ctx, id, r, request)
	}
	closed.Task = r
	if r != nil && err == nil && !closed.Pending {
		_, failure := m.Store.RemoveIf(r, func(r *store.Record) bool { return r.IsClosed() && r.IsExpired() })
		m.logLeft(r, failure)
	}
	return closed, err
}

// isJoinable reports whether a request repeats that of a landing whose outcome nobody has had.
func isJoinable(landing *store.Landing, request store.CloseRequest) bool {
	return landing != nil && !landing.Told && !landing.Cancelled && landing.Request.Equal(request)
}

func (m *Manager) refuseRequest(id string, r *store.Record, request store.CloseRequest) error {
	switch {
	case request.Branch != "" && request.Action != store.Branch:
		return remedy.Invalid("{branch} names the branch that changes: branch makes. Give that too, or leave {branch} out.")
	case len(request.Paths) > 0 && !request.Action.Takes():
		return remedy.Invalid("{paths} is for changes: apply or branch. Give one of them, or leave {paths} out.")
	case request.Action == "", r != nil && r.Tree.Isolated && !r.IsClosed():
		return nil
	case r != nil && r.Tree.Isolated:
		return alreadyClosed(r)
	case r != nil && r.Owner != "":
		return remedy.Invalid("session %s is a fork that works in the private copy of session %s. Close it without changes, then apply or discard that task.", id, r.Owner)
	}
	if state, _ := m.Store.DeletedCopy(id); state != "" {
		return remedy.Invalid("changes is for an open isolated task, and session %s was %s and has been deleted. Leave changes out.", id, state)
	}
	return remedy.Invalid("changes is for an open isolated task, and session %s is none: what it changed is already in its folder. Leave changes out.", id)
}

func alreadyClosed(r *store.Record) error {
	return remedy.New(dsh.CodeInvalid, remedy.UndoClose, "the task is closed: it was %s. This call changed nothing.", r.Closing.State)
}

var errBeingLanded = remedy.New(remedy.CodeBusy, remedy.WaitOrCancel, "the task's work is being landed in another way. This call changed nothing.")

// take applies a task's work or puts it on a branch. What needs a check goes to the supervisor.
func (m *Manager) take(ctx, waitCtx context.Context, r *store.Record, request store.CloseRequest) (Closed, error) {
	held, err := m.hold(ctx, r)
	if err != nil {
		return Closed{}, err
	}
	defer held.Release()
	switch {
	case isJoinable(held.Landing, request): // another caller has just asked for the same
		held.Release()
		return m.awaitLanding(ctx, waitCtx, held.Record)
	case held.IsClosed():
		return Closed{}, alreadyClosed(held.Record)
	case held.IsLanding():
		return Closed{}, errBeingLanded
	}
	if err := m.RequireLandable(ctx, held.Record, request); err != nil {
		return Closed{}, err
	}
	if held.Settings.IsChecked() && !request.Force {
		if err := m.beginLanding(ctx, held, store.Landing{Request: request}); err != nil {
			return Closed{}, err
		}
		held.Release()
		return m.awaitLanding(ctx, waitCtx, held.Record)
	}

	taken, err := m.Take(ctx, held, request, nil, forcedVerdict(held.Record))
	if err != nil {
		return Closed{}, err
	}
	held.Landing = nil
	if err := held.Save(); err != nil {
		return Closed{Closed: taken}, err
	}
	return Closed{Closed: taken}, m.PutAway(ctx, held)
}

// forcedVerdict is for work that is taken without a run of its check, which is never a pass.
func forcedVerdict(r *store.Record) *store.Verdict {
	switch {
	case !r.Settings.IsChecked():
		return nil
	case r.Verdict != nil && r.Verdict.Status == store.Failed:
		return r.Verdict
	}
	return &store.Verdict{Status: store.NotRun, Reason: "the work was taken by force"}
}

// closeWithoutTaking is for discard, keep, and a close that has no changes to decide about.
func (m *Manager) closeWithoutTaking(ctx context.Context, id string, r *store.Record, request store.CloseRequest) (closed Closed, err error) {
	isOpenCopy := r != nil && r.Tree.Isolated && !r.IsClosed()
	if isOpenCopy && request.Action == "" {
		if err := m.requireNothingToDecide(ctx, r, &closed); err != nil {
			return closed, err
		}
	}
	if isOpenCopy && request.Action == store.Discard {
		if err := m.stopForks(ctx, r, &closed); err != nil {
			return closed, err
		}
	}
	stopped, err := m.Cancel(ctx, id, "", true)
	if err != nil {
		return closed, err
	}
	closed.WasRunning = stopped.Running
	closed.Background = append(closed.Background, stopped.Background...)
	if r == nil {
		return closed, m.DSH.Archive(ctx, id)
	}

	held, err := m.hold(ctx, r)
	if err != nil {
		return closed, err
	}
	defer held.Release()
	if held.IsClosed() && request.Action != "" {
		return closed, alreadyClosed(held.Record)
	}
	if !held.IsClosed() {
		err = m.markClosed(ctx, held, request.Action, &closed)
	}
	if worktree.IsDiskFull(err) && request.Action == store.Discard {
		closed.Warnings = append(closed.Warnings, "The disk is full, so the task was deleted at once, and cannot be undone.")
		if err := held.Remove(); err != nil {
			return closed, err
		}
		m.leaveDSH(ctx, held.Record)
		return closed, nil
	}
	if err != nil {
		return closed, err
	}
	return closed, m.PutAway(ctx, held)
}

// markClosed records the state that a close without taking leaves a task in.
func (m *Manager) markClosed(ctx context.Context, held *store.Held, action store.Action, closed *Closed) error {
	open := held.OpenPrompt()
	if open != nil || held.IsLanding() {
		if err := held.Save(); err != nil { // a full disk is why the cancel did not take
			held.Closing.State = store.Discarded
			return err
		}
		return supervise.Busy(dsh.Activity{Running: true}, "")
	}
	how := store.Closing{State: store.Discarded}
	closed.LeftOut = held.Seen.LeftOut
	switch {
	case !held.Tree.Isolated:
		if held.Tree.IsInCheckout() {
			how.State = store.Applied
		}
	case action == "":
		if err := m.requireNothingToDecide(ctx, held.Record, closed); err != nil {
			return err
		}
		how.Unchanged = true
	case action == store.Keep:
		how.State = store.Kept
		closed.KeptAt = held.Tree.Workdir
	}
	f := m.Facts(held.Record, held.LastPrompt())
	if f.ShowsPass() {
		looking, cancel := context.WithTimeout(ctx, leftOutWithin)
		defer cancel()
		f.Files = supervise.InspectFiles(looking, held.Record)
	}
	how.Verdict = supervise.Decide(f).Check
	m.MarkClosed(held, how, &closed.Closed)
	held.Landing = nil
	return held.Save()
}

// requireNothingToDecide refuses to close a copy that has changes, or whose forks may yet make some.
func (m *Manager) requireNothingToDecide(ctx context.Context, r *store.Record, closed *Closed) error {
	changes, err := changesOf(r, supervise.InspectFiles(ctx, r))
	if err != nil {
		return err
	}
	closed.LeftOut = changes.LeftOut
	if len(changes.Files) > 0 {
		return remedy.New(dsh.CodeInvalid, remedy.ChooseClose, "the task changed %d file(s) in its private copy.", len(changes.Files))
	}
	activity, err := m.DSH.Activity(ctx, r.Session)
	if err != nil && !dsh.IsUnknownSession(err) {
		return err
	}
	// A turn is ended by the close, with its background work, and then this is asked again.
	if !activity.Running && r.OpenPrompt() == nil {
		if err := supervise.Busy(dsh.Activity{Background: activity.Background}, ""); err != nil {
			return err
		}
	}
	return m.EachFork(ctx, r, func(fork string, activity dsh.Activity) error { return supervise.Busy(activity, fork) })
}

// stopForks stops the background work of the other sessions in a task's copy, but none of their turns.
func (m *Manager) stopForks(ctx context.Context, r *store.Record, closed *Closed) error {
	return m.EachFork(ctx, r, func(fork string, activity dsh.Activity) error {
		turns := dsh.Activity{Running: activity.Running, Queued: activity.Queued}
		if err := supervise.Busy(turns, fork); err != nil || len(activity.Background) == 0 {
			return err
		}
		left, err := m.DSH.StopBackground(ctx, fork)
		closed.Background = append(closed.Background, left...)
		return err
	})
}
