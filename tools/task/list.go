package task

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// askWithin bounds each question of a list to DSH, since a list is of use without it.
const askWithin = 5 * time.Second

// A Query says which tasks to list.
type Query struct {
	Folder  string // those at or below it, or all if empty; a copy stands for its source
	Closed  bool   // the closed ones too
	Offline bool   // DSH is not asked
	// Inspect, if set, stands in for supervise.InspectFiles, for a reader who lists often. Nil from it shows no pass.
	Inspect func(context.Context, *store.Record) *supervise.Files
}

// A List has first the tasks that need somebody, and then the newest.
type List struct {
	Rows      []supervise.Row
	DSHErr    error // why the statuses are as last seen
	RecordErr error // names the tasks that are left out
}

// List changes nothing. It reads the records, DSH's list of sessions, and the files of the tasks that would show a pass.
func (m *Manager) List(ctx context.Context, query Query) (list List) {
	var tasks []*store.Record
	tasks, list.RecordErr = m.Records(query)
	if query.Inspect == nil {
		query.Inspect = supervise.InspectFiles
	}
	var sessions map[string]dsh.Listed
	if !query.Offline && len(tasks) > 0 {
		sessions, list.DSHErr = m.sessionsByID(ctx)
	}
	list.Rows = make([]supervise.Row, len(tasks))
	var reads errgroup.Group
	reads.SetLimit(8)
	for i, r := range tasks {
		reads.Go(func() error {
			list.Rows[i] = m.rowOf(ctx, query, r, sessions[r.Session])
			return nil
		})
	}
	_ = reads.Wait()
	slices.SortFunc(list.Rows, func(a, b supervise.Row) int {
		return cmp.Or(cmp.Compare(b.Urgency(), a.Urgency()), cmp.Compare(b.UpdatedAt, a.UpdatedAt), cmp.Compare(a.Session, b.Session))
	})
	return list
}

// Records returns the tasks of a query, oldest first. The error names those that are left out.
func (m *Manager) Records(query Query) ([]*store.Record, error) {
	tasks, err := m.Store.List()
	within := m.sourceOf(query.Folder)
	tasks = slices.DeleteFunc(tasks, func(r *store.Record) bool {
		isElsewhere := within != "" && !folder.Contains(within, m.Host(r).Tree.Source)
		isClosed := r.IsClosed() || m.Host(r).IsClosed()
		return isElsewhere || isClosed && !query.Closed
	})
	slices.SortFunc(tasks, func(a, b *store.Record) int { return a.Created.Compare(b.Created) })
	return tasks, err
}

func (m *Manager) sessionsByID(ctx context.Context) (map[string]dsh.Listed, error) {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	listed, err := m.DSH.Sessions(ctx)
	sessions := make(map[string]dsh.Listed, len(listed))
	for _, session := range listed {
		sessions[session.ID] = session
	}
	return sessions, err
}

// rowOf is given a zero session if DSH does not have it, or has not answered.
func (m *Manager) rowOf(ctx context.Context, query Query, r *store.Record, session dsh.Listed) supervise.Row {
	r.Title = cmp.Or(session.Projections.Title(), r.Title)
	if session.Status != "" { // which is newer than what the supervisor last saw
		r.Seen.Status = session.Status
	}
	f := m.Facts(r, r.CurrentPrompt())
	if session.ID != "" && hasUnseenTurn(r, session) {
		if log := m.lastTurnOf(ctx, r.Session); log != nil && !log.IsOf(f.Prompt) {
			f.Prompt = nil
			f.Log = log
		}
	}
	// A record has the totals as of the last turn's end.
	mayHaveChanged := f.Prompt == nil || len(r.Forks) > 0 || f.Prompt.Ending == nil && f.Prompt.WasSent()
	mayLackTotals := r.Earlier != nil && r.Seen.Totals == store.Totals{}
	if f.ShowsPass() || mayLackTotals || mayHaveChanged && r.Started && !r.IsClosed() {
		f.Files = query.Inspect(ctx, r)
	}
	row := m.RowOf(f)
	row.UpdatedAt = max(row.UpdatedAt, session.UpdatedAt)
	return row
}

// hasUnseenTurn reports whether the log may know more than the record: of a turn from DSH's own page,
// or of an earlier release's prompt, which no supervisor watches until a bridge waits for it.
func hasUnseenTurn(r *store.Record, session dsh.Listed) bool {
	prompt := r.CurrentPrompt()
	switch {
	case prompt == nil:
		return r.Started
	case prompt.Ending == nil:
		return !r.IsAdopted() && !session.Running
	}
	return session.Running || time.UnixMilli(session.UpdatedAt).After(prompt.Ending.At)
}

// lastTurnOf is nil if DSH cannot tell.
func (m *Manager) lastTurnOf(ctx context.Context, id string) *supervise.Log {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	waiter, err := m.DSH.Await(ctx, id, "")
	if err != nil {
		return nil
	}
	defer waiter.Close()
	turn, err := supervise.Look(ctx, waiter)
	if err != nil {
		return nil
	}
	logs := supervise.LogReader{DSH: m.DSH, Session: id}
	log, _ := logs.ReadTurn(ctx, waiter, turn)
	return log
}
