package worktree

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"dshbridge/dsh/dshtest/need"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// writeWithoutGit replaces a folder's file, so that Windows' refusals can be met where there is no git.
func writeWithoutGit(t *testing.T, dir, name string, after journal.Content) {
	t.Helper()
	task := &Tree{Dir: t.TempDir()}
	target, err := os.OpenRoot(dir)
	must(t, err)
	defer target.Close()
	set, err := task.newEditSet(kindApply)
	must(t, err)
	defer set.Close()
	found, _, err := disk.Look(target, name)
	must(t, err)
	before, err := journal.ReadContent(target, name, found)
	must(t, err)
	must(t, set.Add(name, found, before, after))
	must(t, task.writeCheckout(t.Context(), target, set))
	equal(t, false, disk.Exists(filepath.Join(dir, task.stagingDir())))
}

func TestReadOnlyAndHeldFilesAreWritten(t *testing.T) {
	for _, mode := range []os.FileMode{0o444, 0o666} {
		for _, after := range []journal.Content{{Exists: true, Mode: mode, Data: []byte("new")}, {}} {
			dir := t.TempDir()
			name := filepath.Join(dir, "a")
			must(t, os.WriteFile(name, []byte("old"), mode))
			editor, err := os.Open(name)
			must(t, err)
			time.AfterFunc(100*time.Millisecond, func() { _ = editor.Close() })
			writeWithoutGit(t, dir, "a", after)
			equal(t, string(after.Data), disk.ReadSmall(name))
			if info, err := os.Stat(name); after.Exists {
				must(t, err)
				equal(t, mode&0o200, info.Mode()&0o200)
			}
		}
	}
}

func TestLinksHaveThePlatformsSeparators(t *testing.T) {
	need.Symlinks(t)
	dir := t.TempDir()
	writeWithoutGit(t, dir, "link", journal.Content{Exists: true, Mode: os.ModeSymlink, Data: []byte("d/f")})
	target, err := os.Readlink(filepath.Join(dir, "link"))
	must(t, err)
	equal(t, filepath.Join("d", "f"), target)
}
