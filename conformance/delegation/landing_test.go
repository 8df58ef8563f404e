package delegation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// Two tasks that each pass allTests, and fail it together.
var (
	allTests = Args{"check": `for test in test*.sh; do sh "$test" || exit; done`}
	rename   = Bash("echo 'salute() { :; }' > lib.sh; echo '. ./lib.sh; salute' > test1.sh")
	useOld   = Bash("cp test1.sh test2.sh")
)

func (p project) addGreeting() project {
	p.write("lib.sh", "greet() { :; }\n")
	p.write("test1.sh", ". ./lib.sh; greet\n")
	return p
}

// passing is a task whose check has passed.
func (p project) passing(check Args, steps ...Step) Session {
	p.T.Helper()
	return p.SessionOf(p.delegate(check, Prompt(steps...)).Succeeds().Has("check.status", "passed"))
}

var applyLater = Merge(Args{"changes": "apply"}, NoWait)

func TestTasksThatEachPassDoNotBreakTheCheckoutTogether(t *testing.T) {
	t.Parallel()
	p := newProject(t).addGreeting()
	first := p.passing(allTests, rename, claim)
	clashing := p.passing(allTests, useOld, claim)
	harmless := p.passing(allTests, Bash("echo true > test3.sh"), claim)
	closeWith(first, "apply").Succeeds()

	refused := closeWith(clashing, "apply").Fails("lib.sh").Has("code", "check-not-passed").Has("check.status", "failed")
	Mentions(t, JSON(refused.At("check.output")), "greet")
	Mentions(t, refused.Next, "refresh")
	closeWith(harmless, "apply").Succeeds().Has("check.status", "passed")
	p.holds(map[string]string{"test2.sh": "", "test3.sh": "true\n"})
	Same(t, "turns", []int{len(clashing.Events("turn/start")), len(harmless.Events("turn/start"))}, []int{1, 1})
}

func TestAPartIsCheckedAsAPartAndForcedWorkHasNoPass(t *testing.T) {
	t.Parallel()
	p := newProject(t).addGreeting()
	s := p.passing(allTests, rename, claim)
	part := Args{"changes": "apply", "paths": []string{"lib.sh"}}
	s.Call("dsh_close_session", part).Has("code", "check-not-passed")
	p.holds(map[string]string{"lib.sh": "greet() { :; }\n"})
	s.Call("dsh_close_session", part, Args{"force": true}).Succeeds().Has("check.status", "not-run")
	Same(t, "the row's check", p.row(s).Check, "not-run")
	s.Wait().Has("check.status", "not-run")
}

func TestAFixThatIsNotHandedBackDoesNotLand(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	library := project{p.Client, p.Host.Folder()}
	library.commit(map[string]string{"code": "old\n"})
	p.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.dir, "sub")
	p.commit(map[string]string{".gitignore": "out/\ndeps/\n"})
	p.write("deps/code", "old\n")
	for _, folder := range []string{"sub", "out", "deps"} {
		check := Args{"check": "grep -q new " + folder + "/code", "include": []string{"deps"}}
		s := p.passing(check, Bash("touch other; mkdir -p out; echo new > "+folder+"/code"), claim)
		closeWith(s, "apply").Fails(folder).Has("code", "check-not-passed")
		closeWith(s, "branch").Has("code", "check-not-passed")
	}
	Same(t, "git status", p.git("status", "--porcelain"), "")
	Same(t, "branches", strings.Count(p.git("branch"), "\n"), 1)
}

func TestALandingSeesANeighbourThatHasChanged(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	kit := project{p.Client, filepath.Join(filepath.Dir(p.dir), filepath.Base(p.dir)+"-kit")}
	kit.write("code", "good\n")
	s := p.passing(Args{"check": "grep -q good ../*-kit/code"}, fix, claim)
	kit.write("code", "bad\n")
	closeWith(s, "apply").Has("code", "check-not-passed")
}

func TestALandingThatRewritesTheWorkHasNotPassed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.passing(Args{"check": "if [ -e style ]; then cp style fixed; fi"}, fix, claim)
	p.write("style", "another\n")
	closeWith(s, "apply").Fails("rewrote", "fixed").Has("code", "check-not-passed")
	Same(t, "the work in the checkout", Exists(p.dir, "fixed"), false)
}

func TestACloseTakesOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, check := range []Args{nil, checked} {
		s := p.SessionOf(p.delegate(check, Prompt(fix, claim)).Succeeds())
		expectShown := func() Args { return Args{"changes": "apply", "expect": s.Call("dsh_get_changes").At("id")} }
		stale := expectShown()
		project{p.Client, s.Dir}.write("unseen.txt", "unseen\n")
		s.Call("dsh_close_session", stale).Has("code", "not-expected")
		p.isUntouched()
		s.Call("dsh_close_session", expectShown()).Succeeds().Has("applied.files.#", 2)
		s.Call("dsh_undo_task").Succeeds()
	}
}

func TestABranchHoldsOnlyWhatTheDiffShowed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write(".git/info/exclude", ".env\n")
	p.write(".env", "KEY=QUINCE\n")
	const commit = "git add -A; git -c user.name=A -c user.email=a@example.test commit -qm Work; "
	work := Bash("cp .env .env.bak; touch fixed; " + commit + "rm .env.bak; " + commit)
	s := p.passing(Merge(checked, Args{"include": []string{".env"}}), work, Say("The report."))
	s.Call("dsh_close_session", Args{"changes": "branch", "branch": "work"}).Succeeds()
	history := p.git("log", "--patch", "work")
	Mentions(t, history, "fixed", "The report.", "passed")
	Omits(t, history, "QUINCE")
}

func TestASlowLandingIsJoinedOrCancelled(t *testing.T) {
	t.Parallel()
	p := newProjectApart(t)
	latch := p.newLatch()
	commands := Args{"setup": "mkdir -p out; touch out/ready", "check": latch.command() + "; test -e out/ready"}
	s := p.passing(commands, Bash("echo {} > package.json"), claim)
	p.write("later.txt", "the user's\n")
	latch.shut()

	s.Call("dsh_close_session", applyLater).Is("running")
	p.awaitLandingGate()
	Same(t, "the row's status", p.row(s).Status, "landing")
	s.Play(claim).Has("code", "busy")
	s.Call("dsh_cancel_turn").Succeeds()
	Same(t, "work in the checkout, and landing copies", []any{Exists(p.dir, "package.json"), len(p.landingFiles("poem.txt"))}, []any{false, 0})

	s.Call("dsh_close_session", applyLater).Is("running")
	p.awaitLandingGate()
	latch.open()
	Until(t, "the landing ends with no caller", func() bool { return p.row(s).State == "applied" })
	Mentions(t, closeWith(s, "apply").Succeeds().Has("check.status", "passed").Next, "setup")
	Same(t, "the work, and what setup wrote", []bool{Exists(p.dir, "package.json"), Exists(p.dir, "out")}, []bool{true, false})

	p.Call("dsh_tasks", Args{"all": true}).Has("tasks.#", 1)
	Omits(t, p.Call("dsh_list_workspaces").Raw, p.Supervisor.StateDir)
}

func TestACheckoutThatMovesIsTriedTwiceMore(t *testing.T) {
	t.Parallel()
	p := newProjectApart(t)
	gate := "if [ -e moving ]; then touch " + GateFile + "; while [ -e " + GateFile + " ]; do sleep 0.1; done; fi"
	s := p.passing(Args{"check": gate}, fix, claim)
	p.write("moving", "0")
	applyWhileWriting := func(names ...string) Result {
		applied := s.Go("dsh_close_session", Args{"changes": "apply"})
		for _, name := range names {
			gate := p.awaitLandingGate()
			p.write(name, "the user's\n")
			Must(t, os.Remove(gate))
		}
		return applied()
	}
	applyWhileWriting("one", "two", "three").Fails("three").Has("code", "checkout-moved")
	Same(t, "the work in the checkout", Exists(p.dir, "fixed"), false)
	applyWhileWriting("four", "out/ignored").Succeeds().Has("check.status", "passed")
	Same(t, "turns", len(s.Events("turn/start")), 1)
}
