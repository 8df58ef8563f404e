package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/oldstore"
)

// fill completes a row, from its cache if neither the session's log nor the task has changed since.
func (m *Manager) fill(ctx context.Context, row Row, t *oldstore.Task, host *hostView) (Row, error) {
	summary, err := chain.SummaryOf(t)
	if err != nil {
		return Row{}, fmt.Errorf("%s: %w", t.Session, err)
	}
	cached, logEnd := readRowCache(t), host.logEnds[t.Session]
	if cached.Status != "" && logEnd != 0 && logEnd == cached.LogEnd && !latest(summary.UpdatedAt, t.StateTime()).After(cached.At) {
		return row.with(cached, summary, t), nil
	}
	session, sure := host.session(ctx, t.Session)
	seen := cached
	if session.ID != "" {
		seen.Title, seen.LogEnd, seen.PromptedAt = cmp.Or(session.Projections.Title(), seen.Title), logEnd, session.UpdatedAt
		seen.Turns = max(seen.Turns, session.Projections.Turns())
	}
	newTurn := seen.Turns > cached.Turns // which DSH may have started by itself
	worked := cached.Status == "" || session.Running || newTurn || latest(summary.UpdatedAt, time.UnixMilli(seen.PromptedAt)).After(cached.At)
	// Without a copy, another look at the files would add the user's later edits.
	if worked || t.Isolated && t.StateTime().After(cached.At) {
		seen.At = time.Now()
		var logErr error
		seen.Status, seen.UnrecordedUSD, logErr = m.statusOf(ctx, t, session, summary, newTurn)
		summary, _ = chain.SummaryOf(t) // which that look may have brought up to date
		files, err := changesOf(ctx, t, "")
		seen.Totals = totalsOf(files)
		sure = sure && logErr == nil && seen.Status.Ended() && seen.Status != Unknown && (err == nil || !t.Tracked)
		m.outdateCopyAround(t)
	} else {
		seen.At = latest(seen.At, t.StateTime())
	}
	if sure && seen != cached {
		seen.write(t)
	} else if seen.Title != cached.Title { // which a list without DSH will need
		cached.Title = seen.Title
		cached.write(t)
	}
	return row.with(seen, summary, t), nil
}

func (r Row) with(seen rowCache, summary chain.Summary, t *oldstore.Task) Row {
	r.Title, r.Status, r.CostUSD = seen.Title, seen.Status, summary.CostUSD
	r.UpdatedAt = latest(summary.UpdatedAt, t.StateTime(), time.UnixMilli(seen.PromptedAt))
	if t.Isolated || t.IsInCheckout() {
		r.Totals = seen.Totals
	}
	if summary.Status == r.Status {
		r.Check = summary.Check
	}
	if seen.UnrecordedUSD != nil {
		r.CostUSD = new(price.Round(*seen.UnrecordedUSD + *cmp.Or(summary.CostUSD, new(0.0))))
	}
	return r
}

// statusOf looks at a task's last prompt in DSH's log, and so takes over a check or a limit that nobody watches.
// It also gives the cost that the summary lacks: of a prompt that has not ended, or not before the task was closed.
// With an error, the status is the last one known.
func (m *Manager) statusOf(ctx context.Context, t *oldstore.Task, session dsh.Listed, summary chain.Summary, newTurn bool) (_ dsh.Status, unrecordedUSD *float64, err error) {
	closed := t.State().Closed() // so its summary is final, and its check is no longer judged
	fallback := cmp.Or(session.Status, Unknown)
	if summary.Status != "" && summary.Status.Ended() && !session.Running {
		if fallback = summary.Status; (closed || !newTurn) && !time.UnixMilli(session.UpdatedAt).After(summary.UpdatedAt) {
			return summary.Status, nil, nil
		}
	}
	if session.ID == "" {
		return fallback, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	waiter, err := m.Chains.Await(ctx, session.ID, "")
	if err != nil {
		return fallback, nil, err
	}
	defer waiter.Close()
	turn, err := waiter.Wait(ctx, ctx, func(dsh.Turn) bool { return true })
	switch {
	case err != nil:
		return fallback, nil, err
	case !turn.Status.Ended():
		return turn.Pending.Status(), waiter.Outcome().CostUSD, nil
	case closed:
		return turn.Status, waiter.Outcome().CostUSD, nil
	}
	return turn.Status, nil, nil
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
