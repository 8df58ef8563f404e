package task

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

func TestCommandsThatNameTheOriginalRunInTheCopy(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	top, copied := filepath.Join(home, "shop"), filepath.FromSlash("/state/copy/shop")
	for _, name := range []string{".git/HEAD", ".venv/pyvenv.cfg", "web/a"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700)
		if err := os.WriteFile(filepath.Join(top, name), []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fill := strings.NewReplacer("TOP", top, "COPY", copied, "~/", "~"+string(filepath.Separator)).Replace
	for command, want := range map[string]string{
		"make test":                         "make test",
		"cd TOP && make -C 'TOP/web' X=TOP": "cd COPY && make -C 'COPY/web' X=COPY",
		"cd ~/shop; diff TOP/a TOP/b":       "cd COPY; diff COPY/a COPY/b",
		"TOP/.venv/bin/pytest TOP/tests":    "TOP/.venv/bin/pytest COPY/tests",
		"cat TOP-old/a /backupTOP/a":        "cat TOP-old/a /backupTOP/a",
	} {
		for _, own := range []string{"", "web"} {
			if got, err := inCopy(fill(command), filepath.Join(top, own), filepath.Join(copied, own)); got != fill(want) || err != nil {
				t.Errorf("%s in %q: %s, error %v", command, own, got, err)
			}
		}
	}
	if _, err := inCopy("cd "+top, top, filepath.FromSlash("/my state/shop")); err == nil {
		t.Error("a path that needs quotes was put into the command")
	}
}

func TestAProjectsDefaultsReachATaskAndItsForks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	dir := f.checkout()
	write := func(name, text string) { f.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("setup.py", "")
	write(project.SettingsFile, "setup: make deps\ncheck: cd "+dir+" && pytest\ncheck_rounds: 1\nprotect: [tests/]\nmax_steps: 9\n")
	settingsOf := func(id string) chain.Settings {
		task, err := f.Store.Find(id)
		f.must(err)
		settings, err := chain.SettingsOf(task)
		f.must(err)
		return settings
	}
	parent := f.begin(Request{Folder: dir, Isolate: true, Given: project.Settings{MaxSteps: 5}})
	got := settingsOf(parent)
	if !strings.Contains(got.Note, "make deps\n```") || !strings.Contains(got.Command, "PYTHONPATH") || !strings.Contains(got.Command, f.workdir(parent)) ||
		!got.Optional || got.Rounds != 1 || got.Limits.Steps != 5 || len(got.Protect) == 0 {
		t.Errorf("the task has %+v", got)
	}
	if here := settingsOf(f.begin(Request{Folder: dir})); strings.Contains(here.Note, "make deps") || strings.Contains(here.Command, "PYTHONPATH") {
		t.Errorf("a task without a copy has %+v", here)
	}
	if deep := settingsOf(f.begin(Request{Folder: dir, Given: project.Settings{Check: "cd a/b && go test"}})); !strings.Contains(deep.Command, "GOPROXY") || strings.Contains(got.Command, "GOPROXY") {
		t.Errorf("with Go the command is %s, and without it %s", deep.Command, got.Command)
	}

	f.run(parent)
	write(project.SettingsFile, "check: other")
	f.write(parent, project.SettingsFile, "check: other")
	if fork := settingsOf(f.begin(Request{ForkFrom: parent})); fork.Command != got.Command || fork.Rounds != 1 || fork.Limits.Steps != 5 {
		t.Errorf("the fork has %+v", fork)
	}
}

func TestAForkOfAClosedTaskHasItsSettings(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	parent := f.changed(Request{Given: project.Settings{Check: "make test", CheckRounds: new(0), MaxSteps: 5}})
	_, err := f.close(parent, "")
	f.must(err)
	fork, err := f.Store.Find(f.begin(Request{ForkFrom: parent.Session}))
	f.must(err)
	if got, err := chain.SettingsOf(fork); err != nil || got.Check != "make test" || got.Limits.Steps != 5 {
		t.Errorf("the fork has %+v, %v", got, err)
	}
}

func TestACopyComesBeforeAnEditableInstallOfTheOriginal(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	top, copied := filepath.Join(home, "shop"), filepath.Join(home, "copy")
	const packages = "/lib/python3.12/site-packages/"
	for name, text := range map[string]string{
		"shop/.git/HEAD": "x", "copy/.git/HEAD": "x", "copy/app/setup.py": "", "shop/app/setup.py": "", "shop/.venv/pyvenv.cfg": "",
		"shop/lib/a.py": "", "copy/lib/a.py": "", "shop/deep/b/c.py": "", "copy/deep/b/c.py": "", "shop/ignored/d.py": "",
		"shop/.venv" + packages + "a.pth":                     "import x\n" + strings.Join([]string{home, top + "/app", top + "/lib", top + "/ignored"}, "\r\n"),
		"my envs/e" + packages + "__editable___b_0_finder.py": "MAPPING: dict[str, str] = {'b': '" + top + "/deep/b'}\n",
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700)
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for command, want := range map[string]string{
		"pytest":                                   ". ../lib",
		`. ~/my\ envs/e/bin/activate && pytest`:    ". ../lib ../deep",
		`PY="` + home + `/my envs/e/bin/python" x`: ". ../lib ../deep",
	} {
		got := pythonPath(filepath.Join(copied, "app"), &oldstore.Task{Tree: &worktree.Tree{Source: filepath.Join(top, "app")}}, command)
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestProtectAsCallersWriteIt(t *testing.T) {
	top := t.TempDir()
	for _, name := range []string{".git/HEAD", "app/a"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700)
		_ = os.WriteFile(filepath.Join(top, name), []byte("x"), 0o600)
	}
	for _, written := range []string{"tests/", "*.snap, tests/", "*.snap\ntests", "*.{js,py}", "app/tests/", "/app/tests/*.py", filepath.Join(top, "app", "tests")} {
		patterns, err := patternsIn(filepath.Join(top, "app"), []string{written})
		if err != nil || !patterns.Match("app/tests/a.py") || patterns.Match("app/a") {
			t.Errorf("%q became %q, error %v", written, patterns, err)
		}
	}
}
