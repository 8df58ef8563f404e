package delegation

import (
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestWhatACloseLeftOutComesBackByUndo(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.task("git checkout -- . && git clean -fdq; mkdir out; echo findings > out/report; echo 10 >> poem.txt; echo x > other.txt")
	s.Call("dsh_get_changes").Has("leftOut.0", "out/ (ignored)")
	s.Call("dsh_close_session", Args{"changes": "apply", "paths": []string{"poem.txt"}}).Succeeds().Has("leftOut.#", 2)
	p.holds(map[string]string{"poem.txt": poem + "10\n", "other.txt": "", "draft.txt": "untracked\n"})
	Mentions(t, s.Call("dsh_get_changes").Diff, "\n+10\n")

	s = s.Via(Connect(t))
	s.Call("dsh_undo_task").Succeeds().Has("files.0.path", "poem.txt").Has("workspacePath", s.Dir)
	p.isUntouched()
	Same(t, "the report", Exists(s.Dir, "out", "report"), true)

	s.Call("dsh_close_session", Args{"changes": "branch", "branch": "later"}).Succeeds().Has("branch", "later")
	Same(t, "the branch's files", strings.Fields(p.git("diff", "--name-only", "HEAD", "later")), []string{"other.txt", "poem.txt"})
	p.isUntouched()
}

func TestUndoMendsATaskWithoutACopy(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(inPlace, Prompt(Bash("git checkout -- . && git clean -fdq"))).Succeeds())
	p.write("poem.txt", "the user's, later\n")
	s.Call("dsh_undo_task").Succeeds().Has("files.#", 2)
	p.holds(map[string]string{"notes.txt": "committed\nnot yet committed\n", "draft.txt": "untracked\n", "poem.txt": "the user's, later\n"})
}

func TestAgentResolvesAConflictAfterARefresh(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first, second := p.task("echo first >> poem.txt"), p.task("echo second >> poem.txt")
	closeWith(first, "apply").Succeeds()
	Mentions(t, closeWith(second, "apply").Fails("poem.txt").Next, "refresh")
	second.Call("dsh_send_message", Merge(Args{"refresh": true}, Prompt())).Succeeds()
	closeWith(second, "apply").Fails("conflict markers")
	second.Play(Bash("grep -v '^[<=>]' poem.txt > new && mv new poem.txt")).Succeeds()
	closeWith(second, "apply").Succeeds()
	p.holds(map[string]string{"poem.txt": poem + "second\nfirst\n"})
}
