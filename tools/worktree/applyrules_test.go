package worktree

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestApplyTakesPaths(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo task | tee -a a b; mkdir d dd; echo x | tee d/f dd/f`)
	f.sh(f.dir, `echo user >> b`)
	_, err := task.Apply(t.Context(), Take{Paths: []string{"a", "long"}}, nil)
	failsWith(t, err, `changed nothing at "long"`)
	taken, err := task.Apply(t.Context(), Take{Paths: []string{"./a", `d\`}}, nil)
	must(t, err)
	equal(t, []string{"b (outside paths)", "dd/f (outside paths)"}, taken.LeftOut)
	equal(t, "one\ntask\none\nuser\nx\n", f.sh(f.dir, `test ! -e dd; cat a b d/f`))
}

func TestApplyKnowsItsCheckout(t *testing.T) {
	f := setUp(t, `git init -qb first;`+committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo x > c`)
	f.sh(f.dir, `mv .git ../old; git init -q; git commit -qm other --allow-empty; touch -t 200001010000 .git/description`)
	_, err := task.Apply(t.Context(), Take{}, nil)
	failsWith(t, err, "another repository")
	f.sh(f.dir, `rm -rf .git; mv ../old .git; git checkout -qb second`)
	taken, err := task.Apply(t.Context(), Take{}, nil)
	must(t, err)
	equal(t, []string{"The task began on branch first, and was applied on branch second."}, taken.Warnings)
}

func TestMovedFileKeepsItsMode(t *testing.T) {
	f := setUp(t, committed+`chmod 600 long`)
	task := f.begin("", true)
	f.sh(task.Workdir, `git mv long key`)
	f.apply(task)
	equal(t, "-rw-------\n", f.sh(f.dir, `ls -l key | cut -c1-10`))
}

func TestDiffShowsWhatApplyWrites(t *testing.T) {
	for name, c := range map[string]struct{ setUp, work string }{
		"the task's ident":    {``, `echo '*.sh ident' > .gitattributes`},
		"the user's ident":    {`echo '*.sh ident' > .gitattributes;`, `:`},
		"the task's encoding": {``, `echo '*.sh working-tree-encoding=UTF-16LE' > .gitattributes`},
		"no diff":             {``, `echo '*.sh -diff' > .gitattributes`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const line = `v="$Id: "; touch hidden; : "$" `
			f := setUp(t, c.setUp+`printf '$Id$\n1\n' > old.sh;`+committed+`rm old.sh; git checkout -q old.sh`)
			want := f.sh(f.dir, `cat old.sh`) + line + "\n"
			task := f.begin("", true)
			f.sh(task.Workdir, c.work+`; echo '`+line+`' | tee -a new.sh old.sh`)
			diff, err := task.Diff(t.Context(), "")
			must(t, err)
			equal(t, 2, strings.Count(diff, "\n+"+line+"\n"))
			f.apply(task)
			equal(t, want+line+"\n", f.sh(f.dir, `cat old.sh new.sh`))
		})
	}
}

func TestPipesHoldUpNothing(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `mkdir d; echo x > d/f; mkfifo d/.gitignore d/.gitattributes pipe; echo two >> a`)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, err := task.Apply(ctx, Take{}, nil)
	must(t, err)
	equal(t, " M a\n?? d/f\n", f.sh(f.dir, `git status --porcelain -uall`))
}

// lfsCheckouts have the LFS file big, made by hand and, where it is installed, by git-lfs.
func lfsCheckouts() map[string]string {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + digest([]byte("large\n")) + "\nsize 6\n"
	checkouts := map[string]string{
		"by hand": `echo '*big filter=lfs -text' > .gitattributes; printf '` + pointer + `' > big;` + committed + `echo large > big`,
	}
	if _, err := exec.LookPath("git-lfs"); err == nil {
		checkouts["git-lfs"] = `git init -q; git lfs install --local; git lfs track '*big'; echo large > big;` + committed
	}
	return checkouts
}

func TestLFSContentIsNeverReplacedByItsPointer(t *testing.T) {
	for kind, checkout := range lfsCheckouts() {
		for name, c := range map[string]struct{ work, user, show string }{
			"moved":           {`mkdir d; git mv big d`, ``, `test ! -e big; cat d/big`},
			"copied":          {`cp big 2big`, ``, `cat 2big`},
			"moved over":      {`git mv -f big a`, ``, `cat a`},
			"made executable": {`chmod +x big`, ``, `cat big`},
			"refreshed":       {`echo two >> a`, `echo two >> b; touch big`, `cat big`},
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				f := setUp(t, checkout)
				task := f.begin("", true)
				if f.sh(task.Workdir, c.work); c.user != "" {
					f.sh(f.dir, c.user)
					equal(t, 0, len(f.refresh(task)))
				}
				f.applyAndClose(task)
				equal(t, "large\n", f.sh(f.dir, c.show))
				f.undo(task)
				equal(t, "large\n", f.sh(f.dir, `cat big`))
			})
		}
	}
}

func TestLFSOnABranchAndInPlace(t *testing.T) {
	checkout, installed := lfsCheckouts()["git-lfs"]
	if !installed {
		t.Skip("git-lfs is not installed")
	}
	f := setUp(t, checkout)
	task, inPlace := f.begin("", true), f.begin("", false)
	f.sh(f.dir, `rm big`)
	must(t, inPlace.EndTurn(t.Context()))
	f.undo(inPlace)
	equal(t, "large\n", f.sh(f.dir, `cat big`))

	f.sh(task.Workdir, `git mv big 1big; echo new > 2big`)
	f.branch(task, BranchRequest{Name: "x"})
	equal(t, "large\nnew\n1big\n2big\n", f.sh(f.dir, `git add -u; git checkout -q x; cat 1big 2big; git lfs ls-files -n; git lfs fsck > /dev/null`))
}
