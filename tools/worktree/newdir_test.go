package worktree

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTasksInTheOldFolderOpenBesideNewOnes(t *testing.T) {
	f := setUp(t, committed)
	old := f.begin("", true)
	must(t, old.Bind("old"))
	newDir := filepath.Join(f.dir, ".dshbridge", "work") // in the checkout, where it must be no change
	f.store = f.store.WithNewTasksIn(newDir)
	inPlace := f.begin("", false)
	must(t, f.begin("", true).Bind("new"))
	equal(t, "", f.changes(inPlace))
	equal(t, 2, len(f.copies()))

	for session, file := range map[string]string{"old": "a", "new": "b"} {
		task, err := f.store.Find(session)
		must(t, err)
		equal(t, session == "new", strings.HasPrefix(task.Workdir, newDir))
		equal(t, session, f.store.Owner(task.Workdir).Session)
		f.sh(task.Workdir, `test ! -e .dshbridge; echo two > `+file)
		f.apply(task)
		must(t, task.Remove())
	}
	equal(t, "two\ntwo\n", f.sh(f.dir, `cat a b`))
	equal(t, 0, len(f.copies()))
}
