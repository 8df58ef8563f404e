package delegation

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestIsolatedTaskTouchesNothingUntilApplied(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("out/cache", "ignored\n")
	head := p.git("rev-parse", "HEAD")
	r := p.delegate(isolated, Prompt(
		Bash(edit+"; cat notes.txt draft.txt > seen.txt"),
		Bash("git add -A && git -c user.name=Agent -c user.email=agent@example.test commit -qm Work && echo yes > committed.txt"),
		Bash(`printf 'a\0\377' > blob; printf 'x\r\n' > run; chmod +x run; ln -s poem.txt link`),
		Bash("echo escaped > '"+p.dir+"/escaped.txt'"),
	)).Succeeds()
	Same(t, "changes", paths(r.Changes.Files), []string{"blob", "committed.txt", "link", "old.txt", "poem.txt", "run", "seen.txt", "新 file.txt"})
	Mentions(t, strings.Join(r.NotCopied, " "), "out")
	p.isUntouched()
	p.git("gc", "-q", "--prune=now")

	s := p.SessionOf(r).Via(Connect(t))
	closeWith(s, "").Fails("apply", "discard", "keep")
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{
		"poem.txt": poem + "10\n", "old.txt": "", "seen.txt": "committed\nnot yet committed\nuntracked\n",
		"blob": "a\x00\xff", "run": "x\r\n", "out/cache": "ignored\n", "out/program": "",
	})
	target, err := os.Readlink(filepath.Join(p.dir, "link"))
	Must(t, err)
	run, err := os.Stat(filepath.Join(p.dir, "run"))
	Must(t, err)
	Same(t, "link and run bit", []any{target, run.Mode()&0o100 != 0}, []any{"poem.txt", true})
	Same(t, "HEAD and the index", p.git("rev-parse", "HEAD")+p.git("diff", "--cached"), head)
	Same(t, "copy and archive", []bool{Exists(s.Dir), s.Archived()}, []bool{false, true})
	closeWith(s, "apply").Fails()
}

func TestTasksOnOneFileApplyUnlessTheyConflict(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	rewrite := func(from, to string) string {
		return "sed s/" + from + "/" + to + "/ poem.txt > new && mv new poem.txt"
	}
	top, bottom, rival := p.task(rewrite("1", "top")), p.task(rewrite("9", "bottom")), p.task(rewrite("1", "rival")+"; echo also > also.txt")
	first, second := top.Go("dsh_close_session", Args{"changes": "apply"}), bottom.Via(Connect(t)).Go("dsh_close_session", Args{"changes": "apply"})
	first().Succeeds()
	second().Succeeds()
	both := strings.NewReplacer("1", "top", "9", "bottom").Replace(poem)

	closeWith(rival, "apply").Fails("poem.txt", "discard")
	p.holds(map[string]string{"poem.txt": both, "also.txt": ""})
	Same(t, "copy and archive", []bool{Exists(rival.Dir), rival.Archived()}, []bool{true, false})

	rival.Play(Bash(rewrite("rival", "top"))).Succeeds()
	closeWith(rival, "apply").Succeeds()
	p.holds(map[string]string{"poem.txt": both, "also.txt": "also\n"})
}

func TestKeepAndDiscard(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	kept, dropped, empty := p.task("echo kept > kept.txt"), p.task("echo dropped > dropped.txt"), p.task("true")
	closeWith(kept, "keep").Succeeds()
	closeWith(dropped, "discard").Succeeds()
	closeWith(empty, "").Succeeds()
	p.isUntouched()
	Same(t, "copies", []bool{Exists(kept.Dir, "kept.txt"), Exists(dropped.Dir), Exists(empty.Dir)}, []bool{true, false, false})
	Same(t, "archived", []bool{kept.Archived(), dropped.Archived(), empty.Archived()}, []bool{true, true, true})

	// DSH's classic wire still takes prompts in an archived session, whose folder is gone by now.
	dropped.Play(Step{Tool: "write", Args: Args{"file_path": "lost.txt", "content": "lost"}}).Fails()

	kept = kept.Via(Connect(t))
	kept.Call("dsh_get_changes").Has("files.0.path", "kept.txt")
	closeWith(kept, "").Fails("apply")
	closeWith(kept, "apply").Succeeds()
	p.holds(map[string]string{"kept.txt": "kept\n"})
}

