package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// pathspec limits a command to the part of the checkout that the task watches.
func (g git) pathspec(args ...string) []string {
	folders := g.folders
	if folders == nil && g.only != "" {
		folders = []string{g.only}
	}
	args = append(args, "--")
	for _, folder := range folders {
		args = append(args, ":(literal)"+folder)
	}
	return args
}

// stateFolders are the bridge's own, with its secrets and copies, if they lie in the checkout.
func (t *Task) stateFolders() (paths []string) {
	for _, dir := range t.store.dirs() {
		store, _ := filepath.EvalSymlinks(dir)
		if path, ok := below(t.root, filepath.Dir(store)); ok && path != "." && !within(t.prefix, path) {
			paths = append(paths, path)
		} else if path, ok := below(t.root, store); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// scan returns the index's entries for the files that may differ from it, absent ones for new
// files, the repositories nested in the working tree, and what is ignored.
func (t *Task) scan(ctx context.Context, g git) (candidates []entry, nested []string, ignored []rawPath, err error) {
	var changes []change
	var group errgroup.Group
	group.Go(func() error {
		out, err := g.run(ctx, g.pathspec("diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=dirty")...)
		changes, _ = parseRaw(fields(out))
		return err
	})
	others, err := g.others(ctx, func() (deleted []string) {
		_ = group.Wait()
		for _, c := range changes {
			if !c.after.present() || c.after.mode == modeSubmodule {
				deleted = append(deleted, c.path)
			}
		}
		return deleted
	})
	if err := cmp.Or(group.Wait(), err); err != nil {
		return nil, nil, nil, err
	}
	candidates, nested = t.splitUntracked(others.untracked)
	for _, c := range changes {
		candidates = append(candidates, entry{c.path, c.before})
		if c.after.mode == modeSubmodule {
			nested = append(nested, c.path)
		}
	}
	return candidates, nested, others.ignored, nil
}

// splitUntracked tells new files from repositories, and drops what is never a task's.
func (t *Task) splitUntracked(untracked []string) (files []entry, nested []string) {
	state := t.stateFolders() // a .gitignore can overrule their exclusion
	for _, name := range untracked {
		switch path, isRepository := strings.CutSuffix(name, "/"); {
		case !safePath(path), slices.ContainsFunc(state, func(folder string) bool { return within(path, folder) }):
		case isRepository:
			nested = append(nested, path)
		default:
			files = append(files, entry{path: path})
		}
	}
	return files, nested
}

// insideNested lists the files of repositories that the task itself created,
// as project generators do. Git enters one only if the index has a file in it.
func (t *Task) insideNested(ctx context.Context, g git, scratch string, nested []string, from *start) ([]entry, error) {
	index := g.index
	g.index = filepath.Join(scratch, "nested")
	var files []entry
	for entered := slices.Clone(from.Nested); ; {
		var placeholders []entry
		for _, dir := range nested {
			if !slices.Contains(entered, rawPath(dir)) {
				entered = append(entered, rawPath(dir))
				placeholders = append(placeholders, entry{dir + "/." + t.id, version{modeFile, strings.Repeat("1", from.IDLength)}})
			}
		}
		if len(placeholders) == 0 {
			return files, nil
		}
		if !exists(g.index) {
			if err := copyIfPresent(index, g.index); err != nil {
				return nil, err
			}
		}
		if err := g.set(ctx, placeholders); err != nil {
			return nil, err
		}
		untracked, err := g.untracked(ctx)
		if err != nil {
			return nil, err
		}
		files, nested = t.splitUntracked(untracked)
	}
}

// forced lists the ignored files that were added to the checkout's own index
// all the same. That index may be anything by now, so a failure lists none.
func (t *Task) forced(ctx context.Context, g git, scratch string, from *start) (files []entry) {
	repo := repositoryAt(g.tree)
	if repo == nil {
		return nil
	}
	theirs := g.writer()
	theirs.index = filepath.Join(scratch, "forced")
	index := filepath.Join(repo.dir, "index")
	if info, err := os.Stat(index); err != nil || info.ModTime().Before(from.Time) || copyFile(index, theirs.index) != nil {
		return nil
	}
	out, _ := theirs.run(ctx, g.pathspec("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")...)
	if out == "" {
		return nil
	}
	known, err := g.entries(ctx)
	for _, path := range fields(out) {
		_, isKnown := slices.BinarySearchFunc(known, path, func(e indexEntry, path string) int { return strings.Compare(e.path, path) })
		if err == nil && !isKnown && safePath(path) {
			files = append(files, entry{path: path})
		}
	}
	return files
}

// A change is a file in two versions.
type change struct {
	path          string
	before, after version
}

// afters returns the later version of each change.
func afters(changes []change) []entry {
	entries := make([]entry, len(changes))
	for i, c := range changes {
		entries[i] = entry{c.path, c.after}
	}
	return entries
}

// parseRaw reads the leading records of a --raw diff, and returns the rest.
func parseRaw(records []string) (changes []change, rest []string) {
	for ; len(records) >= 2 && strings.HasPrefix(records[0], ":"); records = records[2:] {
		meta := strings.Fields(records[0][1:]) // two modes, two ids, a status
		changes = append(changes, change{records[1], newVersion(meta[0], meta[2]), newVersion(meta[1], meta[3])})
	}
	return changes, records
}
