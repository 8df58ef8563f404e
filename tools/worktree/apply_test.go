package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

func TestApplyMerges(t *testing.T) {
	for _, c := range []struct{ name, setUp, task, user, show, want string }{
		{"different lines", committed, `edit 2s/2/task/ long`, `edit s/19/user/ long`, `sed -n '2p;19p' long`, "task\nuser\n"},
		{"the same change", committed, `echo two >> a; echo x > c; rm b`, `echo two >> a; echo x > c; rm b`, `cat a c; ls`, "one\ntwo\nx\na\nc\nlong\n"},
		{"run bit and content", committed, `chmod +x a; echo two >> b`, `echo two >> a; chmod +x b`, `test -x a; test -x b; cat a b`, "one\ntwo\none\ntwo\n"},
		{"private file", committed, `echo two >> a`, `chmod 600 a`, `ls -l a | cut -c1-10`, "-rw-------\n"},
		{"committed meanwhile", committed, `edit 2s/2/task/ long`, `edit s/19/user/ long; git commit -qam x`, `git diff --numstat; git diff --cached`, "1\t1\tlong\n"},
		{"a task that writes LF", committed + `git config core.autocrlf true; rm a; git checkout -q a`, `printf 'one\ntwo\n' > a`, ``, `cat a`, "one\r\ntwo\r\n"},
		{"mixed line ends", `git init -q; git config core.autocrlf true; printf '1\r\n2\n3\r\n4\r\n5\n' > c;` + committed,
			`edit s/1/task/ c`, `printf 'user\n' >> c`, `cat c`, "task\r\n2\n3\r\n4\r\n5\nuser\n"},
		{"an eol attribute", `echo 'long text eol=crlf' > .gitattributes;` + committed + `rm long; git checkout -q long`,
			`edit 2s/2/task/ long`, `edit s/19/user/ long`, `sed -n '2p;19p' long`, "task\r\nuser\r\n"},
		{"another branch meanwhile", committed, `edit 2s/2/task/ long; : > a; : > c`, `git checkout -qb x; edit s/19/user/ long; git commit -qam x`, `cat a c; sed -n '2p;19p' long`, "task\nuser\n"},
		{"no final newline", `printf '1\n2\n3\n4' > c;` + committed, `printf x >> c`, `printf '0\n2\n3\n4' > c`, `cat c`, "0\n2\n3\n4x"},
		{"a file linked elsewhere", committed, `echo two >> a`, `ln a ../other`, `cat ../other`, "one\n"},
		{"no links here", committed + `git config core.symlinks false`, `ln -s a l`, ``, `test ! -L l; cat l`, "a"},
		{"no run bits here", `echo x > x; chmod +x x;` + committed + `git config core.filemode false; chmod -x x`, `echo y >> x`, ``, `test ! -x x; cat x`, "x\ny\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, c.setUp)
			task := f.begin("", true)
			f.sh(task.Workdir, c.task)
			f.sh(f.dir, c.user)
			for range 2 {
				f.apply(task)
				equal(t, c.want, f.sh(f.dir, c.show))
			}
		})
	}
}

func TestConflictChangesNothing(t *testing.T) {
	for _, c := range []struct{ name, task, user, want string }{
		{"the same line", `echo x >> a; echo x >> d/f`, `echo y >> a; echo y >> d/f`, "a d/f"},
		{"both add", `echo x > c`, `echo y > c`, "c"},
		{"over an ignored file", `: > .gitignore; mkdir build; echo x > build/f`, `mkdir build; echo y > build/f`, "build/f"},
		{"changed and deleted", `echo x >> a; rm long`, `rm a; echo y >> long`, "a long"},
		{"binary", `printf 'x\n2\n3\n4\0' > bin`, `printf '1\n2\n3\ny\0' > bin`, "bin"},
		{"a link", `echo x >> a`, `rm a; ln -s long a`, "a"},
		{"a folder in the way", `echo x > c`, `mkdir c; echo y > c/f`, "c"},
		{"a file in the way", `mkdir c; echo x > c/f`, `echo y > c`, "c/f"},
		{"a pipe in the way", `echo x > c`, `mkfifo c`, "c"},
		{"a folder that has gained a file", `rm -r d; echo x > d`, `echo y > d/g`, "d"},
		{"a parent that leads outside", `echo x >> d/f; echo x > d/g`, `mv d ../outside; ln -s ../outside d`, "d/f d/g"},
		{"a parent that leads into .git", `mkdir c; echo x > c/post-commit`, `ln -s .git/hooks c`, "c/post-commit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, `mkdir d; echo one > d/f; printf '1\n2\n3\n4\0' > bin;`+committed)
			task := f.begin("", true)
			f.sh(task.Workdir, `echo fine >> b;`+c.task)
			f.sh(f.dir, c.user)
			before := f.changes(task)
			equal(t, c.want, strings.Join(f.conflicts(task), " "))
			equal(t, before, f.changes(task))
		})
	}
}

