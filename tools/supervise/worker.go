package supervise

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/pause"
	"dshbridge/tools/store"
)

const (
	firstRetry   = 50 * time.Millisecond
	slowestRetry = 2 * time.Second
	// saveCostEvery keeps a fast turn from writing its record at every step.
	saveCostEvery = 2 * time.Second
)

// A worker is the one loop that carries out the decisions about a task.
type worker struct {
	Services
	supervisor *Supervisor
	record     *store.Record
	woken      chan struct{} // the record has changed, or a place has come free

	logs     LogReader
	settled  store.TurnKey
	stopped  store.TurnKey
	warnings []string // for the prompt's ending
	savedAt  time.Time
}

func (w *worker) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// run returns once the task has nothing left to do.
func (w *worker) run(ctx context.Context) {
	defer w.logs.Close()
	defer w.supervisor.leaveQueues(w)
	retry := firstRetry
	var waited time.Duration
	for ctx.Err() == nil {
		rests, err := w.step(ctx)
		if rests || errors.Is(err, store.ErrDeleted) {
			return
		}
		if err == nil {
			retry = firstRetry
			waited = 0
			continue
		}
		if retry < slowestRetry && ctx.Err() == nil {
			w.Log.Warn().Err(err).Str("session", w.record.Session).Msg("trying again")
		}
		w.noteAway(ctx, err)
		if w.supervisor.patience.isSpent(w.record.Bridge.Address, err, waited) {
			return
		}
		w.untilWoken(ctx, func(ctx context.Context) { _ = pause.For(ctx, retry) })
		waited += retry
		retry = min(2*retry, slowestRetry)
	}
}

// step decides once, and does what was decided.
func (w *worker) step(ctx context.Context) (rests bool, err error) {
	if err := w.reload(); err != nil {
		return false, err
	}
	f, d, err := w.decide(ctx)
	if err != nil {
		return false, err
	}
	if !w.supervisor.admit(w, f, d) {
		return false, w.queue(ctx, f)
	}
	switch d.Next {
	case Rest:
		return w.rest(ctx, f)
	case Wait:
		return false, w.wait(ctx, f, d)
	case Start, Equip, SetUp, Send:
		return false, w.setToWork(ctx, f, d.Next)
	case Stop:
		return false, w.stop(ctx, f)
	case Settle:
		return false, w.settle(ctx, f)
	case Check:
		return false, w.check(ctx, f)
	case FollowUp:
		return false, w.followUp(ctx, f, d)
	case Withdraw:
		return false, w.withdraw(ctx, f, d)
	case End:
		return false, w.end(ctx, f, d)
	case Reopen:
		return false, w.reopen(ctx, f)
	case Unwatch:
		return false, w.unwatch(ctx, f)
	default:
		return false, w.land(ctx, f)
	}
}

func (w *worker) reload() error {
	r, err := w.Store.Reload(w.record)
	if err != nil {
		return err
	}
	if r == nil {
		return store.ErrDeleted
	}
	w.record = r
	services, err := w.supervisor.servicesAt(r.Bridge.Address)
	if err == nil && services.DSH != w.DSH {
		w.logs.Close()
		w.logs = LogReader{DSH: services.DSH, Session: r.Session}
		w.Services = services
	}
	return err
}

// decide is about the task's current prompt. A session that is no task can have several prompts in
// DSH at once, and then the first that needs something done is chosen.
func (w *worker) decide(ctx context.Context) (Facts, Decision, error) {
	f, d, err := w.decideAbout(ctx, w.record.CurrentPrompt())
	for i := range w.record.Prompts {
		later := &w.record.Prompts[i]
		if err == nil && d.Next == Wait && later != f.Prompt && later.Ending == nil && later.WasSent() {
			lookIn := d.LookIn
			f, d, err = w.decideAbout(ctx, later)
			d.LookIn = min(d.LookIn, lookIn)
		}
	}
	return f, d, err
}

// decideAbout reads the log and the files only if Decide asks for them.
func (w *worker) decideAbout(ctx context.Context, prompt *store.Prompt) (f Facts, d Decision, err error) {
	f = w.Facts(w.record, prompt)
	f.Settled = w.settled
	f.Stopped = w.stopped
	for err == nil {
		d = Decide(f)
		switch d.Next {
		case ReadLog:
			f.Log, err = w.readLog(ctx, prompt)
			f.Now = time.Now()
		case Inspect:
			f.Files = InspectFiles(ctx, w.record)
			err = ctx.Err()
		default:
			return f, d, nil
		}
	}
	return f, d, err
}

