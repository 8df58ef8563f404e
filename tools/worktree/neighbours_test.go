package worktree

import (
	"path/filepath"
	"testing"

	"dshbridge/dsh/dshtest/need"
)

func TestGoBuildsWithANeighbourAndTheCopysOwnCode(t *testing.T) {
	need.Programs(t, "go")
	const modules = `mkdir ../kit; printf 'module kit\n' > ../kit/go.mod; echo 'package kit; const N = 1' > ../kit/kit.go
		printf 'module shop\ngo 1.22\n' > go.mod; echo 'package shop; import "kit"; const N = kit.N' > shop.go;`
	for name, link := range map[string]string{
		"replace": `printf 'require kit v0.0.0\nreplace kit => ../kit\n' >> go.mod;`,
		"go.work": `printf 'go 1.22\nuse (\n\t./kit\n\t./repo\n)\n' > ../go.work;`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			task := setUp(t, modules+link+committed).begin("", true)
			f := &fixture{TB: t}
			equal(t, "refused\n", f.sh(task.Workdir, `export GOFLAGS=; go build .; echo broken >> shop.go; go build . || echo refused`))
		})
	}
}

func TestANeighbourThatLeadsIntoTheCheckoutLeadsIntoTheCopy(t *testing.T) {
	f := setUp(t, `mkdir sub; echo one > sub/c;`+committed+`cd ..; ln -s repo alias; ln -s "$PWD/repo/sub" part; ln -s repo/a file; echo shared > rules.mk`)
	task := f.begin("", true)
	equal(t, "task\ntask\ntask\ntask\nshared\n", f.sh(task.Workdir, `echo task | tee a > sub/c; cat ../repo/a ../alias/a ../part/c ../file ../rules.mk`))
	equal(t, "one\none\n", f.sh(f.dir, `cat a sub/c`))
}

// The packages of a workspace may each be a repository.
func TestTheModulesAboveTheCheckoutLeadIntoTheCopy(t *testing.T) {
	f := setUp(t, committed+`mkdir -p ../node_modules/@shop ../node_modules/dep; cd ../node_modules
		echo dep > dep/a; ln -s ../repo shop; ln -s ../../repo @shop/core`)
	task := f.begin("", true)
	equal(t, "task\ntask\ndep\n", f.sh(task.Workdir, `echo task > a; cd ../node_modules; cat shop/a @shop/core/a dep/a`))
}

func TestSizingClosingAndRemovingATaskLeaveItsNeighboursAlone(t *testing.T) {
	f := setUp(t, committed+`mkdir -p ../kit/deep; head -c 4000000 /dev/zero > ../kit/deep/large; chmod 555 ../kit/deep`)
	defer f.sh(f.dir, `chmod 755 ../kit/deep`)
	kit := filepath.Join(f.dir, "..", "kit")
	before := f.stamps(kit)
	task := f.begin("", true)
	f.sh(task.Workdir, `test -s ../kit/deep/large; mkdir locked; touch locked/x; chmod 555 locked`)
	if size := task.Size(t.Context()); size > 2_000_000 {
		t.Errorf("the task takes %d bytes", size)
	}
	must(t, task.PutAway())
	must(t, task.Reopen())
	equal(t, "one\n", f.sh(task.Workdir, `cat ../repo/a`))
	must(t, task.Remove())
	equal(t, before, f.stamps(kit))
	equal(t, "one\n", f.sh(f.dir, `cat a`))
}
