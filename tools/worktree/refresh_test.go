package worktree

import (
	"errors"
	"testing"

	"dshbridge/tools/journal"
)

func (f *fixture) refresh(task *Tree) []Clash {
	f.Helper()
	clashes, err := task.Refresh(f.Context(), nil)
	must(f, err)
	return clashes
}

func TestRefreshIsTheWayOutOfAConflict(t *testing.T) {
	const beside = besideSuffix
	for _, c := range []struct {
		name, work, user string
		clash            Clash
		mend, show, want string
	}{
		{"both append", `echo task >> a`, `echo user >> a`, Clash{Path: "a"}, `edit '/^[<=>]/d' a`, `cat a`, "one\ntask\nuser\n"},
		{"the user set the run bit", `echo task >> a`, `echo user >> a; chmod +x a`, Clash{Path: "a"}, `edit '/^[<=>]/d' a`, `test -x a`, ""},
		{"the user cleared the run bit", `echo task >> run`, `echo user >> run; chmod -x run`, Clash{Path: "run"}, `edit '/^[<=>]/d' run`, `test ! -x run`, ""},
		{"the task set the run bit", `echo task >> a; chmod +x a`, `echo user >> a`, Clash{Path: "a"}, `edit '/^[<=>]/d' a`, `test -x a`, ""},
		{"the user added a script", `echo task > c`, `echo user > c; chmod +x c`, Clash{Path: "c"}, `edit '/^[<=>]/d' c`, `test -x c`, ""},
		{"both add", `echo task > c`, `echo user > c`, Clash{Path: "c"}, `edit '/^[<=>]/d' c`, `cat c`, "task\nuser\n"},
		{"the user deleted", `echo task >> a`, `rm a`, Clash{Path: "a"}, `echo task > a`, `cat a`, "task\n"},
		{"the task deleted", `rm a`, `echo user >> a`, Clash{Path: "a"}, `rm a`, `test ! -e a`, ""},
		{"binary", `printf 't\0' > a`, `printf 'u\0' > a`, Clash{"a", "a" + beside}, `cat a` + beside + ` >> a; rm a` + beside, `cat a`, "t\x00u\x00"},
		{"a link in the way", `mkdir ../outside; ln -s ../outside d`, `mkdir d; echo user > d/f`, Clash{"d/f", "d" + beside + "/f"},
			`rmdir ../outside; rm d; mv d` + beside + ` d`, `cat d/f`, "user\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, `echo one > run; chmod +x run;`+committed)
			task := f.begin("", true)
			f.sh(task.Workdir, `edit 2s/2/task/ long;`+c.work)
			f.sh(f.dir, `edit s/19/user/ long;`+c.user)
			f.conflicts(task)
			before := f.contents(f.dir)
			for range 2 {
				equal(t, []Clash{c.clash}, f.refresh(task))
			}
			equal(t, before, f.contents(f.dir))
			_, err := task.Apply(t.Context(), Take{}, nil)
			if _, is := errors.AsType[*UnresolvedError](err); !is {
				t.Fatalf("an unresolved clash gives %v", err)
			}
			f.sh(task.Workdir, c.mend)
			f.apply(task)
			equal(t, "task\nuser\n"+c.want, f.sh(f.dir, `sed -n '2p;19p' long;`+c.show))
		})
	}
}

func TestRefreshMovesTheStartingPoint(t *testing.T) {
	for _, folder := range []string{"", "sub"} {
		f := setUp(t, `mkdir sub; echo one > sub/a;`+committed)
		task := f.begin(folder, true)
		f.sh(task.tree(), `echo task >> sub/a; git commit -qam Work`)
		f.sh(f.dir, `echo user >> b; git commit -qam later; echo user > sub/new; rm long`)
		before, err := task.Inspect(t.Context())
		must(t, err)
		equal(t, 0, len(f.refresh(task)))
		after, err := task.Inspect(t.Context())
		must(t, err)
		equal(t, before.Files, after.Files)
		equal(t, true, before.Fingerprint != after.Fingerprint)

		// An agent that drops its attempt keeps what came in.
		equal(t, "one\nuser\nuser\n", f.sh(task.tree(), `git status --porcelain; git reset -q --hard; git clean -fdq; test ! -e long; cat b sub/new`))
		f.branch(task, BranchRequest{Name: "x"})
		equal(t, "Work\nlater\nstart\nsub/a\n", f.sh(f.dir, `git log --format=%s x; git diff --name-only HEAD x`))
	}
}

// A refresh used to copy each object onto the task's hard link to it, which emptied the user's file.
func TestRefreshLeavesLinkedObjectsAlone(t *testing.T) {
	f := setUp(t, `mkdir in out; echo x | tee in/f out/f;`+committed)
	task := f.begin("", true)
	f.sh(f.dir, `git sparse-checkout set --sparse-index in; echo user >> a; git commit -qam later`)
	_, err := task.Refresh(t.Context(), nil)
	f.sh(f.dir, `git fsck --no-progress`)
	must(t, err)
	equal(t, "one\nuser\n", f.sh(task.Workdir, `cat a`))
}

func TestAFailedRefreshKeepsTheOldRules(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo task > c`)
	f.sh(f.dir, `echo c > .git/info/exclude; echo user >> b`)
	original := journal.BeforeStep
	t.Cleanup(func() { journal.BeforeStep = original })
	for steps := range 4 {
		journal.BeforeStep = func() error {
			if steps--; steps < 0 {
				return errors.New("disk full")
			}
			return nil
		}
		_, err := task.Refresh(t.Context(), nil)
		failsWith(t, err, "nothing was refreshed")
		f.recoverFromKill(task)
		equal(t, "A c +1 -0", f.changes(task))
	}
	journal.BeforeStep = original
	f.refresh(task)
	equal(t, []string{"c (ignored)"}, f.inspect(task).LeftOut)
}

func TestRefreshAfterTheUserSwitchedAutocrlf(t *testing.T) {
	for _, c := range []struct{ from, to, end string }{{"false", "true", "\r\n"}, {"true", "false", "\n"}} {
		f := setUp(t, committed+`git config core.autocrlf `+c.from+`; rm a b long; git checkout -q .`)
		task := f.begin("", true)
		f.sh(task.Workdir, `edit s/one/task/ a`)
		f.sh(f.dir, `git config core.autocrlf `+c.to+`; echo user > c; git add c; git commit -qm c; rm a b c long; git checkout -q .`)
		equal(t, 0, len(f.refresh(task)))
		equal(t, "M a +1 -1", f.changes(task))
		f.apply(task)
		equal(t, "task"+c.end+"user"+c.end, f.sh(f.dir, `cat a c`))
	}
}

// A close can fail after its apply, which leaves the task open.
func TestRefreshLosesNoWorkThatWasApplied(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo task > c`)
	f.apply(task)
	_, refused := task.Refresh(t.Context(), nil)
	f.undo(task)
	f.refresh(task)
	f.apply(task)
	equal(t, "task\n", f.sh(f.dir, `cat c`))
	failsWith(t, refused, "Undo")
}
