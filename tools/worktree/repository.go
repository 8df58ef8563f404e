package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A repository is a checkout's own git data. It is read, and never obeyed.
type repository struct {
	root     string // the top of the working tree
	dir      string // the git directory of this working tree
	common   string // the one that all its working trees share
	settings map[string]string
}

var errNoCheckout = errors.New("the folder is not in a git checkout; run git init there")

// findRepository looks for the checkout around folder. It does not ask git,
// which would let core.worktree choose the answer.
func findRepository(folder string) (*repository, error) {
	for root := folder; ; root = filepath.Dir(root) {
		dir := filepath.Join(root, ".git")
		target, isElsewhere := strings.CutPrefix(disk.ReadSmall(dir), "gitdir: ")
		if isElsewhere {
			dir = resolve(root, target)
		}
		if disk.ReadSmall(filepath.Join(dir, "HEAD")) != "" {
			return &repository{root: root, dir: dir, common: resolve(dir, disk.ReadSmall(filepath.Join(dir, "commondir")))}, nil
		}
		if isBareRepository(root) {
			return nil, bareError(root)
		}
		if root == filepath.Dir(root) {
			return nil, errNoCheckout
		}
	}
}

// isBareRepository leaves out a git directory that belongs to a checkout, or is found through one.
func isBareRepository(dir string) bool {
	isGitDir := disk.Exists(filepath.Join(dir, "objects")) && disk.Exists(filepath.Join(dir, "HEAD"))
	return isGitDir && filepath.Base(dir) != ".git" && strings.Contains(disk.ReadSmall(filepath.Join(dir, "config")), "bare = true")
}

// bareError names the worktrees of a bare repository, which is where its files are.
func bareError(dir string) error {
	var worktrees []string
	entries, _ := os.ReadDir(filepath.Join(dir, "worktrees"))
	for _, entry := range entries {
		own := filepath.Join(dir, "worktrees", entry.Name())
		link := disk.ReadSmall(filepath.Join(own, "gitdir"))
		if link != "" && disk.Exists(resolve(own, link)) {
			worktrees = append(worktrees, filepath.Dir(resolve(own, link)))
		}
	}
	if len(worktrees) == 0 {
		return errors.New("it is a bare repository; make a worktree with git worktree add, and give that")
	}
	return fmt.Errorf("it is a bare repository; give one of its worktrees: %s", strings.Join(worktrees[:min(len(worktrees), maxNames)], ", "))
}

// repositoryAt returns the repository of the checkout whose top is root, or nil.
func repositoryAt(root string) *repository {
	r, err := findRepository(root)
	if err != nil || r.root != root {
		return nil
	}
	return r
}

// repository returns the user's, with its settings as they are now.
func (t *Tree) repository(ctx context.Context) (*repository, error) {
	r := repositoryAt(t.Root)
	if r == nil {
		return nil, fmt.Errorf("%s is no longer a git checkout; put it back first", t.Root)
	}
	return r, r.readSettings(ctx)
}

// Top returns the top of the checkout that holds folder, or outside one the folder itself.
func Top(folder string) string {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		if repo, err := findRepository(resolved); err == nil {
			return repo.root
		}
	}
	return folder
}

func (r *repository) isReftable() bool {
	return disk.Exists(filepath.Join(r.common, "reftable", "tables.list"))
}

// resolve reads a path out of a line in one of git's files.
func resolve(base, line string) string {
	path := strings.TrimRight(line, "\r\n")
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// skeleton is a new git directory that sees files as this repository does. It takes the global
// attributes from the git directory rulesDir.
func (r *repository) skeleton(rulesDir string) map[string]string {
	var ignoreRules string
	for _, name := range r.sharedIgnoreFiles() {
		ignoreRules += readRules(name)
	}
	return map[string]string{
		"HEAD":          "ref: refs/heads/main\n",
		"refs/":         "",
		"objects/pack/": "",
		"config": "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tlongpaths = true\n" +
			"\tattributesFile = " + git.Quote(filepath.ToSlash(filepath.Join(rulesDir, globalAttributesFile))) + "\n" +
			r.carried("extensions.objectformat", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks",
				"core.ignorecase", "core.precomposeunicode"),
		"info/exclude":    ignoreRules + ownFolderRules,
		"info/attributes": readRules(filepath.Join(r.common, "info", "attributes")),
	}
}

// objectDirs lists the repository's object store and its alternates.
func (r *repository) objectDirs() []string {
	dirs := []string{filepath.Join(r.common, "objects")}
	seen := map[string]bool{dirs[0]: true}
	for i := 0; i < len(dirs) && i < 16; i++ {
		for line := range strings.Lines(disk.ReadSmall(filepath.Join(dirs[i], "info", "alternates"))) {
			if unquoted, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
				line = unquoted
			}
			dir := resolve(dirs[i], line)
			if !seen[dir] && disk.Exists(dir) {
				seen[dir] = true
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// copyIndex copies the index, and the shared part of a split one, into dir.
func (r *repository) copyIndex(dir string) error {
	err := disk.CopyIfPresent(filepath.Join(r.dir, "index"), filepath.Join(dir, "index"))
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "sharedindex.") {
			err = errors.Join(err, disk.CopyIfPresent(filepath.Join(r.dir, name), filepath.Join(dir, name)))
		}
	}
	return err
}
