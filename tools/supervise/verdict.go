package supervise

import (
	"context"
	"fmt"
	"strings"

	"dshbridge/tools/check"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

// longestOutput is how many bytes of a failing run a verdict keeps.
const longestOutput = 1500

// Files are a task's files at one moment. They are empty where changes are not tracked.
type Files struct {
	worktree.Inspection
	Err error
}

// InspectFiles looks at a task's files.
func InspectFiles(ctx context.Context, r *store.Record) *Files {
	files := &Files{}
	if !r.Started || !r.Tree.Tracked {
		return files
	}
	ctx, cancel := context.WithTimeout(ctx, worktree.ReadWithin)
	defer cancel()
	files.Inspection, files.Err = r.Tree.Inspect(ctx)
	return files
}

// isCheckAsked is false for a task without a check, and for one that a project's check lets off for changing nothing.
func (f Facts) isCheckAsked() bool {
	settings := f.Record.Settings
	if !settings.IsChecked() {
		return false
	}
	if !settings.CheckOptional || !f.Record.Tree.Tracked {
		return true
	}
	if f.Files == nil {
		return f.Record.Seen.Totals.Files > 0 || f.Record.Verdict != nil
	}
	return f.Files.Err != nil || f.Files.Unmerged != nil || len(f.Files.Files)+len(f.Files.Violations) > 0
}

// verdict is for the files after the last turn. It is nil if only a run of the check can give it.
func (f Facts) verdict() *store.Verdict {
	if verdict := f.Files.verdictWithoutRun(f.Record.Settings); verdict != nil {
		return verdict
	}
	last := f.Record.Verdict
	if last == nil {
		return nil
	}
	passedAlready := last.HasPassed() && f.Record.Tree.Tracked && last.Files == f.Files.Fingerprint
	if passedAlready || last.Turn == f.Log.lastKey() {
		return last
	}
	return nil
}

// verdictWithoutRun is nil if there is a command to run, and nothing speaks against the files.
func (files *Files) verdictWithoutRun(settings store.Settings) *store.Verdict {
	verdict := &store.Verdict{Status: store.NotRun, Files: files.Fingerprint}
	switch {
	case files.Err != nil:
		verdict.Reason = "the task's files cannot be read: " + clip.Shorten(files.Err.Error(), 300)
	case files.Unmerged != nil:
		verdict.Reason = clip.Shorten(files.Unmerged.Error(), 300)
	case len(files.Violations) > 0:
		verdict.Status = store.Failed
		verdict.Reason = "protected files were changed, and must be restored: " + names(files.Violations)
	case len(files.LinksToCopy) > 0:
		verdict.Status = store.Failed
		verdict.Reason = "links name the task's copy, which will be gone, and must be made relative: " + names(files.LinksToCopy)
	case settings.Check == "":
		verdict.Status = store.Passed
	default:
		return nil
	}
	return verdict
}

// ShowsPass reports whether Decide needs the files, to tell if a pass still holds.
func (f Facts) ShowsPass() bool {
	if f.Record == nil || f.Record.IsClosed() {
		return false
	}
	if f.Prompt == nil {
		return f.Record.Verdict.HasPassed()
	}
	return f.Prompt.Ending != nil && f.Prompt.Ending.Verdict.HasPassed()
}

// shownVerdict is what may be said of the files now, given a verdict on them as they once were.
func (f Facts) shownVerdict(given *store.Verdict) *store.Verdict {
	isLatest := f.Prompt == nil || f.Prompt == f.Record.LastPrompt()
	switch {
	case f.Record.IsClosed() && (isLatest || given.HasPassed()):
		return f.Record.Closing.Verdict
	case !f.isCheckAsked():
		return nil
	case given == nil:
		return &store.Verdict{Status: store.NotRun, Reason: "the check has not run on these files"}
	case given.HasPassed() && (f.Files == nil || f.Files.Err != nil || !f.Files.HasFingerprint(given.Files)):
		return &store.Verdict{Status: store.NotRun, Reason: "files have changed since the check passed"}
	}
	return given
}

// verdictOf judges a run of the check, or of setup, which what names.
func verdictOf(what string, run check.Result, minutes float64) *store.Verdict {
	if run.Passed() {
		return &store.Verdict{Status: store.Passed, ExitCode: new(0)}
	}
	verdict := &store.Verdict{Status: store.Failed, Output: clip.Tail(run.Output, longestOutput), Denied: run.Denied}
	switch {
	case run.TimedOut:
		verdict.Reason = fmt.Sprintf("%s was stopped after %g minutes (check_minutes)", what, minutes)
	case run.Stopped:
		verdict.Status = store.NotRun
		verdict.Reason = what + " was stopped"
		verdict.Final = true
	default:
		verdict.ExitCode = &run.ExitCode
		verdict.Reason = fmt.Sprintf("%s exited with code %d", what, run.ExitCode)
	}
	return verdict
}

// names lists the first of some paths.
func names(paths []string) string {
	const most = 10
	text := clip.Visible(strings.Join(paths[:min(len(paths), most)], ", "))
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}
