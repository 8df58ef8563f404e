package dsh

import (
	"context"
	"errors"
	"time"

	"dshbridge/internal/pause"
)

const (
	// lastEventsDelay lets a turn's last events arrive, which DSH's notice that it has stopped often passes.
	lastEventsDelay = 150 * time.Millisecond
	// idleCheckAfter is how long a turn may be quiet before the bridge checks on it unprompted.
	idleCheckAfter = 15 * time.Second

	firstRedial, slowestRedial = 25 * time.Millisecond, 500 * time.Millisecond
)

// A Waiter follows one turn across lost connections. It is for one goroutine, and must be closed.
type Waiter struct {
	client  *Client
	session string
	target  target
	watch   *watch
	// subagents are the logs that Timeline follows beside the session's.
	subagents map[string]*watch

	sent     bool  // by this waiter, perhaps in vain
	accepted bool  // and DSH said so
	sentOn   *tail // which is sure to get the prompt if it arrives, so there is no need to look back
	seen     bool  // the target has been in the log
	workedIn int   // the turn in which the model was seen to work on it
	missedAt time.Time

	stopsSeen int
	checkAt   time.Time // when to ask whether DSH is still working
	pingedAt  int       // the turnSnapshot's stoppedAt at the last ping
}

// Await returns the waiter for a prompt's turn. Without a prompt id that is the running turn, or
// else the last one.
func (c *Client) Await(ctx context.Context, session, promptID string) (*Waiter, error) {
	return repeatable(ctx, c, func(conn *connection) (*Waiter, error) { return c.await(ctx, conn, session, promptID) })
}

func (c *Client) await(ctx context.Context, conn *connection, session, promptID string) (*Waiter, error) {
	w := &Waiter{client: c, session: session, watch: conn.watch(session), target: target{promptID: promptID}}
	err := w.watch.readFresh(ctx, func(t *tail) bool {
		at, certain := target{promptID: promptID}.locate(t.ledger)
		if w.seen = !at.absent(); w.seen {
			w.target = at.pinned(session)
		}
		if w.watch.running { // so the costly list of sessions need not be asked for, and DSH will say when it stops
			w.stopsSeen, w.checkAt = w.watch.stops, time.Now().Add(idleCheckAfter)
		}
		return certain
	})
	switch {
	case err != nil:
	case w.seen:
		return w, nil
	case promptID != "":
		err = noSuchPrompt(session, promptID)
	default:
		err = Errorf(CodeNoTurn, "session %s has no turn yet.", session)
	}
	w.Close()
	return nil, err
}

func noSuchPrompt(session, promptID string) error {
	return Errorf(CodePromptNotFound, "session %s has no prompt %q: it was never sent, or a crash of DSH lost it before it ran.", session, promptID)
}

// Session is the one that the turn is in.
func (w *Waiter) Session() string { return w.session }

// PromptID names the prompt that is waited for.
func (w *Waiter) PromptID() string { return w.target.promptID }

// NextCheck is until, or an earlier time at which the waiter would ask DSH whether its turn still runs.
func (w *Waiter) NextCheck(until time.Time) time.Time {
	if w.checkAt.After(time.Now()) && w.checkAt.Before(until) {
		return w.checkAt
	}
	return until
}

// Close ends the waiting, never the turn.
func (w *Waiter) Close() {
	w.watch.release()
	for _, subagent := range w.subagents {
		subagent.release()
	}
	w.subagents = nil
}

// Wait shows each state of the turn to enough, and returns the one at which enough is true, the
// turn has ended, or waitCtx is done. Only ctx cuts a request to DSH short. An error means
// that the turn's state is unknown.
func (w *Waiter) Wait(ctx, waitCtx context.Context, enough func(Turn) bool) (Turn, error) {
	var failingSince time.Time
	for delay := firstRedial; ; {
		turn, done, err := w.step(ctx, waitCtx, enough)
		switch {
		case done:
			return turn, err
		case err == nil:
			failingSince = time.Time{}
			delay = firstRedial
			continue
		case IsUnknownSession(err):
			return w.lostTurn(), nil
		case failingSince.IsZero():
			failingSince = time.Now()
		case waitCtx.Err() != nil, time.Since(failingSince) > w.client.options.Timeout:
			return Turn{}, err
		}
		switch ended := pause.For(ctx, delay); {
		case errors.Is(ended, context.Canceled):
			return Turn{}, ended
		case ended != nil:
			return Turn{}, err
		}
		delay = min(2*delay, slowestRedial)
	}
}

