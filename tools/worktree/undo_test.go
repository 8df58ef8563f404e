package worktree

import (
	"errors"
	"strings"
	"testing"

	"dshbridge/tools/internal/disk"
)

// applyAndClose does what closing with apply does.
func (f *fixture) applyAndClose(task *Tree) {
	f.Helper()
	f.apply(task)
	must(f, task.PutAway())
}

func (f *fixture) undo(task *Tree) Undone {
	f.Helper()
	undone, err := task.Undo(f.Context())
	must(f, err)
	return undone
}

const dirty = `echo mine >> b; echo draft > notes; chmod 600 notes;`

// Each case runs in a copy and in place. The later edit is made to a twin too, which the task never touched.
func TestUndoLeavesLaterEdits(t *testing.T) {
	for _, c := range []struct{ name, setUp, work, later string }{
		{"edit, add, delete", committed + dirty, `echo two >> a; rm notes; mkdir -p c/d; echo x > c/d/e`, ``},
		{"the user's edits reverted", committed + dirty, `echo one > b; rm notes`, `echo later >> a`},
		{"other lines since", committed, `edit 2s/2/task/ long`, `edit s/19/later/ long`},
		{"run bits and links", `ln -s a l;` + committed, `chmod +x a; ln -sf b l`, `echo later >> a`},
		{"files and folders swap", `mkdir d; echo x > d/f;` + committed, `rm -r a d; mkdir a; echo x > a/f; echo x > d`, ``},
		{"binary", `printf 'a\0' > bin;` + committed, `printf b >> bin`, ``},
		{"committed with CRLF", `echo '*.png binary' > .gitattributes; printf '1\r\n2\r\n' > c;` + committed, `printf '1\n3\n' > c`, ``},
		{"attributes added", committed, `echo '* text eol=crlf' > .gitattributes; echo two >> a; rm b`, ``},
		{"attributes dropped", `echo 'c text eol=crlf' > .gitattributes; printf '1\r\n' > c;` + committed, `: > .gitattributes; printf '2\r\n' >> c`, ``},
		{"converted line ends", committed + `git config core.autocrlf true; printf '1\r\n2\n' > c`, `echo 3 >> c; echo two >> a`, ``},
	} {
		for name, isolate := range map[string]bool{" in a copy": true, " in place": false} {
			t.Run(c.name+name, func(t *testing.T) {
				t.Parallel()
				f, twin := setUp(t, c.setUp), setUp(t, c.setUp+"\n"+c.later)
				task := f.begin("", isolate)
				f.sh(task.Workdir, c.work)
				worked := f.contents(task.Workdir)
				must(t, task.EndTurn(t.Context()))
				if isolate {
					f.applyAndClose(task)
				}
				f.sh(f.dir, c.later)
				edited := f.contents(f.dir)
				if len(f.undo(task).Files) == 0 {
					t.Error("the undo names no file")
				}
				equal(t, twin.contents(twin.dir), f.contents(f.dir))
				equal(t, twin.sh(twin.dir, `ls -l | grep notes | cut -c1-10`), f.sh(f.dir, `ls -l | grep notes | cut -c1-10`))
				if isolate {
					must(t, task.Reopen())
					equal(t, worked, f.contents(task.Workdir))
					f.apply(task)
				} else {
					equal(t, true, f.undo(task).Redone)
				}
				equal(t, edited, f.contents(f.dir))
			})
		}
	}
}

