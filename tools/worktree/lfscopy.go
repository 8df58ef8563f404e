package worktree

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// pointToUncommittedLFS does for the user's uncommitted LFS files what git add would: the starting
// point gets their pointers. The copy's own git would otherwise show them as modified for ever.
func (s *snapshot) pointToUncommittedLFS(ctx context.Context, uncommitted []git.Entry) error {
	if !s.repo.hasFilter("lfs") || len(uncommitted) == 0 {
		return nil
	}
	paths := make([]string, len(uncommitted))
	for i, e := range uncommitted {
		paths[i] = e.Path
	}
	attributes, err := s.git.Attributes(ctx, paths, "filter")
	if err != nil || len(attributes["filter"]) == 0 {
		return err
	}
	versions, err := s.git.Versions(ctx)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(s.task.Dir, "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var entries []git.Entry
	var pointerFiles []string
	for _, e := range uncommitted {
		now := versions[e.Path]
		if attributes["filter"][e.Path] != "lfs" || !now.Regular() || now == e.Version {
			continue
		}
		s.LFS = append(s.LFS, disk.RawPath(e.Path))
		name := filepath.Join(s.repo.root, e.Path)
		if _, isPointer := readPointer(name); isPointer {
			continue
		}
		p, err := s.task.lfsStore().addFile(name)
		if err != nil {
			return err
		}
		if p.size == "0" { // git-lfs leaves an empty file as it is
			continue
		}
		pointerFile := filepath.Join(scratch, p.oid)
		if err := os.WriteFile(pointerFile, p.text(), 0o600); err != nil {
			return err
		}
		entries = append(entries, git.Entry{Path: e.Path, Version: now})
		pointerFiles = append(pointerFiles, pointerFile)
	}
	slices.Sort(s.LFS)
	s.LFS = slices.Compact(s.LFS)
	ids, err := storeFiles(ctx, s.git, pointerFiles)
	if err != nil {
		return err
	}
	for i, id := range ids {
		entries[i].ID = id
	}
	return s.git.Set(ctx, entries)
}

// storeFiles stores files byte for byte, and returns the ids of their blobs.
func storeFiles(ctx context.Context, g git.Repo, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var list strings.Builder
	for _, name := range names {
		list.WriteString(git.Quote(name) + "\n")
	}
	cmd := g.Writer().Command(ctx, "hash-object", "-w", "--no-filters", "--stdin-paths")
	cmd.Stdin = strings.NewReader(list.String())
	out, err := git.Output(ctx, cmd)
	return strings.Fields(out), err
}

// lendLFSObjects lets git-lfs in the copy read the user's objects, as git stash or another branch needs.
// It returns the alternate beside which git-lfs finds them, if there are any.
func (s *snapshot) lendLFSObjects() []string {
	dir := s.task.path(gitDir, "checkout")
	store := string(s.repo.lfsStore())
	objects := filepath.Join(dir, "objects") // stays empty
	if !disk.Exists(store) || os.MkdirAll(objects, 0o700) != nil || include.LinkFolder(store, filepath.Join(dir, "lfs")) != nil {
		return nil
	}
	return []string{objects}
}

// fillLFS gives the LFS files of a new copy their content, and returns their entries.
func (s *snapshot) fillLFS(ctx context.Context, root *os.Root, entries []git.IndexEntry) (filled []git.Entry, err error) {
	for _, e := range entries {
		if !e.Regular() || !s.isLFS(e.Path) {
			continue
		}
		p, isPointer := readPointer(filepath.Join(root.Name(), e.Path))
		if !isPointer {
			continue
		}
		source := s.findLFSContent(p, e.Path)
		if source == "" {
			s.lack(lacksLFS, e.Path)
			continue
		}
		if err := errors.Join(ctx.Err(), overwrite(root, e.Path, source)); err != nil {
			return nil, err
		}
		s.StandIns.set(e.Path, markIn(root, e.Entry))
		filled = append(filled, e.Entry)
	}
	return filled, nil
}

// findLFSContent names a file with the content for path. Where the checkout has only a pointer, so has the copy.
func (s *snapshot) findLFSContent(p pointer, path string) string {
	original := filepath.Join(s.repo.root, path)
	if _, isPointer := readPointer(original); isPointer {
		return ""
	}
	for _, store := range []lfsStore{s.task.lfsStore(), s.repo.lfsStore()} {
		if store.has(p) {
			return store.path(p)
		}
	}
	if p.isOf(original) {
		return original
	}
	return ""
}

func overwrite(root *os.Root, path, source string) error {
	in, _, err := disk.OpenRegular(os.OpenFile, source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	now := time.Now() // finer than the file system's clock, so that no two files and no two writes have one mark
	return errors.Join(err, out.Close(), root.Chtimes(path, now, now))
}
