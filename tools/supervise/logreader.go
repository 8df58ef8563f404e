package supervise

import (
	"context"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/store"
)

// A LogReader follows the log of one session. It is for one goroutine, and must be closed.
type LogReader struct {
	DSH     *dsh.Client
	Session string

	waiters map[string]*dsh.Waiter // by the id of a message
	last    *dsh.Waiter            // moves to the newest turn of a prompt
	lastAt  store.TurnKey
	line    dsh.Timeline
	lineOf  *dsh.Waiter
}

// Adopt takes over the waiter of a message that has just been sent. It alone knows that the
// message may still be on its way.
func (r *LogReader) Adopt(waiter *dsh.Waiter) {
	if r.waiters == nil {
		r.waiters = map[string]*dsh.Waiter{}
	}
	if old := r.waiters[waiter.PromptID()]; old != nil {
		r.Close()
		r.waiters = map[string]*dsh.Waiter{}
	}
	r.waiters[waiter.PromptID()] = waiter
}

// Close ends the following. The reader can be used again.
func (r *LogReader) Close() {
	for _, waiter := range r.waiters {
		waiter.Close()
	}
	if r.last != nil {
		r.last.Close()
	}
	*r = LogReader{DSH: r.DSH, Session: r.Session}
}

// Read returns the log of a prompt that has been sent.
func (r *LogReader) Read(ctx context.Context, prompt *store.Prompt) (*Log, error) {
	first, err := r.turnOf(ctx, prompt.ID())
	if err != nil || r.waiters[prompt.ID()] == nil {
		return &Log{Last: first}, err
	}
	waiter := r.waiters[prompt.ID()]
	log, err := r.readFrom(ctx, waiter, first.Number, func(turn dsh.TurnLog) bool {
		ending := prompt.Ending
		isAfterEnd := ending != nil && !ending.Watched && ending.Turn != 0 && store.KeyOf(turn) > ending.Turn
		return !isAfterEnd && (turn.PromptID == "" || prompt.Has(turn.PromptID))
	})
	if err != nil {
		return nil, err
	}
	// Last is read after the timeline, so that AwaitChange misses nothing in between.
	log.Last, err = r.lastTurn(ctx, prompt, log)
	if err == nil && first.Number != log.Last.Number && len(log.Turns) == 0 {
		return r.Read(ctx, prompt) // a turn has taken the prompt meanwhile
	}
	return log, err
}

// ReadToEnding is Read for a caller, whose connection may lag behind the supervisor's. The log of a
// prompt that has ended has that end.
func (r *LogReader) ReadToEnding(ctx context.Context, prompt *store.Prompt) (*Log, error) {
	log, err := r.Read(ctx, prompt)
	if err != nil || prompt.Ending == nil || log.Last.Status.Ended() && log.lastKey() >= prompt.Ending.Turn {
		return log, err
	}
	r.Close() // a new waiter asks DSH for all that there is
	return r.Read(ctx, prompt)
}

// Surroundings reads the session as it is now.
func (r *LogReader) Surroundings(ctx context.Context) (dsh.Surroundings, error) {
	if r.lineOf != nil {
		return r.lineOf.Surroundings(ctx)
	}
	projections, err := r.DSH.Projections(ctx, r.Session)
	return dsh.Surroundings{Projections: projections, Background: []dsh.Work{}}, err
}

// ReadTurn returns the log of one turn, which waiter has just shown.
func (r *LogReader) ReadTurn(ctx context.Context, waiter *dsh.Waiter, turn dsh.Turn) (*Log, error) {
	log, err := r.readFrom(ctx, waiter, turn.Number, func(dsh.TurnLog) bool { return false })
	if err != nil {
		return nil, err
	}
	log.Last = turn
	return log, nil
}

func (r *LogReader) readFrom(ctx context.Context, waiter *dsh.Waiter, number int, belongs func(dsh.TurnLog) bool) (*Log, error) {
	isFirst := func(turn dsh.TurnLog) bool { return turn.Number == number }
	line, err := waiter.Timeline(ctx, func(turns []dsh.TurnLog) bool { return number == 0 || slices.ContainsFunc(turns, isFirst) })
	if err != nil {
		return nil, err
	}
	r.line = line
	r.lineOf = waiter
	from := slices.IndexFunc(line.Turns, isFirst)
	if from < 0 {
		return &Log{}, nil
	}
	return cut(line, from, belongs), nil
}

func (r *LogReader) lastTurn(ctx context.Context, prompt *store.Prompt, log *Log) (dsh.Turn, error) {
	if len(log.Turns) == 0 {
		return r.turnOf(ctx, prompt.ID())
	}
	message := prompt.LastMessage()
	isTaken := slices.ContainsFunc(log.Turns, func(turn dsh.TurnLog) bool { return turn.PromptID == message.ID })
	if prompt.Rounds() > 0 && message.Sent && !isTaken {
		return r.turnOf(ctx, message.ID)
	}
	if len(log.Turns) == 1 {
		return r.turnOf(ctx, prompt.ID())
	}
	if r.last == nil {
		last, err := r.DSH.Await(ctx, r.Session, prompt.ID())
		if err != nil {
			return dsh.Turn{}, err
		}
		r.last = last
	}
	if r.lastAt != log.lastKey() {
		r.lastAt = log.lastKey()
		r.last.MoveTo(log.Turns[len(log.Turns)-1])
	}
	return Look(ctx, r.last)
}

// turnOf returns the turn that took a message. One that DSH no longer has is interrupted.
func (r *LogReader) turnOf(ctx context.Context, id string) (dsh.Turn, error) {
	if r.waiters[id] == nil {
		waiter, err := r.DSH.Await(ctx, r.Session, id)
		if dsh.CodeOf(err) == dsh.CodePromptNotFound || dsh.IsUnknownSession(err) {
			const reason = "DSH stopped, and no longer has the prompt in its log"
			return dsh.Turn{Session: r.Session, PromptID: id, Status: dsh.Interrupted, Reason: reason, Lost: true}, nil
		}
		if err != nil {
			return dsh.Turn{}, err
		}
		r.Adopt(waiter)
	}
	return Look(ctx, r.waiters[id])
}

// Look returns a waiter's turn as it is now.
func Look(ctx context.Context, waiter *dsh.Waiter) (dsh.Turn, error) {
	return waiter.Wait(ctx, ctx, func(dsh.Turn) bool { return true })
}

// AwaitChange returns once the log may have moved on since the last read, or after a time.
func (r *LogReader) AwaitChange(ctx context.Context, longest time.Duration) {
	if r.lineOf == nil {
		select {
		case <-ctx.Done():
		case <-time.After(min(longest, lookAtOthersIn)):
		}
		return
	}
	until := time.Now().Add(longest)
	for _, waiter := range r.waiters {
		until = waiter.NextCheck(until)
	}
	if r.last != nil {
		until = r.last.NextCheck(until)
	}
	_ = r.lineOf.AwaitChange(ctx, r.line, until) // the next read meets any error again
}
