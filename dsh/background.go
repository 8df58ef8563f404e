package dsh

import (
	"context"
	"slices"
	"time"
)

// Work is something of a session's that goes on outside its turns, and can start more of them.
type Work struct {
	Kind  string `json:"kind"`
	ID    string `json:"id"`
	Label string `json:"label,omitempty"`
	// Error says why the work goes on although it was to be stopped.
	Error string `json:"error,omitempty"`

	isJob bool // DSH runs it as a job, whatever its Kind
}

// The kinds of Work.
const (
	WorkSubagent = "subagent" // also a workflow, which runs subagents
	WorkGoal     = "goal"
	WorkJob      = "job"
	// WorkShell is a persistent shell that was told to run something in the background. DSH does not
	// say whether that still runs, so only Cancel lists it, and an attempt to stop it that fails.
	WorkShell = "shell"
)

// Continues reports whether the agent is still at its task, which a command left running does not show.
func (w Work) Continues() bool { return w.Kind == WorkSubagent || w.Kind == WorkGoal }

// wakeWithin is how long DSH may take to start the turn that a subagent's end or a goal calls for.
// After that none is expected: DSH may have been restarted in between.
const wakeWithin = 10 * time.Second

// Activity is what goes on in a session.
type Activity struct {
	Running    bool // a turn runs
	Queued     int  // prompts wait
	Background []Work
}

// Busy reports whether a turn runs or is still to come, by a prompt, a subagent or a goal.
func (a Activity) Busy() bool {
	return a.Running || a.Queued > 0 || slices.ContainsFunc(a.Background, Work.Continues)
}

// Activity looks at a session as it is now. It is Busy without a gap, from a prompt's arrival to
// the end of the last turn that its subagents and its goal wake.
func (c *Client) Activity(ctx context.Context, session string) (Activity, error) {
	return repeatable(ctx, c, func(conn *connection) (Activity, error) {
		w := conn.watch(session)
		defer w.release()
		for {
			now, certain, err := w.activity(ctx)
			if certain || err != nil {
				return now, err
			}
		}
	})
}

// activity takes several requests, between which work can pass from a subagent to a turn. So a
// session that looks idle certainly is only if its log has not moved meanwhile.
func (w *watch) activity(ctx context.Context) (now Activity, certain bool, err error) {
	var before logPosition
	var mayRun bool
	var queued, stalled int
	if err := w.readFresh(ctx, func(t *tail) bool {
		before = t.position()
		mayRun = t.open() != nil || len(t.queue()) > 0
		queued, stalled = t.countPrompts()
		return t.queueKnown()
	}); err != nil {
		return now, false, err
	}
	if mayRun {
		list, err := w.conn.listLive(ctx)
		if err != nil {
			return now, false, err
		}
		now.Running = list.running[w.session]
	}
	now.Queued = queued
	if !now.Running {
		now.Queued -= stalled
	}
	around, err := w.surroundings(ctx)
	now.Background = around.Background
	if err != nil || now.Busy() {
		return now, true, err
	}
	err = w.readFresh(ctx, func(t *tail) bool {
		certain = t.position() == before
		return true
	})
	return now, certain, err
}

// countPrompts counts the queued prompts, and those of them that DSH has parked.
func (t *tail) countPrompts() (queued, stalled int) {
	for _, m := range t.queue() {
		if m.prompt {
			queued++
		}
		if m.prompt && m.stalled {
			stalled++
		}
	}
	return queued, stalled
}

// Surroundings is the state of the session around a turn.
type Surroundings struct {
	Projections   Projections
	Background    []Work
	SubagentUsage Usage // which DSH leaves out of the session's totals
}

// Surroundings reads the waiter's session as it is now. A subagent is listed until a turn has taken
// its report, so a Timeline that is read afterwards has that turn.
func (w *Waiter) Surroundings(ctx context.Context) (Surroundings, error) {
	if err := w.reconnect(ctx); err != nil {
		return Surroundings{}, err
	}
	return w.watch.surroundings(ctx)
}

func (w *watch) surroundings(ctx context.Context) (Surroundings, error) {
	subagents, err := w.subagents(ctx)
	if err != nil {
		return Surroundings{}, err
	}
	return w.surroundingsWith(ctx, subagents)
}

func (w *watch) surroundingsWith(ctx context.Context, subagents []subagent) (s Surroundings, err error) {
	if s.Projections, err = w.conn.Projections(ctx, w.session); err != nil {
		return s, err
	}
	jobs, err := w.jobs(ctx)
	if err != nil {
		return s, err
	}
	goals, err := w.goals(ctx, s.Projections)
	if err != nil {
		return s, err
	}
	s.Background = []Work{}
	for _, subagent := range subagents {
		s.SubagentUsage.add(subagent.usage)
		if subagent.Running || subagent.reportDue {
			s.Background = append(s.Background, Work{Kind: WorkSubagent, ID: subagent.ID, Label: subagent.descriptor().Label})
		}
	}
	s.Background = append(s.Background, jobs...)
	s.Background = append(s.Background, goals...)

	w.conn.mu.Lock()
	defer w.conn.mu.Unlock()
	w.continues = slices.ContainsFunc(s.Background, Work.Continues)
	return s, nil
}
