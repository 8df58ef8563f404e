// Package supervise sees a task through: its copy, prompts, limits, checks, follow-ups and landing.
//
// Decide is the one function that says where a task stands and what it needs next. It is pure, and
// every result, list and page gets a task's status from it. One detached process for each state
// folder carries its decisions out. All that it knows is in the task's record, DSH's log and the
// task's files, so it can be killed at any moment.
package supervise

import (
	"cmp"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/limit"
	"dshbridge/tools/store"
)

// Facts are all that a decision rests on.
type Facts struct {
	Record   *store.Record
	Prompt   *store.Prompt   // the one in question; nil for a turn that no bridge asked for
	Related  []*store.Record // the task's parents, its owner and its forks
	Blockers []string        // the failed tasks that it waits for through a parent
	Log      *Log            // nil if it has not been read
	Files    *Files          // nil if they have not been looked at
	Settled  store.TurnKey   // the last turn after which Settle was done
	Stopped  store.TurnKey   // the newest turn, a subagent's too, when Stop was last done
	Prices   price.Table
	Now      time.Time
}

// A Decision is where a prompt stands, and what the supervisor is to do about it.
type Decision struct {
	Status     dsh.Status
	Reason     string // why it ended, unless it completed
	WaitingFor Waiting
	Check      *store.Verdict // for the files as they are; nil without a check, and until the prompt has ended
	CostUSD    *float64       // nil if unknown

	Next   Action
	Ending store.Ending  // for End and Withdraw; its Verdict also for FollowUp
	LookIn time.Duration // for Wait: how soon to decide again though nothing has changed
}

// Decide gives a prompt's status and the next action. A prompt has ended only once its record says so.
func Decide(f Facts) Decision {
	var d Decision
	switch {
	case f.Prompt == nil:
		d = f.decideUnrecorded()
	case f.Prompt.Ending != nil:
		d = f.decideEnded()
	case !f.Prompt.LastMessage().Sent:
		d = f.decideUnsent()
	default:
		d = f.decideSent()
	}
	d.Status = cmp.Or(d.Status, dsh.Running)
	d.CostUSD = f.cost()
	return d
}

// decideUnrecorded is for a turn from DSH's own page, of an earlier release, or of a session that is no task.
func (f Facts) decideUnrecorded() Decision {
	if f.Log == nil {
		return Decision{Status: Unknown}
	}
	d := Decision{Status: f.Log.Last.Status, Reason: f.Log.Last.Reason}
	if f.Record == nil || !d.Status.Ended() {
		return d
	}
	d.Check = f.shownVerdict(f.Record.Verdict)
	for _, turn := range f.Log.Turns {
		if ending := f.Record.Earlier.EndingOf(turn); ending.Status != "" {
			d = Decision{Status: ending.Status, Reason: ending.Reason, Check: d.Check}
			if !ending.Verdict.HasPassed() {
				d.Check = ending.Verdict
			}
		}
	}
	return d
}

func (f Facts) decideEnded() Decision {
	ending := f.Prompt.Ending
	d := Decision{Status: ending.Status, Reason: ending.Reason, Check: f.shownVerdict(ending.Verdict)}
	if f.Log != nil && d.Reason == "" && d.Status == f.Log.Last.Status { // an earlier release left it to the log
		d.Reason = f.Log.Last.Reason
	}
	// A crash of DSH can take the end of a turn, and its answer, out of the log again.
	if f.Log != nil && ending.Status == dsh.Completed && f.Log.Last.Status == dsh.Interrupted {
		d.Status = dsh.Interrupted
		d.Reason = f.Log.Last.Reason
	}
	if f.Prompt != f.Record.LastPrompt() {
		return d
	}
	switch {
	case f.Record.IsLanding():
		d.Next, d.WaitingFor = f.nextForLanding()
		d.LookIn = lookAtOthersIn
	case !ending.Watched:
	case f.Log == nil:
		d.Next = ReadLog
	case f.Log.lastKey() > ending.Turn && !f.Record.IsClosed():
		return Decision{Next: Reopen}
	case f.Log.maySpend() && !f.Record.IsClosed():
		d.Next = Wait
		d.LookIn = lookAtJobsIn
	default:
		d.Next = Unwatch
	}
	return d
}

