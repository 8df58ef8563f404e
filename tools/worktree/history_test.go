package worktree

import "testing"

func TestShelvedWorkIsNotPassedOver(t *testing.T) {
	const onBranch = `git checkout -qb topic/x; echo two >> a; git commit -qam work; git checkout -q -;`
	for _, c := range []struct{ name, work, names, remedy, want string }{
		{"a new branch", onBranch, "branch topic/x", `git merge -q topic/x`, "one\ntwo\n"},
		{"a packed branch", onBranch + `git gc -q`, "branch topic/x", `git checkout -q topic/x`, "one\ntwo\n"},
		{"the user's branch", `git checkout -q side; echo two >> a; git commit -qam work; git checkout -q -`, "branch side", `git branch -qD side`, "one\n"},
		{"a stash", `echo two >> a; git stash -q`, "the stash", `git stash pop -q`, "one\ntwo\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, committed+`git branch side`)
			task := f.begin("", true)
			f.sh(task.Workdir, c.work)
			_, err := task.Changes(t.Context(), "")
			failsWith(t, err, c.names)

			f.sh(task.Workdir, `echo x > c`)
			equal(t, "A c +1 -0", f.changes(task))
			_, err = task.Apply(t.Context(), Take{}, nil)
			failsWith(t, err, c.names)
			equal(t, "", f.sh(f.dir, `git status --porcelain`))

			f.sh(task.Workdir, c.remedy)
			f.apply(task)
			equal(t, c.want, f.sh(f.dir, `cat a`))
		})
	}
}

func TestOnlyTheTasksOwnCommitsAreShelved(t *testing.T) {
	f := setUp(t, committed+`git checkout -qb side; git commit -qm side --allow-empty; git checkout -q -; echo x >> a; git stash -q; git gc -q`)
	task := f.begin("", true)
	f.sh(task.Workdir, `git branch other side; git commit -qm one --allow-empty; git checkout -qb next; git commit -qm two --allow-empty`)
	equal(t, "", f.changes(task))
	f.apply(task)
}
