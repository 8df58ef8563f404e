package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/oldstore"
)

// Unknown is the status of a prompt that no bridge saw end, while DSH cannot be asked.
const Unknown dsh.Status = "unknown"

// A Query says which tasks to list.
type Query struct {
	Folder  string // those at or below it, or all if empty; a copy stands for its source
	Closed  bool   // the closed ones too
	Offline bool   // DSH is not asked
}

// A Row is a task in a list.
type Row struct {
	Session, Title string
	Source         string // the user's folder, also for a fork that works in a copy
	Isolated       bool
	State          oldstore.State
	Status         dsh.Status // of its last prompt
	Check          check.Status
	Totals
	CostUSD   *float64
	UpdatedAt time.Time
}

// A List has first the tasks that need somebody, and then the newest.
type List struct {
	Rows      []Row
	DSHErr    error // why DSH was of no help
	RecordErr error // names the tasks that are left out
}

// List reads the state folder. It asks DSH and git only about tasks that have changed since a bridge last looked.
func (m *Manager) List(ctx context.Context, query Query) (list List) {
	var tasks []*oldstore.Task
	tasks, list.RecordErr = m.Store.List()
	if owner := m.Store.Owner(query.Folder); owner != nil {
		query.Folder = owner.Source
	}
	var host hostView
	if !query.Offline && len(tasks) > 0 {
		host.open(ctx, m.DSH)
	}
	rows, errs := make([]Row, len(tasks)), make([]error, len(tasks))
	// Copies come last, since a fork's new work is also that of the copy that it works in.
	for _, isolated := range []bool{false, true} {
		var reads errgroup.Group
		reads.SetLimit(8)
		for i, t := range tasks {
			if t.Isolated != isolated {
				continue
			}
			reads.Go(func() error {
				if row := m.rowOf(t); (query.Closed || !row.State.Closed()) && (query.Folder == "" || folder.Contains(query.Folder, row.Source)) {
					rows[i], errs[i] = m.fill(ctx, row, t, &host)
				}
				return nil
			})
		}
		_ = reads.Wait()
	}
	list.DSHErr, list.RecordErr = host.err, errors.Join(append(errs, list.RecordErr)...)
	list.Rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Session == "" })
	slices.SortFunc(list.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(a.Session, b.Session))
	})
	return list
}

func (r Row) urgency() int {
	switch r.Status {
	case dsh.AwaitingApproval, dsh.AwaitingAnswer:
		return 2
	case dsh.Failed, dsh.Interrupted, dsh.Truncated, chain.CheckFailed, chain.OverLimit:
		if r.State == oldstore.Open {
			return 1
		}
	}
	return 0
}

// rowOf is what a task's records tell. A fork in a copy has that copy's source, and is closed with it.
func (m *Manager) rowOf(t *oldstore.Task) Row {
	row := Row{Session: t.Session, Source: t.Source, Isolated: t.Isolated, State: t.State()}
	if owner := m.copyAround(t); owner != nil {
		row.Source = owner.Source
		if state := owner.State(); state.Closed() && !row.State.Closed() {
			row.State = state
		}
	}
	return row
}