// readLog adds what goes on beside the turns, once those have ended.
func (w *worker) readLog(ctx context.Context, prompt *store.Prompt) (*Log, error) {
	log, err := w.logs.Read(ctx, prompt)
	if err != nil || log.isAtWork() {
		return log, err
	}
	activity, err := w.DSH.Activity(ctx, w.record.Session)
	if err != nil && !dsh.IsUnknownSession(err) {
		return nil, err
	}
	// Again, since a subagent that has just gone from the activity has woken a turn.
	if log, err = w.logs.Read(ctx, prompt); err != nil {
		return nil, err
	}
	log.Activity = &activity
	return log, nil
}

// untilWoken runs a wait, and ends its context if the worker is woken.
func (w *worker) untilWoken(ctx context.Context, wait func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-w.woken:
			cancel()
		case <-ctx.Done():
		}
	})
	wait(ctx)
	cancel()
	watcher.Wait()
}

func (w *worker) awaitWake(ctx context.Context) {
	select {
	case <-w.woken:
	case <-ctx.Done():
	}
}

// queue waits for a free place.
func (w *worker) queue(ctx context.Context, f Facts) error {
	if !f.Prompt.Queued {
		return w.updatePrompt(ctx, f, func(_ *store.Record, prompt *store.Prompt) { prompt.Queued = true })
	}
	w.awaitWake(ctx)
	return nil
}

// wait leaves word of how the task stands, and sleeps until that may have changed.
func (w *worker) wait(ctx context.Context, f Facts, d Decision) error {
	if f.Log != nil && f.Prompt.Ending == nil {
		isNews := d.Status != w.record.Seen.Status || w.record.Seen.Away
		hasSpent := !reflect.DeepEqual(d.CostUSD, f.Prompt.CostUSD)
		if isNews || hasSpent && time.Since(w.savedAt) >= saveCostEvery {
			return w.updatePrompt(ctx, f, func(r *store.Record, prompt *store.Prompt) {
				r.Seen.Status = d.Status
				r.Seen.Away = false
				prompt.CostUSD = d.CostUSD
			})
		}
		if hasSpent {
			d.LookIn = min(d.LookIn, saveCostEvery)
		}
	}
	if err := w.notify(ctx, f); err != nil {
		return err
	}
	w.untilWoken(ctx, func(ctx context.Context) {
		if f.Log == nil {
			_ = pause.For(ctx, d.LookIn)
		} else {
			w.logs.AwaitChange(ctx, d.LookIn)
		}
	})
	return nil
}

// rest ends the worker, unless the task has been given new work since the decision.
func (w *worker) rest(ctx context.Context, f Facts) (rests bool, err error) {
	if err := w.notify(ctx, f); err != nil {
		return false, err
	}
	err = w.ifUnchanged(ctx, func(held *store.Held) error {
		if held.OpenPrompt() == nil {
			w.WakeFollowers(held.Record)
		}
		held.MarkIdle()
		rests = true
		return nil
	})
	return rests, err
}

// noteAway lets a bridge that reaches the task's session at another address take the task there,
// and that bridge's own tasks have its place.
func (w *worker) noteAway(ctx context.Context, err error) {
	if dsh.CodeOf(err) != dsh.CodeUnreachable {
		return
	}
	w.supervisor.places.markAway(w)
	if !w.record.Seen.Away {
		_ = w.update(ctx, func(r *store.Record) { r.Seen.Away = true })
	}
}

// ifUnchanged acts under the task's lock, unless a caller has changed the record since the decision.
func (w *worker) ifUnchanged(ctx context.Context, act func(*store.Held) error) error {
	held, err := w.Store.Hold(ctx, w.record)
	if err != nil {
		return err
	}
	defer held.Release()
	if held.Revision != w.record.Revision {
		return nil
	}
	return act(held)
}

// update stores what is true whatever a caller has changed meanwhile.
func (w *worker) update(ctx context.Context, change func(*store.Record)) error {
	r, err := w.Store.Update(ctx, w.record, change)
	if err == nil {
		w.record = r
		w.savedAt = time.Now()
	}
	return err
}

// updatePrompt is update for the prompt that was decided about.
func (w *worker) updatePrompt(ctx context.Context, f Facts, change func(*store.Record, *store.Prompt)) error {
	return w.update(ctx, func(r *store.Record) {
		if prompt := r.Prompt(f.Prompt.ID()); prompt != nil {
			change(r, prompt)
		}
	})
}
