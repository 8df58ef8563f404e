package worktree

import (
	"strings"
	"testing"
)

func (f *fixture) branch(task *Tree, request BranchRequest, paths ...string) Taken {
	f.Helper()
	taken, err := task.Branch(f.Context(), Take{Paths: paths, Branch: &request}, nil)
	must(f, err)
	return taken
}

func TestBranch(t *testing.T) {
	for _, c := range []struct {
		name, setUp, folder, work, user string
		paths                           []string
		becameOne                       bool
		want                            string // each commit's subject and files, the oldest first
	}{
		{name: "commits, then the rest", setUp: committed + dirty, work: `echo 2 >> a; git commit -qam One; echo x > c; git add .; git commit -qm Two; rm long`,
			want: "One M a; Two A c; Title D long"},
		{name: "the user's work in a changed file", setUp: committed + dirty, work: `echo task >> b`,
			want: "Uncommitted work from before this task M b; Title M b"},
		{name: "an amended first commit", setUp: committed + dirty, work: `echo 2 >> a; git commit -qa --amend -m Mine`, want: "Mine M a"},
		{name: "the checkout has moved on", setUp: committed, work: `echo task >> a`, user: `echo user >> a; git commit -qam later`, want: "Title M a"},
		{name: "paths", setUp: committed, work: `echo 2 | tee -a a b; git commit -qam Both; echo x > c`, paths: []string{"a"}, want: "Both M a"},
		{name: "what include brought", setUp: committed + `mkdir build; echo secret > build/env`,
			work: `git add -f build; echo 2 >> a; git commit -qam All`, want: "All M a"},
		{name: "a subfolder", setUp: `mkdir sub; echo 1 > sub/a;` + committed, folder: "sub",
			work: `echo 2 | tee -a a ../b; git commit -qam Both; echo one > ../b`, want: "Both M sub/a"},
		{name: "a merge", setUp: committed, work: `git checkout -qb s; echo x > c; git add c; git commit -qm Side; git checkout -q -; git merge -q --no-ff -m Merge s`,
			want: "Merge A c"},
		{name: "a file that grew in steps", setUp: committed, work: `echo 2 >> a; git commit -qam One; echo 3 >> a; git commit -qam Two`, want: "One M a; Two M a"},
		{name: "an empty commit", setUp: committed, work: `git commit -q --allow-empty -m Note; echo 2 >> a`, want: "Note; Title M a"},
		{name: "a file that came and went", setUp: committed, work: `echo key > .env.bak; echo 2 >> a; git add .; git commit -qm One; git rm -q .env.bak; git commit -qm Two`,
			want: "Title M a", becameOne: true},
		{name: "a line that came and went", setUp: committed, work: `echo key >> a; git commit -qam One; echo 2 > a; git commit -qam Two`, want: "Title M a", becameOne: true},
		{name: "a binary on the way", setUp: committed, work: `printf 'one\0' > a; git commit -qam One; echo 2 > a`, want: "Title M a", becameOne: true},
		{name: "an ignored file that was committed, and then only untracked", setUp: committed,
			work: `echo key > c; git add c; git commit -qm One; git rm -q --cached c; echo c >> .gitignore`, want: "Title M .gitignore", becameOne: true},
		{name: "a shallow clone", setUp: `(mkdir ../far; cd ../far;` + committed + `git commit -qm later --allow-empty); git clone -q --depth 1 "file://$PWD/../far" .`,
			work: `echo 2 >> a`, want: "Title M a"},
		{name: "SHA-256", setUp: `git init -q --object-format=sha256;` + committed, work: `echo 2 >> a; git commit -qam One`, want: "One M a"},
		{name: "no .git", setUp: committed, work: `rm -rf .git; echo 2 >> a`, want: "Title M a"},
		{name: "no commit", setUp: `git init -q`, work: `echo 1 > a`, want: "Title A a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, c.setUp)
			start := strings.TrimSpace(f.sh(f.dir, `git rev-parse -q --verify HEAD | sed s/^/^/`))
			task, err := f.start(f.dir+"/"+c.folder, true, CopyOptions{Include: []string{"build"}})
			must(t, err)
			f.sh(task.Workdir, c.work)
			f.sh(f.dir, c.user+"\n"+`mkdir -p .git/hooks; printf '#!/bin/sh\ntouch hooked' > .git/hooks/reference-transaction; chmod +x .git/hooks/*`)
			const state = `git --no-optional-locks status --porcelain -b; cat .git/HEAD; git ls-files -s`
			files, before := f.contents(f.dir), f.sh(f.dir, state)

			taken := f.branch(task, BranchRequest{Title: "Title", Report: "All done.\x00"}, c.paths...)
			equal(t, "dsh/title", taken.Branch)
			log := f.sh(f.dir, `git fsck --no-dangling; git log --reverse --name-status --format=';%s' dsh/title `+start)
			equal(t, c.want, strings.ReplaceAll(strings.Join(strings.Fields(log[1:]), " "), " ;", "; "))
			warnings := strings.Join(taken.Warnings, " ")
			equal(t, strings.HasPrefix(c.want, "Uncommitted"), strings.Contains(warnings, "uncommitted work"))
			equal(t, c.becameOne, strings.Contains(warnings, "became one"))
			equal(t, true, strings.HasSuffix(warnings, "did not run: reference-transaction."))
			equal(t, true, strings.HasSuffix(f.sh(f.dir, `git log -1 --format=%B dsh/title`), "\n\nAll done.\n\n"))
			for _, file := range taken.Files {
				equal(t, f.sh(task.Workdir, `cat `+file.Path+` || :`), f.sh(f.dir, `git show dsh/title:`+task.Prefix+file.Path+` || :`))
			}
			equal(t, files, f.contents(f.dir))
			equal(t, before, f.sh(f.dir, state))
		})
	}
}

