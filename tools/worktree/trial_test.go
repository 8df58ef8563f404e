package worktree

import (
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/tools/internal/disk"
)

func (f *fixture) trialDir() string { return filepath.Join(f.store, "trials", "project") }

func (f *fixture) try(task *Tree, take Take, options CopyOptions) *Trial {
	f.Helper()
	trial, err := task.Try(f.Context(), f.trialDir(), take, options, false)
	must(f, err)
	return trial
}

const withSubmodule = `mkdir ../lib; (cd ../lib;` + committed + `);` + committed + `git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib;`

func TestATrialIsWhatLands(t *testing.T) {
	included := CopyOptions{Include: []string{"build"}}
	for _, c := range []struct {
		name, setUp, folder, work, later string
		paths                            []string
		options                          CopyOptions
		differs                          string
	}{
		{name: "all kinds of change", setUp: `mkdir d; echo x > d/f;` + committed + dirty, work: `rm -r a d; mkdir a; ln -s ../b a/l; echo x > d; chmod +x long`},
		{name: "a merge", setUp: committed, work: `edit s/^2$/x/ long`, later: `edit s/^18$/mine/ long; echo essay > notes`, differs: "the checkout has changed in long, notes"},
		{name: "a part", setUp: committed, work: `echo x | tee -a a b`, paths: []string{"a"}, differs: "it lacks the changes to b"},
		{name: "a fix in an ignored file", setUp: committed, work: `mkdir build; echo x | tee -a a build/fix`, differs: "it lacks the ignored build/"},
		{name: "a fix in an included folder", setUp: committed + `mkdir build; echo x > build/f`, work: `echo x | tee -a a build/f`, later: `echo mine > build/g`,
			options: included, differs: "changes to the included build/"},
		{name: "the user's edit of an included file", setUp: committed + `mkdir build; echo x > build/f`, work: `echo x >> a`, later: `echo mine > build/f`,
			options: included, differs: "the checkout has changed in the included build/"},
		{name: "a fix in a submodule", setUp: withSubmodule, work: `echo x | tee -a a lib/a`, differs: "submodule or nested repository: lib/a"},
		{name: "a subfolder", setUp: `mkdir sub; echo x > sub/f;` + committed, folder: "sub", work: `echo y >> f`, later: `echo mine >> a`, differs: "in ../a"},
		{name: "converted line ends", setUp: committed + `git config core.autocrlf true; printf '1\r\n2\r\n' > c`, work: `printf '3\r\n' >> c; echo x >> a`},
		{name: "another base", setUp: committed + `git branch old; echo later > c; git add c; git commit -qm c`, work: `echo x >> a`, options: CopyOptions{Base: "old"}, differs: "changed in c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, c.setUp)
			task, err := f.start(filepath.Join(f.dir, c.folder), true, c.options)
			must(t, err)
			f.sh(task.Workdir, `sleep 0.02;`+c.work)
			f.sh(f.dir, c.later)
			before := f.contents(f.dir)
			trial := f.try(task, Take{Paths: c.paths}, c.options)
			equal(t, before, f.contents(f.dir))
			differs := strings.Join(trial.Differs, "; ")
			if !strings.HasSuffix(differs, c.differs) || c.differs == "" && differs != "" {
				t.Errorf("it differs by %q, want %q", differs, c.differs)
			}
			_, err = task.Apply(t.Context(), Take{Paths: c.paths}, trial)
			must(t, err)
			equal(t, f.contents(trial.Top), f.contents(f.dir))
		})
	}
}

func TestATrialIsTheBranch(t *testing.T) {
	for name, script := range map[string]string{
		"on a commit":             committed + `echo mine >> a; echo essay > notes`,
		"before the first commit": `git init -q; echo mine > a; echo essay > notes`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, script)
			task := f.begin("", true)
			f.sh(task.Workdir, `echo x | tee -a a c; rm -f b`)
			f.sh(f.dir, `echo later > d`)
			take := Take{Branch: &BranchRequest{Name: "work"}}
			trial := f.try(task, take, CopyOptions{})
			equal(t, []string{"it lacks the uncommitted work in notes"}, trial.Differs)
			_, err := task.Branch(t.Context(), take, trial)
			must(t, err)
			f.sh(f.dir, `git clone -q -b work . ../clone`)
			equal(t, f.contents(filepath.Join(f.dir, "../clone")), f.contents(trial.Top))
		})
	}
}

