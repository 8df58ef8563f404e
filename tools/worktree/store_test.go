package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dshbridge/tools/internal/disk"
)

func (f *fixture) find(session string) *Task {
	f.Helper()
	task, err := NewStore(f.store.dir).Find(session)
	must(f, err)
	return task
}

func (f *fixture) copies() []Copy {
	f.Helper()
	copies, err := f.store.Copies(f.Context())
	must(f, err)
	return copies
}

func TestUnusedStoreTouchesNothing(t *testing.T) {
	f := setUp(t, "")
	if f.find("session") != nil || len(f.copies()) > 0 || disk.Exists(f.store.dir) {
		t.Fatal("an empty store holds something")
	}
}

func TestAnyProcessFindsATask(t *testing.T) {
	f := setUp(t, committed+`mkdir build; echo x > build/f`)
	for _, session := range []string{"plain", "../../x", "", "NUL", "a\x00b", strings.Repeat("长", 500)} {
		task := f.begin("", true)
		must(t, task.Bind(session))
		if diff := cmp.Diff(task, f.find(session), cmp.AllowUnexported(Task{}, Store{})); diff != "" {
			t.Fatal(diff)
		}
		f.sh(task.Workdir, `mkdir -p cache/x; chmod -R a-w cache`)
		must(t, f.find(session).Remove())
		must(t, task.Remove())
		if f.find(session) != nil || disk.Exists(task.path()) {
			t.Fatalf("the task of %q is still there", session)
		}
	}
	equal(t, "drwx------\n", f.sh(f.store.dir, `ls -ld tasks | cut -c1-10`))
}

func TestUnreadableRecords(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	must(t, task.Bind("session"))
	for text, want := range map[string]string{`{"version":2}`: "upgrade dshbridge", `{"ver`: "is damaged"} {
		must(t, os.WriteFile(task.path(recordFile), []byte(text), 0o600))
		_, err := f.store.Find("session")
		failsWith(t, err, want)
		equal(t, 1, len(f.copies()))
	}
}

func TestCopies(t *testing.T) {
	f := setUp(t, committed)
	must(t, f.begin("", false).Bind("in place"))
	task := f.begin("", true)
	unbound := f.copies()
	equal(t, []Copy{{Source: f.dir, Path: task.path(), Size: unbound[0].Size}}, unbound)
	must(t, task.Bind("session"))
	f.sh(task.Workdir, `printf 12345 > c`)
	equal(t, []Copy{{"session", f.dir, task.Workdir, unbound[0].Size + 5}}, f.copies())
}

func TestOnlyTasksWithoutACopyExpire(t *testing.T) {
	f := setUp(t, committed)
	old := time.Now().Add(-keepUnused - time.Hour)
	tasks := map[string]*Task{"idle": f.begin("", false), "in use": f.begin("", false), "copy": f.begin("", true)}
	for session, task := range tasks {
		must(t, task.Bind(session))
		must(t, os.Chtimes(task.path(), old, old))
	}
	f.changes(tasks["in use"])
	f.store.Expire(t.Context())
	for session := range tasks {
		equal(t, session == "idle", f.find(session) == nil)
	}
}

func TestFork(t *testing.T) {
	f := setUp(t, committed)
	parent := f.begin("", true)
	f.sh(parent.Workdir, `echo parent >> a`)
	fork, err := f.store.Fork(t.Context(), parent)
	must(t, err)
	equal(t, parent.Workdir, fork.Workdir)
	f.sh(fork.Workdir, `echo fork >> b`)
	equal(t, "M b +1 -0", f.changes(fork))
	must(t, fork.Remove())
	equal(t, "M a +1 -0, M b +1 -0", f.changes(parent))
}

func TestUntrackedFolders(t *testing.T) {
	for _, c := range []struct{ name, setUp, folder, reason string }{
		{"no git", `:`, "", "not in a git checkout"},
		{"ignored", committed + `mkdir -p build/x`, "build/x", "ignores the folder"},
		{"inside .git", committed, ".git/refs", "inside .git"},
		{"damaged index", committed + `echo junk > .git/index`, "", "index"},
		{"git is missing", committed, "", "install git"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := setUp(t, c.setUp)
			if c.name == "git is missing" {
				t.Setenv("PATH", t.TempDir())
			}
			folder := filepath.Join(f.dir, c.folder)
			_, err := f.store.Begin(t.Context(), folder, true)
			failsWith(t, err, c.reason)
			equal(t, 0, len(f.copies()))

			task, err := f.store.Begin(t.Context(), folder, false)
			must(t, err)
			must(t, task.Bind("session"))
			equal(t, false, task.Tracked)
			_, err = f.find("session").Changes(t.Context(), "")
			failsWith(t, err, c.reason)
		})
	}
}

func TestFailedBeginLeavesNothing(t *testing.T) {
	f := setUp(t, committed)
	_, err := f.store.Begin(t.Context(), filepath.Join(f.dir, "a"), false)
	failsWith(t, err, "not a folder")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = f.store.Begin(ctx, f.dir, false)
	failsWith(t, err, "canceled")
	equal(t, "", f.sh(f.store.dir, `ls tasks`))
}
