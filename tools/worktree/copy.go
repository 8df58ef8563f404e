package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// makeCopy checks the starting point out, and makes it behave like the checkout.
func (s *snapshot) makeCopy(ctx context.Context) (err error) {
	t := s.task
	t.Workdir = filepath.Join(t.tree(), t.Prefix)
	g := t.git(t.tree())
	s.copiedAt, err = t.fileSystemTime()
	if err != nil {
		return err
	}
	if err := s.createCopysGitDir(g); err != nil {
		return err
	}
	if _, err := g.Run(ctx, "checkout-index", "--all", "--index"); err != nil {
		return err
	}
	root, err := os.OpenRoot(g.Tree)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := g.Entries(ctx)
	if err != nil {
		return err
	}
	if err := s.matchLineEnds(ctx, g, entries); err != nil {
		return err
	}
	filled, err := s.fillLFS(ctx, root, entries)
	if err != nil {
		return err
	}
	links, err := s.redirectLinks(ctx, root, entries)
	if err != nil {
		return err
	}
	if err := s.makeEmptyFolders(root); err != nil {
		return err
	}
	if err := s.fillSubmodules(ctx); err != nil {
		return err
	}
	if err := s.linkNeighbours(); err != nil {
		return err
	}
	return s.fillCopysRepository(ctx, g, filled, links)
}

// createCopysGitDir gives the copy a repository that has the user's refs and shares the borrowed objects.
func (s *snapshot) createCopysGitDir(g git.Repo) error {
	dir := filepath.Join(g.Tree, ".git")
	files := s.repo.skeleton(g.Dir)
	files["config"] += s.repo.copyConfig()
	files["info/exclude"] += s.includedRules()
	for _, objects := range slices.Concat([]string{g.Objects, g.Alternates[0]}, s.lendLFSObjects()) {
		files["objects/info/alternates"] += git.Quote(filepath.ToSlash(objects)) + "\n"
	}
	if err := disk.WriteFiles(dir, files); err != nil {
		return err
	}
	return s.repo.copyRefs(dir)
}

// fillCopysRepository gives the copy's own git an index and a HEAD by which nothing is modified.
func (s *snapshot) fillCopysRepository(ctx context.Context, g git.Repo, filledLFS []git.Entry, redirectedLinks []string) error {
	dir := filepath.Join(g.Tree, ".git")
	if err := disk.CopyIfPresent(g.Index, filepath.Join(dir, "index")); err != nil {
		return err
	}
	g.Index = filepath.Join(dir, "index")
	// Setting an LFS file makes git forget the pointer's size, and ask git-lfs about it.
	if err := g.Set(ctx, slices.Concat(s.omitted, filledLFS)); err != nil {
		return err
	}
	if _, err := g.Feed(ctx, slices.Concat(s.sparse, redirectedLinks), "update-index", "-z", "--skip-worktree", "--stdin"); err != nil {
		return err
	}
	g.Dir = dir // which holds nothing yet but what the bridge wrote
	if err := s.headToBase(ctx, g); err != nil {
		return err
	}
	return s.commitUncommitted(ctx, g)
}

const uncommittedMessage = "Uncommitted work from before this task\n"

// commitUncommitted makes the copy's HEAD the starting point, so that an agent that drops its
// attempt does not drop the user's work with it.
func (s *snapshot) commitUncommitted(ctx context.Context, g git.Repo) error {
	s.Commit = g.Head(ctx)
	s.Head = s.Commit
	s.Created = s.repo.created()
	if s.baseCommit == "" {
		s.Branch = branchOf(ctx, g, s.repo)
	}
	changes, err := g.Uncommitted(ctx, s.Commit)
	if err != nil || len(changes) == 0 {
		return err
	}
	s.Head, err = g.CommitEntries(ctx, s.Commit, s.repo.committer(), uncommittedMessage, git.Afters(changes))
	return err
}

// copyRefs copies files, since a git that listed the refs of a partial clone
// could start a fetch under the clone's own configuration.
func (r *repository) copyRefs(to string) error {
	if r.isReftable() && r.dir != r.common {
		return errors.New("it is a linked worktree of a reftable repository; use the main worktree")
	}
	err := disk.CopyFile(filepath.Join(r.dir, "HEAD"), filepath.Join(to, "HEAD"))
	// Loose refs come before packed ones, which is the way that they move.
	for _, top := range []string{"refs", "packed-refs", "reftable", "shallow"} {
		err = errors.Join(err, fs.WalkDir(os.DirFS(r.common), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist) || name == "refs/stash" || strings.HasSuffix(name, ".lock"):
				return nil
			case err != nil:
				return err
			case entry.IsDir():
				return os.MkdirAll(filepath.Join(to, name), 0o700)
			case !entry.Type().IsRegular():
				return nil
			}
			return disk.CopyIfPresent(filepath.Join(r.common, name), filepath.Join(to, name))
		}))
	}
	return err
}

// matchLineEnds gives files the line ends that the user's have, where a fresh
// checkout chose others: a script with LF must not come out with CRLF.
func (s *snapshot) matchLineEnds(ctx context.Context, g git.Repo, entries []git.IndexEntry) error {
	if !s.Converts {
		return nil
	}
	var rewritten []git.Entry
	for _, e := range entries {
		original := filepath.Join(s.repo.root, e.Path)
		copied := filepath.Join(g.Tree, e.Path)
		if !e.Regular() || s.isLFS(e.Path) {
			continue
		}
		want, err1 := os.Lstat(original)
		got, err2 := os.Lstat(copied)
		if err1 != nil || err2 != nil || want.Size() == got.Size() || !want.Mode().IsRegular() || !got.Mode().IsRegular() {
			continue
		}
		text := []byte(disk.ReadSmall(original))
		if int64(len(text)) == want.Size() && bytes.Equal(toLF(text), toLF([]byte(disk.ReadSmall(copied)))) {
			if err := os.WriteFile(copied, text, 0o600); err != nil {
				return err
			}
			rewritten = append(rewritten, e.Entry)
		}
	}
	return capture(ctx, g, rewritten, &s.start)
}

// makeEmptyFolders makes those that a checkout leaves out: the submodules', and perhaps the task's own.
func (s *snapshot) makeEmptyFolders(root *os.Root) error {
	for _, path := range s.Nested {
		_ = root.MkdirAll(string(path), 0o777) // a file may have taken its place
	}
	own := strings.TrimSuffix(s.task.Prefix, "/")
	if own == "" {
		return nil
	}
	err := root.MkdirAll(own, 0o777)
	if s.baseCommit == "" || isFolderIn(root.Name(), own) {
		return err
	}
	return fmt.Errorf("%s is no folder in base %s; give another base, or a folder above it", own, s.task.options.Base)
}