func TestConflictCanBeMendedInTheCopy(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo task >> a; echo task >> b`)
	f.sh(f.dir, `echo user >> a`)
	f.conflicts(task)
	f.sh(task.Workdir, `git checkout -q a`)
	f.apply(task)
	equal(t, "one\nuser\none\ntask\n", f.sh(f.dir, `cat a b`))
}

func TestRepeatedApplyDoesNotMergeAgain(t *testing.T) {
	f := setUp(t, `printf 'x\nx\nx\nx\n1\n2\n3\nend\n' > c;`+committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `edit 1d c`)
	f.sh(f.dir, `edit 's/^2$/user/' c`)
	for range 3 {
		f.apply(task)
		equal(t, "x\nx\nx\n1\nuser\n3\nend\n", f.sh(f.dir, `cat c`))
	}
}

func TestTasksApplySideBySide(t *testing.T) {
	f := setUp(t, committed)
	var tasks []*Tree
	for _, line := range []int{1, 7, 13, 19} {
		task := f.begin("", true)
		f.sh(task.Workdir, fmt.Sprintf(`edit '%ds/$/ task/' long`, line))
		tasks = append(tasks, task)
	}
	var group errgroup.Group
	for _, task := range tasks {
		group.Go(func() error {
			_, err := task.Apply(t.Context(), Take{}, nil)
			return err
		})
	}
	must(t, group.Wait())
	equal(t, "1 task\n7 task\n13 task\n19 task\n", f.sh(f.dir, `grep task long`))
}

func TestSubfolderTaskStaysInside(t *testing.T) {
	f := setUp(t, `mkdir sub; echo one > sub/a;`+committed)
	inPlace, task := f.begin("sub", false), f.begin("sub", true)
	equal(t, "sub", filepath.Base(task.Workdir))
	f.sh(task.Workdir, `echo in >> a; echo out >> ../a`)
	equal(t, "M ../a +1 -0, M a +1 -0", f.changes(task))
	diff, err := task.Diff(t.Context(), "")
	must(t, err)
	equal(t, []string{"a", "../a"}, filesIn(diff))
	equal(t, []string{"../a"}, f.conflicts(task))

	f.sh(task.Workdir, `git checkout -q ../a`)
	f.sh(f.dir, `mv sub moved; ln -s moved sub`)
	_, err = task.Apply(t.Context(), Take{}, nil)
	failsWith(t, err, "has become a link")
	f.sh(f.dir, `rm sub; mv moved sub; echo user >> b`)
	f.apply(task)
	equal(t, "M a +1 -0", f.changes(inPlace))
}

func TestApplyNeedsItsCopy(t *testing.T) {
	f := setUp(t, committed)
	before := f.contents(f.dir)
	_, err := f.begin("", false).Apply(t.Context(), Take{}, nil)
	failsWith(t, err, "no private copy")

	task := f.begin("", true)
	must(t, os.RemoveAll(task.Workdir))
	_, err = task.Apply(t.Context(), Take{}, nil)
	failsWith(t, err, "is gone")
	must(t, task.Remove())
	_, err = task.Apply(t.Context(), Take{}, nil)
	failsWith(t, err, "removed")
	equal(t, before, f.contents(f.dir))
}

// A hard link stands in for a file system on which both spellings name one file.
func TestRenameByCaseKeepsTheFile(t *testing.T) {
	f := setUp(t, committed)
	if disk.Exists(filepath.Join(f.dir, "A")) {
		t.Skip("the file system ignores case")
	}
	task := f.begin("", true)
	f.sh(task.Workdir, `mv a A`)
	f.sh(f.dir, `ln a A`)
	defer func(old func() error) { journal.BeforeStep = old }(journal.BeforeStep)
	journal.BeforeStep = sync.OnceValue(func() error { return os.Remove(filepath.Join(f.dir, "A")) })
	f.apply(task)
	equal(t, "one\n", f.sh(f.dir, `test ! -e a; cat A`))
}
