package supervise

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/toolchain"
	"dshbridge/tools/worktree"
)

// finishWithin bounds the rest of a close whose work has been taken, which outlives a cancelled call.
const finishWithin = time.Minute

// HoldFiles is Store.Hold for a call that changes the task's files. What a kill cut short has been
// taken back or finished.
func (s Services) HoldFiles(ctx context.Context, r *store.Record) (*store.Held, error) {
	held, err := s.Store.Hold(ctx, r)
	if err != nil {
		return nil, err
	}
	if !held.IsClosed() {
		err = held.Tree.Reopen()
	}
	if err == nil && held.Tree.IsInterrupted() {
		held.Warning, err = held.Tree.Recover(ctx)
		if err == nil {
			err = held.Save()
		}
	}
	// Where the folder is gone, nothing is half written, and the task can still be discarded.
	if err != nil && folder.Exists(held.Tree.Source) {
		held.Release()
		return nil, err
	}
	return held, nil
}

// RequireLandable refuses to take a task's work while it may still change, or before the work that it builds on.
func (s Services) RequireLandable(ctx context.Context, r *store.Record, request store.CloseRequest) error {
	if err := s.requireParentsLanded(r, request); err != nil {
		return err
	}
	return s.RequireIdle(ctx, r)
}

func (s Services) requireParentsLanded(r *store.Record, request store.CloseRequest) error {
	if !r.Started {
		return remedy.Invalid("the task has not started, so there is no work to take.")
	}
	for _, parent := range s.parents(r) {
		if hasLanded(parent) || request.Force && parent.IsClosed() {
			continue
		}
		err := remedy.New(remedy.CodeParent, remedy.LandParent, "it builds on task %s, which is %s and not applied. Nothing was taken.", ShortID(parent.Session), parent.Closing.State)
		err.Other = parent.Session
		return err
	}
	return nil
}

// takeOf is a request as the task's tree takes it.
func (s Services) takeOf(ctx context.Context, r *store.Record, request store.CloseRequest, verdict *store.Verdict) worktree.Take {
	take := worktree.Take{Paths: request.Paths, Expect: request.Expect}
	if request.Action == store.Branch {
		take.Branch = &worktree.BranchRequest{Name: request.Branch, Title: r.Title, Report: s.report(ctx, r, verdict)}
	}
	return take
}

// report is the agent's last answer and the verdict, for a branch's last commit. It can do without the answer.
func (s Services) report(ctx context.Context, r *store.Record, verdict *store.Verdict) string {
	var text string
	if prompt := r.LastPrompt(); prompt != nil && prompt.WasSent() {
		logs := LogReader{DSH: s.DSH, Session: r.Session}
		defer logs.Close()
		if log, err := logs.Read(ctx, prompt); err == nil {
			text = clip.Visible(clip.Shorten(log.Merged().FinalText, 8000))
		}
	}
	if verdict != nil && r.Settings.Check != "" {
		text += fmt.Sprintf("\n\nCheck: %s (%s)", verdict.Status, clip.OneLine(r.Settings.Check))
	}
	return strings.TrimSpace(text)
}

// Take writes a task's work to the user's repository, and records the task as closed. With a trial,
// it writes only what was tried. PutAway comes next.
func (s Services) Take(ctx context.Context, held *store.Held, request store.CloseRequest, trial *worktree.Trial, verdict *store.Verdict) (store.Closed, error) {
	take := s.takeOf(ctx, held.Record, request, verdict)
	write := held.Tree.Apply
	state := store.Applied
	if request.Action == store.Branch {
		write = held.Tree.Branch
		state = store.Branched
	}
	taken, err := write(ctx, take, trial)
	if err != nil {
		return store.Closed{}, Explain(err, held.Record, request.Action)
	}
	closed := store.Closed{
		Files: taken.Files, LeftOut: taken.LeftOut, Branch: taken.Branch, Warnings: taken.Warnings,
		Applied: state == store.Applied, Verdict: verdict,
	}
	closed.RunSetup = closed.Applied && held.Settings.Setup != "" && toolchain.ChangesDependencies(pathsOf(taken.Files))
	held.Seen.Totals = store.TotalsOf(taken.Files)
	s.MarkClosed(held, store.Closing{State: state, Branch: taken.Branch, Paths: request.Paths, Verdict: verdict}, &closed)
	return closed, nil
}

