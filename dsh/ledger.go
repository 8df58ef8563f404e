package dsh

import (
	"slices"
	"strings"
	"time"
)

// A ledger is the turns and queues that follow from a run of facts. The run may begin anywhere in
// a log; what began before it is marked as unseen, so that a reader knows to look further back.
type ledger struct {
	session string
	turns   []*turnRecord
	// The queues hold nil for a message that was inserted before the run.
	nextTurn, nextStep []*message
	byKey              map[string]*message // the first message of each key of ours, and the last of another's
	byID               map[string]*message // other clients' prompts
	withdrawn          *message            // the last, which DSH inserts again to edit or steer it
	claimed            []*message          // taken by a turn for a step that has not started
	modelFixed         bool
	forked             bool  // the run holds the point where the session left its parent
	now                int64 // the time of the last fact, in epoch milliseconds
}

type turnRecord struct {
	TurnLog
	opener    *message // the prompt that it answers
	approvals []*approvalRecord
	retried   Usage  // of the present step's failed attempts
	fault     string // an event of it was unreadable
	seenStart bool
	seenInput bool // of every message that it took
}

type approvalRecord struct {
	approvalAsked
	call    ToolCall
	outcome Outcome
}

type message struct {
	queued
	turn        *turnRecord // that took it
	withdrawn   bool
	withdrawnIn *turnRecord // the turn that was open then
	// returnedBy is the turn that took the message and ended before a step had used it. From 0.2.3
	// DSH then puts it back in the queue: before the turn's end, or after a crash when it loads the session.
	returnedBy *turnRecord
	// stalled says that DSH stopped serving the queue with this message in it. It would run
	// whenever the next prompt wakes the session.
	stalled bool
}

func newLedger(session string) *ledger {
	return &ledger{session: session, byKey: map[string]*message{}, byID: map[string]*message{}}
}

func (l *ledger) last() *turnRecord {
	if len(l.turns) == 0 {
		return nil
	}
	return l.turns[len(l.turns)-1]
}

func (l *ledger) open() *turnRecord {
	if t := l.last(); t != nil && !t.Status.Ended() {
		return t
	}
	return nil
}

func (t *turnRecord) whole() bool { return t != nil && t.seenStart && t.seenInput }

// queueAdvanced reports whether DSH went on with its queue after the turn.
func (t *turnRecord) queueAdvanced() bool {
	return t != nil && (t.Status == Completed || t.Status == Truncated) && (t.Step > 0 || !t.seenStart)
}

// queue is the known messages that wait. It is all of them if the last turn is whole or the queue advanced after it.
func (l *ledger) queue() []*message {
	return slices.DeleteFunc(slices.Concat(l.nextStep, l.nextTurn), func(m *message) bool {
		return m == nil || isInherited(l.session, m.key)
	})
}

func (l *ledger) add(f fact) {
	switch f := f.(type) {
	case spliced:
		l.splice(f)
	case turnStarted:
		// DSH 0.1.0 logs no end for a turn that is cancelled before the model answers.
		if t := l.open(); t != nil {
			l.end(t, Cancelled, cancelledTurn)
		}
		t := l.turn(f.Turn)
		t.seenStart, t.seenInput, t.Started = true, true, time.UnixMilli(l.now)
	case stepStarted:
		l.turn(f.Turn).Step, l.claimed = f.Step, nil
	case modelFixed:
		l.modelFixed = true
	case said:
		l.turn(f.turn).say(f)
	case turnEnded:
		status, reason := f.ending()
		l.end(l.turn(f.Turn), status, reason)
	case seeded:
		if f.Inherited {
			own := newLedger(l.session)
			own.modelFixed = l.modelFixed
			own.now = l.now
			own.forked = true
			*l = *own
		}
		l.markStalled()
	case delegated:
		l.dropParentsTurns()
	case foundIdle:
		l.idle(f.live)
	default:
		if t := l.open(); t != nil {
			t.note(f, time.UnixMilli(l.now))
		}
	}
}

// dropParentsTurns is for a forked subagent, whose log DSH 0.1 does not mark as inherited. A one-shot
// subagent is already in its own first turn.
func (l *ledger) dropParentsTurns() {
	if t := l.last(); t != nil && (t.seenStart || t.Status.Ended()) {
		l.forked = true
	}
	l.turns = slices.DeleteFunc(l.turns, func(t *turnRecord) bool { return t.Status.Ended() })
}

// turn finds the last turn by its number, or else begins a record of it.
func (l *ledger) turn(number int) *turnRecord {
	if t := l.last(); t != nil && t.Number == number {
		return t
	}
	t := &turnRecord{TurnLog: TurnLog{Turn: Turn{Session: l.session, Number: number, Status: Running}}}
	l.turns = append(l.turns, t)
	return t
}

func (l *ledger) end(t *turnRecord, status Status, reason string) {
	if t.fault != "" {
		status, reason = Failed, "this bridge cannot read DSH's "+t.fault+" event, so the result may be incomplete; upgrade dshbridge"
	}
	t.Status, t.Reason, t.Ended = status, reason, time.UnixMilli(l.now)
	if !t.queueAdvanced() {
		l.markStalled()
	}
}

