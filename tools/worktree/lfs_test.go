package worktree

import (
	"fmt"
	"testing"

	"dshbridge/tools/internal/disk"
)

// withLFSFile leaves what git-lfs does: a pointer in the commit, and the content on disk.
var withLFSFile = fmt.Sprintf(`printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 8\n' > m.bin
	echo '*.bin filter=lfs -text' > .gitattributes; %s echo content > m.bin;`, digest([]byte("content\n")), committed)

func TestAnEditedLFSPointerIsNeverTaken(t *testing.T) {
	for _, work := range []string{`echo row >> m.bin`, `git mv m.bin n.bin; echo row >> n.bin`} {
		f := setUp(t, withLFSFile)
		task := f.begin("", true)
		f.sh(task.Workdir, work)
		f.conflicts(task)
		_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{}}, nil)
		failsWith(t, err, "edited the LFS pointer")
	}
}

func TestABranchHasTheContentOfAFileThatLeftLFS(t *testing.T) {
	f := setUp(t, withLFSFile)
	task := f.begin("", true)
	f.sh(task.Workdir, `cp m.bin n.bin; git mv m.bin m.txt; git commit -qm move`)
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{Name: "moved"}}, nil)
	must(t, err)
	equal(t, "content\n"+f.sh(f.dir, `git show HEAD:m.bin`), f.sh(f.dir, `git show moved:m.txt moved:n.bin`))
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
		f.review(task, 1)
		f.undo(task)
		equal(t, "content\n", f.sh(f.dir, `cat m.bin`))
	}
}