func TestUndoIsWholeOrNotAtAll(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo task >> a; echo task >> b; echo task > c`)
	f.applyAndClose(task)
	f.sh(f.dir, `edit s/task/user/ a; echo user >> c`)
	before := f.contents(f.dir)
	_, err := task.Undo(t.Context())
	failsWith(t, err, "nothing was undone, because of conflicts in c (changed since), a (the same lines")
	equal(t, before, f.contents(f.dir))

	f.sh(f.dir, `edit s/user/task/ a; rm c`)
	equal(t, []File{{Path: "a", Status: "modified", Removed: 1}, {Path: "b", Status: "modified", Removed: 1}}, f.undo(task).Files)
	if _, err := task.Undo(t.Context()); !errors.Is(err, ErrNothingToUndo) {
		t.Fatal(err)
	}
}

func TestLeftOut(t *testing.T) {
	const submodule = `mkdir ../lib; (cd ../lib;` + committed + `);` + committed + `git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib;`
	const aside = `git checkout -q --detach; echo w > w; git add w; git commit -qm w;`
	for _, c := range []struct {
		name, setUp, work string
		include           []string
		want              string
	}{
		{"nothing", committed + `mkdir build; echo x > build/old`, `echo two >> a`, nil, ""},
		{"an ignored folder", committed, `mkdir build; echo x > build/report`, nil, "build/ (ignored)"},
		{"in a new folder", committed + `echo '*.log' > .gitignore`, `mkdir -p c/d; echo x | tee c/d/e c/d/e.log`, nil, "c/d/e.log (ignored)"},
		{"among many new folders", committed, `for n in $(seq 300); do mkdir new$n; done; mkdir new7/build; : > new7/build/f; : > new7/f`, nil, "new7/build/ (ignored)"},
		{"added by force", committed, `mkdir build; echo x > build/f; git add -f build`, nil, ""},
		{"what include brought", committed + `mkdir build; echo x > build/old`, `echo y >> build/old`, []string{"build"}, "build/ (included)"},
		{"what include brought, untouched", committed + `mkdir build; echo x > build/old`, `cat build/old`, []string{"build"}, ""},
		{"what include brought, removed", committed + `mkdir build; echo x | tee build/env build/o`, `rm build/env`, []string{"build/env"}, "build/env (included)"},
		{"beside what include brought", committed + `mkdir build; echo x | tee build/env build/o`, `echo y > build/report`, []string{"build/env"}, "build/report (ignored)"},
		{"a submodule", submodule, `echo two >> lib/a`, nil, "lib/a (in a submodule or nested repository)"},
		{"an untouched submodule", submodule, `git status; git -C lib status`, nil, ""},
		{"commits", committed, `echo two >> a; git commit -qam work`, nil, "1 commit(s) (apply takes only the files)"},
		{"a tag", committed, aside + `git tag v1; git checkout -q -`, nil, "tag v1 (commits that HEAD lacks)"},
		{"a detached HEAD that was left", committed, aside + `git checkout -q -`, nil, "(commits that HEAD lacks)"},
		{"a link for an ignored folder", committed + `mkdir build`, `ln -s "$(mktemp -d ../../x.XXX)" build`, nil, "build (ignored)"},
		{"a folder for the user's link", committed + `mkdir ../deps; ln -s ../deps build`, `rm build; mkdir build; echo x > build/f`, nil, "build/ (ignored)"},
		{"many", committed + `echo '*.o' > .gitignore`, `for n in $(seq 100); do : > $n.o; done`, nil, "81 more (ignored)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, c.setUp)
			task, err := f.start(f.dir, true, CopyOptions{Include: c.include})
			must(t, err)
			f.sh(task.Workdir, makeCache)
			f.sh(task.Workdir, `sleep 0.02;`+c.work)
			worked, before := f.contents(task.Workdir), f.sh(f.dir, `ls -ld build 2>&1 || :`)
			taken, err := task.Apply(t.Context(), Take{}, nil)
			must(t, err)
			if got := strings.Join(taken.LeftOut, ", "); !strings.HasSuffix(got, c.want) || c.want == "" && got != "" || len(taken.LeftOut) > maxNames {
				t.Errorf("left out %q, want %q", got, c.want)
			}
			if c.name != "added by force" {
				equal(t, before, f.sh(f.dir, `ls -ld build 2>&1 || :`))
			}
			must(t, task.PutAway())
			equal(t, false, disk.Exists(task.Workdir))
			equal(t, taken.LeftOut, f.inspect(task).LeftOut)
			must(t, task.Reopen())
			equal(t, worked, f.contents(task.Workdir))
		})
	}
}

func TestUndoInPlaceDeletesNothingThatOnlyLooksNew(t *testing.T) {
	f := setUp(t, committed+`echo .env >> .gitignore; echo secret > .env; mkdir build; echo data > build/db; git init -q lib; echo code > lib/f`)
	task := f.begin("", false)
	f.sh(f.dir, `: > .gitignore; echo more | tee -a .env build/db; rm -rf lib/.git; echo x > new`)
	must(t, task.EndTurn(t.Context()))
	_, err := task.Undo(t.Context())
	must(t, err)
	equal(t, "build/\n.env\nsecret\nmore\ndata\nmore\ncode\n", f.sh(f.dir, `test ! -e new; cat .gitignore .env build/db lib/f`))
}

func TestUndoKnowsItsCheckout(t *testing.T) {
	for name, isolate := range map[string]bool{"in a copy": true, "in place": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, committed)
			task := f.begin("", isolate)
			f.sh(task.Workdir, `rm a; echo MIT > LICENSE`)
			must(t, task.EndTurn(t.Context()))
			if isolate {
				f.applyAndClose(task)
			}
			f.sh(f.dir, `git add .; git commit -qm work; cd ..; mv repo old; git init -q repo; cd repo
				git commit -qm other --allow-empty; echo MIT > LICENSE; touch -t 200001010000 .git/description`)
			other := f.contents(f.dir)
			_, err := task.Undo(t.Context())
			equal(t, other, f.contents(f.dir))
			failsWith(t, err, "another repository")

			f.sh(f.dir, `cd ..; rm -rf repo; git clone -q old repo`)
			f.undo(task)
			equal(t, "one\n", f.sh(f.dir, `test ! -e LICENSE; cat a`))
		})
	}
}

func TestUndoInPlaceAfterTheAgentMadeTheRepositoryAnew(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", false)
	f.sh(f.dir, `rm -rf .git a; git init -q; git add .; git commit -qm anew`)
	must(t, task.EndTurn(t.Context()))
	f.undo(task)
	equal(t, "one\n", f.sh(f.dir, `cat a`))
}

func TestLeftOutInPlaceNamesNothingThatWasThere(t *testing.T) {
	f := setUp(t, `echo x > build;`+committed+`rm build; mkdir build; echo '*.log' >> .gitignore; : > build/f; : > z.log`)
	equal(t, nil, f.inspect(f.begin("", false)).LeftOut)
}

func TestPlanUndoNamesWhatUndoChanges(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", false)
	f.sh(f.dir, `echo two >> a; echo new > c`)
	must(t, task.EndTurn(f.Context()))
	for _, redoes := range []bool{false, true, false} {
		plan, err := task.PlanUndo(f.Context())
		must(t, err)
		equal(t, UndoPlan{Paths: []string{"a", "c"}, Redoes: redoes}, plan)
		equal(t, redoes, f.undo(task).Redone)
	}
}
