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
