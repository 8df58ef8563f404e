package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// Unchanged returns a trial without a copy if what would result from take is provably what the last
// command in the task's copy began on. Otherwise it returns nil.
func (t *Tree) Unchanged(ctx context.Context, take Take, options CopyOptions) (*Trial, error) {
	log, err := t.commandLog()
	if err != nil || log.BeganOn == "" || log.Running != nil {
		return nil, err
	}
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if len(picked.skipped)+len(c.dropped) > 0 || c.fingerprintOf(picked.changes) != log.BeganOn {
		return nil, nil
	}
	isSame, err := c.isStartUnchanged(ctx, take, options)
	if !isSame || err != nil {
		return nil, err
	}
	return &Trial{base: t, work: picked.id, taken: picked.id}, nil
}

// isStartUnchanged reports whether a fresh copy for take would be the task's starting point.
func (c *comparison) isStartUnchanged(ctx context.Context, take Take, options CopyOptions) (bool, error) {
	now, moved, err := c.compareCheckout(ctx)
	if err != nil {
		return false, err
	}
	if take.Branch != nil {
		uncommitted, err := c.git.Uncommitted(ctx, c.from.Commit)
		if err != nil || len(uncommitted)+len(c.from.Nested) > 0 {
			return false, err
		}
	} else if len(moved) > 0 || options.Base != "" && len(c.from.Nested) > 0 {
		return false, nil
	}
	generated := now.Included
	now.Included = nil
	task := *c.task
	task.options = options
	now.task = &task
	if err := errors.Join(now.listIgnored(ctx), now.chooseIncluded(ctx)); err != nil {
		return false, err
	}
	if !slices.Equal(union(generated, now.Included), union(c.from.Included, nil)) {
		return false, nil
	}
	return !slices.ContainsFunc(c.from.Included, func(path disk.RawPath) bool { return c.isWrittenInCheckout(ctx, string(path)) }), nil
}

// holdsOnly reports whether a copy holds nothing but its starting point and the work that r lists.
func (c *comparison) holdsOnly(r review) bool {
	hasOutput := c.hasUnlistedOutput || len(c.differing) > len(r.changes)
	return !hasOutput && len(r.leftOut(true, nil)) == 0 && !c.hasChangedRepository() && !c.hasUnlandedWrite(r.changes)
}

// hasChangedRepository looks for a setting, ref, hook or staged file that was written in the copy's
// own repository. The index says nothing, since git status writes it.
func (c *comparison) hasChangedRepository() (found bool) {
	repo := c.copyRepository()
	if repo == nil {
		return true
	}
	_ = filepath.WalkDir(repo.dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == filepath.Join(repo.dir, cacheFolder) {
			return fs.SkipDir
		}
		found = found || !entry.IsDir() && entry.Name() != "index" && changeTime(name).After(c.from.Time)
		return nil
	})
	return found
}

// hasUnlandedWrite looks for anything written in the copy that a landing would not make just so: a file
// that is no change, such as a named pipe, an empty folder, or permissions that git does not keep.
func (c *comparison) hasUnlandedWrite(changes []git.Change) (found bool) {
	folderPerm, err := newFolderPerm(c.scratch)
	if err != nil {
		return true
	}
	inner := c.task.Prefix + innerGitFolder
	judgedElsewhere := []string{".git"}
	if c.task.Prefix != "" {
		judgedElsewhere = append(judgedElsewhere, inner+"/.git", inner+"/"+cacheFolder)
	}
	err = filepath.WalkDir(c.git.Tree, func(name string, entry fs.DirEntry, err error) error {
		path, _ := below(c.git.Tree, name)
		isPassedOver := slices.Contains(judgedElsewhere, path) || covers(c.from.Included, path)
		switch {
		case err != nil:
			return err
		case isPassedOver && entry.IsDir():
			return fs.SkipDir
		case isPassedOver, path == ".", path == inner, !changeTime(name).After(c.from.Time):
			return nil
		}
		var landed git.Version
		if i, isChange := findChange(changes, path); isChange {
			landed = changes[i].After
		}
		found = !landsAsItIs(name, landed, folderPerm)
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found || err != nil
}

func landsAsItIs(name string, landed git.Version, folderPerm fs.FileMode) bool {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return false
	case info.IsDir():
		entries, _ := os.ReadDir(name)
		return len(entries) > 0 && info.Mode().Perm() == folderPerm
	case landed.Mode == git.ModeLink:
		return true
	case landed.Mode == git.ModeExecutable:
		return info.Mode() == folderPerm
	}
	return landed.Present() && info.Mode() == folderPerm&0o666
}

// newFolderPerm is what the umask leaves, which no portable call tells.
func newFolderPerm(scratch string) (fs.FileMode, error) {
	probe := filepath.Join(scratch, "umask")
	if err := os.MkdirAll(probe, 0o777); err != nil {
		return 0, err
	}
	info, err := os.Stat(probe)
	if err != nil {
		return 0, err
	}
	return info.Mode().Perm(), nil
}
