package task

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
	"dshbridge/internal/pause"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// A Waiter follows a prompt as a dsh.Waiter follows a turn, with its follow-ups and woken turns shown
// as one. It only reads. It is for one goroutine, and must be closed.
type Waiter struct {
	manager  *Manager
	record   *store.Record // nil for a session that has none
	promptID string
	// direct follows a turn that the record does not know.
	direct *dsh.Waiter
	logs   supervise.LogReader

	facts     supervise.Facts // as of the last look
	resumedAt time.Time
}

func (m *Manager) waiter(r *store.Record, promptID string) *Waiter {
	return &Waiter{manager: m, record: r, promptID: promptID, logs: supervise.LogReader{DSH: m.DSH, Session: r.Session}}
}

func (m *Manager) directWaiter(r *store.Record, turn *dsh.Waiter) *Waiter {
	logs := supervise.LogReader{DSH: m.DSH, Session: turn.Session()}
	return &Waiter{manager: m, record: r, promptID: turn.PromptID(), direct: turn, logs: logs}
}

// waiterFor follows the recorded prompt that a turn belongs to, or else the turn alone.
func (m *Manager) waiterFor(turn *dsh.Waiter) (*Waiter, error) {
	r, _ := m.Store.Find(turn.Session()) // the prompt may be running, so no error may hide it
	if r == nil || r.Prompt(turn.PromptID()) == nil {
		return m.directWaiter(r, turn), nil
	}
	waiter := m.waiter(r, r.Prompt(turn.PromptID()).ID())
	waiter.logs.Adopt(turn)
	return waiter, nil
}

// Await returns the waiter for a prompt. Without a prompt id that is the running one, or else the last.
func (m *Manager) Await(ctx context.Context, id, promptID string) (*Waiter, error) {
	r, err := m.Store.Find(id)
	if err != nil {
		return nil, err
	}
	if r != nil && promptID != "" && r.Prompt(promptID) != nil {
		return m.waiter(r, promptID), nil
	}
	if r != nil && promptID == "" && !r.LimitsOnly && len(r.Prompts) > 0 {
		waiter := m.waiter(r, r.CurrentPrompt().ID())
		isLatest, err := waiter.isLatest(ctx)
		if isLatest {
			return waiter, nil
		}
		waiter.Close()
		if err != nil {
			return nil, err
		}
	}
	turn, err := m.DSH.Await(ctx, id, promptID)
	if err != nil {
		return nil, err
	}
	return m.waiterFor(turn)
}

// isLatest is false if a turn has begun in DSH's own page since the task's last prompt.
func (w *Waiter) isLatest(ctx context.Context) (bool, error) {
	prompt := w.record.CurrentPrompt()
	if prompt.Ending == nil || !prompt.WasSent() {
		return true, nil
	}
	log, err := w.logs.Read(ctx, prompt)
	return err == nil && !log.Superseded, err
}

// AwaitAll is Await for each session, or for none if one fails.
func (m *Manager) AwaitAll(ctx context.Context, ids []string, promptID string) ([]*Waiter, error) {
	waiters := make([]*Waiter, len(ids))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, id := range ids {
		reads.Go(func() (err error) {
			waiters[i], err = m.Await(ctx, id, promptID)
			return err
		})
	}
	err := reads.Wait()
	if err == nil {
		return waiters, nil
	}
	for _, waiter := range waiters {
		if waiter != nil {
			waiter.Close()
		}
	}
	return nil, err
}

// Session is the one that the prompt is for.
func (w *Waiter) Session() string { return w.logs.Session }

// PromptID names the prompt, never a follow-up.
func (w *Waiter) PromptID() string { return w.promptID }

// WaitingFor is what held the prompt up at the last look.
func (w *Waiter) WaitingFor() string { return supervise.Decide(w.facts).WaitingFor.String() }

// Close ends the waiting, never the work.
func (w *Waiter) Close() {
	w.logs.Close()
	if w.direct != nil {
		w.direct.Close()
	}
}

