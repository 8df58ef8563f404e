package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/internal/disk"
)

// Match reports which of the paths some .gitignore lines match, by themselves or by a folder above them.
// Each path is taken for a file, and need not exist. Git works in a temporary folder below scratch.
func Match(ctx context.Context, scratch string, patterns, paths []string) (map[string]bool, error) {
	if len(patterns) == 0 || len(paths) == 0 {
		return nil, nil
	}
	tree, err := os.MkdirTemp(scratch, "scratch")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tree)
	dir := filepath.Join(tree, ".git")
	err = disk.WriteFiles(dir, map[string]string{
		"HEAD":         "ref: refs/heads/main\n",
		"refs/":        "",
		"objects/":     "",
		"config":       "[core]\n\texcludesFile = /dev/null\n\tignorecase = true\n", // Command overrules that where case counts
		"info/exclude": strings.Join(patterns, "\n") + "\n",
	})
	if err != nil {
		return nil, err
	}
	g := Repo{Dir: dir, Tree: tree, Index: filepath.Join(dir, "index"), Objects: filepath.Join(dir, "objects")}
	return g.CheckIgnore(ctx, paths)
}
