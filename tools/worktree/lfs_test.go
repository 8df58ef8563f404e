package worktree

import (
	"fmt"
	"testing"

	"dshbridge/dsh/dshtest/need"
	"dshbridge/tools/internal/disk"
)

// withLFSFile leaves what git-lfs does: a pointer in the commit, and the content on disk.
var withLFSFile = fmt.Sprintf(`printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 8\n' > m.bin
	echo '*.bin filter=lfs -text' > .gitattributes; %s echo content > m.bin;`, digest([]byte("content\n")), committed)

func TestAnEditedLFSPointerIsNeverTaken(t *testing.T) {
	const unfetched, asPointer = `git show HEAD:m.bin > m.bin`, `git show HEAD:m.bin > m.bin;`
	for name, c := range map[string]struct{ user, work string }{
		"a row":            {unfetched, `echo row >> m.bin`},
		"a header":         {unfetched, `{ echo id; cat m.bin; } > new; mv new m.bin`},
		"a column":         {unfetched, `edit 's/^/1,/' m.bin`},
		"moved":            {unfetched, `{ echo id; cat m.bin; } > n.txt; rm m.bin`},
		"taken out of git": {``, asPointer + `{ echo id; cat m.bin; } > new; mv new m.bin`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, withLFSFile+c.user)
			task := f.begin("", true)
			f.sh(task.Workdir, c.work)
			f.conflicts(task)
			_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{}}, nil)
			failsWith(t, err, "edited the LFS pointer")
		})
	}
}

func TestABranchHasTheContentOfAFileThatLeftLFS(t *testing.T) {
	f := withRealLFS(t, ``)
	task := f.begin("", true)
	f.sh(task.Workdir, `cp m.csv n.csv; git mv m.csv m.txt; git commit -qm move`)
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{Name: "moved"}}, nil)
	must(t, err)
	equal(t, f.sh(f.dir, `seq 1000; git show HEAD:m.csv`), f.sh(f.dir, `git show moved:m.txt moved:n.csv`))
}

func TestLFSObjectsAreWhereTheUserKeepsThem(t *testing.T) {
	object := func(content string) string {
		oid := digest([]byte(content))
		return ".git/elsewhere/objects/" + oid[:2] + "/" + oid[2:4] + "/" + oid
	}
	for _, storage := range []string{`elsewhere`, `"$PWD/.git/elsewhere"`} {
		f := setUp(t, withLFSFile+`git config filter.lfs.clean cat; git config lfs.storage `+storage)
		must(t, disk.WriteFiles(f.dir, map[string]string{object("content\n"): "content\n"}))
		task := f.begin("", true)
		f.sh(task.Workdir, `echo task > n.bin`)
		f.branch(task, BranchRequest{})
		equal(t, "task\n", f.sh(f.dir, `cat `+object("task\n")))

		task = f.begin("", false)
		f.sh(f.dir, `rm m.bin`)
		must(t, task.EndTurn(t.Context()))
		f.undo(task)
		equal(t, "content\n", f.sh(f.dir, `cat m.bin`))
	}
}

// withGitLFS has m.csv, with 1,000 rows, under the real git-lfs.
const withGitLFS = `git init -q; git lfs install --local; git lfs track '*.csv'; seq 1000 > m.csv;` + committed

func withRealLFS(t *testing.T, script string) *fixture {
	t.Helper()
	need.Programs(t, "git-lfs")
	return setUp(t, withGitLFS+script)
}

const addHeader = `{ echo id; cat m.csv; } > new; mv new m.csv;`

func TestAHeaderAddedToAnLFSFileLands(t *testing.T) {
	for name, c := range map[string]struct{ user, work, commits string }{
		"left uncommitted":      {``, addHeader, "1"},
		"committed":             {``, addHeader + `git commit -qam header; git show HEAD:m.csv | grep -q ^oid`, "1"},
		"stashed on the way":    {``, addHeader + `git stash -q; test "$(wc -l < m.csv)" -eq 1000; git stash pop -q`, "1"},
		"over uncommitted rows": {`seq 5 > m.csv; git commit -qam few; seq 1000 > m.csv`, `rm m.csv; git checkout -q .;` + addHeader + `git commit -qam header`, "2"},
		"to an untracked file":  {`git rm -q --cached m.csv; git commit -qm gone; rm -r .git/lfs`, addHeader + `git commit -qam header`, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := withRealLFS(t, c.user)
			want := f.sh(f.dir, `echo id; seq 1000`)
			task := f.begin("", true)
			equal(t, nil, task.NotCopied)
			equal(t, "", f.changes(task)+f.sh(task.Workdir, `git status --short; touch m.csv; git status --short`)+f.changes(task))
			f.sh(task.Workdir, c.work)
			equal(t, "M m.csv +1 -0", f.changes(task))

			f.branch(task, BranchRequest{Name: "x"})
			equal(t, c.commits+"\n"+want, f.sh(f.dir, `git rev-list --count HEAD..x
				for commit in $(git rev-list HEAD..x); do git show $commit:m.csv | git lfs pointer --check --stdin; git lfs fsck --objects $commit >&2; done
				git show x:m.csv | git lfs smudge`))
			f.apply(task)
			equal(t, want, f.sh(f.dir, `cat m.csv`))
		})
	}
}

func TestAnLFSFileMergesLikeAnyOther(t *testing.T) {
	for name, user := range map[string]string{"uncommitted": `echo 1001 >> m.csv`, "committed": `echo 1001 >> m.csv; git commit -qam row`} {
		for _, refreshes := range []bool{false, true} {
			t.Run(fmt.Sprint(name, refreshes), func(t *testing.T) {
				t.Parallel()
				f := withRealLFS(t, ``)
				task := f.begin("", true)
				f.sh(task.Workdir, addHeader)
				f.sh(f.dir, user+`; seq 3 > n.csv`)
				if refreshes {
					equal(t, 0, len(f.refresh(task)))
					equal(t, " M m.csv\n1\n2\n3\n", f.sh(task.Workdir, `git status --short; cat n.csv`))
					equal(t, "M m.csv +1 -0", f.changes(task))
				}
				f.apply(task)
				equal(t, f.sh(f.dir, `echo id; seq 1001`), f.sh(f.dir, `cat m.csv`))
			})
		}
	}
}

func TestABaseHasTheContentOfItsLFSFiles(t *testing.T) {
	f := withRealLFS(t, `git tag old; seq 5 > m.csv; git commit -qam few`)
	equal(t, "1000\n", f.sh(f.beginWith("", CopyOptions{Base: "old"}).Workdir, `git status --short; tail -1 m.csv`))
	f.sh(f.dir, `rm -r .git/lfs`)
	equal(t, []string{"m.csv (" + reasons[lacksLFS] + ")"}, f.beginWith("", CopyOptions{Base: "old"}).NotCopied)
}

func TestTheSizeAndTimeOfAnLFSFileHideNoEdit(t *testing.T) {
	f := withRealLFS(t, ``)
	task := f.begin("", true)
	f.sh(task.Workdir, `sleep 0.02; cp -p m.csv ../time; edit 's/^1$/0/' m.csv; touch -r ../time m.csv`)
	equal(t, "M m.csv +1 -1", f.changes(task))
}
