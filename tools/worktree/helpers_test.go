package worktree

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/dsh/dshtest/need"
	"dshbridge/tools/internal/disk"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		runChild(job)
	}
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.DevNull,
		"GIT_AUTHOR_NAME": "t", "GIT_AUTHOR_EMAIL": "t@example.test",
		"GIT_COMMITTER_NAME": "t", "GIT_COMMITTER_EMAIL": "t@example.test",
	} {
		_ = os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// committed sets up a checkout with two short files and a long one.
const committed = `git init -q; echo one > a; echo one > b; seq 20 > long; echo build/ > .gitignore; git add .; git commit -qm start;`

// A fixture is a checkout and a store.
type fixture struct {
	testing.TB
	dir   string
	store string
}

func setUp(t testing.TB, script string) *fixture {
	t.Helper()
	need.Unix(t, "a shell that sets modes and makes links")
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fixture{t, filepath.Join(base, "repo"), filepath.Join(base, "the: store")}
	must(t, os.Mkdir(f.dir, 0o777))
	f.sh(f.dir, script)
	return f
}

// skipOnReftable is for a test with a linked worktree, which cannot be copied where git makes reftables.
func skipOnReftable(t *testing.T) {
	if os.Getenv("GIT_DEFAULT_REF_FORMAT") == "reftable" {
		t.Skip("a linked worktree of a reftable repository")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func failsWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", "edit() { sed \"$1\" \"$2\" > \"$2.new\"; cat \"$2.new\" > \"$2\"; rm \"$2.new\"; }\n"+script)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

// start plans and starts a task, and begins its first turn.
func (f *fixture) start(folder string, isolate bool, options CopyOptions, after ...*Tree) (*Tree, error) {
	dir := filepath.Join(f.store, "tasks", strings.ToLower(rand.Text()[:12]))
	task, err := Plan(f.Context(), dir, filepath.Join(f.store, "locks"), folder, isolate, options)
	if err != nil {
		return nil, err
	}
	if err := task.Start(f.Context(), options, after); err != nil {
		return task, err
	}
	return task, task.BeginTurn(f.Context())
}

func (f *fixture) begin(folder string, isolate bool) *Tree {
	f.Helper()
	task, err := f.start(filepath.Join(f.dir, folder), isolate, CopyOptions{})
	must(f, err)
	if !task.Tracked {
		f.Fatal(task.Reason)
	}
	return task
}

// changes renders a task's changes as "M a +1 -0, A b binary".
func (f *fixture) changes(task *Tree) string {
	f.Helper()
	files, err := task.Changes(f.Context(), "")
	must(f, err)
	var parts []string
	for _, file := range files {
		count := fmt.Sprintf("+%d -%d", file.Added, file.Removed)
		if file.Binary {
			count = "binary"
		}
		parts = append(parts, strings.ToUpper(file.Status[:1])+" "+file.Path+" "+count)
	}
	return strings.Join(parts, ", ")
}

func (f *fixture) apply(task *Tree) {
	f.Helper()
	_, err := task.Apply(f.Context(), Take{}, nil)
	must(f, err)
}

func (f *fixture) conflicts(task *Tree) []string {
	f.Helper()
	before := f.contents(f.dir)
	_, err := task.Apply(f.Context(), Take{}, nil)
	conflict, ok := errors.AsType[*ConflictError](err)
	if !ok {
		f.Fatalf("got %v, want a conflict", err)
	}
	failsWith(f, err, conflict.Files[0])
	equal(f, before, f.contents(f.dir))
	return conflict.Files
}

// contents describes all that a folder holds, apart from .git.
func (f *fixture) contents(dir string) map[string]string {
	f.Helper()
	files := map[string]string{}
	must(f, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && !entry.IsDir() {
			return err
		}
		if entry.Name() == ".git" || entry.Name() == innerGitFolder {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		text, err := os.Readlink(name)
		if err != nil {
			text = disk.ReadSmall(name)
		}
		files[strings.TrimPrefix(name, dir+"/")] = fmt.Sprint(info.Mode()&(fs.ModeType|0o100), " ", text)
		return nil
	}))
	delete(files, dir)
	return files
}

// stamps notes the size and time of everything below dir.
func (f *fixture) stamps(dir string) map[string]string {
	f.Helper()
	stamps := map[string]string{}
	must(f, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			stamps[name] = fmt.Sprint(info.Size(), info.Mode(), info.ModTime())
		}
		return err
	}))
	return stamps
}

func (f *fixture) recoverFromKill(task *Tree) (warning string) {
	f.Helper()
	warning, err := task.Recover(f.Context())
	must(f, err)
	return warning
}