func TestBranchNames(t *testing.T) {
	f := setUp(t, committed+`git branch fix/a`)
	task := f.begin("", true)
	for _, want := range []string{"dsh/mend-the-解析", "dsh/mend-the-解析-2"} {
		f.sh(task.Workdir, `echo more >> a`)
		equal(t, want, f.branch(task, BranchRequest{Title: "Mend: the 解析!"}).Branch)
	}
	for name, want := range map[string]string{"fix/a": "exists", "fix": "exists", "FIX/a/b": "exists", "a b": "does not allow", "-D": "does not allow", "HEAD": "does not allow"} {
		_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{Name: name}}, nil)
		failsWith(t, err, want)
	}
}

func TestBranchCommitsNothingPastAFilter(t *testing.T) {
	f := setUp(t, `git init -q; git config filter.crypt.clean 'tr a-z A-Z'; echo 'secret filter=crypt' > .gitattributes;`+committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo plain > secret`)
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{}}, nil)
	failsWith(t, err, "through the filter crypt")
}

// An older dshbridge recorded no commit.
func TestBranchOfAnOlderCopy(t *testing.T) {
	for work, want := range map[string]string{`:`: "Title\nstart\n", `git commit -qam Work`: "Work\nstart\n"} {
		f := setUp(t, committed)
		task := f.begin("", true)
		var from start
		must(t, readJSON(task.path(startFile), &from))
		must(t, writeJSON(task.path(startFile), start{Time: from.Time, IDLength: from.IDLength, Symlinks: true}))
		f.sh(task.Workdir, `echo 2 >> a;`+work)
		f.branch(task, BranchRequest{Title: "Title"})
		equal(t, want, f.sh(f.dir, `git log --format=%s dsh/title`))
	}
}

func TestNoEmptyBranchStandsForWorkOnASideBranch(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `git checkout -qb side; echo two >> a; git commit -qam two; git checkout -q -`)
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{Name: "work"}}, nil)
	failsWith(t, err, "branch side")
	equal(t, "", f.sh(f.dir, `git branch --list work`))
}

func TestABranchHasTheBytesOfTheDiffDespiteGitReplace(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo reviewed > a; git commit -qam a; git replace HEAD:a $(echo other | git hash-object -w --stdin)`)
	_, err := task.Branch(t.Context(), Take{Branch: &BranchRequest{Name: "work"}}, nil)
	must(t, err)
	equal(t, "reviewed\n", f.sh(f.dir, `git show work:a`))
}
