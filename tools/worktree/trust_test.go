package worktree

import (
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// booby fills a repository with settings that each run $TRAP, or mislead.
const booby = `booby() (
	cd "$1"
	for key in core.fsmonitor core.pager core.sshCommand core.alternateRefsCommand diff.external \
		diff.x.command diff.x.textconv filter.x.clean filter.x.smudge filter.y.process merge.x.driver; do
		git config $key "$TRAP"
	done
	mkdir -p .git/hooks .git/info
	for hook in post-index-change post-checkout reference-transaction pre-auto-gc; do cp "$TRAP" .git/hooks/$hook; done
	printf '* filter=x diff=x merge=x\nb filter=y\n' > .git/info/attributes
	git config diff.noprefix true
	git config core.worktree "$(dirname "$TRAP")"
);`

// trapped returns a fixture whose test fails if the script $TRAP is ever run.
func trapped(t *testing.T, script string) *fixture {
	trap := filepath.Join(t.TempDir(), "trap")
	t.Setenv("TRAP", trap)
	f := setUp(t, `printf '#!/bin/sh\necho "$0 $*" >> "%s.ran"\n' "$TRAP" > "$TRAP"; chmod +x "$TRAP";`+script)
	t.Cleanup(func() { equal(t, "", disk.ReadSmall(trap+".ran")) })
	return f
}

func TestTheCopysGitFolderIsNotObeyed(t *testing.T) {
	for name, work := range map[string]string{
		"settings":          booby + `booby .`,
		"nested repository": booby + `git init -q in; git -C in commit -qm x --allow-empty; git add in; booby in`,
		"deleted":           `rm -rf .git`,
		"a file":            booby + `booby .; mv .git "$TRAP.git"; echo "gitdir: $TRAP.git" > .git`,
		"a link":            booby + `booby .; mv .git "$TRAP.git"; ln -s "$TRAP.git" .git`,
		"pipes":             `cd .git; rm index config HEAD; mkfifo index config HEAD`,
		"an index pipe":     `rm .git/index; mkfifo .git/index`,
		"garbage":           `echo junk | tee .git/index .git/config .git/objects/info/alternates`,
		"other spellings":   `for d in .GIT git~1 '.git ' .git. sub/.Git; do mkdir -p "$d/hooks"; cp "$TRAP" "$d/hooks/post-commit"; done`,
	} {
		t.Run(name, func(t *testing.T) {
			f := trapped(t, committed)
			task := f.begin("", true)
			f.sh(task.Workdir, `edit 2s/2/task/ long;`+work)
			f.sh(f.dir, `edit s/19/user/ long`)
			equal(t, "M long +1 -1", f.changes(task))
			diff, err := task.Diff(t.Context(), "")
			must(t, err)
			equal(t, []string{"long"}, filesIn(diff))
			_, err = f.start(task.Workdir, false, CopyOptions{})
			must(t, err)
			f.apply(task)
			must(t, task.Remove())
			equal(t, ".\n..\n.git\n.gitignore\na\nb\nlong\ntask\nuser\n", f.sh(f.dir, `LC_ALL=C ls -a; sed -n '2p;19p' long`))
		})
	}
}

func TestTheUsersGitFolderIsNotObeyed(t *testing.T) {
	f := trapped(t, `git init -q in; git -C in commit -qm x --allow-empty;`+committed)
	inPlace := f.begin("", false)
	f.sh(f.dir, booby+`echo two >> a; touch b; echo x > in/f; booby in; booby .`)
	equal(t, "M a +1 -0", f.changes(inPlace))

	later := f.begin("", true)
	equal(t, "one\ntwo\n", f.sh(later.Workdir, `cat a; echo three >> a; echo two >> b; git commit -qam work`))
	f.apply(later)
	equal(t, "M a +2 -0, M b +1 -0", f.changes(inPlace))
}

func TestInheritedVariablesAreDropped(t *testing.T) {
	f := trapped(t, committed)
	trap := f.sh(f.dir, `printf %s "$TRAP"`)
	for name, value := range map[string]string{
		"GIT_DIR": "nowhere", "GIT_COMMON_DIR": "nowhere", "GIT_INDEX_FILE": trap + ".ran", "GIT_TRACE": trap + ".ran",
		"GIT_EXTERNAL_DIFF": trap, "GIT_CONFIG_PARAMETERS": "'core.fsmonitor=" + trap + "'",
	} {
		t.Setenv(name, value)
	}
	task := f.begin("", true)
	f.sh(task.Workdir, `echo two >> a`)
	equal(t, "M a +1 -0", f.changes(task))
}

func TestIndexWithAnEscapingPathIsRefused(t *testing.T) {
	f := setUp(t, `mkdir xx; echo x > xx/out;`+committed)
	index := filepath.Join(f.dir, ".git", "index")
	must(t, disk.WriteFiles(filepath.Dir(index), map[string]string{"index": strings.Replace(disk.ReadSmall(index), "xx/out", "../out", 1)}))
	_, err := f.start(f.dir, true, CopyOptions{})
	failsWith(t, err, `unsafe path "../out"`)
}

func TestSafePath(t *testing.T) {
	for _, path := range []string{"a", ".gitignore", ".github/x", "a..b", "x.git/y", "-rf", "新"} {
		if !git.SafePath(path) {
			t.Errorf("%q is refused", path)
		}
	}
	for _, path := range []string{
		"", ".", "/a", "../a", "a/../b", "a//b", ".git", "a/.GiT/b", ".git./a", ".git /a", "GIT~1/a",
		".git::$INDEX_ALLOCATION/a", `a\.git\b`, ".g\u200cit/a",
	} {
		if git.SafePath(path) {
			t.Errorf("%q is allowed", path)
		}
	}
}

func TestSpelledOnDisk(t *testing.T) {
	f := setUp(t, `mkdir -p Src/lib`)
	equal(t, "Src/lib", spelledOnDisk(f.dir, "src/LIB"))
}