// MarkClosed gives a held record its new state, and moves what the caller must know into closed.
func (s Services) MarkClosed(held *store.Held, how store.Closing, closed *store.Closed) {
	if held.Warning != "" {
		closed.Warnings = append(closed.Warnings, held.Warning)
		held.Warning = ""
	}
	if held.Tree.Isolated && !closed.Applied && held.Tree.IsInCheckout() {
		closed.Warnings = append(closed.Warnings, "An earlier apply had already put the task's changes into "+held.Tree.Source+", and they stay there until the task is undone.")
		if how.State == store.Discarded {
			how = store.Closing{State: store.Applied, Verdict: how.Verdict}
		}
	}
	how.At = time.Now()
	how.KeepDays = held.Bridge.KeepDays
	how.LeftOut = closed.LeftOut
	held.Closing = how
}

// PutAway archives the session of a task that is recorded as closed or kept, and moves a closed copy
// out of the way. It is safe to repeat.
func (s Services) PutAway(ctx context.Context, held *store.Held) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishWithin)
	defer cancel()
	if held.Equipped && held.Tree.Isolated { // in any other folder the supervisor knows who else has the cache
		s.Unequip(ctx, held.Record)
		_ = held.Save() // taking the cache back twice is harmless
	}
	if held.Tree.Isolated && held.IsClosed() {
		if err := s.DSH.ForgetWorkspace(ctx, held.Tree.Workdir); err != nil {
			s.Log.Warn().Err(err).Str("folder", held.Tree.Workdir).Msg("a closed copy may still be listed as a workspace in DSH")
		}
		if err := held.Tree.PutAway(); err != nil {
			return err
		}
	}
	s.WakeFollowers(held.Record)
	if err := s.DSH.Archive(ctx, held.Session); !dsh.IsUnknownSession(err) { // a task can outlive its session
		return err
	}
	return nil
}

// Explain gives a refusal of package worktree its code and its remedy. The action is empty for an undo.
func Explain(err error, r *store.Record, action store.Action) error {
	if conflict, is := errors.AsType[*worktree.ConflictError](err); is {
		_, unresolved := errors.AsType[*worktree.UnresolvedError](err)
		way := remedy.Refresh
		switch {
		case unresolved:
			way = remedy.FinishMerge
		case action == store.Branch:
			way = remedy.OtherPaths
		case action == "":
			way = remedy.TakeOutEdits
		}
		explained := remedy.New(remedy.CodeConflict, way, "%s.", clip.Shorten(conflict.Error(), 1500))
		explained.Files = conflict.Files
		if r.Tree.Isolated {
			explained.Folder = r.Tree.CopyPath()
		}
		return explained
	}
	if moved, is := errors.AsType[*worktree.MovedError](err); is {
		explained := remedy.New(remedy.CodeCheckoutMoved, remedy.TryAgain, "the checkout kept changing while the check ran, in %s. Nothing was taken.", names(moved.Files))
		explained.Files = moved.Files
		return explained
	}
	switch {
	case errors.Is(err, worktree.ErrNotExpected):
		return remedy.New(remedy.CodeNotExpected, remedy.ReviewAgain, "the task's changes are no longer those that were shown. Nothing was taken.")
	case errors.Is(err, worktree.ErrNoSuchChange):
		return remedy.Invalid("%v. Each of {paths} is one changed file or its folder, and no pattern.", err)
	case errors.Is(err, worktree.ErrBranchName):
		return remedy.Invalid("%v.", err)
	}
	return err
}

func pathsOf(files []worktree.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}
