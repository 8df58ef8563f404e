package task

import (
	"context"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/pause"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// beginLanding gives a held task's landing to the supervisor.
func (m *Manager) beginLanding(ctx context.Context, held *store.Held, landing store.Landing) error {
	if err := m.Launcher.Ensure(ctx); err != nil {
		return err
	}
	if held.OpenPrompt() == nil {
		m.adopt(held)
	}
	if err := m.recordLastTurn(ctx, held); err != nil {
		return err
	}
	landing.At = time.Now()
	held.Landing = &landing
	return held.SaveWork()
}

// awaitLanding returns the outcome of a task's landing, or says that it is pending when waitCtx ends.
func (m *Manager) awaitLanding(ctx, waitCtx context.Context, r *store.Record) (Closed, error) {
	if err := m.resume(ctx, r); err != nil {
		return Closed{}, err
	}
	r, err := m.awaitRecord(waitCtx, r, func(r *store.Record) bool { return !r.IsLanding() })
	switch {
	case err != nil:
		return Closed{}, err
	case ctx.Err() != nil:
		return Closed{}, ctx.Err()
	case r.IsLanding():
		return Closed{Pending: true}, nil
	case r.Landing == nil:
		return Closed{}, remedy.New(remedy.CodeBusy, remedy.ListTasks, "another call has changed the task since its landing began.")
	}
	m.markTold(ctx, r)
	if r.Landing.Failure != nil {
		return Closed{Closed: r.Landing.Closed}, r.Landing.Failure
	}
	return Closed{Closed: r.Landing.Closed}, nil
}

// AcknowledgeLanding is for a caller who has read how a task's landing ended in its record, and so
// means the same request as a new one.
func (m *Manager) AcknowledgeLanding(ctx context.Context, id string) {
	r, _ := m.Store.FindTask(id) // the request meets the same error
	if r != nil && !r.IsLanding() {
		m.markTold(ctx, r)
	}
}

// markTold makes the next request a new one. If that cannot be recorded, it gets the same outcome again.
func (m *Manager) markTold(ctx context.Context, r *store.Record) {
	if r.Landing == nil || r.Landing.Told {
		return
	}
	_, _ = m.Store.Update(ctx, r, func(now *store.Record) {
		if now.Landing != nil && now.Landing.At.Equal(r.Landing.At) {
			now.Landing.Told = true
		}
	})
}

// Landed is how one task of a Land stands.
type Landed struct {
	Task       *store.Record
	Pending    bool       // it has neither landed nor failed
	Status     dsh.Status // of a pending task, as in its row
	WaitingFor supervise.Waiting
	Mended     bool // its agent changed it again
	Failure    *remedy.Error
	// Closed has what was taken, and the verdict. That is nil for work that had no check.
	store.Closed
}

// NeedsDecision reports whether the task waits for an approval or an answer.
func (l Landed) NeedsDecision() bool { return l.Status.NeedsDecision() }

// Land waits for tasks and applies each, parents first. One that conflicts or fails there goes back
// to its agent, while the rest go on. It returns when all have landed or failed, one needs a decision,
// or waitCtx ends. The landings go on regardless, and the same call joins them.
// Progress is given each new state of all.
func (m *Manager) Land(ctx, waitCtx context.Context, ids []string, progress func([]Landed)) ([]Landed, error) {
	tasks, err := m.findAll(ids)
	if err != nil {
		return nil, err
	}
	if _, err := m.DSH.Reach(ctx); err != nil {
		return nil, err
	}
	defer m.expireSoon()
	for _, r := range parentsFirst(tasks) {
		if err := m.askToLand(ctx, r); err != nil {
			return nil, err
		}
	}
	all := make([]Landed, len(tasks))
	for ensuredAt := time.Now(); ; {
		changed, err := m.lookAtLandings(tasks, all)
		if err != nil {
			return nil, err
		}
		if changed {
			progress(all)
		}
		if !slices.ContainsFunc(all, func(l Landed) bool { return l.Pending }) {
			break
		}
		// The more there are, the longer the pause, so that looking stays a small part of the time.
		interval := min(10*time.Millisecond+time.Duration(len(tasks))*time.Millisecond/2, lookAtQueuedWithin)
		if m.confirmDecisions(ctx, all) || pause.For(waitCtx, interval) != nil {
			return all, ctx.Err()
		}
		if time.Since(ensuredAt) >= ensureEvery {
			ensuredAt = time.Now()
			if err := m.Launcher.Ensure(ctx); err != nil {
				return nil, err
			}
		}
	}
	for _, landed := range all {
		m.markTold(ctx, landed.Task)
	}
	return all, nil
}

// confirmDecisions reports whether a task needs one. A record can still say so just after it was made.
func (m *Manager) confirmDecisions(ctx context.Context, all []Landed) (needed bool) {
	for i := range all {
		if !all[i].Pending || !all[i].Task.Seen.Status.NeedsDecision() {
			continue
		}
		if pending, err := m.DSH.Pending(ctx, all[i].Task.Session); err == nil {
			all[i].Status = pending.Status()
		}
		needed = needed || all[i].Status.NeedsDecision()
	}
	return needed
}

// parentsFirst keeps the caller's order, but for a parent, which comes just before its first child.
func parentsFirst(tasks []*store.Record) (ordered []*store.Record) {
	left := map[string]*store.Record{}
	for _, r := range tasks {
		left[r.Session] = r
	}
	var visit func(id string)
	visit = func(id string) {
		r := left[id]
		if r == nil {
			return
		}
		delete(left, id)
		for _, parent := range r.After {
			visit(parent)
		}
		ordered = append(ordered, r)
	}
	for _, r := range tasks {
		visit(r.Session)
	}
	return ordered
}

// askToLand begins the landing of an open copy, unless it has one whose outcome nobody has had.
func (m *Manager) askToLand(ctx context.Context, r *store.Record) error {
	if _, err := m.adoptUnended(ctx, r); err != nil {
		return err
	}
	if err := m.resume(ctx, r); err != nil {
		return err
	}
	held, err := m.Store.Hold(ctx, r)
	if err != nil {
		return err
	}
	defer held.Release()
	request := store.CloseRequest{Action: store.Apply}
	isJoined := held.IsLanding() || isJoinable(held.Landing, request) && held.Landing.Mend
	if isJoined || held.IsClosed() || !held.Tree.Isolated || len(held.Prompts) == 0 && held.Earlier == nil {
		return nil
	}
	// Work that an earlier landing sent back has still been changed since the caller could read it.
	mended := held.Landing != nil && held.Landing.Mended
	return m.beginLanding(ctx, held, store.Landing{Request: request, Mend: true, Mended: mended})
}

// lookAtLandings brings all up to date with the records, and reports whether one has changed.
func (m *Manager) lookAtLandings(tasks []*store.Record, all []Landed) (changed bool, err error) {
	for i, r := range tasks {
		if all[i].Task != nil && !all[i].Pending {
			continue
		}
		now, err := m.Store.Reload(r)
		switch {
		case err != nil:
			return false, err
		case now == nil:
			all[i] = Landed{Task: r, Failure: remedy.From(noTask(r.Session))}
		case all[i].Task != nil && all[i].Task.Revision == now.Revision:
			continue
		default:
			all[i] = m.landedOf(now)
		}
		changed = true
	}
	return changed, nil
}

func (m *Manager) landedOf(r *store.Record) Landed {
	landed := Landed{Task: r}
	if r.Landing != nil {
		landed.Mended = r.Landing.Mended
		landed.Closed = r.Landing.Closed
	}
	switch {
	case r.IsLanding():
		row := m.RowOf(m.Facts(r, r.CurrentPrompt()))
		landed.Pending = true
		landed.Status = row.Status
		landed.WaitingFor = row.WaitingFor
	case !r.Tree.Isolated:
		landed.Failure = remedy.Invalid("it has no copy of its own, so there is nothing to land: its changes are in its folder.")
	case r.Closing.State == store.Applied:
		landed.Verdict = r.Closing.Verdict
	case r.IsClosed():
		landed.Failure = remedy.From(alreadyClosed(r))
	case r.Landing != nil && r.Landing.Failure != nil:
		landed.Failure = r.Landing.Failure
	default:
		landed.Failure = remedy.New(remedy.CodeBusy, remedy.ListTasks, "it has no prompt, or another call has changed it since its landing began.")
	}
	return landed
}
