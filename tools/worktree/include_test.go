package worktree

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (f *fixture) beginWith(folder string, options CopyOptions) *Tree {
	f.Helper()
	task, err := f.start(filepath.Join(f.dir, folder), true, options)
	must(f, err)
	return task
}

// ignoredIn lists the ignored files of a task's copy.
func (f *fixture) ignoredIn(task *Tree) string {
	f.Helper()
	return strings.Join(strings.Fields(f.sh(task.tree(), `git ls-files --others --ignored --exclude-standard | grep -v dshbridge-git || true`)), " ")
}

const ignoring = committed + `printf 'node_modules/\n.env*\ngen/\n*.local.md\n.agents\n' > .gitignore
	mkdir -p node_modules/t pkg/node_modules gen/deep new; touch pkg/code; git add .; git commit -qm more
	touch .env .env.prod pkg/.env new/.env new/untracked node_modules/t/.env node_modules/t/AGENTS.md pkg/node_modules/m gen/a gen/deep/b;`

func TestIncludeBringsWhatIsMatchedAndIgnored(t *testing.T) {
	f := setUp(t, ignoring)
	for _, c := range []struct{ folder, patterns, want string }{
		{"", "", ""},
		{"", ".env", ".env new/.env pkg/.env"},
		{"", ".env* !.env.prod !new/*", ".env pkg/.env"},
		{"", "node_modules", "node_modules/t/.env node_modules/t/AGENTS.md pkg/node_modules/m"},
		{"", "./gen/deep/b", "gen/deep/b"},
		{"", "gen/** !gen/a", "gen/deep/b"},
		{"", "**/deep/b", ""},
		{"", "**/gen/**/b gen/[[:lower:]]", "gen/a gen/deep/b"},
		{"", "*/node_modules/m", "pkg/node_modules/m"},
		{"", "pkg/", "pkg/.env pkg/node_modules/m"},
		{"", filepath.Join(f.dir, "gen", "a"), "gen/a"},
		{"pkg", "./node_modules/m ../gen/a", "gen/a pkg/node_modules/m"},
	} {
		task := f.beginWith(c.folder, CopyOptions{Include: strings.Fields(c.patterns)})
		if got := f.ignoredIn(task); got != c.want {
			t.Errorf("%q brought %q, want %q", c.patterns, got, c.want)
		}
	}
	equal(t, ".env.prod gen/a", f.ignoredIn(f.beginWith("", CopyOptions{Include: []string{"gen/a, .env.prod"}})))
	_, err := f.start(f.dir, true, CopyOptions{Include: []string{"../secret"}})
	failsWith(t, err, "nothing outside the checkout")
}

func TestTheProjectsListAndInstructionsComeUnasked(t *testing.T) {
	f := setUp(t, ignoring+`printf '\357\273\277gen/*\r\n# .env\r\n../x\r\n' > .worktreeinclude
		mkdir -p .agents/skills/s; touch AGENTS.local.md pkg/CLAUDE.local.md notes.local.md .agents/skills/s/SKILL.md .agents/key`)
	task := f.begin("", true)
	equal(t, ".agents/skills/s/SKILL.md AGENTS.local.md gen/a gen/deep/b pkg/CLAUDE.local.md", f.ignoredIn(task))
	if names := strings.Join(task.NotCopied, ", "); strings.Contains(names, "gen/") || !strings.Contains(names, "notes.local.md (ignored)") {
		t.Errorf("notCopied: %s", names)
	}
}

const makeCache = `mkdir .dshbridge-cache; echo '*' > .dshbridge-cache/.gitignore;`

func TestIncludedFilesAndCachesAreNeverChanges(t *testing.T) {
	f := setUp(t, ignoring+`echo mine > .env`)
	task := f.beginWith("", CopyOptions{Include: []string{".env", "node_modules"}})
	f.sh(task.Workdir, makeCache)
	before := f.contents(f.dir)
	f.sh(task.Workdir, `echo theirs > .env; rm pkg/.env .dshbridge-cache/.gitignore; mkdir pkg/.dshbridge-cache
		touch node_modules/new .dshbridge-cache/x pkg/.dshbridge-cache/y; echo '!*' > .gitignore; git add -Af; git commit -qm all`)
	equal(t, "M .gitignore +1 -5", f.changes(task))
	f.apply(task)
	after := f.contents(f.dir)
	after[".gitignore"] = before[".gitignore"]
	equal(t, before, after)
}

func TestTheCacheFolderIsNeitherAChangeNorMissed(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", false)
	f.sh(f.dir, makeCache+`touch .dshbridge-cache/x`)
	equal(t, "", f.changes(task))
	equal(t, nil, f.begin("", true).NotCopied)
}

func TestAVirtualEnvironmentIsNeverBrought(t *testing.T) {
	f := setUp(t, committed+`echo 'ignored/' >> .git/info/exclude
		for v in ignored self untracked build/inner; do mkdir -p $v/bin; touch $v/pyvenv.cfg $v/bin/python; done; echo '*' > self/.gitignore`)
	for _, patterns := range [][]string{{"*"}, {"build", "ignored/bin", "python"}} {
		task := f.beginWith("", CopyOptions{Include: patterns})
		equal(t, []string{".gitignore", "a", "b", "build", "long"}, slices.Sorted(maps.Keys(f.contents(task.Workdir))))
		const why = " (Python virtual environment: it would test the original's code)"
		equal(t, []string{"build/inner/" + why, "ignored/" + why, "self/" + why, "untracked/" + why}, task.NotCopied)
	}
}

func TestAFolderThatIgnoresItselfIsNamedOnce(t *testing.T) {
	f := setUp(t, committed+`mkdir -p .cache/v; echo '*' > .cache/.gitignore; touch .cache/tag .cache/v/a`)
	equal(t, []string{".cache/ (ignored)"}, f.begin("", true).NotCopied)
	task := f.beginWith("", CopyOptions{Include: []string{".cache"}})
	equal(t, ".cache/.gitignore .cache/tag .cache/v/a", f.ignoredIn(task))
	equal(t, nil, task.NotCopied)
}

func TestTheStateFolderIsNeverBrought(t *testing.T) {
	f := setUp(t, committed+`mkdir -p build/state; echo secret > build/state/token.json; touch build/out`)
	f.store = filepath.Join(f.dir, "build", "state", "work")
	equal(t, "build/out", f.ignoredIn(f.beginWith("", CopyOptions{Include: []string{"*"}})))
}

func TestIncludeWritesThroughNoLinkOfTheBase(t *testing.T) {
	f := setUp(t, committed+`mkdir ../outside; ln -s "$PWD/../outside" build; git add -f build; git commit -qm link; git tag old
		git rm -q build; git commit -qm folder; mkdir build; touch build/x`)
	task := f.beginWith("", CopyOptions{Include: []string{"build"}, Base: "old"})
	entries, err := os.ReadDir(filepath.Join(f.dir, "..", "outside"))
	must(t, err)
	equal(t, 0, len(entries))
	equal(t, []string{"build (could not be copied)"}, task.NotCopied)
}
