package supervise

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
)

// RequireIdle refuses while anything runs in a task's session, or anywhere in its copy.
func (s Services) RequireIdle(ctx context.Context, r *store.Record) error {
	if r.OpenPrompt() != nil {
		return Busy(dsh.Activity{Running: true}, "")
	}
	activity, err := s.DSH.Activity(ctx, r.Session)
	if err != nil && !dsh.IsUnknownSession(err) {
		return err
	}
	if err := Busy(activity, ""); err != nil {
		return err
	}
	return s.EachFork(ctx, r, func(session string, activity dsh.Activity) error { return Busy(activity, session) })
}

// Busy is the refusal to touch files that some activity may be changing, or nil if there is none.
// Fork names its session, unless that is the task's own.
func Busy(activity dsh.Activity, fork string) error {
	var where string
	if fork != "" {
		where = "session " + fork + " works in this task's copy, and there "
	}
	var err *remedy.Error
	switch {
	case activity.Running, activity.Queued > 0:
		err = remedy.New(remedy.CodeBusy, remedy.WaitOrCancel, "%sa turn is still running, so the task's changes may be half made.", where)
	case len(activity.Background) > 0:
		work := activity.Background[0]
		err = remedy.New(remedy.CodeBusy, remedy.StopBackground, "%sbackground work is still running and may change more: %s %s (%s).",
			where, work.Kind, work.ID, clip.OneLine(work.Label))
	default:
		return nil
	}
	err.Other = fork
	return err
}

// EachFork visits the other sessions that work in a task's copy, whoever made them.
func (s Services) EachFork(ctx context.Context, r *store.Record, visit func(session string, activity dsh.Activity) error) error {
	if !r.Tree.Isolated {
		return nil
	}
	for _, session := range r.Forks {
		if fork, _ := s.Store.FindTask(session); fork != nil && fork.OpenPrompt() != nil {
			return visit(session, dsh.Activity{Running: true})
		}
	}
	sessions, err := s.DSH.Sessions(ctx)
	if err != nil {
		return err
	}
	for _, other := range sessions {
		if other.ID == r.Session || !other.Live || !r.Tree.Holds(other.Cwd) {
			continue
		}
		activity, err := s.DSH.Activity(ctx, other.ID)
		if err != nil {
			return err
		}
		if err := visit(other.ID, activity); err != nil {
			return err
		}
	}
	return nil
}