func (f Facts) nextForLanding() (Action, Waiting) {
	landing := f.Record.Landing
	parents := f.parents(func(parent *store.Record) bool { return parent.IsLanding() })
	if len(parents) > 0 && !landing.Cancelled {
		return Wait, Waiting{For: ForLanding, Tasks: parents}
	}
	return Land, Waiting{For: ForLanding}
}

func (f Facts) decideUnsent() Decision {
	r := f.Record
	switch {
	case f.Prompt.Command != "":
		return Decision{Next: SetUp, WaitingFor: Waiting{For: ForSetup}}
	case f.Prompt.Cancelled:
		return f.withdrawn()
	case f.Prompt.SetupError != "":
		return f.end(SetupFailed, f.Prompt.SetupError, nil)
	case f.Prompt != r.OpenPrompt():
		return Decision{Next: Wait, WaitingFor: Waiting{For: ForPrompt}}
	}
	if !r.Started {
		failed := append(f.parents(hasFailed), f.Blockers...)
		if len(failed) > 0 {
			return f.blocked(failed)
		}
		working := f.parents(func(parent *store.Record) bool { return parent.OpenPrompt() != nil })
		if len(working) > 0 {
			return Decision{WaitingFor: Waiting{For: ForTasks, Tasks: working}}
		}
	}
	if f.isOwnerChecked() {
		return Decision{Next: Wait, LookIn: lookAtOthersIn, WaitingFor: Waiting{For: ForCheck}}
	}
	d := Decision{Next: Send}
	switch {
	case !r.Started:
		d.Next = Start
	case !r.Equipped && NeedsCache(r):
		d.Next = Equip
	case !r.SetUp && r.Settings.Setup != "":
		d.Next = SetUp
	}
	if f.Prompt.Queued {
		d.WaitingFor = Waiting{For: ForPlace}
	}
	return d
}

func (f Facts) withdrawn() Decision {
	d := f.end(dsh.Cancelled, "the prompt was withdrawn from the queue and did not run", nil)
	if f.Prompt.WasSent() {
		d = f.end(dsh.Cancelled, cancelledBeforePass, f.Record.Verdict)
	}
	if f.Record.Started && !f.Prompt.Queued { // a kill may have come between the sending and its record
		d.Next = Withdraw
	}
	return d
}

func (f Facts) blocked(parents []string) Decision {
	d := Decision{Status: Blocked, WaitingFor: Waiting{For: ForTasks, Tasks: parents}}
	d.Reason = "it builds on " + d.WaitingFor.String() + ", which did not end well or was discarded"
	if f.Record.IsLanding() {
		d.Next = Land // which gives up
	}
	return d
}

func (f Facts) decideSent() Decision {
	if f.Prompt.Command != "" {
		return Decision{Next: Check, WaitingFor: Waiting{For: ForCheck}}
	}
	if f.Log == nil {
		return Decision{Next: ReadLog, Status: f.Record.Seen.Status}
	}
	used := limit.Measure(f.Log.allTurns(), f.Prices, f.Now)
	overLimit := f.Prompt.Limits.Exceeded(used)
	mustStop := overLimit != "" && f.Log.maySpend() || f.Prompt.Cancelled && f.Log.isAtWork()
	switch {
	case mustStop && (!f.Prompt.Stopped || f.Log.newestKey() > f.Stopped):
		return Decision{Next: Stop}
	case !f.Log.Last.Status.Ended(), !f.Prompt.Stopped && !f.Log.isQuiet():
		d := Decision{Next: Wait, Status: f.Log.status(), LookIn: f.Prompt.Limits.Left(used, lookAtLogIn)}
		if f.Log.Last.Status.Ended() && f.Log.isAtWork() {
			d.WaitingFor = Waiting{For: ForSubagents}
		}
		if f.Record.LimitsOnly && f.Log.Last.Status.Ended() && overLimit == "" { // only a task waits for its subagents
			d.Status = f.Log.Last.Status
			d.Reason = f.Log.Last.Reason
		}
		return d
	case f.Record.LimitsOnly:
		return f.conclude(overLimit)
	case f.isFolderBusy():
		return Decision{Next: Wait, LookIn: lookAtOthersIn, WaitingFor: Waiting{For: ForPrompt}}
	case f.Settled != f.Log.lastKey():
		return Decision{Next: Settle}
	case f.Files == nil:
		return Decision{Next: Inspect}
	}
	return f.conclude(overLimit)
}

const cancelledBeforePass = "the prompt was cancelled before its check had passed"

