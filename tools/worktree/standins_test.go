package worktree

import "testing"

func TestNoLinkLeadsFromACopyToTheCheckout(t *testing.T) {
	f := setUp(t, `mkdir ../kit; echo kit > ../kit/k; ln -s repo ../alias; up=$(basename "$(dirname "$PWD")")
		ln -s "$PWD/a" full; ln -s ../repo/a near; ln -s ../alias/a aliased; ln -s "../../$up/repo/a" far
		ln -s ../kit/k beside; ln -s "../../$up/kit/k" outside;`+committed+`ln -s "$PWD/a" untracked; mkdir build; ln -s "$PWD/a" build/included`)
	before := f.sh(f.dir, `readlink full near aliased far beside outside untracked`)
	task := f.beginWith("", CopyOptions{Include: []string{"build"}})
	equal(t, "", f.changes(task))
	equal(t, "task\nkit\n", f.sh(task.Workdir, `git status --short; git reset -q --hard; echo task > a; git add -A; git commit -qm task
		cat full near aliased far untracked build/included beside outside | uniq`))
	equal(t, "a\n", f.sh(task.Workdir, `git show --format= --name-only`))

	f.sh(f.dir, `ln -s "$PWD/a" later; ln -sf "$PWD/b" untracked`)
	equal(t, 0, len(f.refresh(task)))
	equal(t, "task\nb\n", f.sh(task.Workdir, `cat later; readlink untracked`))
	equal(t, "M a +1 -1", f.changes(task))

	f.sh(f.dir, `ln -sf "$PWD/a" untracked`)
	f.apply(task)
	equal(t, before, f.sh(f.dir, `readlink full near aliased far beside outside untracked`))
}

func TestATaskCanChangeALinkThatWasPointedAtTheCopy(t *testing.T) {
	f := setUp(t, `ln -s "$PWD/a" full;`+committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `ln -sf b full`)
	f.apply(task)
	equal(t, "b\n", f.sh(f.dir, `readlink full`))
}

func TestNothingLeadsFromASubmodulesCopyToTheCheckout(t *testing.T) {
	f := setUp(t, withSubmodules+`ln -s "$PWD/a" lib/full; ln -s ../a lib/near; echo "$PWD/a" > lib/path.o`)
	task := f.beginWith("", CopyOptions{Include: []string{"*.o"}})
	equal(t, "task\ntask\ntask\n", f.sh(task.Workdir, `echo task > a; cat lib/full lib/near "$(cat lib/path.o)"`))
}

func TestNothingLeadsFromATrialToTheCheckout(t *testing.T) {
	f := withRealLFS(t, `mkdir build ../kit; echo kit > ../kit/k; echo "$PWD/a" > build/path; ln -s "$PWD/a" full; git add full; git commit -qm link`)
	options := CopyOptions{Include: []string{"build"}}
	task := f.beginWith("", options)
	f.sh(task.Workdir, addHeader+`echo task > a; ln -s "`+f.dir+`/a" added`)
	for _, take := range []Take{{}, {Branch: &BranchRequest{}}} {
		trial := f.try(task, take, options)
		equal(t, "tried\nkit\nid\n1\n", f.sh(trial.Workdir, `echo tried > a; cat full added ../repo/a "$(cat build/path)" | uniq; cat ../kit/k; head -2 m.csv`))
	}
}

func TestAChildHasItsParentsLFSContentAndLinks(t *testing.T) {
	f := withRealLFS(t, ``)
	parent := f.begin("", true)
	f.sh(parent.Workdir, addHeader+`ln -s "`+f.dir+`/a" added`)
	child, err := f.start(f.dir, true, CopyOptions{}, parent)
	must(t, err)
	equal(t, "id\n1\nchild\n", f.sh(child.Workdir, `head -2 m.csv; echo child > a; cat added; echo 1001 >> m.csv`))
	equal(t, "M a +1 -1, M m.csv +1 -0", f.changes(child))
	f.apply(parent)
	f.apply(child)
	equal(t, f.sh(f.dir, `echo id; seq 1001`), f.sh(f.dir, `cat m.csv`))
}
