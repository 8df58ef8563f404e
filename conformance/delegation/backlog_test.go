package delegation

import (
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func idsOf(sessions []Session) (ids []string) {
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	return ids
}

func buildsOn(parents ...Session) Args { return Args{"after": idsOf(parents)} }

func (p project) land(tasks ...Session) Result {
	p.T.Helper()
	return p.Call("dsh_land", Args{"session_ids": idsOf(tasks)})
}

func TestTasksPastJobsWaitInOrderWithoutACopy(t *testing.T) {
	t.Parallel()
	p := newProjectApart(t, "--jobs", "1")
	first := p.start(Prompt(Gate(), Risky("true"), claim))
	second := p.start(Prompt(Gate(), claim))
	withdrawn := p.start(Prompt(claim))
	last := p.start(Prompt(claim))
	second.Wait(NoWait).Is("running").Has("waitingFor", "a free place")
	Same(t, "a queued task's status and copy", []any{p.row(second).Status, Exists(second.Dir, "poem.txt")}, []any{"queued", false})
	withdrawn.Call("dsh_cancel_turn").Succeeds()
	p.write("later.txt", "the user's\n")

	first.OpenGate() // and a task that waits for a decision holds no place
	second.AwaitGate()
	Same(t, "the copy is from its start", Exists(second.Dir, "later.txt"), true)
	Same(t, "the last one's status", p.row(last).Status, "queued")
	second.OpenGate()
	last.Wait().Succeeds()
	first.Wait().Is("awaiting-approval")
	withdrawn.Wait().Is("cancelled")
	Same(t, "turns of the withdrawn one", len(withdrawn.Events("turn/start")), 0)
}

func TestAQueuedTaskOutlivesARestartOfDSH(t *testing.T) {
	t.Parallel()
	host := New(t)
	p := projectOf(ConnectTo(t, host, BridgeOptions{Args: []string{"--jobs", "1"}}))
	cut := p.start(Prompt(Gate(), claim))
	prompt := Prompt(fix, Say("after the restart"))
	queued := p.start(checked, prompt)
	cut.AwaitGate()
	host.Kill()
	Must(t, host.Restart(t.Context()))

	queued.Wait().Says("after the restart").Has("check.status", "passed")
	Same(t, "turns", len(queued.Events("turn/start")), 1)
	cut.Wait().Is("interrupted")
	p.write("later.txt", "the user's\n")
	p.land(queued).Succeeds()
}

func TestATaskBuildsOnAnotherAndLandsAfterIt(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.start(Prompt(Gate(), Bash("echo part > part.txt")))
	child := p.start(buildsOn(parent), Prompt(Bash("cp part.txt whole.txt")))
	child.Wait(NoWait).Is("running").Has("waitingFor", shortID(parent.ID))
	parent.OpenGate()
	Same(t, "the child's changes", paths(child.Wait().Succeeds().Changes.Files), []string{"whole.txt"})
	closeWith(child, "apply").Has("code", "parent-not-landed")
	p.isUntouched()

	p.land(child, parent).Succeeds().Has("tasks.0", Args{"sessionId": child.ID, "state": "applied", "check": "none"})
	p.holds(map[string]string{"part.txt": "part\n", "whole.txt": "part\n"})
	parent.Call("dsh_undo_task").Fails(shortID(child.ID))
	child.Call("dsh_undo_task").Succeeds()
	parent.Call("dsh_undo_task").Succeeds()
	p.isUntouched()
	closeWith(child, "apply").Has("code", "parent-not-landed")
}

func TestAChildWaitsUntilItsFailedParentIsMended(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.SessionOf(p.delegate(checked, noRounds, Prompt(claim)).Is("check-failed"))
	child := p.SessionOf(p.delegate(buildsOn(parent), Prompt(Bash("cp fixed copied"))).Is("blocked"))
	Same(t, "the child's status and turns", []any{p.row(child).Status, len(child.Events("turn/start"))}, []any{"blocked", 0})
	p.land(parent, child).Has("code", "not-landed").Has("tasks.0.state", "open").Has("tasks.0.check", "failed").Has("tasks.1.state", "open")

	parent.Play(fix, claim).Succeeds()
	Same(t, "the child's changes", paths(child.Wait().Succeeds().Changes.Files), []string{"copied"})
}

func TestADiscardedParentLosesNoneOfItsChildsWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.task("echo part > part.txt")
	child := p.SessionOf(p.delegate(buildsOn(parent), Prompt(Bash("cp part.txt whole.txt"))).Succeeds())
	closeWith(parent, "discard").Succeeds()
	p.delegate(buildsOn(parent), Prompt(claim)).Fails("discarded")
	closeWith(child, "apply").Has("code", "parent-not-landed")
	child.Call("dsh_get_changes").Has("files.#", 1).Has("files.0.path", "whole.txt")

	parent.Call("dsh_undo_task").Succeeds()
	p.land(parent, child).Succeeds()
	p.holds(map[string]string{"part.txt": "part\n", "whole.txt": "part\n"})
}

