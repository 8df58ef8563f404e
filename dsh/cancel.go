package dsh

import (
	"context"
	"slices"
	"time"
)

// stopWithin bounds how long Cancel waits for a turn to end.
const stopWithin = 10 * time.Second

// Cancel drops a session's queued prompts and ends its turn. It returns the turn and the prompts
// that it ended, and the background work that goes on regardless.
//
// With a prompt id, a prompt that is still queued is dropped alone, and one whose turn has ended
// leaves the session as it is.
func (c *Client) Cancel(ctx context.Context, session, promptID string) (ended Activity, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return ended, err
	}
	w := conn.watch(session)
	defer w.release()
	hasTurn := true
	if promptID != "" {
		ended.Queued, hasTurn, err = w.dropPrompt(ctx, promptID)
	}
	if err == nil && hasTurn {
		ended, err = w.dropAll(ctx)
	}
	if err != nil {
		return ended, err
	}
	s, err := w.surroundings(ctx)
	if err != nil {
		return ended, err
	}
	shells, err := w.shells(ctx)
	ended.Background = slices.Concat(s.Background, shells)
	return ended, err
}

// dropPrompt withdraws a prompt that is queued, or else reports whether its turn is running.
func (w *watch) dropPrompt(ctx context.Context, promptID string) (removed int, hasTurn bool, err error) {
	var waiting []*message
	var absent bool
	visit := func(t *tail) bool {
		at, certain := target{promptID: promptID}.locate(t.ledger)
		absent, waiting = at.absent(), nil
		if hasTurn = at.turn != nil && !at.turn.Status.Ended(); !absent && at.turn == nil && !at.message.withdrawn {
			waiting = append(waiting, at.message)
		}
		return certain
	}
	if err := w.readFresh(ctx, visit); err != nil {
		return 0, false, err
	}
	if absent {
		return 0, false, noSuchPrompt(w.session, promptID)
	}
	if removed, err = w.withdraw(ctx, waiting, false); err == nil {
		err = w.read(ctx, visit) // a turn may have taken it first
	}
	return removed, hasTurn, err
}

func (w *watch) dropAll(ctx context.Context) (ended Activity, err error) {
	prompts, running, live, err := w.queuedPrompts(ctx)
	if err != nil {
		return ended, err
	}
	// DSH keeps the queue of a cancelled turn, and would run it ahead of the next prompt.
	ended.Running = running
	if ended.Queued, err = w.withdraw(ctx, prompts, live); err != nil {
		return ended, err
	}
	if !running {
		// A turn may have ended, and put its prompt back, since the queue was read.
		if ended.Running, err = w.withdrawReturned(ctx); err != nil || !ended.Running {
			return ended, err
		}
	}
	return ended, w.stop(ctx)
}

// queuedPrompts returns copies of the queued prompts, and how DSH lists the session.
func (w *watch) queuedPrompts(ctx context.Context) (prompts []*message, running, live bool, err error) {
	if err := w.readFresh(ctx, func(t *tail) bool {
		prompts = nil
		for _, m := range t.queue() {
			if m.prompt {
				prompts = append(prompts, new(*m))
			}
		}
		return t.queueKnown()
	}); err != nil {
		return nil, false, false, err
	}
	list, err := w.conn.listLive(ctx)
	running, live = list.running[w.session]
	return prompts, running, live, err
}

// stop cancels the turn, and withdraws the prompts that DSH then puts back in the queue. If
// something wakes the session first, the turn that takes them is cancelled too.
func (w *watch) stop(ctx context.Context) error {
	for deadline := time.Now().Add(stopWithin); ; {
		if err := w.cancelTurn(ctx); err != nil {
			return err
		}
		if retaken, err := w.withdrawReturned(ctx); err != nil || !retaken || time.Now().After(deadline) {
			return err
		}
	}
}

// withdrawReturned withdraws the prompts that DSH has put back, and reports whether a turn took one first.
func (w *watch) withdrawReturned(ctx context.Context) (retaken bool, err error) {
	var returned []*message
	visit := func(t *tail) bool {
		returned = slices.DeleteFunc(t.queue(), func(m *message) bool { return !m.prompt || m.returnedBy == nil })
		retaken = t.open() != nil && t.open().opener != nil && t.open().opener.returnedBy != nil
		return t.queueKnown()
	}
	if err := w.readFresh(ctx, visit); err != nil {
		return false, err
	}
	if _, err := w.withdraw(ctx, returned, true); err != nil {
		return false, err
	}
	err = w.read(ctx, visit)
	return retaken, err
}

// cancelTurn gives the turn time to end, so that what the caller does next finds it ended.
func (w *watch) cancelTurn(ctx context.Context) error {
	w.conn.mu.Lock()
	stops := w.stops
	w.conn.mu.Unlock()
	if err := w.conn.Cancel(ctx, w.session); err != nil {
		return err
	}
	_, err := w.expect(ctx, stopWithin, func(t *tail) (found, enough bool) {
		return w.stops != stops || t.open() == nil, t.last() != nil
	})
	return err
}
