package delegation

import (
	"path/filepath"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestACopyHasWhatWasIncludedAndItsAgentKnowsWhatItLacks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write(".git/info/exclude", ".env\ndeps/\n*.local.md\n")
	for _, name := range []string{".env", "deps/a", "out/old", "AGENTS.local.md"} {
		p.write(name, "mine\n")
	}
	p.write(".worktreeinclude", ".env\n")
	r := p.delegate(isolated, Args{"include": "deps", "setup": "touch made", "check": "test -e made"},
		Prompt(fix, Bash("echo theirs > .env"))).Succeeds().Has("notCopied", []string{"out/ (ignored)"})
	s := p.SessionOf(r)
	Same(t, "changes", paths(r.Changes.Files), []string{"fixed"})
	Mentions(t, JSON(r.At("changes.leftOut")), ".env")
	Same(t, "brought", []bool{Exists(s.Dir, "deps/a"), Exists(s.Dir, "AGENTS.local.md"), Exists(s.Dir, "out")}, []bool{true, true, false})
	Mentions(t, s.Log("user/message"), "private copy", "out/ (ignored)")
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{".env": "mine\n"})
}

func TestACopyFromABaseHasNoUncommittedWork(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.SessionOf(p.delegate(isolated, Args{"base": "HEAD"}, Prompt(Bash("echo 10 >> poem.txt"))).Succeeds())
	project{p.Client, s.Dir}.holds(map[string]string{"notes.txt": "committed\n", "draft.txt": ""})
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{"poem.txt": poem + "10\n", "draft.txt": "untracked\n"})

	p.delegate(isolated, Prompt(), Args{"base": "nope"}).Fails("no branch, tag or commit")
	p.delegate(isolated, Prompt(), Args{"include": []string{"../other"}}).Fails("outside the checkout")
	p.delegate(inPlace, Prompt(), Args{"base": "HEAD"}).Fails("isolate")
	p.write(".dshbridge.yaml", "check: make\nchek_rounds: 1\n")
	p.delegate(Prompt()).Fails(".dshbridge.yaml", "line 2", "chek_rounds")
}

func TestATaskInASubfolderCommitsAndCachesInTheSandbox(t *testing.T) {
	t.Parallel()
	RealOnly(t, "the sandbox")
	p := newProject(t)
	const commit = "echo more >> code.txt && git add -A && git -c user.name=A -c user.email=a@example.test commit -qm More"
	check := `mkdir -p "$GOCACHE" && ! touch ../new.txt && cd "` + p.dir + `" && git show --stat --format=%s | grep -A2 ^More | grep lib/code.txt`
	r := p.delegate(isolated, noRounds, Args{"workspace_path": filepath.Join(p.dir, "lib"), "check": check}, Prompt(Bash(commit))).
		Succeeds().Has("check.status", "passed")
	Same(t, "changes", paths(r.Changes.Files), []string{"code.txt"})
	p.isUntouched()
}
