package dsh_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
)

type args = map[string]any

// A realSession is a new session of a real DSH.
type realSession struct {
	*testing.T
	ctx    context.Context
	host   *dshtest.Host
	client *dsh.Client
	id     string
	folder string
}

func newRealSession(t *testing.T, host *dshtest.Host, preset string) *realSession {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &realSession{T: t, ctx: ctx, host: host, folder: host.Folder()}
	connector, err := connect.New(connect.Options{BaseURL: host.LaunchURL, StateDir: t.TempDir(), Timeout: time.Minute})
	s.check(err)
	s.client = dsh.NewClient(dsh.Options{
		Dial: connector.Dial, URL: connector.URL, Timeout: time.Minute, LockDir: t.TempDir(),
		Companion: connector.Companion(companion.New(host.Home, time.Minute)),
	})
	t.Cleanup(s.client.Close)
	created, err := s.client.Create(ctx, s.folder, preset)
	s.check(err)
	s.id = created.ID
	return s
}

func (s *realSession) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *realSession) send(steps ...dshtest.Step) *dsh.Waiter {
	s.Helper()
	waiter, err := s.client.Send(s.ctx, dsh.Prompt{Session: s.id, Text: dshtest.Script(steps...)})
	s.check(err)
	s.Cleanup(waiter.Close)
	return waiter
}

func (s *realSession) play(steps ...dshtest.Step) *dsh.Waiter {
	s.Helper()
	waiter := s.send(steps...)
	_, err := waiter.Wait(s.ctx, s.ctx, func(dsh.Turn) bool { return false })
	s.check(err)
	return waiter
}

func (s *realSession) activity() dsh.Activity {
	s.Helper()
	now, err := s.client.Activity(s.ctx, s.id)
	s.check(err)
	return now
}

// awaitRest asks without a pause, so as to meet any gap.
func (s *realSession) awaitRest() {
	s.Helper()
	for busy := true; busy; {
		busy = s.activity().Busy()
	}
}

func (s *realSession) timeline(waiter *dsh.Waiter) dsh.Timeline {
	s.Helper()
	line, err := waiter.Timeline(s.ctx, func([]dsh.TurnLog) bool { return false })
	s.check(err)
	return line
}

func (s *realSession) wantWork(when string, work []dsh.Work, kinds ...string) {
	s.Helper()
	if !slices.EqualFunc(work, kinds, func(w dsh.Work, kind string) bool { return w.Kind == kind }) {
		s.Fatalf("%s: %v, want %v", when, work, kinds)
	}
}

func subagent(tool string, steps ...dshtest.Step) dshtest.Step {
	return dshtest.Step{Tool: tool, Args: args{"description": "A side task", "prompt": dshtest.Script(steps...)}}
}

var (
	sleep = dshtest.Bash("sleep 600")
	job   = dshtest.Step{Tool: "bash", Args: args{"command": "sleep 600", "description": "A job", "run_in_background": true}}
	goal  = dshtest.Step{Tool: "create_goal", Args: args{"objective": "Keep at it", "max_goal_rounds": 2}}
)

func TestBackgroundWorkOnRealHosts(t *testing.T) {
	dshtest.EachHost(t, func(t *testing.T, host *dshtest.Host) {
		run := func(name string, test func(*realSession)) {
			t.Run(name, func(t *testing.T) { test(newRealSession(t, host, "")) })
		}
		run("a foreground command is no job", foregroundIsNoJob)
		run("busy until the report has been answered", busyUntilReportAnswered)
		run("a forked subagent counts its own turns", forkCountsItsOwnTurns)
		run("a goal is work until its rounds end", goalIsWorkUntilItEnds)
		run("a disarmed goal is no work", disarmedGoalIsNoWork)
		run("schedules are deleted", schedulesAreDeleted)
		run("StopJobs leaves no turn", stopJobsLeavesNoTurn)
		run("StopBackground stops all", stopBackgroundStopsAll)
		t.Run("a persistent shell is closed", func(t *testing.T) { persistentShellIsClosed(newRealSession(t, host, "minimal")) })
		run("the companion kills a job unnoticed", companionKillsUnnoticed)
	})
}

func foregroundIsNoJob(s *realSession) {
	waiter := s.send(job, sleep)
	_, err := waiter.Wait(s.ctx, s.ctx, func(turn dsh.Turn) bool { return len(turn.Calls) == 2 })
	s.check(err)
	for range 10 {
		s.wantWork("meanwhile", s.activity().Background, dsh.WorkJob)
	}
	ended, err := s.client.Cancel(s.ctx, s.id, "")
	s.check(err)
	s.wantWork("after a cancel", ended.Background, dsh.WorkJob)
}

func busyUntilReportAnswered(s *realSession) {
	slow := dshtest.Step{Text: "done", DelayMs: 1000}
	waiter := s.send(subagent("subagent", slow), dshtest.Say("begun"), dshtest.Say("heard back"))
	s.awaitRest()
	turns := s.timeline(waiter).Turns
	if last := turns[len(turns)-1]; last.FinalText != "heard back" || last.Status != dsh.Completed {
		s.Errorf("at rest after %+v", last.Turn)
	}
}

