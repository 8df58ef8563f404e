package dsh

import (
	"context"
	"slices"
	"time"
)

const (
	// stopPoll is the pause between looks at work that is stopping, whose end DSH does not announce.
	stopPoll = 50 * time.Millisecond
	// noticeWithin is how long after its end a job may still wake its session.
	noticeWithin = 300 * time.Millisecond
)

// StopBackground brings a session to rest. It does what Cancel does, pauses the goal, interrupts
// the subagents and kills the jobs, and cancels the turns that their ends start. It returns the
// work that goes on regardless, each with the reason.
func (c *Client) StopBackground(ctx context.Context, session string) ([]Work, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := newBackgroundStop(conn, session)
	defer s.release()
	return s.untilQuiet(ctx, s.wholeRound)
}

// backgroundStop is the state of one call of StopBackground or StopJobs.
type backgroundStop struct {
	*watch
	refusals map[string]error // by the id of all that DSH was asked to stop; nil if it agreed
	quietFor time.Duration    // how long nothing must happen before no notice is to be expected
}

func newBackgroundStop(conn *connection, session string) *backgroundStop {
	return &backgroundStop{watch: conn.watch(session), refusals: map[string]error{}}
}

// untilQuiet repeats a round until it finds nothing more to stop, and returns what goes on.
func (s *backgroundStop) untilQuiet(ctx context.Context, round func(context.Context) (left []Work, busy bool, err error)) ([]Work, error) {
	var lastBusy time.Time
	deadline := time.Now().Add(stopWithin)
	for {
		left, busy, err := round(ctx)
		if err != nil {
			return nil, err
		}
		if busy {
			lastBusy = time.Now()
		}
		quiet := !busy && time.Since(lastBusy) >= s.quietFor
		if quiet || time.Now().After(deadline) {
			shell, err := s.closeShell(ctx)
			return append(s.withReasons(left), shell...), err
		}
		if err := s.conn.await(ctx, nil, time.Now().Add(stopPoll)); err != nil {
			return nil, err
		}
	}
}

func (s *backgroundStop) withReasons(left []Work) []Work {
	for i, work := range left {
		left[i].Error = "it has not ended " + stopWithin.String() + " after it was told to."
		if refusal := s.refusals[work.ID]; refusal != nil {
			left[i].Error = refusal.Error()
		}
	}
	return left
}

// wholeRound cancels the turn and asks DSH to stop the rest. It is busy if any of that was still to stop.
func (s *backgroundStop) wholeRound(ctx context.Context) (left []Work, busy bool, err error) {
	// The turn goes first, or it could start more work after the list is made.
	ended, err := s.dropAll(ctx)
	if err != nil {
		return nil, false, err
	}
	subagents, err := s.subagents(ctx)
	if err != nil {
		return nil, false, err
	}
	around, err := s.surroundingsWith(ctx, subagents)
	if err != nil {
		return nil, false, err
	}
	if busy, err = s.stopEach(ctx, around.Background, subagents); err != nil || busy || ended.Running {
		return around.Background, true, err
	}
	// A subagent's report may have woken a turn since the first step.
	ended, err = s.dropAll(ctx)
	return around.Background, ended.Running, err
}

// stopEach asks DSH to stop the work, and reports whether any of it is stopping. A refusal is no
// error: that work is listed as going on.
func (s *backgroundStop) stopEach(ctx context.Context, list []Work, subagents []subagent) (stopping bool, err error) {
	for _, work := range list {
		refusal, asked := s.refusals[work.ID]
		// The end of a subagent's own subagent wakes it again, so it is interrupted each time.
		again := refusal == nil && work.Kind == WorkSubagent && !work.isJob
		if !asked || again {
			refusal = s.stopWork(ctx, work, subagents)
		}
		if refusal != nil && (ctx.Err() != nil || isClosed(s.conn.Lost())) {
			return false, refusal
		}
		if inDoubt(refusal) {
			refusal = nil
		}
		s.refusals[work.ID] = refusal
		stopping = stopping || refusal == nil
	}
	return stopping, nil
}

func (s *backgroundStop) stopWork(ctx context.Context, work Work, subagents []subagent) error {
	switch {
	case work.Kind == WorkGoal:
		_, err := s.conn.Command(ctx, s.session, "/goal pause")
		return err
	case work.isJob:
		noticed, err := s.killJob(ctx, work.ID)
		if noticed {
			s.quietFor = noticeWithin
		}
		return err
	}
	subagent := subagents[slices.IndexFunc(subagents, func(subagent subagent) bool { return subagent.ID == work.ID })]
	if !subagent.Running { // only its report is still to come
		return nil
	}
	if subagent.oneShot() { // DSH would say yes, and do nothing
		return Errorf(CodeUnsupported, "it ends only with the turn or the job that runs it.")
	}
	return s.conn.InterruptSubagent(ctx, subagent.Parent, subagent.ID)
}