// conclude is for a prompt whose turns have all ended.
func (f Facts) conclude(overLimit string) Decision {
	last := f.Log.Last
	status := last.Status
	reason := last.Reason
	if last.Number == 0 && f.Prompt.Rounds() > 0 && !f.Prompt.Cancelled {
		status = dsh.Interrupted
		reason = "DSH stopped before it had run the check's follow-up"
	}
	if overLimit != "" && status != dsh.Failed && status != dsh.Interrupted {
		status = OverLimit
		reason = overLimit
	}
	if f.Prompt.Cancelled && f.Prompt.Stopped && status == dsh.Completed {
		return f.end(dsh.Cancelled, "the prompt was cancelled while its subagents or its goal were at work", f.Record.Verdict)
	}
	if status == dsh.Completed && f.Log.hasLostSubagent() {
		return f.end(dsh.Interrupted, "DSH stopped while a subagent was at work", f.Record.Verdict)
	}
	if last.Status != dsh.Completed || !f.isCheckAsked() {
		return f.end(status, reason, f.Record.Verdict)
	}

	verdict := f.verdict()
	switch {
	case f.Prompt.Cancelled && !verdict.HasPassed():
		return f.end(dsh.Cancelled, cancelledBeforePass, verdict)
	case verdict == nil:
		return Decision{Next: Check, WaitingFor: Waiting{For: ForCheck}}
	case verdict.HasPassed(), status == OverLimit:
		return f.end(status, reason, verdict)
	case verdict.Final, f.Prompt.Rounds() >= f.Record.Settings.Rounds:
		return f.end(CheckFailed, verdict.Reason, verdict)
	case f.Prompt != f.Record.LastPrompt(), f.Log.Superseded:
		return f.end(CheckFailed, verdict.Reason+"; no follow-up was sent, since a later prompt takes over the check", verdict)
	}
	return Decision{Next: FollowUp, Ending: store.Ending{Verdict: verdict}}
}

func (f Facts) end(status dsh.Status, reason string, verdict *store.Verdict) Decision {
	ending := store.Ending{Status: status, Reason: reason, At: f.Now, Verdict: verdict}
	if f.Log != nil {
		ending.Turn = f.Log.lastKey()
		ending.Lost = f.Log.Last.Lost && f.Prompt.Rounds() == 0
		ending.Watched = f.Log.maySpend()
	}
	return Decision{Next: End, Ending: ending}
}

// cost is by the log where that has the prompt, and else as last seen.
func (f Facts) cost() *float64 {
	if f.Log != nil && (len(f.Log.Turns) > 0 || f.Prompt == nil) {
		dollars, known := f.Prices.Cost(f.Log.allTurns())
		if !known {
			return nil
		}
		return new(price.Round(dollars))
	}
	if f.Prompt == nil {
		return nil
	}
	return f.Prompt.CostUSD
}

// parents returns the sessions of the task's parents that meet a condition.
func (f Facts) parents(condition func(*store.Record) bool) (sessions []string) {
	for _, other := range f.Related {
		if slices.Contains(f.Record.After, other.Session) && condition(other) {
			sessions = append(sessions, other.Session)
		}
	}
	return sessions
}

// hasFailed reports whether a parent has no work that a child could start from.
func hasFailed(parent *store.Record) bool {
	switch {
	case parent.Closing.State == store.Applied, parent.OpenPrompt() != nil:
		return false
	case parent.Closing.State == store.Discarded && !parent.Closing.Unchanged:
		return true
	}
	last := parent.LastPrompt()
	return last == nil || last.Ending.Status != dsh.Completed
}

// isOwnerChecked reports whether a command runs in the copy that this fork works in.
// What the fork wrote meanwhile would pass for that command's output.
func (f Facts) isOwnerChecked() bool {
	return slices.ContainsFunc(f.Related, func(other *store.Record) bool {
		prompt := other.OpenPrompt()
		return other.Session == f.Record.Owner && prompt != nil && prompt.Command != ""
	})
}

// isFolderBusy reports whether another turn is changing the files that are about to be checked.
func (f Facts) isFolderBusy() bool {
	if f.Record.Settings.Check == "" || f.Prompt.Cancelled {
		return false
	}
	if f.Log.Activity != nil && f.Log.Activity.Running {
		return true
	}
	return slices.ContainsFunc(f.Related, func(other *store.Record) bool {
		prompt := other.OpenPrompt()
		return other.Owner == f.Record.Session && prompt != nil && prompt.LastMessage().Sent
	})
}