func TestEachTrialOfAProjectIsFreshAndInOnePlace(t *testing.T) {
	f := setUp(t, committed)
	first := f.begin("", true)
	f.sh(first.Workdir, `echo x | tee -a a c; rm b`)
	trial := f.try(first, Take{}, CopyOptions{})
	f.sh(trial.Workdir, `echo 90 > coverage; touch c; echo x >> long`)
	rewritten, err := trial.Rewritten(t.Context())
	must(t, err)
	equal(t, 0, len(rewritten))
	f.sh(trial.Workdir, `echo formatted >> a; echo back > b; chmod +x c`)
	rewritten, err = trial.Rewritten(t.Context())
	must(t, err)
	equal(t, []string{"a", "b", "c"}, rewritten)

	without, err := f.begin("", true).Try(t.Context(), f.trialDir(), Take{}, CopyOptions{}, true)
	must(t, err)
	equal(t, trial.Workdir, without.Workdir)
	equal(t, f.contents(f.dir), f.contents(without.Top))
	aside, err := SetTrialAside(f.trialDir())
	must(t, err)
	equal(t, false, disk.Exists(f.trialDir()))
	must(t, RemoveTrial(aside))
	equal(t, "", f.sh(f.store, `ls trials`))
}

func TestNothingButWhatWasTriedIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		inCheckout, inCopy string
		moved              []string
	}{
		"an edit":            {inCheckout: `echo mine >> b; echo essay > notes; rm long`, moved: []string{"b", "long", "notes"}},
		"in the same file":   {inCheckout: `echo mine >> a`, moved: []string{"a"}},
		"in a submodule":     {inCheckout: `echo mine >> lib/a`, moved: []string{"lib"}},
		"an ignored file":    {inCheckout: `mkdir build lib/build; echo x | tee build/log lib/build/log`},
		"a commit":           {inCheckout: `touch b; git commit -qm empty --allow-empty`},
		"the task's changes": {inCopy: `echo unseen > c`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, withSubmodule)
			task := f.begin("", true)
			f.sh(task.Workdir, `echo x >> a`)
			trial := f.try(task, Take{}, CopyOptions{})
			f.sh(f.dir, c.inCheckout)
			f.sh(task.Workdir, c.inCopy)
			before := f.contents(f.dir)
			_, err := task.Apply(t.Context(), Take{}, trial)
			moved, _ := errors.AsType[*MovedError](err)
			switch {
			case c.inCopy != "":
				equal(t, true, errors.Is(err, ErrNotExpected))
			case c.moved != nil:
				equal(t, &MovedError{c.moved}, moved)
			default:
				must(t, err)
			}
			equal(t, err != nil, maps.Equal(before, f.contents(f.dir)))
		})
	}
}

