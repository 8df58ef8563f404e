package journal

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"dshbridge/dsh/dshtest/need"
	"dshbridge/tools/internal/disk"
)

func TestReadOnlyAndHeldFilesAreWritten(t *testing.T) {
	for _, mode := range []os.FileMode{0o444, 0o666} {
		for _, after := range []Content{{Exists: true, Mode: mode, Data: disk.Bytes([]byte("new"))}, {}} {
			dir := t.TempDir()
			name := filepath.Join(dir, "a")
			must(t, os.WriteFile(name, []byte("old"), mode))
			editor, err := os.Open(name)
			must(t, err)
			time.AfterFunc(100*time.Millisecond, func() { _ = editor.Close() })
			write(t, newJournal(t), dir, map[string]Content{"a": after})
			equal(t, string(after.Data.Small()), disk.ReadSmall(name))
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
	write(t, newJournal(t), dir, map[string]Content{"link": {Exists: true, Mode: os.ModeSymlink, Data: disk.Bytes([]byte("d/f"))}})
	target, err := os.Readlink(filepath.Join(dir, "link"))
	must(t, err)
	equal(t, filepath.Join("d", "f"), target)
}
