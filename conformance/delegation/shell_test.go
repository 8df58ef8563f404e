package delegation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// detach begins a task from the shell, and returns its short id.
func (p project) detach(prompt string, flags ...string) string {
	p.T.Helper()
	return shortID(p.shell("", append([]string{"run", "--detach", prompt}, flags...)...).Exits(0).Out.String())
}

func TestRunWorksInACopyUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	work := Script(Bash("echo new > new.txt"))
	Mentions(t, p.shell("", "run", work).Exits(0).Err.String(), "private copy", "dshbridge apply")
	p.isUntouched()
	Mentions(t, p.shell("", "run", "--in-place", work).Exits(0).Err.String(), "dshbridge undo")
	p.holds(map[string]string{"new.txt": "new\n"})

	for want, flags := range map[string][]string{
		"--max-cost-usd is 0":         {"--max-cost-usd", "0"},
		"--max-steps is 0":            {"--max-steps", "0"},
		"--check-rounds must":         {"--check-rounds", "11"},
		"--permission cannot":         {"--permission", "all"},
		"Give --check-command":        {"--check-permission", "danger-full-access"},
		"--max-permission":            {"--check-permission", "danger-full-access", "--check-command", "true"},
		"--dir ":                      {"--dir", "missing"},
		"dshbridge tasks --all":       {"--after", "zzz"},
		"cannot make a private copy ": {"--apply", "--dir", p.Host.Folder()},
	} {
		Mentions(t, p.shell("", append([]string{"run", work}, flags...)...).Exits(1).Err.String(), want)
	}
	Mentions(t, p.shell("", "tasks").Exits(0).Out.String(), "2 tasks")
}

func TestABacklogTakesTwoCommands(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a check")
	p := newProject(t)
	item := func(command string) string { return "- [ ] " + Script(Bash(command)) + "\r\n" }
	twin := item("echo $DSHBRIDGE_TASK > twin-$DSHBRIDGE_TASK")
	one := item("echo one > one.txt")
	each := func(list string) *Command {
		return p.shell("", "run", "--each", "-", "--max-cost-usd", "0.5", "--check-command", "test -e poem.txt").Reading(list).Exits(0)
	}
	first := each("\ufeff# Chores\r\n" + one + twin + "- [x] done\r\n" + twin)
	Mentions(t, first.Err.String(), "Making 3 tasks, for at most $1.50", "1 ticked item")
	ids := strings.Fields(first.Out.String())

	again := each(twin + item("echo two > two.txt") + twin + strings.Replace(one, "echo one", "echo   one", 1))
	Mentions(t, again.Err.String(), "Making 1 task, for at most $0.50", "Joining 3 tasks")
	joined := strings.Fields(again.Out.String())
	Same(t, "the ids after reordering", []string{joined[3], joined[0], joined[2]}, ids)

	land := p.shell("lib", "land").Exits(0)
	Mentions(t, land.Err.String(), "Landing 4 tasks:\n  "+shortID(ids[0]))
	Mentions(t, land.Out.String(), "landed · 1 file · check passed", "4 of 4 tasks landed", "dshbridge undo ID")
	p.holds(map[string]string{"one.txt": "one\n", "two.txt": "two\n"})
	twins, _ := filepath.Glob(filepath.Join(p.dir, "twin-*"))
	Same(t, "the twins' files", len(twins), 2)

	p.shell("", "undo", ids[0]).Exits(0)
	Mentions(t, p.shell("", "land").Exits(0).Out.String(), "nothing to land")
	p.shell("", "discard", ids[0]).Exits(0)
	Mentions(t, each(one+twin).Err.String(), "No new task", "already discarded", "already applied")
	p.shell("", "prune").Exits(0)
	Mentions(t, each(one+twin).Err.String(), "No new task", "already discarded", "already applied")
}

