package worktree

import (
	"errors"
	"testing"
)

func (f *fixture) beginAfter(parents ...*Tree) *Tree {
	f.Helper()
	task, err := f.start(f.dir, true, CopyOptions{}, parents...)
	must(f, err)
	return task
}

func TestAChildsChangesAreOnlyItsOwn(t *testing.T) {
	f := setUp(t, committed)
	first := f.begin("", true)
	second := f.begin("", true)
	f.sh(first.Workdir, `edit s/^2$/first/ long; echo part > part; rm b`)
	f.command(first, `echo 90 > coverage`)
	f.sh(second.Workdir, `edit s/^8$/second/ long; chmod +x a`)
	f.sh(f.dir, `edit s/^14$/mine/ long`)
	child := f.beginAfter(first, second)
	equal(t, "first\nsecond\nmine\n", f.sh(child.Workdir, `test -x a -a ! -e b -a ! -e coverage; git status --porcelain; grep '[a-z]' long`))

	f.sh(child.Workdir, `echo whole >> part; edit s/^first$/child/ long`)
	grandchild := f.beginAfter(first, second, child)
	f.sh(grandchild.Workdir, `cp part copy`)
	for _, parent := range []*Tree{first, second} {
		f.apply(parent)
		must(t, parent.Remove())
	}
	equal(t, "M long +1 -1, M part +1 -0", f.changes(child))
	f.apply(child)
	f.apply(grandchild)
	equal(t, f.contents(grandchild.Workdir), f.contents(f.dir))
}

func TestAChildDoesNotStartOnWorkThatConflicts(t *testing.T) {
	f := setUp(t, committed)
	parent := f.begin("", true)
	f.sh(parent.Workdir, `echo parent >> a`)
	_, err := f.start(f.dir, false, CopyOptions{}, parent)
	failsWith(t, err, "apply that first")
	f.sh(f.dir, `echo mine >> a`)
	_, err = f.start(f.dir, true, CopyOptions{}, parent)
	conflict, _ := errors.AsType[*ConflictError](err)
	equal(t, []string{"a"}, conflict.Files)
}

func TestAChildKeepsItsWorkWhateverBecomesOfItsParent(t *testing.T) {
	f := setUp(t, committed)
	parent := f.begin("", true)
	f.sh(parent.Workdir, `seq 9 > part; echo parent >> a`)
	child := f.beginAfter(parent)
	f.sh(child.Workdir, `echo child >> part; echo child > own`)

	f.sh(parent.Workdir, `edit s/1/again/ part; echo again > more`)
	f.sh(f.dir, `echo mine > notes`)
	clashes, err := child.Refresh(t.Context(), []*Tree{parent})
	must(t, err)
	equal(t, nil, clashes)
	equal(t, "again\nchild\nagain\nmine\n", f.sh(child.Workdir, `grep '[a-z]' part; cat more notes`))

	must(t, parent.Remove())
	equal(t, "A own +1 -0, M part +1 -0", f.changes(child))
	equal(t, []string{"part"}, f.conflicts(child))
	clashes, err = child.Refresh(t.Context(), nil)
	must(t, err)
	equal(t, []Clash{{Path: "part"}}, clashes)
	equal(t, "one\nchild\nchild\n", f.sh(child.Workdir, `cat a own; grep child part`))
}
