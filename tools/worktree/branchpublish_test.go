package worktree

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/tools/journal"
)

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(name + " is not installed")
	}
}

func (f *fixture) refusedBranch(task *Tree, reason string) {
	f.Helper()
	const state = `find .git | LC_ALL=C sort`
	before := f.sh(f.dir, state)
	_, err := task.Branch(f.Context(), Take{Branch: &BranchRequest{}}, nil)
	failsWith(f, err, "no branch was made")
	failsWith(f, err, reason)
	equal(f, before, f.sh(f.dir, state))
}

const signsWithSSH = `ssh-keygen -qt ed25519 -N '' -f ../key; echo "* $(cat ../key.pub)" > ../signers
	git config gpg.ssh.allowedSignersFile "$PWD/../signers"; git config gpg.format ssh; git config user.signingkey ../key; git config commit.gpgsign yes;`

// signedLog makes a branch of two commits, and shows each one's signature, author and subject.
func (f *fixture) signedLog() string {
	task := f.begin("", true)
	f.sh(task.Workdir, `echo 2 >> a; git commit -qam One --no-gpg-sign --author 'Zoë <z@example.test>' --date '@86400 +0530'; echo 2 >> b`)
	taken := f.branch(task, BranchRequest{Title: "Title"})
	equal(f, "Zoë 86400 +0530\n", f.sh(f.dir, `git log -1 --date=raw --format='%an %ad' `+taken.Branch+`^`))
	return f.sh(f.dir, `git fsck --no-progress; git log --format='%G? %s' `+taken.Branch)
}

func TestBranchIsSignedWithSSH(t *testing.T) {
	needProgram(t, "ssh-keygen")
	f := setUp(t, committed+signsWithSSH)
	equal(t, "G Title\nG One\nN start\n", f.signedLog())
}

func TestBranchIsSignedWithGPG(t *testing.T) {
	needProgram(t, "gpg")
	home, err := os.MkdirTemp("", "gpg") // The path of the agent's socket must be short.
	must(t, err)
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run()
		_ = os.RemoveAll(home)
	})
	f := setUp(t, committed+`gpg -q --batch --passphrase '' --quick-generate-key 'Una <u@example.test>' ed25519 sign never
		git config user.name Una; git config user.email u@example.test; git config commit.gpgsign true`)
	equal(t, "G Title\nG One\nN start\n", f.signedLog())
}

func TestNoBranchIsLeftUnsigned(t *testing.T) {
	needProgram(t, "ssh-keygen")
	f := setUp(t, committed+signsWithSSH+`rm ../key`)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo 2 >> a`)
	f.refusedBranch(task, "signs commits")
}

func TestOnlyTheUserChoosesTheProgramThatSigns(t *testing.T) {
	needProgram(t, "ssh-keygen")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	f := trapped(t, committed+signsWithSSH+`git config gpg.ssh.program "$TRAP"
		printf '#!/bin/sh\ntouch ../used; exec ssh-keygen "$@"' > ../signer; chmod +x ../signer; git config --global gpg.ssh.program "$PWD/../signer"`)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo 2 >> a`)
	f.branch(task, BranchRequest{Name: "work"})
	f.sh(f.dir, `test -e ../used; git -c gpg.ssh.program=ssh-keygen verify-commit work`)
}

func TestBranchNamesTheHooksThatDidNotRun(t *testing.T) {
	for setting, want := range map[string]string{
		`:`: "",
		`mkdir -p .git/hooks; touch .git/hooks/pre-commit; cp "$TRAP" .git/hooks/pre-push`:                           "",
		`mkdir .husky; cp "$TRAP" .husky/pre-commit; cp "$TRAP" .husky/commit-msg; git config core.hooksPath .husky`: "Your git hooks did not run: pre-commit, commit-msg.",
	} {
		f := trapped(t, committed+setting)
		task := f.begin("", true)
		f.sh(task.Workdir, `echo 2 >> a`)
		equal(t, want, strings.Join(f.branch(task, BranchRequest{}).Warnings, " "))
	}
}

func TestARepeatedBranchIsTheSameBranch(t *testing.T) {
	for _, name := range []string{"", "work"} {
		f := setUp(t, committed+dirty)
		task := f.begin("", true)
		f.sh(task.Workdir, `echo task >> b`)
		first := f.branch(task, BranchRequest{Name: name, Report: "Done."})
		f.sh(f.dir, `b=`+first.Branch+`; git branch -f $b $(git commit-tree -p $b -m more $b^{tree})`)
		refs := f.sh(f.dir, `git for-each-ref`)
		equal(t, first, f.branch(task, BranchRequest{Name: name}))
		equal(t, refs, f.sh(f.dir, `git for-each-ref`))

		f.sh(f.dir, `git branch -qD `+first.Branch)
		equal(t, first, f.branch(task, BranchRequest{Name: name}))
		f.sh(f.dir, `git fsck --no-dangling; git show `+first.Branch+`:b`)
	}
}

func TestAFailedBranchLeavesNothing(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo 2 >> a`)
	original := journal.BeforeStep
	t.Cleanup(func() { journal.BeforeStep = original })
	for steps := range 2 {
		journal.BeforeStep = func() error {
			steps--
			if steps < 0 {
				return errors.New("disk full")
			}
			return nil
		}
		f.refusedBranch(task, "disk full")
	}
	journal.BeforeStep = original
	f.sh(f.dir, `mkdir .git/refs/heads/dsh; touch .git/refs/heads/dsh/task.lock`)
	f.refusedBranch(task, "task.lock")
}

func TestAnotherUsersRepository(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	f := setUp(t, committed+`chown -R 4321:4321 .; chown 4322:4323 a b`)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo 2 >> a; rm b; mkdir d; echo new > d/c; ln -s a l`)
	f.refusedBranch(task, "safe.directory")

	const others = `find . ! -user 4321 | LC_ALL=C sort; find . -user 4322 ! -group 4323`
	f.sh(f.dir, `git config --global safe.directory "$PWD"`)
	f.branch(task, BranchRequest{})
	equal(t, "./a\n./b\n", f.sh(f.dir, others))
	f.apply(task)
	equal(t, "./a\n", f.sh(f.dir, others))
	f.undo(task)
	equal(t, "./a\n./b\n", f.sh(f.dir, others))
}
