package git

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dshbridge/dsh/dshtest/need"
	"dshbridge/tools/internal/disk"
)

func TestOnlyBigFilesWithoutLineEndsToConvertAreStreamed(t *testing.T) {
	need.Programs(t, "git")
	tree := t.TempDir()
	dir := filepath.Join(tree, ".git")
	g := Repo{Dir: dir, Tree: tree, Index: filepath.Join(dir, "index"), Objects: filepath.Join(dir, "objects")}
	err := disk.WriteFiles(tree, map[string]string{
		".git/HEAD":      "ref: refs/heads/main\n",
		".git/refs/":     "",
		".git/objects/":  "",
		".gitattributes": "* text=auto\n",
		"big [1]":        "",
		"small":          "\x00",
		"text":           string(slices.Repeat([]byte("line\r\n"), BigFileThreshold/6+1)),
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(tree, "big [1]"), BigFileThreshold+1); err != nil {
		t.Fatal(err)
	}
	paths := []string{"big [1]", "small", "text"}
	var got string
	err = g.streaming(paths, func(g Repo) (err error) {
		got, err = g.Run(t.Context(), append([]string{"check-attr", "text", "--"}, paths...)...)
		return err
	})
	if want := "big [1]: text: unset\nsmall: text: auto\ntext: text: auto\n"; got != want || err != nil {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}
