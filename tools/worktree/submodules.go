package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// modulesDir, in a task's folder in the store, has a folder like a task's for each filled submodule.
const modulesDir = "modules"

// fillSubmodules makes a private copy of each submodule in its place in the copy, from the objects
// at hand. One that cannot be had stays empty, and NotCopied names it.
func (s *snapshot) fillSubmodules(ctx context.Context) error {
	filled := make([]*snapshot, len(s.omitted))
	var group errgroup.Group
	group.SetLimit(4)
	for i, e := range s.omitted {
		if e.Mode == git.ModeSubmodule && within(e.Path, s.git.Only) && isFolderIn(s.task.tree(), e.Path) {
			group.Go(func() (err error) {
				filled[i], err = s.fill(ctx, e)
				return err
			})
		}
	}
	err := group.Wait()
	for i, submodule := range filled {
		if submodule == nil {
			continue
		}
		e := &s.omitted[i]
		g := submodule.task.git(submodule.task.place)
		g.Dir = filepath.Join(g.Tree, ".git") // which nobody else has written to yet
		e.ID = cmp.Or(g.Head(ctx), e.ID)      // so that the copy's git shows the submodule as unchanged
		s.Submodules = append(s.Submodules, disk.RawPath(e.Path))
		for kind, paths := range submodule.lacks() {
			for _, path := range paths {
				s.lack(kind, e.Path+"/"+path)
			}
		}
	}
	slices.Sort(s.Submodules)
	return errors.Join(err, ctx.Err())
}

// Submodules names the first of those that a copy has filled, from the task's folder.
func (t *Tree) Submodules() (names []string) {
	var from start
	_ = readJSON(t.path(startFile), &from) // a task that is not tracked has none
	for _, path := range from.Submodules[:min(len(from.Submodules), maxNames)] {
		names = append(names, t.relative(string(path)))
	}
	return names
}

// isFolderIn follows no link.
func isFolderIn(top, path string) bool {
	root, err := os.OpenRoot(top)
	if err != nil {
		return false
	}
	defer root.Close()
	info, _, _ := disk.Look(root, path)
	return info != nil && info.IsDir()
}

// submodule is the task whose copy is the submodule at path in this task's copy.
func (t *Tree) submodule(path string) *Tree {
	tree := filepath.Join(t.tree(), path)
	return &Tree{
		Source: filepath.Join(t.Root, path), Workdir: tree, Isolated: true, Tracked: true,
		Dir: t.path(modulesDir, digest([]byte(path))[:12]), Root: filepath.Join(t.Root, path), place: tree, owner: t,
	}
}

// fill returns nil if the submodule cannot be had.
func (s *snapshot) fill(ctx context.Context, e git.Entry) (*snapshot, error) {
	t := s.task.submodule(e.Path)
	repo := repositoryAt(t.Root)
	isCheckedOut := repo != nil && isFolderIn(s.repo.root, e.Path)
	if !isCheckedOut {
		repo = s.storedModule(ctx, e.Path)
		if repo == nil {
			return nil, nil
		}
		repo.root = t.place // an empty folder
		t.Root = t.place
	}
	if !isCheckedOut || s.baseCommit != "" {
		t.options.Base = e.ID
	}
	submodule := &snapshot{task: t, repo: repo, top: s.top, below: s.below + e.Path + "/", patterns: s.patterns}
	err := errors.Join(repo.readSettings(ctx), os.MkdirAll(t.path(), 0o700))
	if err == nil {
		err = submodule.take(ctx)
	}
	switch {
	case err == nil:
		return submodule, nil
	case errors.Is(err, errUTF16Rules):
		return nil, err
	}
	return nil, errors.Join(disk.RemoveAll(t.path()), disk.RemoveAll(t.place), os.Mkdir(t.place, 0o777))
}

// storedModule finds the repository of a submodule that is not checked out, as in a linked worktree.
func (s *snapshot) storedModule(ctx context.Context, path string) *repository {
	out, _ := s.git.Run(ctx, "config", "-z", "--no-includes", "--blob", ":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, setting := range git.Fields(out) {
		key, value, _ := strings.Cut(setting, "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		for _, holder := range []string{s.repo.dir, s.repo.common} {
			dir := filepath.Join(holder, "modules", name)
			if value == path && git.SafePath(name) && disk.Exists(filepath.Join(dir, "HEAD")) {
				return &repository{dir: dir, common: dir}
			}
		}
	}
	return nil
}