func TestCloseWhileATurnIsPending(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for changes, copyStays := range map[string]bool{"keep": true, "discard": false} {
		s := p.task("echo half > half.txt")
		waiter := s.Go("dsh_wait_turn", s.Hold())
		closeWith(s, "apply").Fails("running")
		closeWith(s, "").Fails("apply")
		s.Wait(NoWait).Is("running")
		closeWith(s, changes).Succeeds()
		waiter().Is("cancelled")
		Same(t, "the copy after "+changes, Exists(s.Dir), copyStays)
	}

	asking := p.task("echo half > half.txt")
	asking.Play(Risky("true")).Is("awaiting-approval")
	closeWith(asking, "apply").Fails()
	closeWith(asking, "discard").Succeeds()
	asking.Call("dsh_list_pending_approvals").Has("count", 0)
	p.isUntouched()

	plain := p.Create()
	held := plain.Hold()
	closeWith(plain, "").Succeeds()
	plain.Wait(held).Is("cancelled")
}

func TestApplyWaitsForBackgroundWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.task("echo early > early.txt")
	s.Play(Job(Gate()), Say("started"), Bash("echo late > late.txt")).Says("started")
	closeWith(s.Via(Connect(t)), "apply").Fails("background")
	p.isUntouched()
	s.OpenGate()
	s.AwaitLog("turn/start", "3")
	s.Wait().Succeeds()
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{"early.txt": "early\n", "late.txt": "late\n"})
}

func TestAgentsGitSettingsAreNotObeyed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	mark := filepath.Join(p.Host.Folder(), "obeyed")
	s := p.task(`echo '* filter=f' > .gitattributes; echo 10 >> poem.txt`)
	// After the turn, since at its end DSH 0.2.1 itself runs git in the folder.
	for _, key := range []string{"core.fsmonitor", "diff.external", "filter.f.clean", "filter.f.smudge"} {
		project{p.Client, s.Dir}.git("config", key, "touch "+mark+"; cat")
	}
	Mentions(t, s.Call("dsh_get_changes").Diff, "\n+10\n")
	closeWith(s, "apply").Succeeds()
	Same(t, "a command from the copy's settings ran", Exists(mark), false)
}

func TestChangesCanBeReadWithoutDSH(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.task("echo work > work.txt")
	nowhere := s.Via(Connect(t, "--base-url", "127.0.0.1:"+JSON(FreePort())))
	nowhere.Call("dsh_get_changes").Has("files.0.path", "work.txt")
	closeWith(nowhere, "apply").Fails("not reachable")
	p.isUntouched()
	closeWith(s, "apply").Succeeds()
}

func TestRefusedOrDiscardedTaskLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	state := Shared(t).Folder()
	p := newProject(t, "--state-dir", state, "--keep-days", "0")
	p.delegate(isolated, Prompt(), Args{"preset": "lavish"}).Fails("lavish")
	closeWith(p.task("echo work > work.txt"), "discard").Succeeds()
	Must(t, filepath.WalkDir(state, func(path string, _ fs.DirEntry, err error) error {
		Omits(t, path, "poem.txt")
		return err
	}))
	Omits(t, p.Call("dsh_list_workspaces").Raw, state)
}

func TestDiscardTellsOfWorkThatGoesOn(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(isolated, Prompt(Job(Gate()))).Has("background.#", 1))
	s.AwaitGate()
	if closed := closeWith(s, "discard").Succeeds(); len(closed.Background) > 0 {
		Mentions(t, strings.ToLower(closed.Next), "background")
	}
}
