package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dshbridge/dsh/dshtest/need"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteOutwaitsAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, []byte("old")))
	reader, err := os.Open(path)
	must(t, err)
	defer reader.Close()
	time.AfterFunc(50*time.Millisecond, func() { reader.Close() })
	must(t, Write(path, []byte("new")))
	if got, err := Read(path); string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAReaderGetsAWholeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	contents := []string{strings.Repeat("a", 9000), "b"}
	must(t, Write(path, []byte(contents[0])))
	var users sync.WaitGroup
	for _, content := range contents {
		users.Go(func() {
			for range 20 {
				if err := Write(path, []byte(content)); err != nil {
					t.Error(err)
				}
				if got, err := Read(path); string(got) != contents[0] && string(got) != contents[1] {
					t.Errorf("got %d bytes, %v", len(got), err)
				}
			}
		})
	}
	users.Wait()
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	err := Write(filepath.Join(dir, "folder"), nil)
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("got %v, and left %v", err, left)
	}
}

func TestANewFileIsPrivateAndAnOldOneKeepsItsMode(t *testing.T) {
	need.Unix(t, "file modes")
	path := filepath.Join(t.TempDir(), "file")
	for _, want := range []os.FileMode{0o600, 0o664} {
		must(t, Write(path, nil))
		if info, err := os.Stat(path); err != nil || info.Mode() != want {
			t.Errorf("got %v, %v, want mode %v", info, err, want)
		}
		must(t, os.Chmod(path, 0o664))
	}
}