// Surroundings reads the session as it is now.
func (w *Waiter) Surroundings(ctx context.Context) (dsh.Surroundings, error) {
	if w.direct != nil {
		return w.direct.Surroundings(ctx)
	}
	return w.logs.Surroundings(ctx)
}

// Wait shows each state of the prompt to enough, and returns the one at which enough is true, the
// prompt needs its caller, or waitCtx is done. Only ctx cuts a request to DSH short.
func (w *Waiter) Wait(ctx, waitCtx context.Context, enough func(dsh.Turn) bool) (dsh.Turn, error) {
	for w.direct == nil {
		turn, err := w.look(ctx)
		switch {
		case dsh.CodeOf(err) == dsh.CodeUnreachable && waitCtx.Err() == nil && w.facts.Log != nil:
			// The connection broke. The next look tries for another as long as a request may take.
			w.facts.Log = nil
			_ = pause.For(ctx, lookWithin)
		case err != nil:
			return dsh.Turn{}, err
		case w.direct != nil:
		case turn.Status.Ended() || enough(turn) || waitCtx.Err() != nil:
			return turn, nil
		default:
			w.awaitChange(waitCtx)
		}
	}
	turn, err := w.direct.Wait(ctx, waitCtx, enough)
	if err != nil {
		return turn, err
	}
	w.facts = w.manager.Facts(w.record, nil)
	if w.facts.Log, err = w.logs.ReadTurn(ctx, w.direct, turn); err != nil {
		w.facts.Log = &supervise.Log{Last: turn} // which lacks only its cost
	}
	d := supervise.Decide(w.facts)
	turn.Status = d.Status
	turn.Reason = d.Reason
	return turn, nil
}

// look reads the record and then the log, and shows the prompt as Decide finds it.
func (w *Waiter) look(ctx context.Context) (dsh.Turn, error) {
	m := w.manager
	r, err := m.Store.Reload(w.record)
	if err != nil {
		return dsh.Turn{}, err
	}
	w.record = r
	if r == nil || r.Prompt(w.promptID) == nil { // the task has been deleted, but DSH has its turn
		w.direct, err = m.DSH.Await(ctx, w.Session(), w.promptID)
		return dsh.Turn{}, err
	}
	prompt := r.Prompt(w.promptID)
	if time.Since(w.resumedAt) >= ensureEvery {
		w.resumedAt = time.Now()
		if err := m.resume(ctx, r); err != nil {
			return dsh.Turn{}, err
		}
	}
	f := m.Facts(r, prompt)
	var turn dsh.Turn
	if prompt.WasSent() {
		if f.Log, err = w.logs.ReadToEnding(ctx, prompt); err != nil {
			return turn, err
		}
		turn = f.Log.Merged()
	} else if prompt.Ending == nil && prompt != r.OpenPrompt() {
		turn.Pending, _ = m.DSH.Pending(ctx, r.Session) // which the prompt ahead of it may be waiting for
	}
	w.facts = f
	d := supervise.Decide(f)
	turn.Session = r.Session
	turn.PromptID = w.promptID
	turn.Status = d.Status
	turn.Reason = d.Reason
	turn.Lost = prompt.Ending != nil && (prompt.Ending.Lost || turn.Lost)
	return turn, nil
}

// awaitChange returns once the record or the log may have moved on, or it is time to see to the supervisor.
func (w *Waiter) awaitChange(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, ensureEvery)
	defer cancel()
	if w.facts.Log == nil {
		slowest := lookWithin
		if supervise.Decide(w.facts).WaitingFor.IsQueued() {
			slowest = lookAtQueuedWithin
		}
		w.manager.Store.AwaitChange(ctx, w.record, slowest)
		return
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		w.manager.Store.AwaitChange(ctx, w.record, lookWithin)
		cancel()
	})
	w.logs.AwaitChange(ctx, ensureEvery)
	cancel()
	watcher.Wait()
}
