package git

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/dsh/dshtest/need"
)

func TestMatchReadsPatternsAsGitDoes(t *testing.T) {
	need.Programs(t, "git")
	patterns := []string{"f[[:digit:]].txt", "test/", "*.snap", "!keep.snap"}
	paths := []string{"f1.txt", "fx.txt", "a/test/b", "test", ":x.snap", "keep.snap"}
	got, err := Match(t.Context(), t.TempDir(), patterns, paths)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]bool{"f1.txt": true, "a/test/b": true, ":x.snap": true}, got); diff != "" {
		t.Error(diff)
	}
}
