package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// makeCopy checks the starting point out, and gives it a repository that has
// the user's refs and shares the borrowed objects.
func (s *snapshot) makeCopy(ctx context.Context) error {
	t := s.task
	t.Workdir = filepath.Join(t.tree(), t.prefix)
	g := t.git(t.tree())
	dir := filepath.Join(g.tree, ".git")
	files := s.repo.skeleton(g.dir)
	files["config"] += s.repo.carried("extensions.refstorage", "user.name", "user.email") + "[submodule]\n\tactive = .\n"
	files["info/exclude"] += s.utf16Ignores + s.includedRules()
	files["objects/info/alternates"] = quote(filepath.ToSlash(g.objects)) + "\n" + quote(filepath.ToSlash(g.alternates[0])) + "\n"
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	if err := s.repo.copyRefs(dir); err != nil {
		return err
	}
	if _, err := g.run(ctx, "checkout-index", "--all", "--index"); err != nil {
		return err
	}
	if err := s.matchLineEnds(ctx, g); err != nil {
		return err
	}
	if err := s.makeEmptyFolders(g.tree); err != nil {
		return err
	}
	if err := s.fillSubmodules(ctx); err != nil {
		return err
	}
	if err := copyIfPresent(g.index, filepath.Join(dir, "index")); err != nil {
		return err
	}
	g.index = filepath.Join(dir, "index")
	if err := g.set(ctx, s.omitted); err != nil {
		return err
	}
	if _, err := g.feed(ctx, s.sparse, "update-index", "-z", "--skip-worktree", "--stdin"); err != nil {
		return err
	}
	g.dir = dir // which holds nothing yet but what was written above
	if err := s.headToBase(ctx, g); err != nil {
		return err
	}
	return s.commitUncommitted(ctx, g)
}

const uncommittedMessage = "Uncommitted work from before this task\n"

// commitUncommitted makes the copy's HEAD the starting point, so that an agent that drops its
// attempt does not drop the user's work with it.
func (s *snapshot) commitUncommitted(ctx context.Context, g git) error {
	if s.Commit, s.Created = g.head(ctx), s.repo.created(); s.baseCommit == "" {
		s.Branch = g.branch(ctx, s.repo)
	}
	changes, err := g.uncommitted(ctx, s.Commit)
	if err != nil || len(changes) == 0 {
		return err
	}
	_, err = g.commitEntries(ctx, s.Commit, s.repo.committer(), uncommittedMessage, afters(changes))
	return err
}

// copyRefs copies files, since a git that listed the refs of a partial clone
// could start a fetch under the clone's own configuration.
func (r *repository) copyRefs(to string) error {
	if r.isReftable() && r.dir != r.common {
		return errors.New("it is a linked worktree of a reftable repository; use the main worktree")
	}
	err := copyFile(filepath.Join(r.dir, "HEAD"), filepath.Join(to, "HEAD"))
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
			return copyIfPresent(filepath.Join(r.common, name), filepath.Join(to, name))
		}))
	}
	return err
}

// matchLineEnds gives files the line ends that the user's have, where a fresh
// checkout chose others: a script with LF must not come out with CRLF.
func (s *snapshot) matchLineEnds(ctx context.Context, g git) error {
	if !s.Converts {
		return nil
	}
	entries, err := g.entries(ctx)
	if err != nil {
		return err
	}
	var rewritten []entry
	for _, e := range entries {
		original, copied := filepath.Join(s.repo.root, e.path), filepath.Join(g.tree, e.path)
		if !e.regular() || s.isLFS(e.path) {
			continue
		}
		want, err1 := os.Lstat(original)
		got, err2 := os.Lstat(copied)
		if err1 != nil || err2 != nil || want.Size() == got.Size() || !want.Mode().IsRegular() || !got.Mode().IsRegular() {
			continue
		}
		text := []byte(readSmall(original))
		if int64(len(text)) == want.Size() && bytes.Equal(toLF(text), toLF([]byte(readSmall(copied)))) {
			if err := os.WriteFile(copied, text, 0o600); err != nil {
				return err
			}
			rewritten = append(rewritten, e.entry)
		}
	}
	return g.capture(ctx, rewritten, &s.start)
}

// makeEmptyFolders makes those that a checkout leaves out: the submodules', and perhaps the task's own.
func (s *snapshot) makeEmptyFolders(tree string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range s.Nested {
		_ = root.MkdirAll(string(path), 0o777) // a file may have taken its place
	}
	own := strings.TrimSuffix(s.task.prefix, "/")
	if own == "" {
		return nil
	}
	if err := root.MkdirAll(own, 0o777); s.baseCommit == "" || isFolderIn(tree, own) {
		return err
	}
	return fmt.Errorf("%s is no folder in base %s; give another base, or a folder above it", own, s.task.options.Base)
}
