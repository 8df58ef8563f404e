package worktree

import (
	"path/filepath"
	"testing"

	"dshbridge/tools/internal/disk"
)

// Each case runs in place, and in a copy that is then applied. Both must list
// the same changes and leave the same files, and the copy leaves .git alone.
func TestRoundTrip(t *testing.T) {
	const appendA, appended = `echo two >> a`, "M a +1 -0"
	const commit = `; git add -A; git commit -qm work`
	for _, c := range []struct{ name, setUp, folder, work, want string }{
		{"nothing", committed, "", `touch a`, ""},
		{"edit, add, delete", committed, "", appendA + `; rm b; mkdir -p c/d; echo x > c/d/e`, "M a +1 -0, D b +0 -1, A c/d/e +1 -0"},
		{"commits", committed, "", appendA + commit + `; git checkout -qb other; echo x > c`, "M a +1 -0, A c +1 -0"},
		{"uncommitted work", committed + `echo mine >> a; rm b; echo mine > c`, "", `cat a c > d`, "A d +3 -0"},
		{"uncommitted work undone", committed + `echo mine >> a`, "", `echo one > a`, "M a +0 -1"},
		{"staged work", committed + `echo mine >> a; echo c > c; git add .; git rm -q --cached b`, "", `cat a b c > s`, "A s +4 -0"},
		{"intent to add", committed + `echo c > c; : > empty; git add -N c empty`, "", `echo d >> c; rm empty`, "M c +1 -0, D empty +0 -0"},
		{"content that git already has", committed + `git gc -q; cp a c; echo new > d; git add d`, "", `cp long e; cp d f`, "A e +20 -0, A f +1 -0"},
		{"no commit", `git init -q; echo one > a`, "", appendA + commit, appended},
		{"nothing at all", `git init -q`, "", `echo one > a` + commit, "A a +1 -0"},
		{"detached HEAD", committed + `git checkout -q --detach`, "", appendA + commit, appended},
		{"linked worktree", `mkdir ../main; cd ../main;` + committed + `git worktree add -qb side ../repo`, "", `git branch --show-current >> a` + commit, appended},
		{"shallow", `mkdir ../main; cd ../main;` + committed + `git commit -qm two --allow-empty; git clone -q --depth 1 "file://$PWD" ../repo`, "", `git log --format=%s >> a` + commit, appended},
		{"alternates", `mkdir ../main; cd ../main;` + committed + `git clone -q --shared . ../repo`, "", appendA + commit, appended},
		{"SHA-256", `git init -q --object-format=sha256;` + committed, "", appendA + `; rm b` + commit + `; git init -q c; echo x > c/d`, "M a +1 -0, D b +0 -1, A c/d +1 -0"},
		{"split index", committed + `git config core.splitIndex true; git update-index --split-index`, "", appendA + commit, appended},
		{"sparse", `mkdir in out; echo x > in/f; echo x > out/f;` + committed + `git sparse-checkout set in`, "", appendA + commit + `; git ls-tree -r --name-only HEAD out > c`, appended + ", A c +1 -0"},
		{"sparse index", `mkdir in out; echo x > in/f; echo x > out/f;` + committed + `git sparse-checkout set --sparse-index in`, "", appendA + commit, appended},
		{"hidden by index flags", committed + `git update-index --assume-unchanged a; git update-index --skip-worktree b; echo mine >> b`, "", appendA + `; echo two >> b`, "M a +1 -0, M b +1 -0"},
		{"merge in progress", committed + `git checkout -qb x; echo x > a; git commit -qam x; git checkout -q -; echo y > a; git commit -qam y; git merge x || true`, "", `echo x > a`, "M a +0 -4"},
		{"tracked and ignored", committed + `mkdir build; echo x > build/f; git add -f build`, "", `echo y >> build/f`, "M build/f +1 -0"},
		{"ignored, added by force", committed, "", `mkdir build; echo x > build/f; git add -f build` + commit, "A build/f +1 -0"},
		{"ignored later", committed + `echo x > c`, "", `echo c >> .gitignore; echo y >> c`, "M .gitignore +1 -0, M c +1 -0"},
		{"new repositories", committed, "", `rm a; git init -q a; git init -q a/in; echo x > a/f; echo x > a/in/f; git -C a add f; git -C a commit -qm x`, "D a +0 -1, A a/f +1 -0, A a/in/f +1 -0"},
		{"binary", `printf 'a\0b' > bin;` + committed, "", `printf '\0\r\n\377' >> bin; printf '\0' > new`, "M bin binary, A new binary"},
		{"text marked as binary", committed, "", `echo '* -diff' > .gitattributes;` + appendA, "A .gitattributes +1 -0, " + appended},
		{"run bits", `echo x > x; chmod +x x;` + committed, "", `chmod +x a; chmod -x x; echo y > y; chmod +x y`, "M a +0 -0, M x +0 -0, A y +1 -0"},
		{"links", `ln -s a l; ln -s a m;` + committed, "", `ln -sf b l; rm m a; echo x > m; ln -s ../nowhere a`, "M a +1 -1, M l +1 -1, M m +1 -1"},
		{"links as plain files", `ln -s a l;` + committed + `git config core.symlinks false; rm l; git checkout -q l`, "", `printf b > l`, "M l +1 -1"},
		{"files and folders swap", `mkdir -p d/e; echo x > d/e/f;` + committed, "", `rm -r a d; mkdir a; echo x > a/f; echo x > d`, "D a +0 -1, A a/f +1 -0, A d +1 -0, D d/e/f +0 -1"},
		{"a folder becomes a link", `mkdir d e; echo x > d/f; echo y > e/f;` + committed, "", `rm -r d; ln -s e d`, "A d +1 -0, D d/f +0 -1"},
		{"a subfolder of a new folder", committed + `mkdir -p c/d; echo x > c/d/e; echo x > c/f`, "c/d", `mkdir g; echo x > g/h`, "A g/h +1 -0"},
		{"a folder goes", `mkdir -p d/e; echo x > d/e/f;` + committed, "", `rm -r d`, "D d/e/f +0 -1"},
		{"odd names", committed, "", "for n in '-rf' '*' ':(top)x' '新 文件' 'l\nf' 't\tb' 'q\"\\'; do echo x > \"./$n\"; done",
			"A * +1 -0, A -rf +1 -0, A :(top)x +1 -0, A l\nf +1 -0, A q\"\\ +1 -0, A t\tb +1 -0, A 新 文件 +1 -0"},
		{"same second, same size", committed + `echo ten > b`, "", `echo two > a; echo six > b`, "M a +1 -1, M b +1 -1"},
		{"subfolder", `mkdir 's*b'; echo one > 's*b/a';` + committed, "s*b", appendA, appended},
		{"empty subfolder", committed + `mkdir sub`, "sub", `git init -q; echo x > a`, "A a +1 -0"},
		{"autocrlf", committed + `git config core.autocrlf true; rm a b; git checkout -q .`, "", `touch b long; printf 'two\r\n' >> a; printf 'x\r\n' > c; echo x > d`, appended + ", A c +1 -0, A d +1 -0"},
		{"autocrlf over LF files", committed + `git config core.autocrlf true`, "", `touch b;` + appendA, appended},
		{"autocrlf over committed CRLF", `printf 'x\r\n' > c; cp c d;` + committed + `git config core.autocrlf true`, "", `touch d; printf 'y\r\n' >> c`, "M c +1 -0"},
		{"autocrlf input, mixed ends", `git init -q; git config core.autocrlf input; printf '1\r\n2\n3\r\n' > c;` + committed, "", `printf '4\r\n' >> c`, "M c +1 -0"},
		{"eol attribute", `echo 'c text eol=crlf' > .gitattributes; printf '1\r\n' > c;` + committed, "", `printf '2\r\n' >> c`, "M c +1 -0"},
		{"CRLF committed before its attribute", `printf '1\r\n' | tee c d > e; touch -t 200001010000 c d e;` + committed + `printf '[cd] text\ne eol=lf' > .gitattributes`, "", `touch d e; printf '2\r\n' >> c`, "M c +1 -0"},
		{"an attribute that the task adds", `printf '1\r\n' > c;` + committed, "", `echo 'c text eol=crlf' > .gitattributes; printf '2\r\n' >> c`, "A .gitattributes +1 -0, M c +2 -1"},
		{"renamed by case", committed + `git config core.ignorecase true`, "", `mv a A`, "A A +1 -0, D a +0 -1"},
		{"line ends changed on purpose", committed, "", `printf 'one\r\n' > a`, "M a +1 -1"},
		{"encoding attribute", `echo 'c working-tree-encoding=UTF-16LE' > .gitattributes; printf '1\0\n\0' > c;` + committed, "", `printf '2\0\n\0' >> c`, "M c +1 -0"},
		{"a filter of the user's", `git init -q; git config filter.up.clean 'tr a-z A-Z'; echo 'a filter=up' > .gitattributes;` + committed + `touch -t 200001010000 a; git status`, "", appendA, appended},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if c.name == "linked worktree" {
				skipOnReftable(t)
			}
			f := setUp(t, c.setUp)
			if c.name == "renamed by case" && disk.Exists(filepath.Join(f.dir, "A")) {
				t.Skip("the file system ignores case")
			}
			f.sh(f.dir, `find .git -type f -path '*objects*' -exec touch -t 200001010000 {} +`)
			before := f.stamps(filepath.Join(f.dir, ".git"))
			isolated := f.begin(c.folder, true)
			equal(t, f.contents(f.dir), f.contents(isolated.tree()))
			equal(t, "", f.changes(isolated))
			equal(t, before, f.stamps(filepath.Join(f.dir, ".git")))
			f.sh(isolated.Workdir, c.work)
			before = f.stamps(filepath.Join(f.dir, ".git"))
			equal(t, c.want, f.changes(isolated))
			for range 2 {
				f.apply(isolated)
				equal(t, f.contents(isolated.tree()), f.contents(f.dir))
			}
			must(t, isolated.Remove())
			equal(t, before, f.stamps(filepath.Join(f.dir, ".git")))

			f = setUp(t, c.setUp)
			inPlace := f.begin(c.folder, false)
			equal(t, "", f.changes(inPlace))
			f.sh(inPlace.Workdir, c.work)
			equal(t, c.want, f.changes(inPlace))
		})
	}
}
