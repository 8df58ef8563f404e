package supervise

import (
	"context"
	"path/filepath"
	"strings"

	"dshbridge/tools/check"
	"dshbridge/tools/remedy"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/toolchain"
	"dshbridge/tools/worktree"
)

// judgeLanding finds whether what would result from a request passes the check. The trial is nil
// if there was nothing to run, and the verdict is nil if the check is not asked of this work.
func (w *worker) judgeLanding(ctx context.Context, request store.CloseRequest) (*worktree.Trial, *store.Verdict, error) {
	r := w.record
	if !r.Settings.IsChecked() {
		return nil, nil, nil
	}
	files := InspectFiles(ctx, r)
	if files.Err != nil {
		return nil, nil, files.Err
	}
	if !(Facts{Record: r, Files: files}).isCheckAsked() {
		return nil, nil, nil
	}
	if verdict := files.verdictWithoutRun(r.Settings); verdict.HasPassed() {
		return nil, verdict, nil
	} else if verdict != nil {
		return nil, verdict, remedy.New(remedy.CodeNotPassed, remedy.MendOrForce, "the task's check has not passed: %s. Nothing was taken.", verdict.Reason)
	}

	take := w.takeOf(ctx, r, request, nil)
	copyPassed := r.Verdict.HasPassed() && files.HasFingerprint(r.Verdict.Files)
	if copyPassed && r.Verdict.Exact {
		proof, err := r.Tree.Unchanged(ctx, take, r.Settings.Copy)
		if proof != nil || err != nil {
			return proof, r.Verdict, err
		}
	}
	trial, err := r.Tree.Try(ctx, w.Store.TrialDir(r.Tree.Root), take, r.Settings.Copy, false)
	if err != nil {
		return nil, nil, err
	}
	verdict, err := w.runTrial(ctx, trial)
	if err != nil || verdict.HasPassed() {
		return trial, verdict, err
	}
	return nil, verdict, notPassed(verdict, trial, copyPassed, r.Landing)
}

func notPassed(verdict *store.Verdict, trial *worktree.Trial, copyPassed bool, landing *store.Landing) error {
	way := remedy.MendOrForce
	// A refresh brings in the checkout's present files, which are no part of a branch.
	appliesAll := landing.Request.Action == store.Apply && len(landing.Request.Paths) == 0
	// A mending's prompt ended well, though a fork, the user or a refresh may have changed the copy since.
	if landing.Mend || copyPassed && appliesAll {
		way = remedy.RefreshToMend
	}
	if verdict.Denied && !copyPassed {
		way = remedy.GrantCheck
	}
	var differs string
	if len(trial.Differs) > 0 {
		differs = " It differs from the task's copy: " + strings.Join(trial.Differs, "; ") + "."
	}
	return remedy.New(remedy.CodeNotPassed, way, "what would result has not passed the check: %s.%s Nothing was taken.", verdict.Reason, differs)
}

// requireCheckoutPasses spares the agent a failure that is none of its doing.
func (w *worker) requireCheckoutPasses(ctx context.Context) error {
	r := w.record
	trial, err := r.Tree.Try(ctx, w.Store.TrialDir(r.Tree.Root), worktree.Take{}, r.Settings.Copy, true)
	if err != nil {
		return err
	}
	verdict, err := w.runTrial(ctx, trial)
	if err != nil || verdict.HasPassed() {
		return err
	}
	return remedy.New(remedy.CodeNotPassed, remedy.MendCheckout, "the checkout fails the check without this task too: %s. No agent was asked, and nothing was taken.", verdict.Reason)
}

// runTrial has DSH run setup and the check in a landing copy, on a cache that no agent has written.
func (w *worker) runTrial(ctx context.Context, trial *worktree.Trial) (*store.Verdict, error) {
	r := w.record
	if _, err := w.Runner().Prepare(ctx); err != nil {
		return nil, err
	}
	site := toolchain.Site{
		Project: r.Tree.Root, Top: trial.Top, Workdir: trial.Workdir, Name: filepath.Base(r.Tree.Dir),
		Commands: []string{r.Settings.Setup, r.Settings.Check}, Landing: true,
	}
	defer func() { _ = w.Pool().Return(context.WithoutCancel(ctx), site) }() // or the next one starts cold

	// The landing has the rights that the task's own session has.
	permission := session.WorkspaceWrite
	if projections, err := w.DSH.Projections(ctx, r.Session); err == nil && projections.Permission() == session.FullAccess {
		permission = session.FullAccess
	}
	if r.Settings.Setup != "" {
		verdict, err := w.runInTrial(ctx, site, "setup", r.Settings.Setup, permission)
		if !verdict.HasPassed() {
			return verdict, err
		}
	}
	if r.Settings.CheckPermission != "" {
		permission = r.Settings.CheckPermission
	}
	verdict, err := w.runInTrial(ctx, site, "the check", r.Settings.Check, permission)
	if !verdict.HasPassed() {
		return verdict, err
	}
	rewritten, err := trial.Rewritten(ctx)
	if len(rewritten) > 0 {
		verdict = &store.Verdict{Status: store.Failed, Reason: "the run rewrote " + names(rewritten) + ", so it did not test the work as it is"}
	}
	return verdict, err
}

func (w *worker) runInTrial(ctx context.Context, site toolchain.Site, what, text, permission string) (verdict *store.Verdict, err error) {
	r := w.record
	var command check.Command
	if command.Text, err = toolchain.InCopy(text, r.Tree.Source, site.Workdir); err != nil {
		return nil, err
	}
	if command.Session, err = w.commandSession(ctx, r, site.Workdir, permission); err != nil {
		return nil, err
	}
	// A supervisor that was killed may have left one running there.
	if err := w.Runner().Stop(ctx, command.Session); err != nil {
		return nil, err
	}
	run, err := w.runCommand(ctx, command, site, isLandingCancelled)
	if err != nil {
		return nil, err
	}
	if run.Stopped {
		return nil, errLandingCancelled
	}
	return verdictOf(what, run, checkMinutes(r)), nil
}
