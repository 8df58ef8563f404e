package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/task"
	"dshbridge/tools/worktree"
)

// taskReport is what a delegated session adds to a turn's result.
type taskReport struct {
	WorkspacePath string    `json:"workspacePath,omitempty"`
	NotCopied     []string  `json:"notCopied,omitzero"`
	Changes       *fileList `json:"changes,omitempty"`
}

type fileList struct {
	Files        []worktree.File `json:"files"`
	OmittedFiles int             `json:"omittedFiles,omitempty"`
	LeftOut      []string        `json:"leftOut,omitempty"`
	// Note says why Files may not be all that changed.
	Note string `json:"note,omitempty"`
}

// cut drops the files that take more than size bytes, and reports whether there were any.
func (list *fileList) cut(size int) bool {
	kept := clip.List(list.Files, size)
	list.OmittedFiles += len(list.Files) - len(kept)
	list.Files, list.LeftOut = slices.Clone(kept), clip.List(list.LeftOut, max(size, 200))
	return list.OmittedFiles > 0
}

// addOutcome adds what the bridge knows beside the turn.
func (r *turnResult) addOutcome(outcome task.Outcome) {
	r.CostUSD = outcome.CostUSD
	r.WaitingFor = outcome.WaitingFor.String()
	if r.Status == dsh.Running && r.WaitingFor != "" {
		r.Error = "the prompt waits for " + r.WaitingFor
	}
	r.Warning = strings.TrimSpace(r.Warning + " " + strings.Join(outcome.Warnings, " "))
	if outcome.Check != nil {
		r.Check = checkResultOf(*outcome.Check)
		if outcome.Check.Denied {
			r.advise(grantCheckAdvice)
		}
	}
	t := outcome.Task
	if t == nil || t.IsClosed() {
		return
	}
	r.WorkspacePath = t.Tree.Workdir
	if t.Tree.Isolated {
		r.NotCopied = orEmpty(t.Tree.NotCopied)
	}
	r.Changes = &fileList{Files: []worktree.File{}}
	if outcome.Changes != nil {
		r.Changes = &fileList{Files: orEmpty(outcome.Changes.Files), LeftOut: outcome.Changes.LeftOut}
	}
	if outcome.ChangesErr != nil {
		r.Changes.Note = clip.Shorten("Unknown: "+failureOf(outcome.ChangesErr).Message, 400)
	}
}

type changesArgs struct {
	sessionArgs
	Path   string `json:"path,omitempty" help:"Only this file or folder"`
	Cursor string `json:"cursor,omitempty" help:"From nextCursor"`
}

type changesResult struct {
	success
	SessionID string `json:"sessionId"`
	ID        string `json:"id,omitempty"`
	Warning   string `json:"warning,omitempty"`
	paged
	fileList
	Diff string `json:"diff"`
}

func (b *bridge) getChanges(ctx context.Context, args changesArgs) (changesResult, error) {
	source := fmt.Sprintf("diff %q %q", args.SessionID, args.Path)
	r, err := clip.Heading(&b.pages, source, args.Cursor, func() (changesResult, error) { return b.listChanges(ctx, args) })
	if err != nil {
		return r, err
	}
	diff, next, err := b.pages.Page(source, args.Cursor, b.MaxResult-clip.Size(r), func() (string, error) { return b.Tasks.Diff(ctx, args.SessionID, args.Path) })
	r.Diff, r.paged = diff, pagedAt(next)
	return r, err
}

// listChanges is a result without its diff.
func (b *bridge) listChanges(ctx context.Context, args changesArgs) (changesResult, error) {
	changes, err := b.Tasks.Changes(ctx, args.SessionID, args.Path)
	r := changesResult{success: ok, SessionID: args.SessionID, ID: changes.ID, Warning: changes.Warning, fileList: fileList{Files: orEmpty(changes.Files), LeftOut: changes.LeftOut}}
	if r.cut(b.MaxResult / 4) {
		r.Note = "files is cut. The diff's pages name every file, and path narrows both."
	} else if args.Path != "" && len(r.Files) == 0 {
		r.Note = "Nothing changed at this path. Leave path out to see what did."
	}
	return r, err
}
