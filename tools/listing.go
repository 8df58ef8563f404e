package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"dshbridge/tools/internal/clip"
	"dshbridge/tools/internal/folder"
)

type sessionsArgs struct {
	All           bool   `json:"all,omitempty" help:"Stored sessions too"`
	WorkspacePath string `json:"workspace_path,omitempty" help:"Only those in this folder"`
	Limit         int    `json:"limit,omitempty" min:"0" help:"Most rows"`
	offsetArgs
}

type sessionRow struct {
	ID        string `json:"id"`
	Title     string `json:"title"`
	Cwd       string `json:"cwd"`
	Status    string `json:"status"`
	Live      bool   `json:"live"`
	UpdatedAt int64  `json:"updatedAt"`
	Archived  bool   `json:"archived,omitempty"`
}

type sessionsResult struct {
	success
	omittedRows
	Sessions []sessionRow `json:"sessions"`
}

func (b *bridge) listSessions(ctx context.Context, args sessionsArgs) (r sessionsResult, err error) {
	var path string
	if args.WorkspacePath != "" {
		if path, err = b.folder(args.WorkspacePath); err != nil {
			return r, err
		}
	}
	archived, err := b.DSH.Archived(ctx)
	if err != nil {
		return r, err
	}
	sessions, err := b.DSH.Sessions(ctx)
	var rows []sessionRow
	for _, s := range sessions {
		cwd := cmp.Or(s.Projections.WorkingDirectory(), s.Cwd)
		if (s.Live || args.All) && (path == "" || folder.Same(path, s.Cwd) || folder.Same(path, cwd)) {
			rows = append(rows, sessionRow{
				ID: s.ID, Title: s.Projections.Title(), Cwd: cwd, Status: cmp.Or(string(s.Status), "idle"),
				Live: s.Live, UpdatedAt: s.UpdatedAt, Archived: slices.Contains(archived, s.ID),
			})
		}
	}
	return sessionsWithin(rows, args, b.MaxResult), err
}

func sessionsWithin(rows []sessionRow, args sessionsArgs, limit int) sessionsResult {
	rows = slices.Clone(rows[min(args.Offset, len(rows)):])
	for i := range rows {
		rows[i].Title = clip.Shorten(rows[i].Title, limit/4)
	}
	r := sessionsResult{success: ok}
	r.Sessions, r.omittedRows = rowsWithin(rows, args.Offset, cmp.Or(args.Limit, len(rows)), limit-clip.Size(r))
	return r
}

type offsetArgs struct {
	Offset int `json:"offset,omitempty" min:"0" help:"Rows to skip"`
}

// omittedRows tells of the rows that a list leaves out.
type omittedRows struct {
	Omitted int    `json:"omitted,omitempty"`
	Next    string `json:"next,omitempty"`
}

// forOmitted is the most bytes that omittedRows takes in a result.
const forOmitted = 120

// rowsWithin returns at most count of the rows that follow an offset, in at most limit bytes.
// The first row is always there, so that a caller who pages gets on.
func rowsWithin[T any](rows []T, offset, count, limit int) ([]T, omittedRows) {
	kept := min(count, len(rows), max(1, len(clip.List(rows, limit-forOmitted))))
	if kept == len(rows) {
		return orEmpty(rows), omittedRows{}
	}
	return rows[:kept], omittedRows{len(rows) - kept, fmt.Sprintf("For more, repeat this call with offset %d.", offset+kept)}
}

// keepWithin leaves out whole approvals and questions, and never the first of either kind.
func (r *pendingResult) keepWithin(limit int) {
	if clip.Size(r) <= limit {
		return
	}
	approvals, questions := r.Pending, r.Questions
	r.Pending, r.Questions = nil, nil
	each := (limit - clip.Size(r)) / 2
	r.Pending, _ = rowsWithin(approvals, 0, len(approvals), each)
	r.Questions, _ = rowsWithin(questions, 0, len(questions), each)
	if omitted := len(approvals) - len(r.Pending) + len(questions) - len(r.Questions); omitted > 0 {
		r.omittedRows = omittedRows{omitted, "For more, decide these and repeat this call, or give a session_id."}
	}
	r.Count = len(r.Pending)
}

// namesOfSome names the first of a list for an error.
func namesOfSome(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
