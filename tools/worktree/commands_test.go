package worktree

import (
	"crypto/rand"
	"testing"
)

// command plays a run of setup or the check, and returns the files of the work that it rewrote.
func (f *fixture) command(task *Tree, script string) []string {
	f.Helper()
	key := rand.Text()
	must(f, task.BeginCommand(f.Context(), key))
	f.sh(task.Workdir, script)
	must(f, task.BeginCommand(f.Context(), key)) // as a supervisor that joins the run does
	rewritten, err := task.EndCommand(f.Context())
	must(f, err)
	return rewritten
}

func inCopyAndInPlace(t *testing.T, test func(t *testing.T, isolate bool)) {
	for name, isolate := range map[string]bool{"in a copy": true, "in place": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, isolate)
		})
	}
}

func TestWhatACommandWritesIsNoChange(t *testing.T) {
	inCopyAndInPlace(t, func(t *testing.T, isolate bool) {
		f := setUp(t, committed)
		task := f.begin("", isolate)
		equal(t, nil, f.command(task, `echo locked >> long; mkdir build; echo x > build/dep`))
		f.turn(task, `echo x >> a; echo x > c`)
		equal(t, []string{"c"}, f.command(task, `echo formatted >> c; echo 90 > coverage; rm b`))
		equal(t, "M a +1 -0, A c +2 -0", f.changes(task))
		passed := f.inspect(task)
		equal(t, nil, passed.LeftOut)

		equal(t, nil, f.command(task, `echo 91 > coverage`))
		equal(t, passed.ID, f.inspect(task).ID)
		if isolate {
			equal(t, passed.Fingerprint, f.inspect(task).Fingerprint)
			f.apply(task)
			equal(t, " M a\n?? c\n", f.sh(f.dir, `git status --porcelain`))
		} else {
			f.undo(task)
			equal(t, " D b\n M long\n?? coverage\n", f.sh(f.dir, `git status --porcelain`))
		}
	})
}

func TestOutputThatTheAgentChangesIsItsWork(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.command(task, `echo locked >> a`)
	f.turn(task, `echo more >> a`)
	equal(t, "M a +2 -0", f.changes(task))
}

func TestOutputThatTheAgentMakesTooIsItsWork(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.command(task, `echo generated | tee a c coverage`)
	f.turn(task, `sleep 0.02; echo generated | tee a c`)
	equal(t, nil, f.command(task, `echo generated | tee a c coverage`))
	equal(t, "M a +1 -1, A c +1 -0", f.changes(task))
}

func TestAnAbandonedCommandCountsAsTheTasks(t *testing.T) {
	inCopyAndInPlace(t, func(t *testing.T, isolate bool) {
		f := setUp(t, committed)
		task := f.begin("", isolate)
		must(t, task.BeginCommand(t.Context(), "check"))
		f.sh(task.Workdir, `echo x >> a`)
		must(t, task.AbandonCommand())
		_, err := task.EndCommand(t.Context())
		must(t, err)
		equal(t, "M a +1 -0", f.changes(task))
	})
}

func TestOutputGivesWayToARefresh(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.command(task, `echo locked >> a; echo generated > c`)
	f.sh(f.dir, `echo mine | tee -a a c`)
	clashes, err := task.Refresh(t.Context(), nil)
	must(t, err)
	equal(t, nil, clashes)
	equal(t, f.contents(f.dir), f.contents(task.Workdir))
	equal(t, "", f.changes(task))
}

func TestACommandsWritesToIncludedFilesAreNotLeftOut(t *testing.T) {
	f := setUp(t, committed+`mkdir build; echo x > build/old`)
	task, err := f.start(f.dir, true, CopyOptions{Include: []string{"build"}})
	must(t, err)
	f.command(task, `echo y > build/new`)
	equal(t, nil, f.inspect(task).LeftOut)
	f.turn(task, `echo patched >> build/old`)
	equal(t, []string{"build/ (included)"}, f.inspect(task).LeftOut)
}

func TestATaskThatHasNotStartedHasNothingToRecord(t *testing.T) {
	inCopyAndInPlace(t, func(t *testing.T, isolate bool) {
		f := setUp(t, committed)
		task, err := Plan(t.Context(), f.store+"/tasks/new", f.store+"/locks", f.dir, isolate, CopyOptions{})
		must(t, err)
		must(t, task.Protect(t.Context(), nil))
		f.turn(task, `:`)
		equal(t, nil, f.command(task, `:`))
		must(t, task.AbandonCommand())
		equal(t, "", f.inspect(task).ID)
	})
}
