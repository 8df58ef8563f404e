package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// stateFolders are the bridge's own, with its secrets and copies, if they lie in the checkout.
func (t *Tree) stateFolders() (paths []string) {
	for _, dir := range t.storeDirs() {
		store, _ := filepath.EvalSymlinks(dir)
		if path, ok := below(t.Root, filepath.Dir(store)); ok && path != "." && !within(t.Prefix, path) {
			paths = append(paths, path)
		} else if path, ok := below(t.Root, store); ok && path != "." {
			paths = append(paths, path)
		}
	}
	return paths
}

// scan returns the index's entries for the files that may differ from it, absent ones for new
// files, the repositories nested in the working tree, and all else that the index lacks.
func (t *Tree) scan(ctx context.Context, g git.Repo, modified lister) (candidates []git.Entry, nested []string, others listing, err error) {
	var changes []git.Change
	var group errgroup.Group
	group.Go(func() (err error) {
		changes, err = modified(ctx, g)
		return err
	})
	others, err = listOthers(ctx, g, func() (deleted []string) {
		_ = group.Wait()
		for _, c := range changes {
			if !c.After.Present() || c.After.Mode == git.ModeSubmodule {
				deleted = append(deleted, c.Path)
			}
		}
		return deleted
	})
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, nil, others, err
	}
	candidates, nested = t.splitUntracked(others.untracked)
	for _, c := range changes {
		candidates = append(candidates, git.Entry{Path: c.Path, Version: c.Before})
		if c.After.Mode == git.ModeSubmodule {
			nested = append(nested, c.Path)
		}
	}
	return candidates, nested, others, nil
}

// splitUntracked tells new files from repositories, and drops what is never a task's.
func (t *Tree) splitUntracked(untracked []string) (files []git.Entry, nested []string) {
	state := t.stateFolders() // a .gitignore can overrule their exclusion
	for _, name := range untracked {
		switch path, isRepository := strings.CutSuffix(name, "/"); {
		case !git.SafePath(path), journal.IsStaging(path), slices.ContainsFunc(state, func(folder string) bool { return within(path, folder) }):
		case isRepository:
			nested = append(nested, path)
		default:
			files = append(files, git.Entry{Path: path})
		}
	}
	return files, nested
}

// insideNested lists the files of repositories that the task itself created,
// as project generators do. Git enters one only if the index has a file in it.
func (t *Tree) insideNested(ctx context.Context, g git.Repo, scratch string, nested []string, from *start) ([]git.Entry, error) {
	index := g.Index
	g.Index = filepath.Join(scratch, "nested")
	var files []git.Entry
	for entered := slices.Clone(from.Nested); ; {
		var placeholders []git.Entry
		for _, dir := range nested {
			if !slices.Contains(entered, disk.RawPath(dir)) {
				entered = append(entered, disk.RawPath(dir))
				placeholders = append(placeholders, git.Entry{Path: dir + "/." + t.id(), Version: git.Version{Mode: git.ModeFile, ID: strings.Repeat("1", from.IDLength)}})
			}
		}
		if len(placeholders) == 0 {
			return files, nil
		}
		if !disk.Exists(g.Index) {
			if err := disk.CopyIfPresent(index, g.Index); err != nil {
				return nil, err
			}
		}
		if err := g.Set(ctx, placeholders); err != nil {
			return nil, err
		}
		untracked, err := g.Untracked(ctx)
		if err != nil {
			return nil, err
		}
		files, nested = t.splitUntracked(untracked)
	}
}

// forced lists the ignored files that were added to the checkout's own index
// all the same. That index may be anything by now, so a failure lists none.
func (t *Tree) forced(ctx context.Context, g git.Repo, scratch string, from *start) (files []git.Entry) {
	repo := repositoryAt(g.Tree)
	if repo == nil {
		return nil
	}
	theirs := g.Writer()
	theirs.Index = filepath.Join(scratch, "forced")
	index := filepath.Join(repo.dir, "index")
	if info, err := os.Stat(index); err != nil || info.ModTime().Before(from.Time) || disk.CopyFile(index, theirs.Index) != nil {
		return nil
	}
	out, _ := theirs.Run(ctx, g.Pathspec("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")...)
	if out == "" {
		return nil
	}
	known, err := g.Entries(ctx)
	for _, path := range git.Fields(out) {
		_, isKnown := slices.BinarySearchFunc(known, path, func(e git.IndexEntry, path string) int { return strings.Compare(e.Path, path) })
		if err == nil && !isKnown && git.SafePath(path) {
			files = append(files, git.Entry{Path: path})
		}
	}
	return files
}
