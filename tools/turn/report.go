package turn

import (
	"context"
	"slices"

	"dshbridge/dsh"
)

// A Report is how a wait ended.
type Report struct {
	Turn             dsh.Turn   // the one that needs the caller, else the first
	Others           []dsh.Turn // nil unless the caller gave a list of sessions
	ApprovalsHandled int        // decided by the client during the wait

	Session    dsh.Surroundings
	SessionErr error // why Session could not be read, which does not put Turn in doubt
}

// An UnknownStateError ends a wait that lost sight of its turn. The prompt may be running, so it
// must not be sent again.
type UnknownStateError struct {
	Session, PromptID string
	Err               error
}

func (e *UnknownStateError) Error() string { return e.Err.Error() }
func (e *UnknownStateError) Unwrap() error { return e.Err }

func (w *Wait) report(ctx context.Context, waiter Waiter, turns []dsh.Turn, first int) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, reportWithin)
	defer cancel()
	r := Report{Turn: turns[first], ApprovalsHandled: w.handled}
	if r.Turn.Status == dsh.Running && w.Timeout > 0 {
		// A DSH that has gone silent looks just like a slow model.
		if _, err := w.DSH.Reach(ctx); err != nil {
			return r, err
		}
	}
	if w.Many {
		r.Others = slices.Delete(turns, first, first+1)
	}
	r.Session, r.SessionErr = waiter.Surroundings(ctx)
	return r, nil
}
