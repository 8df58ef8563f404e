package delegation

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestACrashOfDSHPassesNoUnfinishedWorkAndLosesNoSetup(t *testing.T) {
	t.Parallel()
	host := New(t)
	p := projectOf(ConnectTo(t, host, BridgeOptions{}))
	part := Step{Tool: "subagent", Args: Args{"description": "A part", "prompt": Script(Gate(), fix), "run_in_background": true}}
	cut := p.start(Prompt(part, Say("begun")))
	cut.AwaitGate()
	Until(t, "the task waits for its subagent", func() bool { return cut.Wait(NoWait).At("waitingFor") == "subagents" })
	setup := p.newLatch()
	setup.shut()
	unsent := p.start(checked, Args{"setup": setup.command()}, Prompt(fix, claim))
	setup.awaitIn(unsent.Dir)

	host.Kill()
	setup.open()
	Must(t, host.Restart(t.Context()))
	cut.Wait().Is("interrupted")
	unsent.Wait().Succeeds().Has("check.status", "passed")
}

func TestACancelStopsAPromptWhoseSendingAKillLeftUnrecorded(t *testing.T) {
	t.Parallel()
	p := plainFolder(t)
	prompt := Prompt(Gate(), claim)
	s := p.start(prompt, Args{"prompt_id": "p"})
	s.AwaitGate()
	p.Kill()
	p.killSupervisor()

	files, err := filepath.Glob(filepath.Join(p.Supervisor.StateDir, "work", "tasks", "*", "task.json"))
	Must(t, err)
	stored, err := os.ReadFile(files[0])
	Must(t, err)
	var record Args
	Must(t, json.Unmarshal(stored, &record))
	record["prompts"] = []Args{{"cancelled": true, "messages": []Args{{"id": "p", "text": prompt["prompt"]}}}}
	Must(t, os.WriteFile(files[0], []byte(JSON(record)), 0o600))

	s.Via(p.connectAgain()).Wait().Is("cancelled").Has("turn", 1)
	s.AwaitLog("turn/end", "1")
}

func TestLandMendsACopyThatChangedAfterItsPass(t *testing.T) {
	t.Parallel()
	p := newProject(t).addGreeting()
	s := p.passing(allTests, useOld, claim, useOld, claim)
	project{p.Client, s.Dir}.write("test2.sh", "false\n")
	p.land(s).Succeeds().Has("tasks.0.mended", true).Has("tasks.0.check", "passed")
}

func TestASlowNoticeHoldsUpNoTask(t *testing.T) {
	t.Parallel()
	folder := Shared(t).Folder()
	// The first notice outlasts the time for which an idle supervisor stays, and ends only with the second.
	notify := "cd " + folder + "; if mkdir first; then sleep 6; touch late; until [ -e second ]; do sleep 0.1; done; touch over; else touch second; fi"
	p := newProjectApart(t, "--notify", notify)
	p.delegate(Prompt(claim)).Succeeds()
	Until(t, "the notice is late", func() bool { return Exists(folder, "late") })
	p.delegate(Prompt(claim)).Succeeds()
	Until(t, "the first notice ends by itself", func() bool { return Exists(folder, "over") })
}
