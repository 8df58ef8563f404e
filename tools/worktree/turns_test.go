package worktree

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"dshbridge/tools/journal"
)

// turn plays one turn of the agent's.
func (f *fixture) turn(task *Tree, script string) {
	f.Helper()
	must(f, task.BeginTurn(f.Context()))
	f.sh(task.Workdir, script)
	must(f, task.EndTurn(f.Context()))
}

func (f *fixture) inspect(task *Tree) Inspection {
	f.Helper()
	seen, err := task.Inspect(f.Context())
	must(f, err)
	return seen
}

// The twin gets only the user's edits.
func TestOnlyTurnsCountInPlace(t *testing.T) {
	for _, c := range []struct{ name, setUp, first, between, second, after, want string }{
		{name: "other files", first: `echo x >> a`, between: `echo mine >> b; echo essay > notes`, second: `echo y > c`, after: `echo more >> notes`,
			want: "M a +1 -0, A c +1 -0"},
		{name: "the same file", first: `edit s/^2$/x/ long`, between: `edit s/^10$/mine/ long`, second: `edit s/^18$/y/ long`, after: `edit s/^6$/mine/ long`,
			want: "M long +2 -2"},
		{name: "a file of the user's is edited", between: `seq 9 > notes; chmod 600 notes`, second: `edit s/5/x/ notes`, want: "M notes +1 -1"},
		{name: "a file of the user's is deleted", between: `echo essay > notes; chmod 600 notes`, second: `rm notes`, want: "D notes +0 -1"},
		{name: "a pull", first: `echo x > c`, between: `git rm -q b; echo theirs >> a; git commit -qam pulled`, second: `echo y >> a`, want: "M a +1 -0, A c +1 -0"},
		{name: "a turn takes back the one before", first: `echo x >> a; echo x > c`, between: `echo mine >> b`, second: `echo one > a; rm c`},
		{name: "the user clones a repository", first: `echo x >> a`, between: `git init -q lib; echo code > lib/f`, second: `echo y >> a`, want: "M a +2 -0"},
		{name: "the agent makes a repository", first: `git init -q app; echo x > app/f`, second: `echo y >> app/f; echo z > app/g`, want: "A app/f +2 -0, A app/g +1 -0"},
		{name: "converted line ends", setUp: `git config core.autocrlf true`, between: `printf '1\r\n2\n' > c`, second: `echo 3 >> c`, want: "M c +1 -0"},
		{name: "the user drops an ignore rule", setUp: `mkdir build; echo data > build/db; sleep 0.02`, between: `: > .gitignore`, second: `echo y >> a`, want: "M a +1 -0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, committed+c.setUp)
			twin := setUp(t, committed+c.setUp+"\n"+c.between+"\n"+c.after)
			task := f.begin("", false)
			f.turn(task, c.first)
			f.sh(f.dir, c.between)
			f.turn(task, c.second)
			f.sh(f.dir, c.after)
			equal(t, c.want, f.changes(task))
			equal(t, nil, f.inspect(task).LeftOut)

			worked := f.contents(f.dir)
			f.undo(task)
			f.sh(f.dir, `rm -rf app`) // its .git is no file of the task's
			equal(t, twin.contents(twin.dir), f.contents(f.dir))
			const permissions = `ls -l | grep notes | cut -c1-10`
			equal(t, twin.sh(twin.dir, permissions), f.sh(f.dir, permissions))
			equal(t, "", f.changes(task))
			equal(t, false, task.IsInCheckout())

			equal(t, true, f.undo(task).Redone)
			equal(t, worked, f.contents(f.dir))
			equal(t, c.want, f.changes(task))
		})
	}
}

func TestAnOpenTurnCountsUpToNow(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", false)
	f.turn(task, `edit s/^2$/x/ long`)
	f.sh(f.dir, `edit s/^10$/mine/ long`)
	must(t, task.EndTurn(t.Context()))
	must(t, task.BeginTurn(t.Context()))
	f.sh(f.dir, `edit s/^18$/y/ long; mkdir build; echo x > build/report`)
	must(t, task.BeginTurn(t.Context()))
	diff, err := task.Diff(t.Context(), "long")
	must(t, err)
	must(t, os.WriteFile(f.dir+"/../diff", []byte(diff), 0o600))
	equal(t, "-2\n+x\n-18\n+y\n", f.sh(f.dir, `grep '^[-+][^-+]' ../diff`))
	must(t, task.EndTurn(t.Context()))
	equal(t, []string{"build/ (ignored)"}, f.inspect(task).LeftOut)
}

