package delegation

import (
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

var (
	checked  = Args{"check": "test -e fixed"}
	noRounds = Args{"check_rounds": 0}
	fix      = Bash("touch fixed")
	claim    = Say("All tests pass.")
)

func TestAFailedCheckGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	r := p.delegate(isolated, checked, Prompt(claim, fix, Say("mended"))).Succeeds().
		Has("check", Args{"command": "test -e fixed", "status": "passed", "exitCode": 0, "rounds": 1}).Has("changes.files.0.path", "fixed")
	s := p.SessionOf(r)
	s.Via(Connect(t)).Wait().Succeeds().Has("promptId", r.PromptID).Has("usage", r.At("usage")).Has("costUsd", r.At("costUsd"))
	Same(t, "turns", len(s.Events("turn/start")), 2)

	s.Play(Bash("rm fixed"), claim).Is("check-failed").Has("check.status", "failed").Has("check.rounds", 3)
	Mentions(t, closeWith(s, "apply").Fails().Has("code", "check-not-passed").Next, "force")
	s.Call("dsh_close_session", Args{"changes": "apply", "force": true}).Succeeds()
}

func TestAProjectsCheckAndItsForks(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a project's check")
	p := newProject(t, "--brief")
	p.write(".dshbridge.yaml", "check: test -e fixed\ncheck_rounds: 0\nprotect: [poem.txt]\n")
	asked := p.delegate(Prompt(Say("an answer")), Args{"prompt_id": "q"}).Succeeds().Has("check", nil).HasKeys("costUsd")
	p.SessionOf(asked).Send(Prompt(Say("an answer")), Args{"prompt_id": "q"}).Has("turn", 1)

	fork := Args{"fork_from": asked.SessionID}
	p.Call("dsh_delegate", fork, Prompt(Bash("touch other"), claim)).Is("check-failed").Has("check.exitCode", 1)
	p.Call("dsh_delegate", fork, Args{"check": "true"}, Prompt(claim)).Succeeds().Has("check.status", "passed")
	r := p.Call("dsh_delegate", fork, Prompt(fix, Bash("rm poem.txt"), claim)).Is("check-failed")
	Mentions(t, r.Error, "poem.txt")
}

func TestARefreshedCopyIsCheckedAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(noRounds, Args{"check": "! test -e later.txt"}, Prompt(fix, claim)).Succeeds())
	p.write("later.txt", "the user's\n")
	s.Send(Prompt(claim), Args{"refresh": true}).Is("check-failed").Has("check.status", "failed")
	s.Play(Bash("rm later.txt"), claim).Succeeds().Has("check.status", "passed")
	closeWith(s, "apply").Succeeds().Has("check.status", "passed")
}

func TestAnIgnoredFileCanBeProtected(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write(".gitignore", ".env\n")
	p.write(".env", "KEY\n")
	guarded := Args{"include": []string{".env"}, "protect": []string{".env"}}
	r := p.delegate(isolated, checked, noRounds, guarded, Prompt(fix, Bash("echo OTHER > .env"), claim)).Is("check-failed")
	Mentions(t, r.Error, ".env")
	p.SessionOf(r).Play(Bash("echo KEY > .env"), claim).Succeeds()
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.delegate(Prompt(claim), Args{"protect": []string{"a["}}).Fails("no pattern")
	p.delegate(Prompt(claim), Args{"protect": []string{"a"}, "workspace_path": p.Host.Folder()}).Fails("not tracked")
	p.delegate(Prompt(claim), checked, Args{"check_rounds": 11}).Fails("check_rounds")
	p.delegate(Prompt(claim), Args{"check": "if true"}).Fails("check")
	p.write(".dshbridge.yaml", "check:\n  echo lint\n  false\n")
	p.delegate(Prompt(claim)).Fails(".dshbridge.yaml", "line")
	p.Call("dsh_tasks", Args{"workspace_path": p.dir, "all": true}).Has("tasks.#", 0)
}

func TestASubmoduleCanBeProtected(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	library := project{Client: p.Client, dir: p.Host.Folder()}
	library.commit(map[string]string{"spec.txt": "strict\n", "code.go": "old\n"})
	p.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.dir, "sub")
	p.commit(nil)
	for _, pattern := range []string{"sub", "sub/spec.txt", "sub/*.txt"} {
		r := p.delegate(isolated, Args{"protect": []string{pattern}}, noRounds, Prompt(Bash("echo lax > sub/spec.txt"), claim)).Is("check-failed")
		Mentions(t, r.Error, "protected", "sub")
		p.SessionOf(r).Play(Bash("echo strict > sub/spec.txt"), claim).Succeeds()
	}
	p.delegate(isolated, Args{"protect": []string{"sub/*.txt"}}, noRounds, Prompt(Bash("echo new > sub/code.go"), claim)).Succeeds()
}

func TestAClosedTaskStillEndedAsItDid(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	failed := p.SessionOf(p.delegate(isolated, checked, noRounds, Prompt(Bash("touch other"), claim)).Is("check-failed"))
	failed.Call("dsh_close_session", Args{"changes": "apply", "force": true}).Succeeds()
	failed.Wait().Is("check-failed").Has("check.exitCode", 1)

	stopped := p.SessionOf(p.delegate(isolated, Args{"max_steps": 1}, Prompt(fix, Gate())).Is("over-limit"))
	closeWith(stopped, "discard").Succeeds()
	stopped.Wait().Is("over-limit")

	uncopied := p.SessionOf(p.delegate(inPlace, checked, noRounds, Prompt(claim)).Is("check-failed"))
	uncopied.Call("dsh_close_session").Succeeds()
	uncopied.Wait().Is("check-failed")
}