func TestATrialOfAConflictIsRefused(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo x >> a`)
	f.sh(f.dir, `echo mine >> a`)
	_, err := task.Try(t.Context(), f.trialDir(), Take{}, CopyOptions{}, false)
	conflict, _ := errors.AsType[*ConflictError](err)
	equal(t, []string{"a"}, conflict.Files)
}

func TestUnchangedNeedsProof(t *testing.T) {
	for name, c := range map[string]struct {
		setUp, earlier, work, later string
		take                        Take
		proved                      bool
	}{
		"nothing else":                      {setUp: dirty, proved: true},
		"a branch":                          {take: Take{Branch: &BranchRequest{}}, later: `echo mine >> b`, proved: true},
		"an ignored file of the user's":     {later: `echo x > debug.log`, proved: true},
		"a setup that writes nothing":       {earlier: `:`, proved: true},
		"a branch without uncommitted work": {setUp: dirty, take: Take{Branch: &BranchRequest{}}},
		"a part":                            {take: Take{Paths: []string{"a"}}},
		"an edit of the user's":             {later: `echo mine >> b`},
		"the user's included file":          {later: `echo mine >> build/f`},
		"a new included file":               {later: `echo key > .env`},
		"the task's included file":          {work: `echo x >> build/f`},
		"an ignored file":                   {work: `echo x > fix.log`},
		"an empty folder":                   {work: `mkdir -p d/out; echo x > d/f`},
		"a folder that was emptied":         {setUp: `mkdir d; echo x > d/f;`, work: `rm d/f`},
		"a script and a link in a folder":   {work: `mkdir d; echo x > d/f; chmod +x d/f; ln -s f d/l`, proved: true},
		"a private new file":                {work: `chmod 600 c`},
		"a read-only old file":              {work: `chmod 444 b`},
		"a private folder":                  {work: `mkdir -m 700 d; echo x > d/f`},
		"a run bit that git ignores":        {setUp: `git config core.fileMode false;`, work: `chmod +x c`},
		"a file in the bridge's own folder": {work: `mkdir .dshbridge-git; echo x > .dshbridge-git/f`},
		"a staged file":                     {work: `git add c`},
		"a named pipe":                      {work: `mkfifo p`},
		"a folder with the cache's name":    {work: `mkdir .dshbridge-cache; echo x > .dshbridge-cache/f`},
		"a commit":                          {work: `git commit -qam work`},
		"a look at the status":              {work: `git status`, proved: true},
		"a git setting":                     {work: `git config user.name x`},
		"a tag":                             {work: `git tag v1`},
		"what an earlier run wrote":         {earlier: `echo x > snapshot`},
		"what it wrote, ignored":            {earlier: `echo x > run.log`},
		"what it wrote, included":           {earlier: `echo x >> build/f`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := CopyOptions{Include: []string{"build", ".env"}}
			f := setUp(t, `mkdir build; echo x > build/f;`+committed+`printf '*.log\n.env\n' >> .git/info/exclude;`+c.setUp+`sleep 0.02`)
			task, err := f.start(f.dir, true, options)
			must(t, err)
			if c.earlier != "" {
				f.command(task, c.earlier)
			}
			f.sh(task.Workdir, `sleep 0.02; echo x | tee -a a c;`+c.work)
			f.command(task, `echo 90 | tee coverage check.log`)
			f.sh(f.dir, c.later)
			proof, err := task.Unchanged(t.Context(), c.take, options)
			must(t, err)
			equal(t, c.proved, proof != nil)
			if c.proved && c.take.Branch == nil {
				f.sh(f.dir, `echo mine > d`)
				_, err = task.Apply(t.Context(), c.take, proof)
				failsWith(t, err, "has changed since the work was tried on it, in d")
				f.sh(f.dir, `rm d`)
				_, err = task.Apply(t.Context(), c.take, proof)
				must(t, err)
			}
		})
	}
}

func TestUnchangedInASubfolderWithALentCache(t *testing.T) {
	f := setUp(t, `mkdir sub; echo x > sub/f;`+committed+`sleep 0.02`)
	task := f.begin("sub", true)
	f.sh(task.Workdir, `sleep 0.02; echo y >> f; mkdir .dshbridge-git/.dshbridge-cache; git status`)
	f.command(task, `:`)
	proof, err := task.Unchanged(t.Context(), Take{}, CopyOptions{})
	must(t, err)
	equal(t, true, proof != nil)
}

func TestALinkByTheCopysFullPathIsNamed(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `ln -s "$PWD/a" full; ln -s a relative; ln -s /bin/sh outside`)
	equal(t, []string{"full"}, f.inspect(task).LinksToCopy)
}

func TestOnlyWhatWasShownIsTaken(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo x >> a`)
	shown := f.inspect(task).ID
	f.sh(task.Workdir, `chmod +x a`)
	_, err := task.Apply(t.Context(), Take{Expect: shown}, nil)
	equal(t, true, errors.Is(err, ErrNotExpected))
	f.sh(task.Workdir, `chmod -x a; git commit -qam work`)
	_, err = task.Apply(t.Context(), Take{Expect: shown}, nil)
	must(t, err)
}

func TestTheNameOfAFileTakesNoFolderInItsPlace(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `rm a; mkdir a; echo x | tee a/public a/secret`)
	_, err := task.Apply(t.Context(), Take{Paths: []string{"a", "a/public"}}, nil)
	must(t, err)
	equal(t, "public\n", f.sh(f.dir, `ls a`))
	_, err = task.Apply(t.Context(), Take{Paths: []string{"a/"}}, nil)
	must(t, err)
	equal(t, "public\nsecret\n", f.sh(f.dir, `ls a`))
}