// step looks at the turn once, and unless that is enough, waits for a reason to look again.
func (w *Waiter) step(ctx, waitCtx context.Context, enough func(Turn) bool) (turn Turn, done bool, err error) {
	if err := w.reconnect(ctx); err != nil {
		return turn, false, err
	}
	s, err := w.snapshot(ctx)
	if err != nil {
		return turn, false, err
	}
	if s.absent {
		return w.awaitMissing(ctx, s)
	}
	if !s.turn.Status.Ended() && !time.Now().Before(w.checkAt) {
		if !s.turn.Pending.blocks(w.session) {
			return turn, false, w.check(ctx, s)
		}
		w.checkAt = time.Now().Add(idleCheckAfter)
	}
	if enough(s.turn) || s.turn.Status.Ended() || waitCtx.Err() != nil {
		return s.turn, true, nil
	}
	// The end of waitCtx wakes the waiter as a change does, for one last look.
	either, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(waitCtx, cancel)()
	if err := w.watch.conn.await(either, s.changed, w.checkAt); err != nil && (ctx.Err() != nil || waitCtx.Err() == nil) {
		return turn, false, err
	}
	return turn, false, nil
}

func (w *Waiter) reconnect(ctx context.Context) error {
	if !isClosed(w.watch.conn.Lost()) {
		return nil
	}
	conn, err := w.client.connect(ctx)
	if err != nil {
		return err
	}
	w.Close()
	w.watch, w.stopsSeen, w.checkAt, w.missedAt = conn.watch(w.session), 0, time.Time{}, time.Time{}
	return nil
}

// check asks whether DSH still works on what the log shows as pending.
func (w *Waiter) check(ctx context.Context, s turnSnapshot) error {
	// A very long answer outlasts lastEventsDelay. Wait for the rest of it, rather than fetch it again.
	if s.stoppedAt > w.pingedAt {
		w.pingedAt = s.stoppedAt
		return w.watch.conn.Ping(ctx)
	}
	sure, err := w.watch.checkIdle(ctx, w.target.message, func(t *tail) bool {
		at, _ := w.target.locate(t.ledger)
		return !at.absent() && !at.result(w.session).Status.Ended()
	})
	if err != nil {
		return err
	}
	w.checkAt = time.Now().Add(idleCheckAfter)
	if !sure {
		w.checkAt = time.Now().Add(lastEventsDelay)
	}
	return nil
}

// awaitMissing waits for a prompt that is not in the log, however briefly the caller wants to wait: until it shows
// or is given up, nothing true can be said of it.
func (w *Waiter) awaitMissing(ctx context.Context, s turnSnapshot) (turn Turn, done bool, err error) {
	if w.missedAt.IsZero() {
		if w.sent && !w.accepted {
			if err := w.awaitLoad(ctx); err != nil {
				return turn, false, err
			}
		}
		w.missedAt = time.Now()
	}
	if until := w.missedAt.Add(lostAfter); time.Now().Before(until) {
		return turn, false, w.watch.conn.await(ctx, s.changed, until)
	}
	var unbroken bool
	if err := w.watch.readFresh(ctx, func(t *tail) bool {
		unbroken = t == w.sentOn
		return w.fillSnapshot(t, &s)
	}); err != nil || !s.absent {
		return turn, false, err
	}
	if w.accepted && unbroken {
		return turn, true, Errorf(CodeProtocol, "DSH accepted the prompt, but this bridge cannot find it in the log.").
			WithRemedy("Look at DSH's page, and upgrade dshbridge.")
	}
	return w.lostTurn(), true, nil
}

func (w *Waiter) lostTurn() Turn {
	turn := Turn{Session: w.session, PromptID: w.target.promptID, Status: Interrupted, Number: w.workedIn, Lost: w.workedIn == 0}
	switch {
	case !turn.Lost:
		turn.Reason = "DSH stopped under the turn, and no longer has it in its log"
	case w.sent && !w.accepted && !w.seen:
		turn.Reason = "the connection broke, and the prompt has not reached DSH"
	default:
		turn.Reason = "DSH stopped before it had stored the prompt, which therefore did not run"
	}
	return turn
}
