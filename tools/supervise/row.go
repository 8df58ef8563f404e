package supervise

import (
	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/store"
)

// A Row is a task in a list, or in a notice to the user's command.
type Row struct {
	Session    string            `json:"sessionId"`
	Title      string            `json:"title"`
	Source     string            `json:"source"` // the user's folder, also for a fork that works in a copy
	Isolated   bool              `json:"isolated"`
	State      store.State       `json:"state"`
	Status     dsh.Status        `json:"status"`
	WaitingFor Waiting           `json:"waitingFor,omitzero"`
	Check      store.CheckStatus `json:"check,omitempty"`
	store.Totals
	CostUSD   *float64 `json:"costUsd,omitempty"`
	UpdatedAt int64    `json:"updatedAt"` // epoch milliseconds

	// Warning says that a write to the user's files was cut short.
	Warning string `json:"warning,omitempty"`

	Record *store.Record `json:"-"` // for a reader who shows more
}

// Urgency is 2 for a task that waits for a decision, 1 for an open one that cannot go on by itself, and else 0.
func (r Row) Urgency() int {
	if r.Status.NeedsDecision() {
		return 2
	}
	switch r.Status {
	case dsh.Failed, dsh.Interrupted, dsh.Truncated, CheckFailed, SetupFailed, OverLimit, Blocked:
		if r.State == store.Open {
			return 1
		}
	}
	if r.Warning != "" {
		return 1
	}
	return 0
}

// InterruptedWarning is for every reader of a task for which IsInterrupted is true.
const InterruptedWarning = "An apply, undo or refresh of this task was cut short, so files may be half written. Its next apply, undo or close first takes that back."

// IsInterrupted reports whether a kill has left a write of a task's half done.
func (s Services) IsInterrupted(r *store.Record) bool {
	return r.Started && r.Tree.IsInterrupted() && !s.Store.IsHeld(r)
}

// RowOf shows a task as Decide finds it.
func (s Services) RowOf(f Facts) Row {
	r := f.Record
	d := Decide(f)
	row := Row{
		Session: r.Session, Title: clip.OneLine(r.Title), Source: r.Tree.Source, Isolated: r.Tree.Isolated,
		State: r.Closing.State, Status: d.Status, WaitingFor: d.WaitingFor,
		Totals: r.Seen.Totals, CostUSD: totalCost(f, d), UpdatedAt: r.UpdatedAt().UnixMilli(), Record: r,
	}
	switch {
	case d.Status == dsh.Running && d.WaitingFor.IsQueued():
		row.Status = Queued
	case d.WaitingFor.For == ForLanding:
		row.Status = Landing
	}
	if d.Check != nil {
		row.Check = d.Check.Status
	}
	if s.IsInterrupted(r) {
		row.Warning = InterruptedWarning
	}
	if f.Files != nil && f.Files.Err == nil {
		row.Totals = store.TotalsOf(f.Files.Files)
	}
	if r.Started && !r.Tree.Isolated && !r.Tree.IsInCheckout() {
		row.Totals = store.Totals{}
	}
	if owner := s.Host(r); owner != r { // a fork is closed with the copy that it works in
		row.Source = owner.Tree.Source
		if owner.IsClosed() && !r.IsClosed() {
			row.State = owner.Closing.State
		}
	}
	return row
}

// totalCost is of all the task's prompts. It is nil if one used a model without a price.
func totalCost(f Facts, d Decision) *float64 {
	var costs []*float64
	if f.Record.Earlier != nil {
		costs = append(costs, f.Record.Earlier.CostUSD)
	}
	if f.Prompt == nil {
		costs = append(costs, d.CostUSD)
	}
	for i := range f.Record.Prompts {
		prompt := &f.Record.Prompts[i]
		if prompt == f.Prompt {
			costs = append(costs, d.CostUSD)
		} else {
			costs = append(costs, prompt.CostUSD)
		}
	}
	var total float64
	for _, cost := range costs {
		if cost == nil {
			return nil
		}
		total += *cost
	}
	return new(price.Round(total))
}
