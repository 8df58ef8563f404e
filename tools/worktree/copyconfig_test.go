package worktree

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheUsersSettingsDoNotStopACommit(t *testing.T) {
	f := setUp(t, committed+`mkdir ../hooks; printf '#!/bin/sh\nexit 1\n' > ../hooks/pre-commit; chmod +x ../hooks/pre-commit
		set_() { git config -f ../gitconfig "$@"; }
		set_ core.hooksPath "$PWD/../hooks"; set_ commit.gpgSign true; set_ tag.gpgSign true; set_ gpg.program false
		set_ commit.template /nowhere; set_ core.editor false; set_ sequence.editor false; set_ user.useConfigOnly true
		set_ merge.verifySignatures true`)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(f.dir, "..", "gitconfig"))
	task := f.begin("", true)
	equal(t, "dshbridge task\n", f.sh(task.Workdir, `unset GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_EDITOR
		git checkout -qb side; echo two >> a; git commit -qam task; git commit -q --amend; git rebase -qi HEAD~1; git tag v1
		git checkout -q -; git merge -q side; git log -1 --format='%an %s'`))
}

// sparseClone has in/ of a project with in/ and out/, and no content but that of its files.
const sparseClone = `mkdir ../origin; (cd ../origin; mkdir in out; echo in > in/f; echo out > out/f;` + committed + `git tag unfetched
		echo two >> in/f; git commit -qam two; git tag fetched; echo new > out/new; echo two >> out/f; git add .; git commit -qm three
		echo last > out/new; git commit -qam four; git config uploadpack.allowFilter true)
	unset GIT_NO_LAZY_FETCH; git clone -q --filter=blob:none --sparse "file://$PWD/../origin" .;`

func TestTheAgentCommitsInASparsePartialClone(t *testing.T) {
	for _, index := range []string{"--no-sparse-index", "--sparse-index"} {
		for _, base := range []string{"", "fetched", "HEAD~1"} {
			t.Run(index+" "+base, func(t *testing.T) {
				t.Parallel()
				f := setUp(t, sparseClone+`git sparse-checkout set --cone `+index+` in; echo mine > untracked`)
				task := f.beginWith("", CopyOptions{Base: base})
				equal(t, "in/f\n", f.sh(task.Workdir, `test ! -e out; echo x >> a; git stash -q; git stash drop -q; git reset -q --hard
					echo task >> in/f; git add -A; git commit -qm task; git status --short; git remote; git show --format= --name-only`))
				equal(t, "M in/f +1 -0", f.changes(task))
				f.branch(task, BranchRequest{Name: "x"})
				equal(t, "in/f\n", f.sh(f.dir, `git show --format= --name-only x`))
			})
		}
	}
}

func TestABaseThatAPartialCloneLacksIsRefusedInPlainWords(t *testing.T) {
	f := setUp(t, sparseClone+`git sparse-checkout set in`)
	_, err := f.start(f.dir, true, CopyOptions{Base: "unfetched"})
	failsWith(t, err, `this partial clone has not fetched in/f of base "unfetched"`)
}

func TestABareRepositoryIsRefusedWithItsWorktrees(t *testing.T) {
	skipOnReftable(t)
	for name, bare := range map[string]string{
		"the folder":    `git clone -q --bare ../origin .`,
		"its .git":      `git clone -q --bare ../origin .git`,
		"behind a .git": `git clone -q --bare ../origin .bare; echo 'gitdir: ./.bare' > .git`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, `mkdir ../origin; (cd ../origin;`+committed+`);`+bare)
			_, err := f.start(f.dir, true, CopyOptions{})
			failsWith(t, err, "bare repository; make a worktree")
			f.sh(f.dir, `git worktree add -q work`)
			_, err = f.start(f.dir, true, CopyOptions{})
			failsWith(t, err, "bare repository; give one of its worktrees: "+filepath.Join(f.dir, "work"))
			equal(t, "one\n", f.sh(f.begin("work", true).Workdir, `cat a`))
		})
	}
}

func TestTheGlobalIgnoreFileIsFoundHoweverItIsNamed(t *testing.T) {
	for name, settings := range map[string]string{
		"optional":             `git config core.excludesFile ':(optional)~/ignore'`,
		"optional and missing": `git config core.excludesFile '~/ignore'; git config --add core.excludesFile ':(optional)~/none'`,
		"relative":             `git config core.excludesFile ../ignore`,
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, committed+`echo .env > ../ignore; touch .env;`+settings)
			t.Setenv("HOME", filepath.Dir(f.dir))
			task := f.begin("", true)
			equal(t, []string{".env (ignored)"}, task.NotCopied)
			if _, err := os.Stat(filepath.Join(task.Workdir, ".env")); err == nil {
				t.Error(".env was copied")
			}
		})
	}
}