func forkCountsItsOwnTurns(s *realSession) {
	// The report wakes a turn that has no prompt, and so nothing to mark it as the parent's.
	s.send(subagent("subagent", dshtest.Step{Text: "one", DelayMs: 500}), dshtest.Say("begun"), dshtest.Step{Text: "abcd", Repeat: 2000})
	s.awaitRest()
	waiter := s.send(subagent("subagent_fork", dshtest.Say("two")), dshtest.Say("begun"))
	s.awaitRest()
	around, err := waiter.Surroundings(s.ctx)
	s.check(err)
	turns := s.timeline(waiter).Subagents
	if len(turns) != 2 {
		s.Fatalf("the subagents have %d turns", len(turns))
	}
	charged := turns[0].Charges[0].Usage.Output + turns[1].Charges[0].Usage.Output
	if charged == 0 || charged > 100 || around.SubagentUsage.Output != charged {
		s.Errorf("their turns cost %d tokens, and their usage is %+v", charged, around.SubagentUsage)
	}
}

func goalIsWorkUntilItEnds(s *realSession) {
	waiter := s.send(goal, dshtest.Say("set"))
	s.awaitRest()
	if turns := s.timeline(waiter).Turns; len(turns) != 3 || !turns[2].Status.Ended() {
		s.Errorf("at rest after %d turns", len(turns))
	}
}

func disarmedGoalIsNoWork(s *realSession) {
	s.play(goal, dshtest.Step{Status: 400, Text: "bad"})
	s.wantWork("after the failure", s.activity().Background)
	s.play(dshtest.Say("again"))
	s.wantWork("after a later turn", s.activity().Background)
}

func schedulesAreDeleted(s *realSession) {
	s.play(dshtest.Step{Tool: "schedule_create", Args: args{"title": "again", "prompt": "go on", "after_seconds": 600}})
	want := 0
	if s.host.Remote {
		want = 1
	}
	for _, want := range []int{want, 0} {
		if deleted, err := s.client.DeleteSchedules(s.ctx, s.id); deleted != want || err != nil {
			s.Errorf("deleted %d, want %d: %v", deleted, want, err)
		}
	}
}

func stopJobsLeavesNoTurn(s *realSession) {
	waiter := s.play(job, dshtest.Say("begun"), sleep)
	left, err := s.client.StopJobs(s.ctx, s.id)
	s.check(err)
	s.wantWork("left", left)
	if now := s.activity(); now.Busy() || len(now.Background) > 0 {
		s.Errorf("afterwards: %+v", now)
	}
	for _, turn := range s.timeline(waiter).Turns[1:] {
		if !turn.ByJob || turn.Status != dsh.Cancelled {
			s.Errorf("a further turn: %+v", turn)
		}
	}
}

func stopBackgroundStopsAll(s *realSession) {
	s.play(subagent("subagent", sleep), job, goal, dshtest.Say("started"), sleep, sleep, sleep) // for the turns that the goal and the notices start
	s.wantWork("before", s.activity().Background, dsh.WorkSubagent, dsh.WorkJob, dsh.WorkGoal)
	left, err := s.client.StopBackground(s.ctx, s.id)
	s.check(err)
	s.wantWork("left", left)
	after := s.activity()
	s.wantWork("after", after.Background)
	if after.Busy() {
		s.Errorf("afterwards: %+v", after)
	}
}

func persistentShellIsClosed(s *realSession) {
	s.play(dshtest.Step{Tool: "bash", Args: args{"command": "while :; do touch alive; sleep 0.05; done &\nsleep 0.3"}})
	left, err := s.client.StopBackground(s.ctx, s.id)
	s.check(err)
	s.wantWork("left", left)
	alive := filepath.Join(s.folder, "alive")
	s.check(os.Remove(alive))
	time.Sleep(500 * time.Millisecond)
	if _, err := os.Stat(alive); err == nil {
		s.Error("the command goes on")
	}
}

func companionKillsUnnoticed(s *realSession) {
	_, err := companion.New(s.host.Home, time.Minute).Ensure(s.ctx, s.host.URL)
	s.check(err)
	waiter := s.play(job, dshtest.Say("begun"))
	left, err := s.client.StopJobs(s.ctx, s.id)
	s.check(err)
	s.wantWork("left", left)
	s.wantWork("after", s.activity().Background)
	if turns := s.timeline(waiter).Turns; len(turns) != 1 {
		s.Errorf("%d turns", len(turns))
	}
}

func TestAHiddenSessionStaysHiddenAfterARestart(t *testing.T) {
	dshtest.EachHost(t, func(t *testing.T, host *dshtest.Host) {
		s := newRealSession(t, host, "")
		hidden, err := s.client.CreateHidden(s.ctx, s.folder)
		s.check(err)
		wantHidden := func(state string) {
			listed, err := s.client.Sessions(s.ctx)
			s.check(err)
			if len(listed) != 1 || listed[0].ID != s.id {
				t.Errorf("while it is %s, the list is %v", state, listed)
			}
		}
		wantHidden("new")
		host.Stop()
		s.check(host.Restart(s.ctx))
		wantHidden("stored")
		s.check(s.client.Load(s.ctx, hidden))
		wantHidden("live again")
	})
}