func TestAChildWhoseParentIsDiscardedInTheQueueIsBlocked(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.start(Prompt(fix, Gate()))
	child := p.start(buildsOn(parent), Prompt(claim))
	parent.AwaitGate()
	closeWith(parent, "discard").Succeeds()
	child.Wait().Is("blocked")
	closeWith(child, "discard").Succeeds()
	Same(t, "turns", len(child.Events("turn/start")), 0)
}

func TestAChildIsCheckedOnItsParentAsThatIsNow(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.task("echo old > part.txt")
	copyPart := Bash("cp part.txt whole.txt")
	child := p.passing(Merge(buildsOn(parent), Args{"check": "test ! -e whole.txt || cmp part.txt whole.txt"}), copyPart, claim, copyPart, claim)
	parent.Play(Bash("echo new > part.txt")).Succeeds()
	project{p.Client, child.Dir}.holds(map[string]string{"part.txt": "old\n"})

	p.land(parent, child).Succeeds().Has("tasks.0.mended", nil).Has("tasks.1.mended", true).Has("tasks.1.check", "passed")
	p.holds(map[string]string{"part.txt": "new\n", "whole.txt": "new\n"})
}

func TestLandSendsAConflictBackToItsAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first := p.task("echo first >> poem.txt")
	merge := Bash("grep -v '^[<=>]' poem.txt > new && mv new poem.txt")
	second := p.SessionOf(p.delegate(Prompt(Bash("echo second >> poem.txt"), claim, merge, claim)).Succeeds())
	landed := p.land(first, second).Succeeds().Has("tasks.0.mended", nil).Has("tasks.1.mended", true)
	Mentions(t, landed.Next, "dsh_get_changes", "dsh_undo_task")
	p.holds(map[string]string{"poem.txt": poem + "second\nfirst\n"})
	second.Call("dsh_undo_task").Succeeds()
	p.holds(map[string]string{"poem.txt": poem + "first\n"})
}

func TestWhatCannotLandHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	p := newProject(t).addGreeting()
	oneRound := Merge(allTests, Args{"check_rounds": 1})
	first := p.passing(oneRound, rename, claim)
	clashing := p.passing(oneRound, useOld, claim)
	failed := p.SessionOf(p.delegate(Prompt(Bash("echo half > half.txt"), Step{Status: 401})).Is("failed"))
	last := p.start(oneRound, Prompt(Bash("echo true > test3.sh"), claim))

	p.land(first, clashing, failed, last).Has("code", "not-landed").HasKeys("tasks.1.error tasks.2.error").
		Has("tasks.0.state", "applied").Has("tasks.1.state", "open").Has("tasks.2.state", "open").Has("tasks.3.state", "applied")
	p.holds(map[string]string{"test2.sh": "", "half.txt": "", "test3.sh": "true\n"})
	Same(t, "turns of the one that clashed", len(clashing.Events("turn/start")), 2)
}

func TestNoAgentIsAskedToMendTheUsersCheckout(t *testing.T) {
	t.Parallel()
	p := newProject(t).addGreeting()
	s := p.passing(allTests, useOld, claim)
	p.write("test0.sh", "false\n")
	landed := p.land(s).Has("code", "not-landed").Has("tasks.0.state", "open").Has("tasks.0.mended", nil)
	Mentions(t, JSON(landed.At("tasks.0.error")), "without this task")
	Same(t, "turns", len(s.Events("turn/start")), 1)

	p.write("test0.sh", "true\n")
	p.land(s).Succeeds().Has("tasks.0.check", "passed")
}

func TestPollIntervalIsTakenButNotOffered(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var listed any
	p.Get("tools/list", nil, &listed)
	Omits(t, JSON(listed), "poll_interval_s")
	p.delegate(Prompt(claim), Args{"poll_interval_s": 1}).Succeeds()
}
