package diskuse

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

const megabyte = 1 << 20

func TestOnlyWhatDeletingFreesIsCounted(t *testing.T) {
	here := t.TempDir()
	elsewhere := t.TempDir()
	data := make([]byte, megabyte)
	_, _ = rand.Read(data)
	err := errors.Join(
		os.WriteFile(filepath.Join(here, "plain"), data, 0o600),
		os.WriteFile(filepath.Join(here, "twice"), data, 0o600),
		os.Link(filepath.Join(here, "twice"), filepath.Join(here, "again")),
		os.WriteFile(filepath.Join(here, "shared"), data, 0o600),
		os.Link(filepath.Join(here, "shared"), filepath.Join(elsewhere, "shared")),
	)
	if runtime.GOOS != "windows" { // where a file is sparse only on request
		sparse := filepath.Join(here, "sparse")
		err = errors.Join(err, os.WriteFile(sparse, nil, 0o600), os.Truncate(sparse, 6<<30))
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := Of(t.Context(), here) / megabyte; got != 2 {
		t.Errorf("one folder: got %d MiB, want 2", got)
	}
	if got := Of(t.Context(), here, elsewhere) / megabyte; got != 3 {
		t.Errorf("both folders: got %d MiB, want 3", got)
	}
	if got := Of(t.Context(), filepath.Join(here, "missing")); got != 0 {
		t.Errorf("a missing folder: got %d bytes", got)
	}
}