func (l *ledger) idle(live bool) {
	switch t := l.open(); {
	case t != nil && live:
		l.end(t, Cancelled, cancelledTurn)
	case t != nil:
		l.end(t, Interrupted, stoppedUnderTurn)
	case !live:
		l.markStalled()
	}
}

func (l *ledger) markStalled() {
	for _, m := range l.queue() {
		m.stalled = true
	}
}

func (l *ledger) splice(s spliced) {
	list := &l.nextStep
	if s.nextTurn {
		list = &l.nextTurn
	}
	end := s.start + s.removed
	*list = append(*list, make([]*message, max(0, end-len(*list)))...)
	for _, m := range (*list)[s.start:end] {
		l.remove(m, s)
	}
	inserted := make([]*message, len(s.inserted))
	for i, q := range s.inserted {
		inserted[i] = l.insert(q)
	}
	*list = slices.Replace(*list, s.start, end, inserted...)
}

func (l *ledger) remove(m *message, by spliced) {
	t := l.open()
	switch {
	case by.discarded:
		if m != nil {
			m.withdrawn, m.withdrawnIn, l.withdrawn = true, t, m
		}
	case t == nil:
		// The turn began before the run. Its taker stays unseen until more of the log is read.
		if m != nil {
			m.turn = &turnRecord{TurnLog: TurnLog{Turn: Turn{Status: Running}}}
		}
	case m == nil:
		t.seenInput = false
	default:
		m.turn = t
		if by.nextTurn {
			t.ByJob = m.byJob
		}
		l.claimed = append(l.claimed, m)
		if before := m.returnedBy; before != nil && before.opener == m {
			before.opener = nil
		}
		if m.key != "" && (t.opener == nil || by.nextTurn) {
			t.opener = m
		}
	}
}

func (l *ledger) insert(q queued) *message {
	if m := l.withdrawn; m != nil && m.id == q.id {
		m.withdrawn = false
		return m
	}
	if i := slices.IndexFunc(l.claimed, func(m *message) bool { return m.id == q.id }); i >= 0 {
		m := l.claimed[i]
		l.claimed = slices.Delete(l.claimed, i, i+1)
		m.returnedBy, m.turn, m.stalled = m.turn, nil, true
		if m.returnedBy.opener == m && !isOurs(l.session, m.key) {
			m.returnedBy.opener = nil // so that asking about that turn leaves the prompt to its sender
		}
		return m
	}
	m := &message{queued: q}
	switch {
	case q.key == "":
	case !isOurs(l.session, q.key):
		l.byKey[q.key], l.byID[q.id] = m, m
	case l.byKey[q.key] == nil:
		l.byKey[q.key] = m
	}
	return m
}

func (t *turnRecord) say(s said) {
	t.Usage.add(s.usage)
	t.retried.add(s.usage)
	t.Charges = append(t.Charges, Charge{s.model, s.usage})
	if s.attempt {
		return
	}
	t.StepUsage, t.retried = append(t.StepUsage, t.retried), Usage{}
	t.FinalText = ""
	if strings.TrimSpace(s.text) != "" {
		t.Texts, t.FinalText = append(t.Texts, s.text), s.text
	}
}

// note takes the facts that belong to whichever turn is open.
func (t *turnRecord) note(f fact, now time.Time) {
	switch f := f.(type) {
	case ToolCall:
		t.Calls = append(t.Calls, f)
		if f.Name == "ask_user_question" || f.Name == "exit_plan_mode" {
			t.beginWait(f.ID, now)
		}
	case returned:
		t.endWait(f.callID, now)
	case compacted:
		t.Charges = append(t.Charges, Charge(f))
	case approvalAsked:
		t.approvals = append(t.approvals, &approvalRecord{approvalAsked: f, call: t.call(f.CallID)})
		t.beginWait(f.ID, now)
	case approvalDecided:
		if record := t.approval(f.ID); record != nil {
			record.outcome = f.Outcome
		}
		t.endWait(f.ID, now)
	case unreadable:
		t.fault = f.eventType
	}
}

func (t *turnRecord) approval(id string) *approvalRecord {
	for _, record := range slices.Backward(t.approvals) {
		if record.ID == id {
			return record
		}
	}
	return nil
}

// call finds the latest call of an id, since some providers number their calls anew in each step.
func (t *turnRecord) call(id string) ToolCall {
	for _, call := range slices.Backward(t.Calls) {
		if id != "" && call.ID == id {
			return call
		}
	}
	return ToolCall{}
}

func (t *turnRecord) beginWait(id string, now time.Time) {
	t.Waits = append(t.Waits, Wait{From: now, id: id})
}

func (t *turnRecord) endWait(id string, now time.Time) {
	if i := slices.IndexFunc(t.Waits, func(w Wait) bool { return w.id == id && w.To.IsZero() }); i >= 0 {
		t.Waits = slices.Clone(t.Waits) // readers share the old ones
		t.Waits[i].To = now
	}
}