func TestLandSaysWhatBecameOfEachTask(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.detach(Script(Bash("echo first >> poem.txt")))
	p.detach(Script(Bash("echo second >> poem.txt"), Say("done"), Bash(`sed -i.bak '/^[<=>|]\{7\}/d' poem.txt; rm poem.txt.bak`)))
	failing := p.detach(Script(Bash("touch bad")), "--check-command", "echo QUINCE; false", "--check-rounds", "0")
	child := p.detach("child", "--after", failing)
	grandchild := p.detach("grandchild", "--after", child)

	Mentions(t, p.shell("", "wait").Exits(1).Err.String(), "blocked", "dshbridge run --session "+failing)
	Mentions(t, p.shell("", "tasks").Exits(0).Out.String(), "WAITS FOR", child+"  open   blocked       "+failing, grandchild+"  open   blocked       "+failing)
	Mentions(t, p.shell("", "land").Exits(1).Out.String(), "NO CHECK · as its agent left it", "NO CHECK · CHANGED AGAIN", "not landed", "QUINCE", "2 of 5 tasks landed")
	p.holds(map[string]string{"bad": ""})

	discard := p.shell("", "discard", failing, "zzz", child, grandchild).Exits(1)
	Mentions(t, discard.Err.String(), "zzz")
	Mentions(t, p.shell("", "tasks").Exits(0).Out.String(), "No open tasks")
}

func TestLandEndsForTasksBehindOneThatFailsMeanwhile(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.detach(Script(Bash("sleep 600")))
	child := p.detach("child", "--after", parent)
	grandchild := p.detach("grandchild", "--after", child)
	land := p.shell("", "land", grandchild)
	Must(t, land.Start())
	Until(t, "the landing", func() bool { return strings.Contains(land.Err.String(), "waiting for "+child) })
	p.shell("", "cancel", parent).Exits(0)
	Mentions(t, land.Exits(1).Out.String(), "builds on "+parent)
}

func TestApplyShowsWhyTheResultFails(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.detach(Script(Bash("echo {} > package.json")), "--setup", "true", "--check-command", "if test -e broken; then echo QUINCE; false; fi")
	p.shell("", "wait").Exits(0)
	p.shell("", "wait", id).Exits(0)
	p.write("broken", "")
	Mentions(t, p.shell("", "apply", id).Exits(1).Err.String(), "| QUINCE", "dshbridge land "+id)
	Must(t, os.Remove(filepath.Join(p.dir, "broken")))
	Mentions(t, p.shell("", "apply", id).Exits(0).Out.String(), "passed the check", "run its setup")
}

func TestDetachedTasksAreReadAndCancelled(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	running := p.detach(Script(Bash("echo MEDLAR | tr A-Z a-z"), Bash("sleep 600")))
	queued := p.detach("never", "--after", running)
	Until(t, "the output in the log", func() bool { return strings.Contains(p.shell("", "log", running).Exits(0).Out.String(), "medlar") })
	Mentions(t, p.shell("", "log", queued).Exits(0).Err.String(), "no prompt yet")
	Mentions(t, p.shell("", "wait", queued, "--timeout-s", "0").Exits(1).Err.String(), "It waits for "+running)
	Mentions(t, p.shell("", "wait", "--timeout-s", "0").Exits(1).Err.String(), "2 still going on")
	Mentions(t, p.shell("", "cancel", running, queued).Exits(0).Out.String(), "Took "+queued+" out of the queue.\nStopped "+running)
	both := p.shell("", "wait", "--json", running, queued).Exits(1).Out.String()
	Same(t, "cancelled results", strings.Count(both, `"status":"cancelled"`), 2)
}

func TestInitSaysWhatACopyIsMissing(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a check")
	p := newProject(t)
	home := t.TempDir()
	try := func() *Command { return p.shell("lib", "init").With("DSH_MCP_HOME="+home, "NPM_TOKEN=hush") }
	Mentions(t, try().Exits(0).Out.String(), "Wrote", "There is no check")

	const settings = "setup: touch ready\ncheck: test -e ready && cat out/built\n"
	p.write("out/built", "built\n")
	p.write(".dshbridge.yaml", settings)
	Mentions(t, try().Exits(1).Out.String(), "Kept", "the check exited with code 1", "| cat: out/built", "lacks: out/", "include:", "NPM_TOKEN")
	p.holds(map[string]string{".dshbridge.yaml": settings, "ready": ""})

	p.write(".dshbridge.yaml", settings+"include: [out/]\n")
	Mentions(t, try().Exits(0).Out.String(), "passes in a copy")
	left, _ := filepath.Glob(filepath.Join(home, "work", "t*", "*"))
	Same(t, "the copies and tasks that are left", left, nil)
}
