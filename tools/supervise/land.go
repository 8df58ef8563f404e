package supervise

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

// landingTries is how often a landing is tried on a checkout that keeps changing.
const landingTries = 3

var errLandingCancelled = remedy.New(string(dsh.Cancelled), "", "the landing was cancelled. Nothing was taken.")

// land checks what would result from taking a task's work, and takes it if that passes.
// Landings in one checkout go one at a time, so each is checked on top of those before it.
func (w *worker) land(ctx context.Context, f Facts) error {
	r := w.record
	if r.IsClosed() { // a kill came after the work was taken
		return w.finishLanding(ctx, nil, nil)
	}
	if verdict, err := refuseLanding(f); err != nil {
		return w.finishLanding(ctx, err, verdict)
	}
	if !w.supervisor.landings.enter(landingFor(w, r)) {
		w.awaitWake(ctx)
		return nil
	}
	verdict, err := w.tryToLand(ctx)
	for try := 1; try < landingTries && remedy.Of(err) == remedy.TryAgain; try++ {
		verdict, err = w.tryToLand(ctx)
	}
	if w.isMendable(err) && remedy.Of(err) == remedy.RefreshToMend {
		if checkoutErr := w.requireCheckoutPasses(ctx); checkoutErr != nil {
			err = checkoutErr
		}
	}
	w.removeTrial()
	w.supervisor.landings.leave(w)

	if _, isRefusal := errors.AsType[*remedy.Error](err); !isRefusal {
		if away := w.ifAway(ctx, err); away != nil {
			return away
		}
	}
	if w.isMendable(err) {
		return w.mend(ctx, f, remedy.From(err), verdict)
	}
	return w.finishLanding(ctx, err, verdict)
}

// removeTrial does not keep the landing waiting: a large copy can take longer to delete than to make.
func (w *worker) removeTrial() {
	aside, err := worktree.SetTrialAside(w.Store.TrialDir(w.record.Tree.Root))
	log := w.Log
	w.supervisor.helpers.Go(func() {
		if err := errors.Join(err, worktree.RemoveTrial(aside)); err != nil {
			log.Warn().Err(err).Msg("a landing copy is left")
		}
	})
}

func landingFor(w *worker, r *store.Record) claim {
	return claim{worker: w, at: r.Landing.At, folder: r.Tree.Root, fits: func(ahead []claim) bool {
		return !slices.ContainsFunc(ahead, func(other claim) bool { return other.folder == r.Tree.Root })
	}}
}

// refuseLanding finds what needs no look at the files. The verdict is that of a prompt which did not end well.
func refuseLanding(f Facts) (*store.Verdict, error) {
	d := Decide(f)
	switch {
	case f.Record.Landing.Cancelled:
		return nil, errLandingCancelled
	case f.Record.Landing.Mend && d.Status != dsh.Completed:
		return d.Check, remedy.New(string(d.Status), "", "it is %s: %s", d.Status, d.Reason)
	}
	return nil, nil
}

// tryToLand returns the verdict on what would result, if it came as far as one.
func (w *worker) tryToLand(ctx context.Context) (*store.Verdict, error) {
	r := w.record
	request := r.Landing.Request
	held, err := w.HoldFiles(ctx, r)
	if err != nil {
		return nil, err
	}
	held.Release()
	if err := w.requireParentsLanded(r, request); err != nil {
		return nil, err
	}
	// Asked meanwhile, since DSH takes a millisecond to list each of the user's sessions.
	var idle errgroup.Group
	idle.Go(func() error { return w.RequireIdle(ctx, r) })
	trial, verdict, err := w.judgeLanding(ctx, request)
	if err := idle.Wait(); err != nil {
		return nil, err
	}
	if err != nil {
		return verdict, Explain(err, r, request.Action)
	}

	if held, err = w.HoldFiles(ctx, r); err != nil {
		return verdict, err
	}
	defer held.Release()
	if isLandingCancelled(held.Record) {
		return nil, errLandingCancelled
	}
	closed, err := w.Take(ctx, held, request, trial, verdict)
	if err != nil {
		return nil, err
	}
	held.Landing.Closed = closed
	return verdict, held.Save()
}

func isLandingCancelled(r *store.Record) bool { return !r.IsLanding() || r.Landing.Cancelled }

// finishLanding records the outcome, and puts a task whose work was taken away.
func (w *worker) finishLanding(ctx context.Context, failure error, verdict *store.Verdict) error {
	held, err := w.Store.Hold(ctx, w.record)
	if err != nil {
		return err
	}
	defer held.Release()
	landing := held.Landing
	if failure != nil {
		landing.Failure = remedy.From(failure)
		landing.Closed = store.Closed{Verdict: verdict}
	} else if err := w.PutAway(ctx, held); err != nil {
		landing.Closed.Warnings = append(landing.Closed.Warnings, "The work was taken, but the session or its copy is not put away: "+err.Error())
	}
	landing.Done = true
	if err := held.Save(); err != nil {
		return err
	}
	w.WakeFollowers(held.Record)
	return nil
}

// isMendable reports whether a landing that failed in this way goes back to the agent.
func (w *worker) isMendable(err error) bool {
	prompt := w.record.LastPrompt()
	if !w.record.Landing.Mend || prompt.Rounds() >= w.record.Settings.Rounds {
		return false
	}
	way := remedy.Of(err)
	return way == remedy.Refresh || way == remedy.FinishMerge || way == remedy.RefreshToMend
}

// mend merges the checkout into the copy, and gives the agent a follow-up. The landing is tried again when that has ended.
func (w *worker) mend(ctx context.Context, f Facts, failure *remedy.Error, verdict *store.Verdict) error {
	// Tasks that conflict in the same file would conflict again if they were mended side by side.
	turn := claim{worker: w, at: w.record.Landing.At, folder: w.record.Tree.Root, files: failure.Files}
	turn.fits = func(ahead []claim) bool {
		return !slices.ContainsFunc(ahead, func(other claim) bool {
			return other.folder == turn.folder && slices.ContainsFunc(other.files, func(file string) bool { return slices.Contains(turn.files, file) })
		})
	}
	if !w.supervisor.mendings.enter(turn) {
		w.awaitWake(ctx)
		return nil
	}
	var refreshErr error
	err := w.ifUnchanged(ctx, func(held *store.Held) error {
		var clashes []worktree.Clash
		if clashes, refreshErr = held.Tree.Refresh(ctx, nil); refreshErr != nil {
			return ctx.Err()
		}
		note := RefreshNote(clashes)
		if verdict != nil {
			check, _ := w.commandIn(held.Record, held.Settings.Check) // which has just been run
			note += "\nYour work was tried on a fresh copy of those files, and failed. " + failure.Message + "\n" + failureNote(verdict, check)
		}
		prompt := held.Prompt(f.Prompt.ID())
		prompt.Messages = append(prompt.Messages, followUp(held.Record, prompt, "Your work does not fit the user's present files", note))
		prompt.Ending = nil
		prompt.Cancelled = false // by a cancel that came too late to end it
		held.Landing.Mended = true
		return held.Save()
	})
	if err == nil && refreshErr != nil {
		return w.finishLanding(ctx, refreshErr, verdict)
	}
	return err
}
