package delegation

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestATaskHasACopyUnlessItOnlyReads(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.delegate(Prompt(fix)).Succeeds().Has("changes.files.0.path", "fixed")
	p.isUntouched()
	p.delegate(Prompt(claim), Args{"permission": "read-only"}).Succeeds().Has("workspacePath", p.dir)
	p.delegate(Prompt(claim), Args{"max_cost_usd": 0}).Fails("max_cost_usd")
	p.write(".dshbridge.yaml", "isolate: false\n")
	p.delegate(Prompt(fix)).Fails(".dshbridge.yaml", "isolate")
}

func TestCostIsLimitedByDefault(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a model's usage")
	p := newProjectApart(t)
	model := p.Call("dsh_list_models").At("default.model").(string)
	dear := Args{"version": 1, "models": Args{model: Args{"cacheHit": 1000, "cacheMiss": 1000, "output": 1000}}}
	project{p.Client, p.Supervisor.StateDir}.write("prices.json", JSON(dear))
	r := p.delegate(Prompt(fix, fix, fix, never)).Is("over-limit").Fails("max_cost_usd is 2")
	if cost, _ := r.At("costUsd").(float64); cost < 2 {
		t.Errorf("costUsd is below the limit that it met: %s", r.Raw)
	}
}

func TestWithoutAnyBridgeACheckIsMendedAndTheUserIsToldOnce(t *testing.T) {
	t.Parallel()
	told := filepath.Join(Shared(t).Folder(), "told")
	p := newProjectApart(t, "--notify", "cat >> "+told)
	s := p.start(checked, Prompt(Gate(), claim, fix, claim))
	p.Kill()
	s.OpenGate()
	Until(t, "the supervisor leaves", func() bool { return p.Supervisor.Pid() == 0 })
	notices, err := os.ReadFile(told)
	Must(t, err)
	var only taskRow
	Must(t, json.Unmarshal(notices, &only))
	Same(t, "the notice", only, taskRow{SessionID: s.ID, State: "open", Status: "completed", Check: "passed"})
}

func TestATaskEndsOnlyWithItsSubagent(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	part := Step{Tool: "subagent", Args: Args{"description": "A part", "prompt": Script(Gate(), fix, Say("done")), "run_in_background": true}}
	s := p.start(Prompt(part, Say("begun"), Say("all done")))
	Until(t, "the task waits for its subagent", func() bool { return s.Wait(NoWait).Is("running").At("waitingFor") == "subagents" })
	s.OpenGate()
	r := s.Wait().Succeeds().Has("changes.files.0.path", "fixed")
	Mentions(t, r.AssistantText, "begun", "all done")
}

func TestAScheduleOfATaskIsDeleted(t *testing.T) {
	t.Parallel()
	RealOnly(t, "its schedules")
	p := newProject(t)
	later := Step{Tool: "schedule_create", Args: Args{"title": "Again", "prompt": "Go on", "after_seconds": 3600}}
	r := p.delegate(Prompt(later, Step{Tool: "schedule_list", Args: Args{}}, claim)).Succeeds()
	s := p.SessionOf(r)
	listed := func() int { return strings.Count(s.Log("tool/result"), "Go on") }
	before := listed()
	if before == 0 {
		t.Skip("this DSH gives its agents no schedules")
	}
	Mentions(t, JSON(r.At("warning")), "schedule")
	s.Play(Step{Tool: "schedule_list", Args: Args{}}, claim).Succeeds()
	Same(t, "mentions of the schedule", listed(), before)
}

func TestAGoalThatWillNeverGoOnHoldsUpNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	goal := Step{Tool: "create_goal", Args: Args{"objective": "Tidy up"}}
	s := p.SessionOf(p.delegate(Prompt(fix, goal, Step{Status: 400})).Is("failed"))
	closeWith(s, "apply").Succeeds()
}

func TestUndoInPlaceKeepsWhatTheUserDidBetweenAndAfterTurns(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(inPlace, Prompt(Bash("echo 10 >> poem.txt"))).Succeeds())
	p.write("between.md", "the user's\n")
	Same(t, "changes", paths(s.Play(Bash("echo agent > agent.txt")).Succeeds().Changes.Files), []string{"agent.txt", "poem.txt"})
	p.write("after.md", "the user's\n")
	Same(t, "undone", slices.Sorted(slices.Values(paths(s.Call("dsh_undo_task").Succeeds().Files))), []string{"agent.txt", "poem.txt"})
	p.holds(map[string]string{"poem.txt": poem, "agent.txt": "", "between.md": "the user's\n", "after.md": "the user's\n"})

	s.Play(claim).Succeeds()
	s.Call("dsh_undo_task").Succeeds()
	p.holds(map[string]string{"poem.txt": poem + "10\n", "agent.txt": "agent\n"})
}

func TestTheUsersEditOfAProtectedFileIsNotTheAgents(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(inPlace, Args{"protect": []string{"lib/"}}, Prompt(fix, claim)).Succeeds())
	p.write("lib/test.txt", "the user's\n")
	s.Play(Bash("touch other"), claim).Succeeds()
	Same(t, "turns", len(s.Events("turn/start")), 2)
}

func TestAnAgentThatMovesToAnotherCommitDeletesNoUncommittedWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.git("update-ref", "refs/remotes/origin/main", "HEAD")
	s := p.task("git checkout -qb fix origin/main && echo 10 >> poem.txt")
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{"poem.txt": poem + "10\n", "notes.txt": "committed\nnot yet committed\n", "draft.txt": "untracked\n"})
}
