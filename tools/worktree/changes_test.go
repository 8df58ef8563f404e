package worktree

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func filesIn(diff string) (files []string) {
	for line := range strings.Lines(diff) {
		if name, ok := strings.CutPrefix(line, "+++ b/"); ok {
			files = append(files, strings.TrimSpace(name))
		}
	}
	return files
}

func TestDiff(t *testing.T) {
	f := setUp(t, `mkdir sub; echo one > sub/a;`+committed+`echo mine >> sub/a`)
	task := f.begin("sub", true)
	f.sh(task.Workdir, `echo two >> a; mkdir d; for n in ab '*' '新 文' d/e d/f; do echo x > "$n"; done`)
	all := []string{"*", "a", "ab", "d/e", "d/f", "新 文"}
	for name, want := range map[string][]string{
		"": all, ".": all, task.Workdir: all, "a": {"a"}, "./a": {"a"}, "sub/a": {"a"}, "*": {"*"}, "新 文": {"新 文"},
		"d": {"d/e", "d/f"}, "d/": {"d/e", "d/f"}, `.\d\e`: {"d/e"}, "unchanged": nil, "--stat": nil,
		filepath.Join(task.Workdir, "a"): {"a"}, filepath.Join(task.Source, "a"): {"a"},
	} {
		diff, err := task.Diff(t.Context(), name)
		must(t, err)
		equal(t, fmt.Sprint(name, want), fmt.Sprint(name, filesIn(diff)))
	}
	diff, err := task.Diff(t.Context(), "a")
	must(t, err)
	_, hunk, _ := strings.Cut(diff, "@@\n")
	equal(t, " one\n mine\n+two\n", hunk)
	for _, name := range []string{"../../x", t.TempDir()} {
		_, err = task.Diff(t.Context(), name)
		failsWith(t, err, "outside the task's folder")
	}
}

func TestEditedIgnoreRules(t *testing.T) {
	f := setUp(t, committed+`mkdir build; echo secret > build/old; touch -t 200001010000 build/old; echo '*.log' >> .git/info/exclude`)
	task := f.begin("", false)
	f.sh(f.dir, `echo deps/ > .gitignore; mkdir deps; echo x > deps/f; echo x > build/new; echo x > x.log; echo c >> .git/info/exclude; echo x > c`)
	equal(t, "M .gitignore +1 -1, A build/new +1 -0, A c +1 -0", f.changes(task))
}

func TestGlobalSettings(t *testing.T) {
	f := setUp(t, committed+`printf '[core]\nautocrlf\nexcludesFile = %s/../ignore\n' "$PWD" > ../config; echo '*.log' > ../ignore`)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(f.dir, "..", "config"))
	task := f.begin("", true)
	f.sh(task.Workdir, `printf 'one\r\n' > a; echo x > x.log`)
	equal(t, "", f.changes(task))
}

func TestSubmodules(t *testing.T) {
	f := setUp(t, `mkdir ../lib; (cd ../lib;`+committed+`);`+committed+
		`git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib; git init -q other; echo x > other/f; mkdir build; echo x > build/f`)
	inPlace, task := f.begin("", false), f.begin("", true)
	equal(t, []string{"build/ (ignored)", "other (submodule or nested repository)"}, task.NotCopied)
	equal(t, "a\nb\nlong\n", f.sh(task.Workdir, `git status --porcelain; ls lib`))
	equal(t, "", f.changes(task)+f.changes(inPlace))
	f.sh(task.Workdir, `echo x > lib/new; echo x > other/new`)
	equal(t, "A other/new +1 -0", f.changes(task))
	f.apply(task)
	equal(t, "one\nx\n", f.sh(f.dir, `cat lib/a other/new; test ! -e lib/new`))

	inside := f.begin("lib", true)
	f.sh(inside.Workdir, `echo two >> a; git commit -qam work`)
	equal(t, "M a +1 -0", f.changes(inside))
}

func TestNotCopiedIsBounded(t *testing.T) {
	task := setUp(t, committed+`echo '*.o' > .gitignore; for n in $(seq 100); do : > $n.o; done`).begin("", true)
	equal(t, []string{"80 more (ignored)"}, task.NotCopied[maxNames:])
}

