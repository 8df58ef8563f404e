package dsh

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// lookAgainAfter bounds AwaitChange while a subagent or a goal is listed.
const lookAgainAfter = 2 * time.Second

// A TurnLog is a turn with what it takes to meter it. Its times are DSH's.
type TurnLog struct {
	Turn
	ByJob          bool      // the end of a background job woke it
	Started, Ended time.Time // Ended is zero while it runs
	Charges        []Charge
	Waits          []Wait

	ours bool // a bridge sent its prompt
}

// A Charge is one request to a model. DSH does not name the model of one that failed.
type Charge struct {
	Model string
	Usage Usage
}

// A Wait is a time in which a turn waited for a decision. To is zero if none has come.
type Wait struct {
	From, To time.Time
	id       string
}

// A Timeline is the end of a session's log, turn by turn, without what a fork inherited.
type Timeline struct {
	Turns     []TurnLog // oldest first
	Queued    []string  // the prompt ids that wait for a turn
	Subagents []TurnLog // the turns that subagents began since the first of Turns

	changed <-chan struct{}
}

// Timeline reads the waiter's session backward until enough is true of its turns, or there are no
// more. Enough is called under a lock, and must be quick.
func (w *Waiter) Timeline(ctx context.Context, enough func([]TurnLog) bool) (line Timeline, err error) {
	if err := w.reconnect(ctx); err != nil {
		return line, err
	}
	if err := w.watch.read(ctx, func(t *tail) bool {
		line = Timeline{Turns: t.turnLogs(), changed: w.watch.changed}
		for _, m := range t.queue() {
			if m.key != "" && !m.stalled {
				line.Queued = append(line.Queued, promptIDOf(w.session, m.key))
			}
		}
		return len(line.Turns) > 0 && enough(line.Turns)
	}); err != nil {
		return line, err
	}
	if !slices.ContainsFunc(line.Turns, func(turn TurnLog) bool { return len(turn.Calls) > 0 }) {
		return line, nil // only a call sets a subagent to work
	}
	line.Subagents, err = w.subagentTurns(ctx, line.Turns[0].Started)
	return line, err
}

// AwaitChange returns once the session, a subagent or a goal may have moved on from a timeline, or at a time.
func (w *Waiter) AwaitChange(ctx context.Context, from Timeline, until time.Time) error {
	c := w.watch.conn
	c.mu.Lock()
	continues := w.watch.continues
	c.mu.Unlock()
	// No event says that a goal was disarmed, or that a subagent's report will never come.
	if soon := time.Now().Add(lookAgainAfter); continues && soon.Before(until) {
		until = soon
	}
	return c.await(ctx, from.changed, until)
}

// MoveTo makes the waiter wait for another turn of its timeline.
func (w *Waiter) MoveTo(turn TurnLog) {
	w.target = target{number: turn.Number}
	if turn.ours {
		w.target = target{promptID: turn.PromptID}
	}
	w.sent, w.accepted, w.sentOn, w.workedIn = false, false, nil, turn.Number
}

// answersWithin is how long Interrupt lets a request that is paid for already get its first bytes.
const answersWithin = time.Second

// Interrupt ends the session's running turn before its next step. The prompts that were queued
// behind it are left to Client.Cancel.
func (w *Waiter) Interrupt(ctx context.Context) error {
	// A turn without an end would read as interrupted once DSH has restarted.
	if traits, _ := w.watch.conn.Traits(ctx); traits.LosesEarlyEnd {
		_, _ = w.watch.expect(ctx, answersWithin, func(t *tail) (found, enough bool) { return !t.awaitsModel(), true })
	}
	return w.watch.stop(ctx)
}

// InterruptSubagents ends these turns of a timeline's subagents, where DSH can, and nothing else.
func (w *Waiter) InterruptSubagents(ctx context.Context, turns []TurnLog) error {
	c := w.watch.conn
	for _, turn := range turns {
		c.mu.Lock()
		parent := c.parents[turn.Session]
		c.mu.Unlock()
		// A refusal leaves the turn running, which the next timeline shows.
		err := c.InterruptSubagent(ctx, parent, turn.Session)
		if err != nil && (ctx.Err() != nil || isClosed(c.Lost())) {
			return err
		}
	}
	return nil
}

// turnLogs is the last turns whose start and prompt are known.
func (t *tail) turnLogs() (logs []TurnLog) {
	for _, turn := range t.turns {
		switch opener := turn.opener; {
		case !turn.seenStart, opener == nil && !turn.seenInput && !t.whole(), opener != nil && isInherited(t.session, opener.key):
			logs = nil
		case opener == nil:
			logs = append(logs, turn.TurnLog)
		default:
			log := turn.TurnLog
			log.PromptID = promptIDOf(t.session, opener.key)
			log.ours = isOurs(t.session, opener.key)
			logs = append(logs, log)
		}
	}
	return logs
}

// subagentTurns goes on following each log that it reads, so that a subagent's step wakes AwaitChange.
func (w *Waiter) subagentTurns(ctx context.Context, since time.Time) ([]TurnLog, error) {
	sessions, err := w.watch.descendants(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]TurnLog, len(sessions))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, session := range sessions {
		subagent := w.followSubagent(session)
		reads.Go(func() error {
			var err error
			found[i], err = subagent.turnsSince(ctx, since)
			if IsUnknownSession(err) {
				return nil
			}
			return err
		})
	}
	err = reads.Wait()
	return slices.Concat(found...), err
}

// turnsSince ends a turn that DSH no longer runs. The log has no end for one that DSH stopped
// under, nor on 0.1.0 for one that is cancelled before the model answers.
func (w *watch) turnsSince(ctx context.Context, since time.Time) (turns []TurnLog, err error) {
	visit := func(t *tail) bool {
		turns = slices.DeleteFunc(t.turnLogs(), func(turn TurnLog) bool { return turn.Started.Before(since) })
		return slices.ContainsFunc(t.turns, func(turn *turnRecord) bool { return turn.Status.Ended() && turn.Ended.Before(since) })
	}
	if err := w.read(ctx, visit); err != nil || len(turns) == 0 || turns[len(turns)-1].Status.Ended() {
		return turns, err
	}
	running, err := w.isRunning(ctx)
	if running || err != nil {
		return turns, err
	}
	if _, err := w.checkIdle(ctx, "", func(t *tail) bool { return t.open() != nil }); err != nil {
		return nil, err
	}
	err = w.read(ctx, visit)
	return turns, err
}

// isRunning asks DSH only if its last notice does not say so.
func (w *watch) isRunning(ctx context.Context) (bool, error) {
	c := w.conn
	c.mu.Lock()
	running, stops := w.running, w.stops
	c.mu.Unlock()
	if running {
		return true, nil
	}
	list, err := c.listLive(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	w.running = w.running || list.running[w.session] && w.stops == stops
	return list.running[w.session], err
}

func (w *Waiter) followSubagent(session string) *watch {
	if w.subagents == nil {
		w.subagents = map[string]*watch{}
	}
	if w.subagents[session] == nil {
		w.subagents[session] = w.watch.conn.watch(session)
	}
	return w.subagents[session]
}

func (c *connection) signalAncestorsLocked(session string) {
	for range len(c.parents) { // bounded, should DSH ever report a ring
		if session = c.parents[session]; session == "" {
			return
		}
		if w := c.watches[session]; w != nil {
			w.signal()
		}
	}
}
