package worktree

import (
	"strings"
	"testing"
)

// ahead has a commit and uncommitted work that origin/main lacks.
const ahead = committed + `git update-ref refs/remotes/origin/main HEAD; echo unpushed > c; git add c; git commit -qm local
	edit s/^2$/mine/ long; echo essay > notes; rm b;`

func TestMovingToAnotherCommitDeletesNothing(t *testing.T) {
	for name, c := range map[string]struct{ work, want, same string }{
		"a branch from origin":      {`git checkout -qb fix origin/main; echo x >> a`, "M a +1 -0", `echo x >> a`},
		"and a commit":              {`git checkout -qb fix origin/main; echo x >> a; git commit -qam fix`, "M a +1 -0", `echo x >> a`},
		"an edit beside the user's": {`git checkout -qb fix origin/main; edit s/^18$/x/ long`, "M long +1 -1", `edit s/^18$/x/ long`},
		"a hard reset":              {`git reset -q --hard HEAD~1; echo x >> a`, "M a +1 -0", `echo x >> a`},
		"a reset and a stash":       {`git reset -q HEAD~1; git stash -qu; git stash drop -q; echo x >> a`, "M a +1 -0", `echo x >> a`},
		"a soft reset":              {`git reset -q --soft HEAD~1; echo x >> notes`, "M notes +1 -0", `echo x >> notes`},
		"an amended commit":         {`edit s/^3$/x/ long; git commit -qa --amend -m fix`, "M long +1 -1", `edit s/^3$/x/ long`},
		"an orphan branch":          {`git switch -q --orphan new; git checkout -q origin/main -- .; echo unpushed > c; echo x >> a`, "M a +1 -0", `echo x >> a`},
		"there and back":            {`git checkout -q origin/main; git checkout -q -; rm notes`, "D notes +0 -1", `rm notes`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, ahead)
			twin := setUp(t, ahead+c.same)
			task := f.begin("", true)
			f.sh(task.Workdir, c.work)
			equal(t, c.want, f.changes(task))
			f.apply(task)
			equal(t, twin.contents(twin.dir), f.contents(f.dir))
		})
	}
}

func TestARefreshBringsBackWhatTheAgentDropped(t *testing.T) {
	f := setUp(t, ahead)
	task := f.begin("", true)
	f.sh(task.Workdir, `git checkout -qb fix origin/main; edit s/^2$/x/ long`)
	equal(t, true, strings.Contains(strings.Join(f.inspect(task).LeftOut, "\n"), "notes (the agent moved"))
	equal(t, []string{"long"}, f.conflicts(task))
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{}}, nil)
	failsWith(t, err, "long (the agent moved")

	clashes, err := task.Refresh(t.Context(), nil)
	must(t, err)
	equal(t, []Clash{{Path: "long"}}, clashes)
	f.sh(task.Workdir, `test ! -e b; edit '/^[<=>]/d' long; rm notes`)
	equal(t, "M long +1 -0, D notes +0 -1", f.changes(task))
	f.apply(task)
	equal(t, "unpushed\nx\nmine\n", f.sh(f.dir, `cat c; grep '[a-z]' long`))
}

func TestABranchFromAnotherCommitHasOnlyTheAgentsWork(t *testing.T) {
	f := setUp(t, ahead)
	task := f.begin("", true)
	f.sh(task.Workdir, `git checkout -qb fix origin/main; echo x >> a; git commit -qam fix`)
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{Name: "work"}}, nil)
	must(t, err)
	equal(t, "fix\n\na\n", f.sh(f.dir, `git log --format=%s --name-only HEAD..work`))
}
