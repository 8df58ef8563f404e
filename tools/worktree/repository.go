package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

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

// findRepository looks for the checkout around folder. It does not ask git,
// which would let core.worktree choose the answer.
func findRepository(folder string) (*repository, error) {
	for root := folder; ; root = filepath.Dir(root) {
		dir := filepath.Join(root, ".git")
		if target, ok := strings.CutPrefix(disk.ReadSmall(dir), "gitdir: "); ok {
			dir = resolve(root, target)
		}
		if disk.ReadSmall(filepath.Join(dir, "HEAD")) != "" {
			return &repository{root: root, dir: dir, common: resolve(dir, disk.ReadSmall(filepath.Join(dir, "commondir")))}, nil
		}
		if root == filepath.Dir(root) {
			return nil, errors.New("the folder is not in a git checkout; run git init there")
		}
	}
}

// repositoryAt returns the repository of the checkout whose top is root, or nil.
func repositoryAt(root string) *repository {
	if r, err := findRepository(root); err == nil && r.root == root {
		return r
	}
	return nil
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

// readSettings lists the user's configuration, which runs nothing.
func (r *repository) readSettings(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second) // it may include a pipe
	defer cancel()
	cmd := git.Command(ctx, r.root, "config", "--list", "-z")
	cmd.Env = append(cmd.Env, "GIT_DIR="+r.dir)
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out, err := git.Output(ctx, cmd)
	r.settings = map[string]string{}
	for _, setting := range git.Fields(out) {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		r.settings[key] = value
	}
	return err
}

// carried renders some of the user's settings as configuration.
func (r *repository) carried(keys ...string) string {
	var text strings.Builder
	for _, key := range keys {
		if value, ok := r.settings[key]; ok {
			section, name, _ := strings.Cut(key, ".")
			fmt.Fprintf(&text, "[%s]\n\t%s = %s\n", section, name, git.Quote(value))
		}
	}
	return text.String()
}

// skeleton is a new git directory that sees files as this repository does. It takes the global
// attributes from the git directory rulesDir.
func (r *repository) skeleton(rulesDir string) map[string]string {
	return map[string]string{
		"HEAD":          "ref: refs/heads/main\n",
		"refs/":         "",
		"objects/pack/": "",
		"config": "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tlongpaths = true\n" +
			"\tattributesFile = " + git.Quote(filepath.ToSlash(filepath.Join(rulesDir, globalAttributesFile))) + "\n" +
			r.carried("extensions.objectformat", "core.autocrlf", "core.eol", "core.filemode", "core.symlinks",
				"core.ignorecase", "core.precomposeunicode"),
		"info/exclude":    r.globalRules("core.excludesfile", "ignore") + r.infoRules("exclude") + ownFolderRules,
		"info/attributes": r.infoRules("attributes"),
	}
}

// enabled reports whether a setting has a value other than false.
func (r *repository) enabled(key string, unset bool) bool {
	value, ok := r.settings[key]
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return !ok && unset
	}
	return true
}

func (r *repository) hasFilter(name string) bool {
	return r.settings["filter."+name+".clean"] != "" || r.settings["filter."+name+".process"] != ""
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
			if dir := resolve(dirs[i], line); !seen[dir] && disk.Exists(dir) {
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
		if name := entry.Name(); strings.HasPrefix(name, "sharedindex.") {
			err = errors.Join(err, disk.CopyIfPresent(filepath.Join(r.dir, name), filepath.Join(dir, name)))
		}
	}
	return err
}