func TestWhatAnUndoRemovedCanBeHadBackAfterMorePrompts(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", false)
	f.turn(task, `echo first > c`)
	f.undo(task)
	f.turn(task, `:`)
	equal(t, false, task.IsInCheckout())
	f.turn(task, `echo second > c`)
	equal(t, "A c +1 -0", f.changes(task))
	for _, want := range []string{"", "second\n", "", "first\n", "", "second\n"} {
		equal(t, 1, f.undo(task).Earlier)
		equal(t, want, f.sh(f.dir, `cat c 2> /dev/null || :`))
	}
	f.turn(task, `echo third >> c`)
	equal(t, "A c +2 -0", f.changes(task))
	f.undo(task)
	equal(t, "", f.sh(f.dir, `git status --porcelain`))
}

func TestFingerprintInPlaceIsOfTheFolder(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", false)
	f.turn(task, `echo x >> a; rm b; echo x > c`)
	passed := f.inspect(task)
	f.turn(task, `git add -A; git commit -qm work`)
	equal(t, passed.Fingerprint, f.inspect(task).Fingerprint)
	f.sh(f.dir, `echo mine >> long`)
	edited := f.inspect(task)
	equal(t, passed.ID, edited.ID)
	equal(t, false, passed.Fingerprint == edited.Fingerprint)
}

// storeAsBefore leaves what 17c5283 stored at the end of a turn that changed those files.
func (f *fixture) storeAsBefore(task *Tree, paths ...string) {
	f.Helper()
	must(f, os.RemoveAll(task.path(turnsFile)))
	root, err := task.openTarget()
	must(f, err)
	defer root.Close()
	set, err := task.journal().New(kindTurn)
	must(f, err)
	defer set.Close()
	for _, path := range paths {
		content, err := readContent(root, path)
		must(f, errors.Join(err, set.Add(path, nil, journal.Content{}, content)))
	}
	must(f, set.Record(oldTurnRecord))
}

func TestTasksInPlaceOfAnOlderBridge(t *testing.T) {
	const want = "M c +1 -0, A d/new +1 -0, D old +0 -1"
	begin := func(t *testing.T) (*fixture, *Tree, map[string]string) {
		f := setUp(t, `echo '* text=auto' > .gitattributes; mkdir sub; printf '1\r\n' > sub/c; echo x > sub/old;`+committed+`printf '2\r\n' >> sub/c`)
		task := f.begin("sub", false)
		before := f.contents(f.dir + "/sub")
		f.sh(task.Workdir, `printf '3\r\n' >> c; mkdir d; echo x > d/new; rm old`)
		return f, task, before
	}
	t.Run("with the end of its turn", func(t *testing.T) {
		f, task, before := begin(t)
		f.storeAsBefore(task, "c", "d/new", "old")
		f.sh(task.Workdir, `echo essay > notes`)
		equal(t, want, f.changes(task))
		f.undo(task)
		f.sh(task.Workdir, `rm notes`)
		equal(t, before, f.contents(task.Workdir))
	})
	t.Run("without one", func(t *testing.T) {
		f, task, before := begin(t)
		must(t, os.Remove(task.path(turnsFile)))
		equal(t, want, f.changes(task))
		f.undo(task)
		equal(t, before, f.contents(task.Workdir))
	})
	t.Run("in the middle of a later turn", func(t *testing.T) {
		f, task, _ := begin(t)
		f.storeAsBefore(task, "c", "d/new", "old")
		f.sh(task.Workdir, `echo y > z`)
		must(t, task.EndTurn(t.Context()))
		equal(t, want+", A z +1 -0", f.changes(task))
	})
	t.Run("undone", func(t *testing.T) {
		f, task, _ := begin(t)
		f.storeAsBefore(task, "c", "d/new", "old")
		worked := f.contents(f.dir)
		f.undo(task)
		must(t, os.Remove(task.path(turnsFile)))
		equal(t, false, task.IsInCheckout())
		must(t, task.EndTurn(t.Context()))
		equal(t, true, f.undo(task).Redone)
		equal(t, worked, f.contents(f.dir))
	})
}

func TestHalfOfAnotherTasksApplyIsNeverRead(t *testing.T) {
	f := setUp(t, committed)
	between := f.begin("", false)
	f.turn(between, `:`)
	within := f.begin("", false)
	unstarted, err := Plan(t.Context(), f.store+"/tasks/new", f.store+"/locks", f.dir, true, CopyOptions{})
	must(t, err)
	unlock, err := within.lockCheckout(t.Context())
	must(t, err)
	defer unlock()
	for name, read := range map[string]func(context.Context) error{
		"BeginTurn": between.BeginTurn,
		"EndTurn":   within.EndTurn,
		"Start":     func(ctx context.Context) error { return unstarted.Start(ctx, CopyOptions{}, nil) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		if err := read(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s did not wait: %v", name, err)
		}
		cancel()
	}
}
