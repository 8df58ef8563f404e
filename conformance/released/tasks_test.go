package released

import (
	"maps"
	"path/filepath"
	"slices"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

// files are the contents of a folder's files, by name. "" is no file.
type files map[string]string

func (f files) with(changed files) files {
	merged := maps.Clone(f)
	maps.Copy(merged, changed)
	return merged
}

// Each task has a project of its own, which begins as before. The usual work makes it as after.
var (
	before = files{"a.txt": "old\n", "b.txt": "old\n", "gone.txt": "old\n", "added.txt": "", "notes.txt": "uncommitted\n", ".env": "ignored\n"}
	after  = before.with(files{"a.txt": "new\n", "b.txt": "new\n", "gone.txt": "", "added.txt": "new\n"})

	work        = dshtest.Bash("echo new > a.txt; echo new > b.txt; rm gone.txt; echo new > added.txt")
	workedFiles = []string{"a.txt", "added.txt", "b.txt", "gone.txt"}

	// runCheck is for the releases in which the agent ran the check.
	runCheck = dshtest.Obey("check")
	report   = dshtest.Say("The report.")
	runaway  = rig.Prompt(work, dshtest.Bash("true"), dshtest.Bash("true"), dshtest.Bash("sleep 60"))

	inCopy  = rig.Merge(rig.Prompt(work, report), rig.Args{"isolate": true, "include": []string{".env"}})
	inPlace = rig.Merge(rig.Prompt(work, report), rig.Args{"isolate": false})
	checked = rig.Merge(inCopy, rig.Prompt(work, runCheck, report), rig.Args{"check": "grep -q new a.txt", "protect": []string{"notes.txt"}})
)

// A storedTask is one state in which a release can leave a task.
type storedTask struct {
	name     string
	delegate rig.Args   // how the release began it
	then     func(task) // what the release did with it afterwards, if anything
	listed   row        // how this build must list it
	opens    func(task) // what this build must be able to do with it
}

// A row is what the list of tasks says of one.
type row struct {
	State, Status, Check string
	Files                int
}

var storedTasks = []storedTask{
	{
		name: "open", delegate: inCopy, listed: row{"open", "completed", "", 4},
		opens: func(t task) {
			t.showsTheWork()
			t.Wait().Says(report.Text).Has("turn", 1)
			t.Play(dshtest.Bash("cat .env >> added.txt")).Succeeds().Has("turn", 2)
			t.appliesAndUndoes(after.with(files{"added.txt": "new\nignored\n"}), before)
		},
	},
	{
		name: "kept", delegate: inCopy, listed: row{"kept", "completed", "", 4},
		then:  func(t task) { t.close("keep").Succeeds() },
		opens: task.holdsTheWork,
	},
	{
		name: "applied", delegate: inCopy, listed: row{"applied", "completed", "", 4},
		then: func(t task) { t.close("apply").Succeeds() },
		opens: func(t task) {
			t.showsTheWork()
			t.projectHas(after)
			t.write(t.project, "notes.txt", "later\n")
			t.undo()
			t.projectHas(before.with(files{"notes.txt": "later\n"}))
			t.write(t.project, "notes.txt", before["notes.txt"])
			t.holdsTheWork()
		},
	},
	{
		name: "partly-applied", delegate: inCopy, listed: row{"applied", "completed", "", 4},
		then: func(t task) { t.close("apply", rig.Args{"paths": []string{"a.txt"}}).Succeeds() },
		opens: func(t task) {
			t.projectHas(before.with(files{"a.txt": "new\n"}))
			t.comesBack()
		},
	},
	{
		name: "branched", delegate: inCopy, listed: row{"branched", "completed", "", 4},
		then: func(t task) { t.close("branch", rig.Args{"branch": "the-work"}).Succeeds() },
		opens: func(t task) {
			t.comesBack()
			rig.Same(t.T, "the branch's file", t.exec("git", "-C", t.project, "show", "the-work:a.txt"), "new")
		},
	},
	{
		name: "discarded", delegate: inCopy, listed: row{"discarded", "completed", "", 4},
		then:  func(t task) { t.close("discard").Succeeds() },
		opens: task.comesBack,
	},
	{
		name: "undone", delegate: inCopy, listed: row{"kept", "completed", "", 4},
		then: func(t task) {
			t.close("apply").Succeeds()
			t.undo()
		},
		opens: task.holdsTheWork,
	},
	{
		name: "killed-then-applied", delegate: inCopy, listed: row{"open", "completed", "", 4},
		then: task.killDuringApply,
		opens: func(t task) {
			t.appliesAndUndoes(after, before)
			t.leftNothingStaged()
		},
	},
	{
		name: "killed-then-discarded", delegate: inCopy, listed: row{"open", "completed", "", 4},
		then: task.killDuringApply,
		opens: func(t task) {
			t.close("discard").Succeeds()
			t.projectHas(before)
			t.leftNothingStaged()
			t.comesBack()
		},
	},
	{
		name: "clashed", delegate: inCopy, listed: row{"open", "completed", "", 4},
		then: func(t task) {
			t.write(t.project, "a.txt", "mine\n")
			t.spend(t.Send(rig.Prompt(dshtest.Say("Not now.")), rig.Args{"refresh": true}).Succeeds())
		},
		opens: func(t task) {
			mine := before.with(files{"a.txt": "mine\n"})
			rig.Mentions(t.T, t.diff(), "+<<<<<<<", " mine\n")
			t.close("apply").Fails("a.txt")
			t.projectHas(mine)
			t.Play(dshtest.Bash("echo both > a.txt")).Succeeds()
			t.appliesAndUndoes(after.with(files{"a.txt": "both\n"}), mine)
		},
	},
	{
		name: "in-place", delegate: inPlace, listed: row{"open", "completed", "", 4},
		opens: func(t task) {
			t.showsTheWork()
			t.write(t.project, "notes.txt", "later\n")
			t.undo()
			t.projectHas(before.with(files{"notes.txt": "later\n"}))
		},
	},
	{
		name: "in-place-undone", delegate: inPlace, listed: row{"open", "completed", "", 0},
		then: task.undo,
		opens: func(t task) {
			t.projectHas(before)
			t.undo()
			t.projectHas(after)
		},
	},
	{
		name: "in-place-closed", delegate: inPlace, listed: row{"applied", "completed", "", 4},
		then: func(t task) { t.Call("dsh_close_session").Succeeds() },
		opens: func(t task) {
			t.undo()
			t.projectHas(before)
		},
	},
	{
		name: "passed", delegate: checked, listed: row{"open", "completed", "passed", 4},
		opens: func(t task) {
			t.Wait().Succeeds().Has("check.status", "passed").Has("check.command", checked["check"])
			t.holdsTheWork()
		},
	},
	{
		name: "passed-then-broken", delegate: checked, listed: row{"open", "completed", "passed", 4},
		opens: func(t task) {
			t.write(t.Dir, "a.txt", "broken\n")
			t.close("apply").Fails().Has("code", "check-not-passed")
			t.projectHas(before)
		},
	},
	{
		name: "check-failed", listed: row{"open", "check-failed", "failed", 4},
		delegate: rig.Merge(checked, rig.Prompt(work, runCheck, report, runCheck, report), rig.Args{"check": "grep mended a.txt", "check_rounds": 1}),
		opens: func(t task) {
			t.Wait().Is("check-failed").Has("check.exitCode", 1).Has("check.rounds", 1)
			t.close("apply").Fails().Has("code", "check-not-passed")
			t.Play(dshtest.Bash("echo mended > a.txt; echo x > notes.txt"), runCheck, report, runCheck).Is("check-failed").Has("check.rounds", 1)
			t.Play(dshtest.Bash("echo uncommitted > notes.txt"), runCheck, report).Succeeds().Has("check.status", "passed")
			t.appliesAndUndoes(after.with(files{"a.txt": "mended\n"}), before)
		},
	},
	{
		name: "over-limit", delegate: rig.Merge(inCopy, runaway, rig.Args{"max_steps": 2}), listed: row{"open", "over-limit", "", 4},
		opens: func(t task) {
			t.Wait().Is("over-limit")
			t.showsTheWork()
			t.Play(dshtest.Bash("true"), dshtest.Bash("true"), dshtest.Bash("sleep 60")).Is("over-limit")
			t.holdsTheWork()
		},
	},
	{
		name: "forked", delegate: inCopy, listed: row{"open", "completed", "", 5},
		then: func(t task) {
			t.remember("fork", t.Client.Call("dsh_delegate", forkOf(t.ID)).Succeeds())
		},
		opens: func(t task) {
			fork := t.named("fork")
			t.Client.Call("dsh_delegate", forkOf(t.ID)).Succeeds().Has("sessionId", fork.ID)
			fork.changes("forked.txt")
			t.appliesAndUndoes(after.with(files{"forked.txt": "new\n"}), before.with(files{"forked.txt": ""}))
		},
	},
	{
		// Its bridge is killed during the turn, so no bridge has seen the end.
		name: unwatched, delegate: rig.Merge(inCopy, rig.Prompt(rig.Gate(), work, report)), listed: row{"open", "completed", "", 4},
		opens: task.holdsTheWork,
	},
}

const unwatched = "unwatched"

func forkOf(parent string) rig.Args {
	return rig.Merge(rig.Prompt(dshtest.Bash("echo new > forked.txt")), rig.Args{"fork_from": parent, "prompt_id": promptID})
}

// A task is one of a workshop's, with the user's folder for which it was begun.
type task struct {
	*workshop
	rig.Session
	name    string
	project string
}

func (t task) close(changes string, more ...rig.Args) rig.Result {
	t.Helper()
	return t.Call("dsh_close_session", rig.Merge(rig.Args{"changes": changes}, more...))
}

func (t task) undo() {
	t.Helper()
	t.Call("dsh_undo_task").Succeeds()
}

func (t task) diff() string {
	t.Helper()
	return t.Call("dsh_get_changes").Succeeds().Diff
}

func (t task) changes(want ...string) {
	t.Helper()
	var changed []string
	for _, file := range t.Call("dsh_get_changes").Succeeds().Files {
		changed = append(changed, file.Path)
	}
	slices.Sort(changed)
	rig.Same(t.T, "the changed files", changed, want)
}

func (t task) projectHas(want files) {
	t.Helper()
	got := files{}
	for name := range want {
		got[name] = ""
		if rig.Exists(t.project, name) {
			got[name] = t.read(t.project, name)
		}
	}
	rig.Same(t.T, "the project's files", got, want)
}

func (t task) showsTheWork() {
	t.Helper()
	t.changes(workedFiles...)
	rig.Mentions(t.T, t.diff(), "+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n", "--- a/gone.txt\n+++ /dev/null\n")
}

func (t task) appliesAndUndoes(applied, undone files) {
	t.Helper()
	t.close("apply").Succeeds()
	t.projectHas(applied)
	t.undo()
	t.projectHas(undone)
}

// holdsTheWork requires a copy whose work is whole, and not in the project.
func (t task) holdsTheWork() {
	t.Helper()
	t.projectHas(before)
	t.showsTheWork()
	t.appliesAndUndoes(after, before)
}

// comesBack requires that an undo brings a closed copy back.
func (t task) comesBack() {
	t.Helper()
	t.undo()
	t.holdsTheWork()
}

func (t task) leftNothingStaged() {
	t.Helper()
	staged, err := filepath.Glob(filepath.Join(t.project, ".dshbridge-apply-*"))
	rig.Must(t.T, err)
	rig.Same(t.T, "what is left staged", staged, nil)
}
