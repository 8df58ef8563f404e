package worktree

import (
	"path/filepath"
	"strings"
	"testing"
)

// withSubmodules has lib, which holds inner. The branch old has lib one commit earlier.
const withSubmodules = committed + `sub() { git -c protocol.file.allow=always submodule -q "$@"; }
	for name in inner lib; do git init -q ../$name; (cd ../$name; echo one > $name.txt; echo '*.o' > .gitignore; git add .; git commit -qm one); done
	(cd ../lib; sub add "$PWD/../inner" inner; git commit -qm inner)
	sub add --name library "$PWD/../lib" lib; sub update --init --recursive; git commit -qm lib; git branch old
	(cd lib; echo two >> lib.txt; git commit -qam two); git commit -qam two; rm -rf ../lib ../inner;`

func TestSubmodulesAreFilledAsTheUserHasThem(t *testing.T) {
	f := setUp(t, withSubmodules+`echo mine >> lib/lib.txt; touch lib/x.o`)
	before := f.stamps(f.dir)
	task := f.begin("", true)
	equal(t, before, f.stamps(f.dir))
	equal(t, "one\ntwo\nmine\none\n", f.sh(task.Workdir, `git status --short; git submodule -q update --init --recursive; cat lib/lib.txt lib/inner/inner.txt`))
	equal(t, []string{"lib/x.o (ignored)"}, task.NotCopied)
	equal(t, "", f.changes(task))

	old := f.beginWith("", CopyOptions{Base: "old"})
	equal(t, "one\none\n", f.sh(old.Workdir, `git status --short; cat lib/lib.txt lib/inner/inner.txt`))
}

func TestIncludeReachesIntoSubmodules(t *testing.T) {
	f := setUp(t, withSubmodules+`touch lib/x.o lib/y.o lib/inner/x.o`)
	for patterns, want := range map[string]string{
		"x.o":              "lib/inner/x.o\nlib/x.o\n",
		"lib/y.o x/x.o":    "lib/y.o\n",
		"*.o !lib/*/*.o":   "lib/x.o\nlib/y.o\n",
		"**/y.o lib/inner": "lib/inner/x.o\nlib/y.o\n",
	} {
		task := f.beginWith("", CopyOptions{Include: strings.Fields(patterns)})
		equal(t, want, f.sh(task.Workdir, `git status --short; find lib -name '*.o' | sort`))
		equal(t, []string{"lib"}, task.Submodules())
	}
}

func TestSubmodulesThatAreNotCheckedOutAreFilledFromTheirObjects(t *testing.T) {
	skipOnReftable(t)
	f := setUp(t, withSubmodules+`git worktree add -q ../linked old`)
	task, err := f.start(filepath.Join(f.dir, "..", "linked"), true, CopyOptions{})
	must(t, err)
	equal(t, "one\none\n", f.sh(task.Workdir, `git status --short; cat lib/lib.txt lib/inner/inner.txt`))
	equal(t, nil, task.NotCopied)
}

func TestASubmoduleWithoutObjectsStaysEmptyAndIsNamed(t *testing.T) {
	for _, script := range []string{`rm -rf lib .git/modules; mkdir lib`, `rm -rf .git/modules/library/objects/*`} {
		f := setUp(t, withSubmodules+script)
		task := f.begin("", true)
		equal(t, "", f.sh(task.Workdir, `ls -A lib`))
		equal(t, []string{"lib (submodule or nested repository)"}, task.NotCopied)
	}
}

func TestARemovedSubmoduleIsLeftOut(t *testing.T) {
	f := setUp(t, withSubmodules)
	task := f.begin("", true)
	f.sh(task.Workdir, `rm -rf lib`)
	equal(t, []string{"lib (in a submodule or nested repository)"}, f.inspect(task).LeftOut)
}
