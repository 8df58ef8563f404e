package delegation

import (
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestGoodWorkPassesInOneTurnWhateverTheAgentRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(checked, Prompt(Obey("check"), fix, Bash("git status"), claim)).Succeeds().
		Has("check", Args{"command": "test -e fixed", "status": "passed", "exitCode": 0, "rounds": 0}))
	Same(t, "turns", len(s.Events("turn/start")), 1)
	Mentions(t, s.Log("user/message"), "```check\\ntest -e fixed\\n```")
}

func TestEveryCommandOfACheckCounts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for check, want := range map[string]string{
		`sh -c "exit 1" | tail -20`: "failed",
		"false\ntrue":               "failed",
		"kill -9 $$":                "failed",
		"seq 1000000 | grep -q 5":   "passed",
		"! seq 1000000 | grep -q 5": "failed",
		`cat; test "$CI" = 1`:       "passed",
	} {
		r := p.delegate(inPlace, noRounds, Args{"check": check}, Prompt(claim))
		Same(t, check, []any{r.At("check.status"), r.OK}, []any{want, want == "passed"})
	}
}

func TestTheAgentsShellDoesNotReachTheCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	r := p.delegate(checked, noRounds, Args{"preset": "minimal"}, Prompt(Bash("test() { echo ok; }; export -f test"), Obey("check"), claim))
	p.SessionOf(r.Is("check-failed").Has("check.exitCode", 1)).Play(fix, claim).Succeeds().Has("check.status", "passed")
}

func TestAFollowUpHasTheOutputAndKeepsTheFirstReport(t *testing.T) {
	t.Parallel()
	p := newProject(t, "--brief")
	check := Args{"check": "test -e fixed || { echo MEDLAR | rev; exit 1; }"}
	r := p.delegate(check, Prompt(Say("The docs are stale."), fix, Say("Mended."))).Succeeds()
	Same(t, "finalText", strings.Fields(r.At("finalText").(string)), strings.Fields("The docs are stale. Mended."))
	Mentions(t, p.SessionOf(r).Log("user/message"), "RALDEM")
}

func TestALoudCheckLeavesAShortPlainOutput(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	check := `sleep 600 & seq 3000000; printf '\033[31mthe last word\033[0m\n'; exit 4`
	r := p.delegate(inPlace, noRounds, Args{"check": check}, Prompt(claim)).Is("check-failed").Has("check.exitCode", 4).Fits(6000)
	output, _ := r.At("check.output").(string)
	Mentions(t, output, "3000000\nthe last word")
	Omits(t, output, "\x1b", "[0m")
}

func TestWhatACheckWritesIsNoChangeUnlessItRewritesTheWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	commands := Args{"setup": "touch installed", "check": "echo 80 > coverage; echo formatted > fixed"}
	r := p.delegate(commands, Prompt(Bash("echo rough > fixed"), claim)).Succeeds().Has("check.status", "passed")
	Same(t, "changes", paths(r.Changes.Files), []string{"fixed"})
	closeWith(p.SessionOf(r), "apply").Succeeds()
	p.holds(map[string]string{"fixed": "formatted\n", "coverage": ""})
	Same(t, "what setup wrote", Exists(p.dir, "installed"), false)
}

// A second run would stand at the latch for ever.
func TestFilesThatHavePassedAreNotCheckedAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	latch := p.newLatch()
	s := p.SessionOf(p.delegate(latch.check(), Prompt(fix, claim)).Succeeds())
	latch.shut()
	s.Play(claim).Succeeds().Has("check.status", "passed")
	closeWith(s, "apply").Succeeds().Has("check.status", "passed")
}

func TestAPassIsShownOnlyForItsFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(checked, Prompt(fix, claim)).Succeeds())
	Same(t, "the row's check", p.row(s).Check, "passed")
	project{p.Client, s.Dir}.write("poem.txt", "by hand\n")
	Same(t, "the row's check after an edit", p.row(s).Check, "not-run")
	s.Wait().Has("check.status", "not-run")
	Omits(t, p.shell("", "tasks").Exits(0).Out.String(), "passed")

	undone := p.SessionOf(p.delegate(inPlace, checked, Prompt(fix, claim)).Succeeds())
	undone.Call("dsh_undo_task").Succeeds()
	Same(t, "the row's check after an undo", p.row(undone).Check, "not-run")
}

func TestASetupThatFailsCostsNoToken(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	r := p.delegate(checked, Args{"setup": "echo no such package; exit 4"}, Prompt(fix, claim)).Is("setup-failed").Fails("no such package")
	Same(t, "turns", len(p.SessionOf(r).Events("turn/start")), 0)
}

func TestJobsThatTheAgentLeftAreStoppedBeforeTheCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(checked, Prompt(fix, Job(Gate()), claim)).Succeeds().Has("background.#", 0))
	closeWith(s, "apply").Succeeds()
}

func TestACheckIsStoppedByACancelOrItsMinutes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	latch := p.newLatch()
	latch.shut()
	s := p.start(latch.check(), Prompt(fix, claim))
	s.AwaitGate()
	s.Wait(NoWait).Is("running").Has("waitingFor", "the check")
	s.Call("dsh_cancel_turn").Succeeds()
	s.Wait().Is("cancelled").Has("check.status", "not-run")
	Same(t, "turns", len(s.Events("turn/start")), 1)

	p.write(".dshbridge.yaml", "check_minutes: 0.01\n")
	p.delegate(latch.check(), noRounds, Prompt(fix, claim)).Is("check-failed").Fails("check_minutes")
}

func TestOnlyItsPermissionTakesACheckOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	outside := p.Host.Folder()
	touch := func(name string) string { return "touch " + filepath.Join(outside, name) }
	task := Merge(noRounds, Args{"check": touch("check")}, Prompt(fix, Bash(touch("agent")), claim))
	unconfined := Args{"check_permission": "danger-full-access"}

	Mentions(t, p.delegate(task).Is("check-failed").Next, "check_permission")
	p.delegate(task, unconfined).Fails("--max-permission")
	trusting := project{Connect(t, "--max-permission", "danger-full-access"), p.dir}
	p.write(".dshbridge.yaml", "check_permission: danger-full-access\n")
	trusting.delegate(task).Fails(".dshbridge.yaml", "check_permission")
	Same(t, "written outside so far", Exists(outside, "check"), false)

	p.write(".dshbridge.yaml", "")
	s := trusting.SessionOf(trusting.delegate(task, unconfined).Succeeds().Has("check.status", "passed"))
	p.write("later.txt", "so that the landing runs the check too\n")
	closeWith(s, "apply").Succeeds().Has("check.status", "passed")
	Same(t, "written by the check, and by the agent", []bool{Exists(outside, "check"), Exists(outside, "agent")}, []bool{true, false})
}

func TestAForkEndsItsOwnersPass(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	owner := p.SessionOf(p.delegate(checked, noRounds, Prompt(fix, claim)).Succeeds())
	p.Call("dsh_delegate", Args{"fork_from": owner.ID}, Prompt(Bash("rm fixed; touch other"), claim)).Is("check-failed")
	Same(t, "the owner's check", p.row(owner).Check, "not-run")
	closeWith(owner, "apply").Has("code", "check-not-passed")
	p.isUntouched()
}
