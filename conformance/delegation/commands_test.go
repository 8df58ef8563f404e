package delegation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// shell runs a command in a folder of the project.
func (p project) shell(folder string, args ...string) *Command {
	p.T.Helper()
	command := Shell(p.T, args...)
	command.Dir = filepath.Join(p.dir, folder)
	return command
}

func shortID(session string) string { return strings.TrimPrefix(session, "session-")[:8] }

func TestAPersonListsReadsAppliesAndUndoes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	done := p.delegate(isolated, Args{"title": "Three files"}, Prompt(Bash(`echo 10 >> poem.txt; echo more >> lib/code.txt; printf '\0\377' > blob`))).Succeeds()
	id := shortID(done.SessionID)
	Mentions(t, p.shell("lib", "tasks").Exits(0).Out.String(), id, "open", "completed", "3 +2 -0", "Three files", "1 task")
	p.shell("", "tasks", "--json").Exits(0).Result().Has("tasks.0.sessionId", done.SessionID).Has("tasks.0.source", p.dir)

	Same(t, "the patch for paths that overlap", p.shell("", "diff", id, "blob", "lib", "lib/code.txt", ".").Exits(0).Out.String(), p.shell("", "diff", id).Exits(0).Out.String())
	Mentions(t, p.shell("", "diff", "--stat", id).Exits(0).Out.String(), "added     binary       blob", "modified  +1 -0        poem.txt", "3 files, +2 -0")
	patch := filepath.Join(t.TempDir(), "patch")
	Must(t, os.WriteFile(patch, []byte(p.shell("", "diff", id).Exits(0).Out.String()), 0o600))
	p.git("apply", patch)
	p.holds(map[string]string{"blob": "\x00\xff", "lib/code.txt": "code\nmore\n"})
	p.git("apply", "--reverse", patch)

	Mentions(t, p.shell("lib", "apply", id[:6], "code.txt").Exits(0).Out.String(), "Applied 1 file", "Left out:", "blob")
	p.holds(map[string]string{"blob": "", "lib/code.txt": "code\nmore\n"})
	Mentions(t, p.shell("", "tasks").Exits(0).Out.String(), "No open tasks")
	Mentions(t, p.shell("", "tasks", "--all").Exits(0).Out.String(), id, "applied")
	Mentions(t, p.shell("", "undo", done.SessionID).Exits(0).Out.String(), "Changed back 1 file", "lib/code.txt")
	p.isUntouched()

	Mentions(t, p.shell("", "branch", id).Exits(0).Out.String(), "dsh/three-files")
	Same(t, "the branch's file", p.git("show", "dsh/three-files:lib/code.txt"), "code\nmore\n")
	p.shell("", "undo", id).Exits(0)
	p.shell("", "discard", id).Exits(0)
	Mentions(t, p.shell("", "apply", "zzz").Exits(1).Err.String(), "no task", "dshbridge tasks")
}

func TestPruneEndsTheUndo(t *testing.T) {
	t.Parallel()
	p, home := newProject(t), "DSH_MCP_HOME="+t.TempDir()
	id := p.shell("", "run", "--isolate", "--json", Script(Bash("head -c 3000000 /dev/zero > large"))).With(home).Exits(0).Result().SessionID
	p.shell("", "discard", id).With(home).Exits(0)
	Mentions(t, newProject(t).shell("", "prune").With(home).Exits(0).Out.String(), "0 closed tasks")
	Mentions(t, p.shell("", "prune").With(home).Exits(0).Out.String(), "Freed 3.", " MB: 1 closed task")
	Mentions(t, p.shell("", "undo", id).With(home).Exits(1).Err.String(), "prune")
	Omits(t, p.shell("", "run", "--session", id, "more").With(home).Exits(1).Err.String(), "undo")
}

func TestAConflictSaysHowToRefresh(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := shortID(p.task("echo agent >> poem.txt").ID)
	p.write("poem.txt", poem+"user\n")
	Mentions(t, p.shell("", "apply", id).Exits(1).Err.String(), "poem.txt", "dshbridge run --session "+id+" --refresh")
	p.shell("", "run", "--session", id, "--refresh", "--apply", Script(Bash(`sed -i.bak '/^[<=>|]\{7\}/d' poem.txt; rm poem.txt.bak`))).Exits(0)
	merged, err := os.ReadFile(filepath.Join(p.dir, "poem.txt"))
	Must(t, err)
	Mentions(t, string(merged), "agent\n", "user\n")
}

func TestRunAppliesOnlyWhatEndedWell(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a check")
	p := newProject(t)
	run := func(word string) *Command {
		work := Bash("echo new > " + word)
		work.Text = "Let me see."
		return p.shell("", "run", "--apply", "--brief", "--check-command", "test -e good", "--check-rounds", "0", Script(work, Say("final")))
	}
	Mentions(t, run("bad").Exits(1).Err.String(), "check-failed", "dshbridge diff", "dshbridge run --session")
	p.isUntouched()
	Same(t, "standard output", run("good").Exits(0).Out.String(), "final\n")
	p.holds(map[string]string{"good": "new\n"})
	Mentions(t, p.shell("", "run", "--apply", "--in-place", "work").Exits(1).Err.String(), "private copy")
}

func TestWaitFollowsWhatRunLeft(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	late := Say("late")
	late.DelayMs = 1500
	left := p.shell("", "run", "--json", "--timeout-s", "0", Script(late)).Exits(1)
	id := shortID(left.Result().Is("running").SessionID)
	Mentions(t, left.Err.String(), "dshbridge wait "+id)
	Same(t, "standard output", p.shell("", "wait", id).Exits(0).Out.String(), "late\n")
}

func TestAnApprovalThatWasNotShownSaysWhereToReadIt(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	asked := p.shell("", "run", "--json", Script(Risky("true"))).Exits(1)
	Mentions(t, asked.Err.String(), "It is shown above")
	Mentions(t, p.shell("", "wait", asked.Result().SessionID, "--timeout-s", "0").Exits(1).Err.String(), "Read it with")
}

func TestDiffTellsOfWorkInAStash(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.task("echo more >> poem.txt; git -c user.name=a -c user.email=a@example.com stash").ID
	Mentions(t, p.shell("", "diff", id).Exits(1).Err.String(), "stash")
}

func TestPipedInputFollowsThePromptOnlyWithADash(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	with := p.shell("", "run", "--json", "Explain", "-").Reading("panic in QUINCE").Exits(0)
	Mentions(t, p.SessionOf(with.Result()).Log("user/message"), `Explain\n\npanic in QUINCE`)
	Mentions(t, p.shell("", "run", "Explain").Reading("panic in QUINCE").Exits(0).Err.String(), "standard input is not sent")
}
