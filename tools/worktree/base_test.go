package worktree

import "testing"

func TestACopyStartsFromItsBase(t *testing.T) {
	f := setUp(t, committed+`git branch old; git tag -a v1 -m v1; git update-ref refs/remotes/origin/theirs HEAD
		echo two >> a; echo .env >> .gitignore; git commit -qam two; echo mine >> b; touch untracked .env`)
	for base, head := range map[string]string{"old": "old", "v1": "HEAD", "HEAD~1": "HEAD", "origin/theirs": "HEAD"} {
		task := f.beginWith("", CopyOptions{Base: base, Include: []string{".env"}})
		equal(t, "one\none\n.env\n"+head+"\nstart\n",
			f.sh(task.Workdir, `cat a b; ls .env; test ! -e untracked; git status --short; git rev-parse --abbrev-ref HEAD; git log --format=%s`))
		equal(t, "", f.changes(task))
	}
	task := f.beginWith("", CopyOptions{Base: "old"})
	f.sh(task.Workdir, `edit 's/^1$/first/' long`)
	f.apply(task)
	equal(t, "one\ntwo\none\nmine\nfirst\n", f.sh(f.dir, `cat a b; head -1 long`))

	for base, want := range map[string]string{
		"nope": "no branch, tag or commit", "--all": "no branch", "^old": "no branch", "old..HEAD": "no branch", "HEAD:a": "no branch", "theirs": "give origin/theirs",
	} {
		_, err := f.start(f.dir, true, CopyOptions{Base: base})
		failsWith(t, err, want)
	}
}

func TestABaseInWhichTheTasksFolderIsALinkIsRefused(t *testing.T) {
	for _, target := range []string{".", ".git", "../outside"} {
		f := setUp(t, committed+`ln -s `+target+` sub; git add sub; git commit -qm link; git tag old; rm sub; mkdir -p sub/deep`)
		for _, folder := range []string{"sub", "sub/deep"} {
			_, err := f.start(f.dir+"/"+folder, true, CopyOptions{Base: "old"})
			failsWith(t, err, "no folder in base old")
		}
	}
}

func TestATaskInASubfolderHasItsRepositoryInThatFolder(t *testing.T) {
	f := setUp(t, committed+`mkdir sub; echo one > sub/c; git add .; git commit -qm sub`)
	task := f.begin("sub", true)
	outside := func() map[string]string {
		stamps := f.stamps(task.tree())
		for name := range f.stamps(task.Workdir) {
			delete(stamps, name)
		}
		return stamps
	}
	before := outside()
	equal(t, task.tree()+"\n", f.sh(task.Workdir, `echo two >> c; git add -A; git commit -qm two; git clean -qfdx
		echo three >> c; git stash -qa; git stash drop -q; git status --short; git rev-parse --show-toplevel`))
	equal(t, before, outside())
	equal(t, "M c +1 -0", f.changes(task))
}

func TestApplyWarnsOfABaseThatTheCheckoutIsNotOn(t *testing.T) {
	f := setUp(t, committed+`git branch -M main; git tag v1; git checkout -qb side; git commit -qm side --allow-empty
		git update-ref refs/remotes/origin/side HEAD; git checkout -q main; git commit -qm more --allow-empty`)
	for base, want := range map[string][]string{
		"v1": nil, "HEAD~1": nil, "main": nil,
		"side":        {"The task began on branch side, and was applied on branch main."},
		"origin/side": {"The task began on origin/side, and was applied on branch main."},
	} {
		taken, err := f.beginWith("", CopyOptions{Base: base}).Apply(t.Context(), Take{}, nil)
		must(t, err)
		equal(t, want, taken.Warnings)
	}
}