func TestLFS(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + digest([]byte("large\n")) + "\nsize 6\n"
	f := setUp(t, `echo 'big filter=lfs' > .gitattributes; printf '`+pointer+`' > big;`+committed+`echo large > big`)
	inPlace, task := f.begin("", false), f.begin("", true)
	equal(t, nil, task.NotCopied)
	equal(t, "large\n", f.sh(task.Workdir, `cat big`))
	f.sh(f.dir, `touch big`)
	equal(t, "", f.changes(inPlace)+f.changes(task))

	f.sh(task.Workdir, `git show HEAD:big > big; echo junk >> big`)
	equal(t, []string{"big"}, f.conflicts(task))
	f.sh(task.Workdir, `echo larger > big`)
	f.apply(task)
	equal(t, "larger\n", f.sh(f.dir, `cat big`))
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the file system refuses such names")
	}
	f := setUp(t, committed+"git init -q r\xff; echo x > r\xff/f")
	inPlace, task := f.begin("", false), f.begin("", true)
	f.sh(task.Workdir, "echo x > \xfe")
	f.apply(task)
	equal(t, "A \xfe +1 -0", f.changes(inPlace))
}

func TestGarbageCollectionLosesNoTask(t *testing.T) {
	for name, pack := range map[string]string{"loose": "", "packed": "git gc -q"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, committed+`git checkout -qb side; seq 30 > long; git commit -qam side; echo staged > b; git add b;`+pack)
			inPlace, task := f.begin("", false), f.begin("", true)
			old := f.sh(f.dir, `git rev-parse HEAD:long`)
			f.sh(f.dir, `git checkout -qf -; git branch -qD side; git commit -q --amend -m new; git reflog expire --expire=now --all; git gc -q --prune=now`)
			equal(t, "gone\n", f.sh(f.dir, `git cat-file -e `+strings.TrimSpace(old)+` || echo gone`))

			equal(t, "Uncommitted work from before this task\nside\nstart\n", f.sh(task.Workdir, `git log --format=%s; edit 2s/2/task/ long; git commit -qam work; git gc -q; git fsck --no-dangling`))
			equal(t, "M b +1 -1, M long +0 -10", f.changes(inPlace))
			equal(t, "M long +1 -1", f.changes(task))
			f.apply(task)
			equal(t, "task\n20\n", f.sh(f.dir, `sed -n '2p;$p' long`))
		})
	}
}

func TestStoreOnAnotherFileSystem(t *testing.T) {
	f := setUp(t, committed)
	dir, err := os.MkdirTemp("/dev/shm", "checkout")
	if err != nil {
		t.Skip("no second file system:", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f.store = dir
	inPlace, task := f.begin("", false), f.begin("", true)
	f.sh(f.dir, `rm -rf .git`)
	f.sh(task.Workdir, `echo two >> a; git commit -qam work`)
	f.apply(task)
	equal(t, "M a +1 -0", f.changes(inPlace))
}

// The first look after a second has passed rewrites the index, under the others' feet.
func TestConcurrentLooksAtASettlingIndex(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo two > a`)
	time.Sleep(1100 * time.Millisecond)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			files, err := task.Changes(t.Context(), "")
			if err == nil && len(files) != 1 {
				return fmt.Errorf("got %v", files)
			}
			return err
		})
	}
	must(t, group.Wait())
	equal(t, "M a +1 -1", f.changes(task))
}

func TestFileMovedAmongIgnoredOnes(t *testing.T) {
	f := setUp(t, committed+`echo '*.log' >> .gitignore; mkdir logs; echo x > logs/x.log; touch -t 200001010000 a`)
	task := f.begin("", false)
	f.sh(f.dir, `mv a logs/a`)
	equal(t, "D a +0 -1, A logs/a +1 -0", f.changes(task))
}

func TestManyNewFolders(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `rm a; mkdir a $(seq -f new%g 400); for folder in a new*; do : > $folder/f; done; : > c`)
	equal(t, 403, len(f.inspect(task).Files))
}

// The first look at old enough files also rewrites the index.
func TestChangesWhileTheIndexSettles(t *testing.T) {
	for name, c := range map[string]struct{ work, want string }{
		"nothing":           {`:`, ""},
		"of the same size":  {`echo two > a; rm b; chmod +x long`, "M a +1 -1, D b +0 -1, M long +0 -0"},
		"a folder's name":   {`rm a; mkdir a; echo x > a/f`, "D a +0 -1, A a/f +1 -0"},
		"with a line break": {"echo two > 'a\nb'", "M a\nb +1 -1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, "echo one > 'a\nb';"+committed)
			task := f.begin("", true)
			f.sh(task.Workdir, c.work+`; sleep 1`)
			index := func() map[string]string { return f.stamps(task.path(gitDir, "index")) }
			before := index()
			equal(t, c.want, f.changes(task))
			equal(t, false, maps.Equal(before, index()))
			equal(t, c.want, f.changes(task))
		})
	}
}
