package journal

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/tools/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func newJournal(t *testing.T) Journal { return Journal{Dir: t.TempDir(), ID: "test"} }

func openRoot(t *testing.T, dir string) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

// plan returns the set that gives a folder's files these contents.
func plan(t *testing.T, j Journal, target *os.Root, files map[string]Content) *Set {
	t.Helper()
	set, err := j.New("apply")
	must(t, err)
	t.Cleanup(set.Close)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		found, _, err := disk.Look(target, name)
		must(t, err)
		before, err := ReadContent(target, name, found)
		must(t, err)
		must(t, set.Add(name, found, before, files[name]))
	}
	return set
}

func write(t *testing.T, j Journal, dir string, files map[string]Content) {
	t.Helper()
	target := openRoot(t, dir)
	must(t, j.Write(t.Context(), target, plan(t, j, target, files)))
	equal(t, false, j.HasStaging(dir))
}

func refuseMerge(context.Context, disk.Data, disk.Data, disk.Data) (disk.Data, error) {
	return disk.Data{}, Conflict("changed since")
}
