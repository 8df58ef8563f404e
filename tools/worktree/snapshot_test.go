package worktree

import (
	"path/filepath"
	"testing"
)

func TestStateFolderInsideTheCheckout(t *testing.T) {
	for _, rules := range []string{"", "!/conf/**"} {
		f := setUp(t, committed+`ln -s repo ../link; mkdir -p 'conf/[state]'; echo secret > 'conf/[state]/token'; echo '`+rules+`' > .gitignore`)
		f.store = filepath.Join(f.dir, "conf", "[state]", "work")
		inPlace, task := f.begin("", false), f.begin("../link", true)
		f.sh(task.Workdir, `test ! -e conf; echo two >> a`)
		f.sh(f.dir, `echo newer > 'conf/[state]/token'`)
		f.apply(task)
		equal(t, "M a +1 -0", f.changes(inPlace))
	}
}

func TestHomeFolderIsNotCopiedWhole(t *testing.T) {
	f := setUp(t, committed+`mkdir .ssh project; echo secret > .ssh/key; echo one > project/a`)
	t.Setenv("HOME", f.dir)
	task := f.begin("project", true)
	f.sh(task.Workdir, `test ! -e ../.ssh; echo two >> a`)
	equal(t, []string{"uncommitted work outside the folder (the checkout is the home folder)"}, task.NotCopied)
	f.apply(task)
	equal(t, "one\ntwo\n", f.sh(f.dir, `cat project/a`))
}

func TestTooMuchUntracked(t *testing.T) {
	f := setUp(t, committed+`echo x > c; mkdir -p data/raw; dd if=/dev/null of=data/raw/huge bs=1048576 seek=1025`)
	_, err := f.start(f.dir, true, CopyOptions{})
	failsWith(t, err, "most of it in data")
	f.sh(f.dir, `echo data >> .git/info/exclude`)
	equal(t, []string{"data/ (ignored)"}, f.begin("", true).NotCopied)
}
