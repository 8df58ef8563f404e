package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// addParents merges the work of the tasks that this one builds on into the index.
func (s *snapshot) addParents(ctx context.Context) error {
	for _, parent := range s.parents {
		if !parent.Isolated || !parent.Tracked || parent.Root != s.task.Root {
			continue // its work is in the checkout already, or belongs to another
		}
		if err := s.addParent(ctx, parent); err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshot) addParent(ctx context.Context, parent *Tree) error {
	c, err := parent.compare(ctx)
	if err != nil {
		return fmt.Errorf("the work that it builds on cannot be read: %w", err)
	}
	defer c.close()
	work, err := c.work(ctx, "")
	if err != nil {
		return err
	}
	parentsStart, err1 := c.git.Versions(ctx)
	ours, err2 := s.git.Versions(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	g := s.git
	g.Alternates = append(append([]string{c.git.Objects}, c.git.Alternates...), g.Alternates...)

	conflicts := ConflictError{outcome: "started"}
	var merged []git.Entry
	for _, change := range work.changes {
		if c.from.isLFS(change.Path) && ours[change.Path] == parentsStart[change.Path] {
			change.Before = ours[change.Path] // the pointer, where the change has its content
		}
		version, err := s.task.mergeVersions(ctx, g, ours[change.Path], change.Before, change.After)
		if err := conflicts.collect(s.task.relative(change.Path), err); err != nil {
			return err
		}
		merged = append(merged, git.Entry{Path: change.Path, Version: version})
	}
	if err := conflicts.orNil(); err != nil {
		return err
	}
	s.inherited = append(s.inherited, merged...)
	// The parent's objects may be gone before this task is.
	if err := g.Keep(ctx, merged); err != nil {
		return err
	}
	return s.git.Set(ctx, merged)
}

// folderWith returns a folder that has the changed files as the snapshot has them. That is the
// checkout itself, unless parents have added to it.
func (s *snapshot) folderWith(ctx context.Context, changes []git.Change, scratch string) (string, error) {
	if len(s.inherited) == 0 {
		return s.repo.root, nil
	}
	isInherited := map[string]bool{}
	for _, e := range s.inherited {
		isInherited[e.Path] = true
	}
	folder := filepath.Join(scratch, "inherited")
	var fromIndex []string
	for _, change := range changes {
		switch {
		case !change.After.Regular():
		case isInherited[change.Path]:
			fromIndex = append(fromIndex, change.Path)
		default:
			name := filepath.Join(folder, change.Path)
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), disk.CopyFile(filepath.Join(s.repo.root, change.Path), name)); err != nil {
				return "", err
			}
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	_, err := s.git.Feed(ctx, fromIndex, "checkout-index", "-z", "--prefix="+filepath.ToSlash(folder)+"/", "--stdin")
	return folder, err
}
