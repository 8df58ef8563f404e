package chain

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

// inspectWithin bounds a look at a task's files: the agent can leave things there that git hangs on.
const inspectWithin = 45 * time.Second

// ErrNotPassed is wrapped by the refusal to take work that has not passed its check.
var ErrNotPassed = dsh.Errorf("check-not-passed", "the task's check has not passed")

// errUnfinished is a passive waiter's, where another would send a follow-up.
var errUnfinished = errors.New("the chain is unfinished")

// judge gives the verdict as of the end of the current turn, and records a pass with the files that
// it vouches for. It is nil if the check is not asked of this task.
func (w *Waiter) judge(ctx context.Context, r *record, s span) (*check.Verdict, error) {
	// Before the files: work that ends between the two looks has then left its traces.
	around, err := w.current.Surroundings(ctx)
	if err != nil {
		return nil, err
	}
	ended := s.Turns[s.at].Ended
	if len(around.Background) > 0 && !ended.Before(r.BusyUntil) {
		r.BusyUntil = ended.Add(time.Millisecond) // kept, since work that is killed may leave no word in the log
	}
	evidence := check.Evidence{Turns: s.Turns[:s.at+1], Background: around.Background, BusyUntil: r.BusyUntil}
	if evidence.PersistentShell, err = w.hasPersistentShell(ctx, *r, s); err != nil {
		return nil, err
	}
	for _, turn := range s.Subagents {
		if turn.Started.Before(ended) && turn.Ended.After(evidence.BusyUntil) {
			evidence.BusyUntil = turn.Ended
		}
	}
	looking, cancel := context.WithTimeout(ctx, inspectWithin)
	defer cancel()
	v, err := w.judgeWithFiles(looking, r, s, evidence)
	if err != nil && ctx.Err() == nil {
		return &check.Verdict{Status: check.NotRun, Reason: "the task's files cannot be read: " + clip.Shorten(err.Error(), 300)}, nil
	}
	return v, ctx.Err()
}

// hasPersistentShell reads back to the session's first turn, unless an earlier pass has settled the matter.
func (w *Waiter) hasPersistentShell(ctx context.Context, r record, s span) (_ bool, err error) {
	line := s.Timeline
	if whole := func(turns []dsh.TurnLog) bool { return turns[0].Number == 1 }; r.Pass == nil && !whole(line.Turns) {
		line, err = w.current.Timeline(ctx, whole)
	}
	return slices.ContainsFunc(line.Turns, func(turn dsh.TurnLog) bool { return turn.PersistentShell }), err
}

func (w *Waiter) judgeWithFiles(ctx context.Context, r *record, s span, evidence check.Evidence) (*check.Verdict, error) {
	c := check.Check{Command: r.Settings.Command, Folders: []string{w.task.Workdir}, Protect: r.Settings.patterns()}
	if resolved, err := filepath.EvalSymlinks(w.task.Workdir); err == nil {
		c.Folders = append(c.Folders, resolved)
	}
	var unlisted errgroup.Group
	unlisted.Go(func() (err error) {
		evidence.Tampered, err = changedUnlisted(ctx, w.task, *r)
		return err
	})
	files, err := w.inspect(ctx)
	if err := errors.Join(err, unlisted.Wait()); err != nil {
		return nil, err
	}
	evidence.Changed = files.Paths
	v := c.Judge(evidence)
	latest := s.at == len(s.Turns)-1 && !s.hasSuccessor()
	switch {
	case v.Status != check.Passed, c.Command == "", !w.task.Tracked:
	case r.Pass != nil && r.Pass.RanAt.Equal(v.RanAt):
		if r.Pass.Fingerprint != files.Fingerprint {
			v = check.FilesChanged()
		}
	// Once a later turn may have begun, new writes are that one's, and a fresh pass vouches for no files.
	case latest, v.RanAt.Before(s.prompt().Started):
		// After the contents were read, so that no write falls between the two unseen.
		written, err := w.task.LastWrite(ctx, files)
		if err != nil {
			return nil, err
		}
		evidence.LastWrite = slices.MaxFunc([]time.Time{written, files.StartedAt}, time.Time.Compare)
		v = c.Judge(evidence)
	}
	switch {
	case v.Status == check.Passed && latest:
		r.Pass = &pass{v.RanAt, files.Fingerprint}
	case v.Status != check.Passed && r.Settings.Optional && w.task.Tracked && len(files.Paths)+len(evidence.Tampered) == 0:
		return nil, nil
	}
	return &v, nil
}

// inspect finds nothing in a folder whose changes are not tracked. There the log alone decides.
func (w *Waiter) inspect(ctx context.Context) (worktree.Inspection, error) {
	if !w.task.Tracked {
		return worktree.Inspection{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectWithin)
	defer cancel()
	files, err := w.task.Inspect(ctx)
	if err == nil {
		err = files.Unmerged
	}
	if err == nil {
		w.outcome.Files = &files
	}
	return files, err
}

// requireSameFiles keeps an old pass from being shown beside files that it does not vouch for.
func (w *Waiter) requireSameFiles(ctx context.Context, r record, end ending, latest bool) {
	if !latest || w.watching || end.Verdict == nil || end.Verdict.Status != check.Passed || end.At.After(w.began) || w.task.State().Closed() {
		return
	}
	if files, err := w.inspect(ctx); err != nil || r.Pass == nil || files.Fingerprint != r.Pass.Fingerprint {
		w.outcome.Check.Verdict = check.FilesChanged()
		w.outcome.Warning = "The check passed, but files have changed since."
	}
}

// RequirePassed refuses a task's work unless its last verdict is a pass and its files are still
// those. The caller holds the task's lock, and has found that nothing runs in it.
func (m *Manager) RequirePassed(ctx context.Context, t *oldstore.Task) error {
	s := &session{Manager: m, id: t.Session, task: t, file: recordOfTask(t)}
	r, err := s.file.read()
	if err != nil || !r.Settings.IsChecked() {
		return err
	}
	w := &Waiter{session: s}
	// No bridge may have seen the last turn end.
	switch last, err := m.DSH.Await(ctx, t.Session, ""); {
	case err == nil:
		w = s.waiter(last, r)
		w.passive = true
		defer w.Close()
		if _, err := w.Wait(ctx, ctx, func(dsh.Turn) bool { return true }); err != nil && !errors.Is(err, errUnfinished) {
			return err
		}
	case !dsh.IsUnknownSession(err) && dsh.CodeOf(err) != dsh.CodeNoTurn:
		return err
	}
	if r, err = s.file.read(); err != nil {
		return err
	}
	files, err := w.inspect(ctx)
	switch checked := w.outcome.Check; {
	case err != nil, r.Settings.Optional && len(files.Paths) == 0:
		return err
	case checked != nil && checked.Status != check.Passed:
		return notPassed(checked.Reason)
	case r.Last.Check != check.Passed, w.current != nil && checked == nil:
		return notPassed("its last prompt did not end with a passing run")
	case r.Pass == nil || r.Pass.Fingerprint != files.Fingerprint:
		return notPassed(check.FilesChanged().Reason)
	}
	return nil
}

func notPassed(reason string) error {
	return fmt.Errorf("%w: %s. Nothing was taken.", ErrNotPassed, reason)
}
