package supervise

import (
	"errors"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/limit"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// queued is a checked task in a copy, whose one prompt has just been recorded.
func queued() Facts {
	r := &store.Record{
		Session: "session-child", Tree: worktree.Tree{Isolated: true}, Closing: store.Closing{State: store.Open},
		Settings: store.Settings{Check: "make test", Rounds: 1},
		Prompts:  []store.Prompt{{Messages: []store.Message{{ID: "p", Text: "work"}}, Limits: limit.Limits{Steps: 5}}},
	}
	return Facts{Record: r, Prompt: &r.Prompts[0], Now: noon}
}

// working is that task with its turn running.
func working() Facts {
	f := queued()
	f.Record.Started = true
	f.Record.Equipped = true
	f.Record.Tree.Tracked = true
	f.Prompt.Messages[0].Sent = true
	turn := dsh.Turn{Number: 1, Step: 2, PromptID: "p", Status: dsh.Running}
	f.Log = &Log{Turns: []dsh.TurnLog{{Turn: turn, Started: noon}}, Last: turn}
	return f
}

// stopped is that task past its limit, when DSH has been told to end the turn.
func stopped() Facts {
	f := working()
	f.Log.Turns[0].Step = 6
	f.Prompt.Stopped = true
	f.Stopped = f.Log.newestKey()
	return f
}

func endTurn(f *Facts, status dsh.Status) {
	f.Log.Last.Status = status
	f.Log.Turns[0].Status = status
	f.Log.Activity = &dsh.Activity{}
	f.Settled = f.Log.lastKey()
	f.Files = &Files{Inspection: worktree.Inspection{Fingerprint: "now", Files: []worktree.File{{Path: "a"}}}}
}

// turnEnded is that task when nothing goes on any more, and the check has yet to run.
func turnEnded() Facts {
	f := working()
	endTurn(&f, dsh.Completed)
	return f
}

func checked(status store.CheckStatus) Facts {
	f := turnEnded()
	f.Record.Verdict = &store.Verdict{Status: status, Files: "now", Turn: f.Log.lastKey()}
	return f
}

// ended is that task once its pass has been recorded.
func ended() Facts {
	f := checked(store.Passed)
	f.Prompt.Ending = &store.Ending{Status: dsh.Completed, Verdict: f.Record.Verdict, Turn: f.Log.lastKey()}
	return f
}

func with(f Facts, change func(*Facts)) Facts {
	change(&f)
	return f
}

func withParent(parent Facts) Facts {
	return with(queued(), func(f *Facts) {
		parent.Record.Session = "session-parent"
		f.Record.After = []string{"session-parent"}
		f.Related = []*store.Record{parent.Record}
	})
}

func TestTheNextAction(t *testing.T) {
	for name, test := range map[string]struct {
		facts  Facts
		next   Action
		ending dsh.Status
	}{
		"a new task gets its copy": {queued(), Start, ""},
		"then its cache":           {with(queued(), func(f *Facts) { f.Record.Started = true }), Equip, ""},
		"setup comes before any token": {with(working(), func(f *Facts) {
			f.Prompt.Messages[0].Sent = false
			f.Record.Settings.Setup = "npm ci"
		}), SetUp, ""},
		"a failed setup ends it":          {with(queued(), func(f *Facts) { f.Prompt.SetupError = "no" }), End, SetupFailed},
		"a cancel in the queue ends it":   {with(queued(), func(f *Facts) { f.Prompt.Cancelled = true }), End, dsh.Cancelled},
		"a child rests while its parent":  {withParent(working()), Rest, ""},
		"and starts once that ended well": {withParent(ended()), Start, ""},

		"a turn is waited for":           {working(), Wait, ""},
		"and stopped past its limit":     {with(working(), func(f *Facts) { f.Log.Turns[0].Step = 6 }), Stop, ""},
		"a subagent's steps count":       {with(working(), func(f *Facts) { f.Log.Subagents = f.Log.Turns; f.Log.Turns[0].Step = 3 }), Stop, ""},
		"a subagent is waited for":       {with(turnEnded(), func(f *Facts) { f.Log.Subagents = working().Log.Turns }), Wait, ""},
		"quiet must be seen, not hoped":  {with(turnEnded(), func(f *Facts) { f.Log.Activity = nil }), Wait, ""},
		"jobs are stopped before a look": {with(turnEnded(), func(f *Facts) { f.Settled = 0 }), Settle, ""},
		"a failed turn gets no check":    {with(working(), func(f *Facts) { endTurn(f, dsh.Failed) }), End, dsh.Failed},

		"a stop is given its time":       {stopped(), Wait, ""},
		"a turn after it is stopped too": {with(stopped(), func(f *Facts) { f.Log.Turns[0].Started = noon.Add(time.Second) }), Stop, ""},
		"a subagent that DSH lost is no success": {with(checked(store.Passed), func(f *Facts) {
			f.Log.Subagents = []dsh.TurnLog{{Turn: dsh.Turn{Status: dsh.Interrupted}}}
		}), End, dsh.Interrupted},
		"a cancelled message may have been sent": {with(working(), func(f *Facts) {
			f.Prompt.Messages[0].Sent = false
			f.Prompt.Cancelled = true
		}), Withdraw, ""},

		"a completed turn is checked":       {turnEnded(), Check, ""},
		"a pass ends it":                    {checked(store.Passed), End, dsh.Completed},
		"files that passed are not rerun":   {with(checked(store.Passed), func(f *Facts) { f.Record.Verdict.Turn = 1 }), End, dsh.Completed},
		"other files are":                   {with(checked(store.Passed), func(f *Facts) { f.Record.Verdict = &store.Verdict{Status: store.Passed, Files: "old"} }), Check, ""},
		"an earlier turn's failure is too":  {with(checked(store.Failed), func(f *Facts) { f.Record.Verdict.Turn = 1 }), Check, ""},
		"a failure goes back":               {checked(store.Failed), FollowUp, ""},
		"unless the rounds are used up":     {with(checked(store.Failed), func(f *Facts) { f.Record.Settings.Rounds = 0 }), End, CheckFailed},
		"or the prompt is cancelled":        {with(checked(store.Failed), func(f *Facts) { f.Prompt.Cancelled = true }), End, dsh.Cancelled},
		"or over its limit":                 {with(checked(store.Failed), func(f *Facts) { f.Log.Turns[0].Step = 6 }), End, OverLimit},
		"a protected file fails, unrun":     {with(checked(store.Passed), func(f *Facts) { f.Files.Violations = []string{"t"} }), FollowUp, ""},
		"and so does a link to the copy":    {with(checked(store.Passed), func(f *Facts) { f.Files.LinksToCopy = []string{"l"} }), FollowUp, ""},
		"unreadable files are never a pass": {with(checked(store.Passed), func(f *Facts) { f.Files.Err = errors.New("no") }), FollowUp, ""},
		"a project's check spares no change": {with(turnEnded(), func(f *Facts) {
			f.Record.Settings.CheckOptional = true
			f.Files.Files = nil
		}), End, dsh.Completed},

		"an ended task rests":  {ended(), Rest, ""},
		"until it is to land":  {with(ended(), func(f *Facts) { f.Record.Landing = &store.Landing{} }), Land, ""},
		"a job's turn reopens": {with(ended(), func(f *Facts) { f.Prompt.Ending.Watched = true; f.Prompt.Ending.Turn-- }), Reopen, ""},
		"a subagent that goes on is watched": {with(ended(), func(f *Facts) {
			f.Prompt.Ending.Watched = true
			f.Log.Activity = nil
			f.Log.Subagents = working().Log.Turns
		}), Wait, ""},
		"landing waits for work": {with(working(), func(f *Facts) { f.Record.Landing = &store.Landing{Mend: true} }), Wait, ""},
	} {
		d := Decide(test.facts)
		if d.Next != test.next || d.Next == End && d.Ending.Status != test.ending {
			t.Errorf("%s: action %d and ending %q, want %d and %q", name, d.Next, d.Ending.Status, test.next, test.ending)
		}
		if test.facts.Prompt.Ending == nil && d.Status.Ended() {
			t.Errorf("%s: the status is %s before an ending is recorded", name, d.Status)
		}
	}
}

func TestAPassIsShownOnlyForTheFilesThatEarnedIt(t *testing.T) {
	for name, test := range map[string]struct {
		facts Facts
		want  store.CheckStatus
	}{
		"the same files": {ended(), store.Passed},
		"a hand edit":    {with(ended(), func(f *Facts) { f.Files.Fingerprint = "edited" }), store.NotRun},
		"no look":        {with(ended(), func(f *Facts) { f.Files = nil }), store.NotRun},
		"a failed look":  {with(ended(), func(f *Facts) { f.Files.Err = errors.New("no") }), store.NotRun},
		"taken by force": {with(ended(), func(f *Facts) {
			f.Record.Closing = store.Closing{State: store.Applied, Verdict: &store.Verdict{Status: store.NotRun}}
		}), store.NotRun},
	} {
		if got := Decide(test.facts).Check; got == nil || got.Status != test.want {
			t.Errorf("%s: %+v, want %s", name, got, test.want)
		}
	}
}

func TestAChildOfAFailedParentIsBlocked(t *testing.T) {
	for name, parent := range map[string]Facts{
		"failed":    with(ended(), func(f *Facts) { f.Prompt.Ending.Status = CheckFailed }),
		"discarded": with(ended(), func(f *Facts) { f.Record.Closing.State = store.Discarded }),
	} {
		if d := Decide(withParent(parent)); d.Status != Blocked || d.Next != Rest || d.WaitingFor.String() != "parent" {
			t.Errorf("%s: %+v", name, d)
		}
	}
}
