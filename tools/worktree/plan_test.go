package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"dshbridge/tools/internal/disk"
)

func TestUntrackedFolders(t *testing.T) {
	for _, c := range []struct{ name, setUp, folder, reason string }{
		{"no git", `:`, "", "not in a git checkout"},
		{"ignored", committed + `mkdir -p build/x`, "build/x", "ignores the folder"},
		{"inside .git", committed, ".git/refs", "inside .git"},
		{"damaged index", committed + `echo junk > .git/index`, "", "index"},
		{"bare", `git init -q --bare`, "", "bare repository"},
		{"UTF-16", committed + `printf 'x\0' > .git/info/exclude`, "", "UTF-16"},
		{"git is missing", committed, "", "install git"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := setUp(t, c.setUp)
			if c.name == "git is missing" {
				t.Setenv("PATH", t.TempDir())
			}
			folder := filepath.Join(f.dir, c.folder)
			equal(t, c.name != "no git" && c.name != "ignored", CanCopy(t.Context(), folder))
			_, err := f.start(folder, true, CopyOptions{})
			failsWith(t, err, c.reason)

			task, err := f.start(folder, false, CopyOptions{})
			must(t, err)
			equal(t, false, task.Tracked)
			_, err = task.Changes(t.Context(), "")
			failsWith(t, err, c.reason)
		})
	}
}

func TestPlanRefusesAtOnceAndLeavesNothing(t *testing.T) {
	f := setUp(t, committed)
	for want, options := range map[string]CopyOptions{"no branch, tag or commit": {Base: "nowhere"}, "../secret": {Include: []string{"../secret"}}} {
		_, err := f.start(f.dir, true, options)
		failsWith(t, err, want)
	}
	_, err := f.start(filepath.Join(f.dir, "a"), false, CopyOptions{})
	failsWith(t, err, "not a folder")
	equal(t, false, disk.Exists(f.store))
}

func TestPlanMakesAnEmptyFolderThatStartFillsAnew(t *testing.T) {
	f := setUp(t, `mkdir '.my app'; cd '.my app'; mkdir src; echo x > src/f;`+committed)
	task, err := Plan(t.Context(), filepath.Join(f.store, "tasks", "abc"), filepath.Join(f.store, "locks"), f.dir+"/.my app/src", true, CopyOptions{})
	must(t, err)
	equal(t, filepath.Join(task.Dir, "copy", "my-app-abc", "src"), task.Workdir)
	equal(t, "", f.sh(task.Workdir, `ls -A`))
	for range 2 {
		must(t, task.Start(t.Context(), CopyOptions{}, nil))
		equal(t, "f\n", f.sh(task.Workdir, `ls; : > left`))
	}
	must(t, os.Chmod(task.Workdir, 0o500))
	must(t, task.Remove())
	equal(t, false, disk.Exists(task.Dir))
}

func TestFork(t *testing.T) {
	f := setUp(t, committed)
	parent := f.begin("", true)
	f.sh(parent.Workdir, `echo parent >> a`)
	fork, err := f.start(parent.Workdir, false, CopyOptions{})
	must(t, err)
	f.sh(fork.Workdir, `echo fork >> b`)
	equal(t, "M b +1 -0", f.changes(fork))
	must(t, fork.Remove())
	equal(t, "M a +1 -0, M b +1 -0", f.changes(parent))
}
